"""Replying with a memory network."""

import itertools

from manyturn.errors import ManyturnError
from manyturn.modeling.babi.lines import BabiRow, conversation_row
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.memn2n.candidates import Benchmark
from manyturn.modeling.memn2n.processing_memn2n import Encoded, MemN2NProcessor

_LINES_PER_BATCH = 2000


class MemN2NResponder(Responder):
    """Picks the candidate with the highest score."""

    reads_tool_messages = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._prepared: dict[tuple[str | None, tuple[str, ...]], MemN2NProcessor] = {}

    def answer(
        self, inputs: list[list[Message]], data_dir: str | None = None, candidates: list[str] | None = None
    ) -> list[Answer]:
        """The `response` to each conversation.

        Args:
            inputs: The conversations.
            data_dir: The folder with the files of the model's benchmark, if not the usual one.
            candidates: The replies to choose among, in place of the benchmark's.
        """
        if isinstance(candidates, str) or not all(isinstance(one, str) for one in candidates or ()):
            raise ManyturnError("candidates must be a list of replies")
        # Reading the candidates takes far longer than a reply, so a conversation does it once.
        if (key := (data_dir, tuple(candidates or ()))) not in self._prepared:
            benchmark = Benchmark.of_model(self.model.config, data_dir)
            self._prepared = {key: MemN2NProcessor(self.model.config, self.tokenizer, candidates, benchmark)}
        rows = [conversation_row(messages) for messages in inputs]
        return [{"response": replies[-1]} for replies in self._replies(self._prepared[key], rows)]

    def predict(self, rows: list[BabiRow], benchmark: Benchmark | None = None) -> list[list[str]]:
        """The reply at every turn of each dialogue, among the candidates of `benchmark` or of the model's own."""
        return self._replies(MemN2NProcessor(self.model.config, self.tokenizer, benchmark=benchmark), rows)

    def _replies(self, processor: MemN2NProcessor, rows: list[BabiRow]) -> list[list[str]]:
        def run(examples: list[Encoded]) -> list[list[str]]:
            logits = self.model(**to_device(processor.collate(examples), self.model.device), flat=True).logits
            best = (processor.candidates[position] for position in logits.argmax(dim=-1).tolist())
            return [list(itertools.islice(best, len(example.inputs["query_lines"]))) for example in examples]

        examples = [processor.encode(row, with_labels=False) for row in rows]
        return map_batches(run, examples, lambda example: len(example.line_lengths), _LINES_PER_BATCH)
