"""How the memory networks are trained, scored and talked to."""

import itertools
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from manyturn.errors import ManyturnError
from manyturn.modeling.babi.task import BabiTask, conversation_row, dialog_lines, plain, word_tokenizer
from manyturn.modeling.inference.batching import map_batches, shuffled_passes, to_device
from manyturn.modeling.memn2n.candidates import Benchmark
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig
from manyturn.modeling.memn2n.modeling_memn2n import MemN2NModel
from manyturn.modeling.memn2n.processing_memn2n import Encoded, MemN2NProcessor, word_types
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData

_LINES_PER_BATCH = 2000
_MODEL_SETTINGS = {
    "hidden_size",
    "hops",
    "tied_candidates",
    "all_answers",
    "mask",
    "mask_fit_weight",
    "informed_share",
    "entropy_weight",
}


class MemN2NRecipe(Recipe):
    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    hops: PositiveInt = 3
    tied_candidates: bool = True
    match_types: bool = True
    all_answers: bool = False
    mask: bool = False
    mask_fit_weight: NonNegativeFloat = 0.1
    informed_share: float = Field(0.5, ge=0, le=1)
    entropy_weight: NonNegativeFloat = 0.01
    passes: PositiveFloat = 20
    reinforced_share: float = Field(0.15, ge=0, lt=1)

    @model_validator(mode="after")
    def _one_variant(self) -> "MemN2NRecipe":
        if self.mask and self.all_answers:
            raise ValueError("the mask is trained on one answer per turn, and does not go with all_answers")
        return self


class MemN2NTask(BabiTask[MemN2NRecipe]):
    """An end-to-end memory network (Bordes et al., 2017), which picks its reply from a list of candidates.

    With `mask` in its config it is a reimplementation of Mask-memN2N (Rajendran et al., 2018): a mask on the state,
    tuned by reinforcement, lets it settle on any one of several valid replies.
    """

    recipe_class = MemN2NRecipe
    limits = (
        "It chooses among the benchmark's candidate replies, which it reads from the dataset, and cannot tell apart "
        "names that it was not trained on. Search results reach it as `tool` messages, one fact a line."
    )

    def __init__(self, recipe: MemN2NRecipe) -> None:
        super().__init__(recipe)
        self.benchmark = Benchmark(str(recipe.dataset), recipe.config, recipe.data_dir)

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        said = {word for row in rows for _, _, words in dialog_lines(row) for word in words}
        said |= {word for row in rows for valid in row["answers"] for answer in valid for word in answer.split()}
        tokenizer = word_tokenizer(sorted(set(map(plain, said))))
        facts = {fact for row in rows for turn in row["facts"] for fact in turn}
        types = set(word_types([*self.benchmark.facts, *sorted(facts)]).values()) if recipe.match_types else set()
        config = MemN2NConfig(
            vocab_size=len(tokenizer),
            match_types=sorted(types) or None,
            benchmark=[recipe.dataset, recipe.config],
            **recipe.model_dump(include=_MODEL_SETTINGS),
        )
        return Checkpoint(MemN2NModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        recipe = self.recipe
        processor = _processor(checkpoint, self.benchmark, self.benchmark.candidates_for(rows))
        examples = shuffled_passes([processor.encode(row) for row in rows], recipe.passes, recipe.seed)
        supervised = len(examples) * (1 - recipe.reinforced_share * recipe.mask)

        # The phase travels with the examples, so a resumed run is in the right one.
        def collate(numbered: list[tuple[int, Encoded]]) -> dict[str, Any]:
            return {**processor.collate([one for _, one in numbered]), "reinforce": numbered[0][0] >= supervised}

        return TrainingData(list(enumerate(examples)), collate, ordered=True)

    def read_references(self, path: Any) -> list[Row]:
        rows = super().read_references(path)
        self.benchmark.all_candidates = self.benchmark.candidates_for(rows)
        return rows

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[list[str]]:
        return _replies(checkpoint, _processor(checkpoint, self.benchmark, self.benchmark.all_candidates), rows)

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        return {**super().score(predictions, rows), "candidates": len(self.benchmark.all_candidates)}

    @classmethod
    def answer(  # type: ignore[override]
        cls, checkpoint: Checkpoint, inputs: list[Any], data_dir: str | None = None, candidates: list[str] | None = None
    ) -> list[dict[str, Any]]:
        model = checkpoint.model
        if isinstance(candidates, str) or not all(isinstance(one, str) for one in candidates or ()):
            raise ManyturnError("candidates must be a list of replies")
        # Reading the candidates takes far longer than a reply, so a conversation does it once.
        if getattr(model, "prepared_for", None) != (data_dir, tuple(candidates or ())):
            benchmark = Benchmark(*model.config.benchmark, data_dir)  # type: ignore[call-arg]
            model.processor = _processor(checkpoint, benchmark, list(candidates or benchmark.all_candidates))
            model.prepared_for = (data_dir, tuple(candidates or ()))
        rows = [conversation_row(messages) for messages in inputs]
        return [{"response": replies[-1]} for replies in _replies(checkpoint, model.processor, rows)]


def _processor(checkpoint: Checkpoint, benchmark: Benchmark, candidates: list[str]) -> MemN2NProcessor:
    config = checkpoint.model.config
    return MemN2NProcessor(config, checkpoint.tokenizer, candidates, benchmark.facts if config.match_types else ())


def _replies(checkpoint: Checkpoint, processor: MemN2NProcessor, rows: list[Row]) -> list[list[str]]:
    def run(examples: list[Encoded]) -> list[list[str]]:
        logits = checkpoint.model(**to_device(processor.collate(examples), checkpoint.model.device)).logits
        best = (processor.candidates[position] for position in logits.argmax(dim=-1).tolist())
        return [list(itertools.islice(best, len(example.inputs["query_lines"]))) for example in examples]

    examples = [processor.encode(row, with_labels=False) for row in rows]
    return map_batches(run, examples, lambda example: len(example.line_lengths), _LINES_PER_BATCH)
