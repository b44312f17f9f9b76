"""How the pointer model is trained, scored and talked to."""

from typing import Any

from pydantic import Field, PositiveInt

from manyturn.modeling.babi.task import BabiTask, conversation_row, word_tokenizer
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.modeling_pointer import PointerModel
from manyturn.modeling.pointer.processing_pointer import Encoded, PointerProcessor
from manyturn.modeling.pointer.templates import learn_templates, learn_vocabulary
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData

_WORDS_PER_BATCH = 50_000


class PointerRecipe(Recipe):
    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    min_word_share: float = Field(0.05, ge=0, le=1)


class PointerTask(BabiTask[PointerRecipe]):
    """A pointer model for dialogues with several valid replies.

    It learns reply templates from its training dialogues and fills their gaps by pointing at words in the
    conversation. Entity words are anonymous to it, so names that it has never seen work as well as any.
    """

    recipe_class = PointerRecipe
    limits = (
        "It can say only what its templates say, and understands only the wording of its training dialogues. "
        "A gap holds one word. It has no database: search results reach it as `tool` messages, one fact a line."
    )

    def build(self, rows: list[Row]) -> Checkpoint:
        templates, fillers = learn_templates(rows)
        tokenizer = word_tokenizer(learn_vocabulary(rows, fillers, self.recipe.min_word_share))
        config = PointerConfig(vocab_size=len(tokenizer), hidden_size=self.recipe.hidden_size, templates=templates)
        return Checkpoint(PointerModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = PointerProcessor(checkpoint.model.config, checkpoint.tokenizer)
        return TrainingData([processor.encode(row) for row in rows], processor.collate)

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[list[str]]:
        return _replies(checkpoint, rows)

    @classmethod
    def answer(cls, checkpoint: Checkpoint, inputs: list[Any]) -> list[dict[str, Any]]:  # type: ignore[override]
        rows = [conversation_row(messages) for messages in inputs]
        return [{"response": replies[-1]} for replies in _replies(checkpoint, rows)]


def _replies(checkpoint: Checkpoint, rows: list[Row]) -> list[list[str]]:
    processor = PointerProcessor(checkpoint.model.config, checkpoint.tokenizer)

    def run(examples: list[Encoded]) -> list[list[str]]:
        output = checkpoint.model(**to_device(processor.collate(examples), checkpoint.model.device))
        # With no mention at all there is nothing to take the best of, and no template with a gap can win.
        logits = output.pointer_logits
        pointers = logits.argmax(-1) if logits.shape[-1] else logits.sum(-1)
        return list(map(processor.decode, examples, output.template_logits.argmax(-1).tolist(), pointers.tolist()))

    examples = [processor.encode(row, with_labels=False) for row in rows]
    return map_batches(run, examples, lambda example: example.inputs["input_ids"].size, _WORDS_PER_BATCH)
