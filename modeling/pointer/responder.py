"""Replying with the pointer model."""

from manyturn.modeling.babi.lines import BabiRow, conversation_row
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.pointer.processing_pointer import Encoded, PointerProcessor

_WORDS_PER_BATCH = 50_000


class PointerResponder(Responder):
    """Fills the best template with the best mentions."""

    reads_tool_messages = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.processor = PointerProcessor(self.model.config, self.tokenizer)

    def answer(self, inputs: list[list[Message]]) -> list[Answer]:
        """The `response` to each conversation."""
        rows = [conversation_row(messages) for messages in inputs]
        return [{"response": replies[-1]} for replies in self.predict(rows)]

    def predict(self, rows: list[BabiRow]) -> list[list[str]]:
        """The reply at every turn of each dialogue."""
        examples = [self.processor.encode(row, with_labels=False) for row in rows]
        return map_batches(self._reply, examples, lambda example: example.inputs["input_ids"].size, _WORDS_PER_BATCH)

    def _reply(self, examples: list[Encoded]) -> list[list[str]]:
        output = self.model(**to_device(self.processor.collate(examples), self.model.device))
        templates, pointers = output.template_logits.argmax(dim=-1).tolist(), output.pointers.tolist()
        return list(map(self.processor.decode, examples, templates, pointers))
