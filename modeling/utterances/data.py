"""The data of an NLU run: a fold of NLU++, or the user's own files."""

import random
import sys
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from manyturn.errors import ManyturnError
from manyturn.loaders.nlupp.nlupp import fold_count
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.task import Row
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances, unify_spelling

_FEWEST_TO_SPLIT = 5


class UtteranceRecipe(Recipe):
    """What the recipes of all three NLU models have."""

    domain: str = "banking"
    regime: str = "low"
    fold: Literal["all"] | NonNegativeInt | list[NonNegativeInt] = 0
    train_file: str | None = None
    eval_file: str | None = None
    ontology: str | None = None
    holdout: float = Field(0.2, ge=0, lt=1)
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    tuned_layers: PositiveInt | None = None
    lora_rank: NonNegativeInt = 0
    lora_learning_rate: PositiveFloat = 2e-3
    head_learning_rate: PositiveFloat = 2e-3
    dropout: float = Field(0.0, ge=0, lt=1)
    threshold: float = Field(0.5, gt=0, lt=1)
    min_steps: PositiveInt = 300
    passes: float = Field(10, gt=0)

    @model_validator(mode="after")
    def _one_source(self) -> "UtteranceRecipe":
        if self.train_file and (self.data_dir or self.config):
            raise ValueError("data_dir and config choose a benchmark's files, and do not go with train_file")
        if self.train_file:
            self.dataset = None
        elif self.dataset is None:
            raise ValueError("name your labelled utterances with train_file=FILE")
        elif self.eval_file or self.ontology:
            raise ValueError("eval_file and ontology go with train_file")
        self.domain, self.config = self.config or self.domain, None
        if self.dataset is None and self.holdout == 0 and not self.eval_file:
            self.eval_splits = []
        return self

    def parts(self) -> dict[str, Recipe]:
        if self.dataset is None or isinstance(self.fold, int):
            return super().parts()
        if self.seeds:
            raise ManyturnError("a run may cover several folds or several seeds, but not both")
        folds = self.fold if isinstance(self.fold, list) else range(fold_count(self.domain, self.regime))
        return {f"fold-{fold}": self.model_copy(update={"fold": fold}) for fold in folds}

    def dataset_config(self) -> str:
        return self.domain

    def dataset_options(self) -> dict[str, object]:
        return {**super().dataset_options(), "regime": self.regime, "fold": self.fold}


def own_splits(recipe: UtteranceRecipe) -> dict[str, list[Row]]:
    """`train` and `test` from the user's files. No utterance is in both, even with other case or punctuation."""
    given = Ontology.from_file(recipe.ontology) if recipe.ontology else Ontology()
    rows = read_utterances(str(recipe.train_file))
    both = unify_spelling(
        [*rows, *(read_utterances(recipe.eval_file) if recipe.eval_file else [])], [*given.intents, *given.slots]
    )
    train, test = both[: len(rows)], both[len(rows) :]
    if not any(row["intents"] or row["slots"] for row in train):
        raise ManyturnError(f"{recipe.train_file}: no row has an intent or a slot")
    texts = sorted(set(map(_wording, train)))
    if recipe.eval_file:
        trained_on = set(texts)
        unseen = [row for row in test if _wording(row) not in trained_on]
        if not unseen:
            raise ManyturnError(f"every utterance in {recipe.eval_file} is also in {recipe.train_file}")
        if len(unseen) < len(test):
            print(
                f"{recipe.eval_file}: not scoring {len(test) - len(unseen)} rows that are trained on", file=sys.stderr
            )
        return {"train": train, "test": unseen}
    if not recipe.holdout:
        return {"train": train}
    if len(texts) < _FEWEST_TO_SPLIT:
        raise ManyturnError(
            f"{recipe.train_file}: too few utterances to hold any out; give eval_file=FILE or holdout=0"
        )
    size = min(max(1, round(recipe.holdout * len(texts))), len(texts) - 1)
    held_out = set(random.Random(recipe.seed).sample(texts, size))
    return {
        "train": [row for row in train if _wording(row) not in held_out],
        "test": [row for row in train if _wording(row) in held_out],
    }


def _wording(row: Row) -> str:
    return "".join(filter(str.isalnum, row["text"].casefold())) or row["text"]
