"""What SimpleTOD's and DAMD's builders share: how dialogues are varied and ordered, and how a model is saved."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.corpus import DialogCorpus
from manyturn.modeling.dialogs.processor import DialogProcessor
from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.dialogs.responder import check_setting
from manyturn.modeling.dialogs.rows import DialogRow, as_dialog
from manyturn.modeling.dialogs.sequences import Notation
from manyturn.modeling.dialogs.setting import SAVED_DEFAULTS
from manyturn.modeling.dialogs.tokenization import train_tokenizer
from manyturn.modeling.dialogs.turns import gold_states
from manyturn.modeling.dialogs.value_swap import ValueSwapper
from manyturn.modeling.inference.batching import LazyExamples, in_length_groups, shuffled_passes
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.action_augmentation import augment_actions, sample_other_acts
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.muon import MuonWithAdamW
from manyturn.schema import Domains
from manyturn.states import State

R = TypeVar("R", bound=DialogRecipe)
# A small file is read over and over, as a model needs about this many examples before it copies values.
_DIALOGS_TO_LEARN_FROM, _MOST_PASSES = 6000, 100
# From a varied dialogue, the states to ask the database about, and the source of any further choices.
Encode = Callable[[DialogRow, list[State], random.Random], Any]


class DialogBuilder(Builder[R]):
    """The base of the builders of models that track the state and reply."""

    corpus: DialogCorpus

    @property
    def decoding_defaults(self) -> dict[str, Any]:
        """The settings that a checkpoint keeps for its pipeline."""
        return self.recipe.model_dump(include=set(SAVED_DEFAULTS))

    def processor(self, checkpoint: Checkpoint) -> Any:
        """The family's processor, on the recipe's tables."""
        return self.family.processor_class(checkpoint.model.config, checkpoint.tokenizer, self.corpus.database)  # type: ignore[call-arg]

    def new_tokenizer(self, rows: list[Row], vocab_size: int, with_counts: bool) -> PreTrainedTokenizerBase:
        """Train a tokenizer.

        Args:
            rows: The training dialogues.
            vocab_size: The most tokens that it may have.
            with_counts: Whether the model reads the counts of matching rows as text.
        """
        database = self.corpus.database
        notation = Notation(database.domains)
        dialogs = list(map(as_dialog, rows))
        texts = notation.tokenizer_texts(dialogs, not self.recipe.writes_responses, database if with_counts else None)
        return train_tokenizer(texts, vocab_size, notation.key_pattern)

    def start(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.other_actions and not (recipe.writes_responses and any(row["user_acts"] for row in rows)):
            raise ManyturnError("other_actions needs a model that acts, and dialogues that have acts and user_acts")
        if recipe.train_file and "passes" not in recipe.model_fields_set:
            # Set on the recipe, so that the saved one repeats the run.
            recipe.passes = max(recipe.passes, min(math.ceil(_DIALOGS_TO_LEARN_FROM / len(rows)), _MOST_PASSES))
        checkpoint = super().start(rows)
        processor: DialogProcessor = self.processor(checkpoint)
        check_setting(recipe, processor, saved={})
        return checkpoint

    def examples(self, rows: list[Row], encode: Encode, group_by_length: bool = False) -> LazyExamples:
        """The dialogues in training order, each of which is varied and encoded only when it is read.

        Args:
            rows: The training dialogues.
            encode: Makes one example.
            group_by_length: Whether to put dialogues of like length into one batch, which saves padding.
        """
        recipe, database, dialogs = self.recipe, self.corpus.database, list(map(as_dialog, rows))
        variation = _Variation(recipe, database.domains, ValueSwapper(database, dialogs), encode)
        if recipe.other_actions:
            dialogs = augment_actions(dialogs, database, recipe.seed)
        ordered = shuffled_passes(dialogs, recipe.passes, recipe.seed)
        batch_size = recipe.training_arguments().get("per_device_train_batch_size", 8)
        if group_by_length and batch_size > 1:
            lengths = {id(row): _rough_length(row) for row in dialogs}
            ordered = in_length_groups(ordered, lambda row: lengths[id(row)], batch_size, recipe.seed)
        return LazyExamples(ordered, variation)

    def optimizer(self, model: PreTrainedModel, arguments: TrainingArguments) -> torch.optim.Optimizer | None:
        if not self.recipe.muon:
            return None
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay, self.recipe.adamw_factor)


def _rough_length(row: DialogRow) -> int:
    words = sum(text.count(" ") + 1 for text in (*row["user"], *row["system"], *row["system_delex"]))
    return words + 2 * sum(map(len, row["state"]))


@dataclass
class _Variation:
    recipe: DialogRecipe
    domains: Domains
    swapper: ValueSwapper
    encode: Encode

    def __call__(self, row: DialogRow, index: int) -> Any:
        recipe = self.recipe
        rng = random.Random(f"{recipe.seed}/{index}")
        varied = sample_other_acts(self.swapper.swap(row, recipe.value_swaps, rng), recipe.other_actions, rng)
        # The responses were written about the original values, so those are what the database is asked.
        return self.encode(varied, gold_states(row, self.domains), rng)
