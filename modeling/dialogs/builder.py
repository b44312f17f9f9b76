"""How dialogues are varied and ordered for training."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from manyturn.modeling.dialogs.corpus import DialogCorpus
from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.inference.batching import LazyExamples, shuffled_passes
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.action_augmentation import augment_actions, sample_other_acts
from manyturn.modeling.multiwoz.sequences import Turn, gold_turns
from manyturn.modeling.multiwoz.value_swap import ValueSwapper
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.muon import MuonWithAdamW

R = TypeVar("R", bound=DialogRecipe)


class DialogBuilder(Builder[R]):
    corpus: DialogCorpus

    def examples(self, rows: list[Row], encode: Callable[[Row, list[Turn]], Any]) -> LazyExamples:
        """Dialogues in training order. `encode` gets each one varied, and the turns to ask the database about."""
        recipe, database = self.recipe, self.corpus.database
        variation = _Variation(recipe, ValueSwapper(database, rows), encode)
        if recipe.other_actions:
            rows = augment_actions(rows, database, recipe.seed)
        return LazyExamples(shuffled_passes(rows, recipe.passes, recipe.seed), variation)

    def optimizer(self, model: Any, arguments: Any) -> Any:
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None


@dataclass
class _Variation:
    recipe: DialogRecipe
    swapper: ValueSwapper
    encode: Callable[[Row, list[Turn]], Any]

    def __call__(self, row: Row, index: int) -> Any:
        recipe = self.recipe
        rng = random.Random(f"{recipe.seed}/{index}")
        varied = sample_other_acts(self.swapper.swap(row, recipe.value_swaps, rng), recipe.other_actions, rng)
        # The responses were written about the original values, so those are what the database is asked.
        return self.encode(varied, gold_turns(row))
