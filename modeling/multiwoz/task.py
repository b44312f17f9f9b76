"""What the MultiWOZ models share: their data, its variation in training, and their scoring."""

import functools
import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.inference.batching import LazyExamples, shuffled_passes
from manyturn.modeling.multiwoz.action_augmentation import augment_actions, sample_other_acts
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.multiwoz.sequences import Turn, gold_turns
from manyturn.modeling.multiwoz.value_swap import ValueSwapper
from manyturn.modeling.training.muon import MuonWithAdamW
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.task import Row, Split, Task
from manyturn.multiwoz import Database

_NEEDED_COLUMNS = ("dialog_id", "user", "system", "system_delex", "state")
_OPTIONAL_COLUMNS = ("goal", "reference", "acts", "user_acts", "booked")
_OFFICIAL_TRAINING_DIALOGS = 8437  # 2.2's count; the other versions have one more


class MultiwozRecipe(Recipe):
    dataset: str | None = "multiwoz"
    db_dir: str | None = None
    delex: Literal["adaptive", "classical"] = "adaptive"
    held_out: NonNegativeInt | None = 200
    label_missing_acts: bool = True
    passes: PositiveFloat = 1
    value_swaps: float = Field(0.5, ge=0, le=1)
    other_actions: NonNegativeInt = 0
    offer_bonus: float = 0
    muon: bool = False

    def dataset_options(self) -> dict[str, Any]:
        return {**super().dataset_options(), "db_dir": self.db_dir, "delex": self.delex}


R = TypeVar("R", bound=MultiwozRecipe)


class MultiwozTask(Task[R]):
    """Validation dialogues are trained on, less the last `held_out`, which are the split `validation`."""

    pipeline = "dialog-response"
    datasets = ("multiwoz",)
    example_input = [{"role": "user", "content": "I am looking for a cheap restaurant in the centre."}]
    limits = (
        "It knows only MultiWOZ's Cambridge domains, in English, and needs the MultiWOZ database to reply. "
        "Bookings are simulated: a reference, a taxi and its phone number are made up."
    )

    @functools.cached_property
    def database(self) -> Database:
        return Database.load(self.recipe.db_dir, self.recipe.data_dir)

    def wants_acts(self) -> bool:
        return True

    def load_split(self, split: str) -> Split:
        recipe, loaded = self.recipe, super().load_split(split)
        if split == "validation" and recipe.held_out is not None:
            loaded.rows = self._validation()[1]
        elif split == "train":
            self.training_dialogs = len(loaded.rows)
            loaded = loaded.first(recipe.train_limit)
            # A stray dialogue without acts, as the official split has, just trains its other segments.
            mostly_lacks_acts = sum(row["acts"] is None for row in loaded.rows) > len(loaded.rows) / 2
            if recipe.label_missing_acts and self.wants_acts() and mostly_lacks_acts:
                columns = ["acts", "user_acts"] if recipe.other_actions else ["acts"]
                loaded.rows = label_missing(loaded.rows, self._validation()[0], columns)
            loaded.rows += self._validation()[0] if recipe.held_out is not None else []
        return loaded

    def _validation(self) -> tuple[list[Row], list[Row]]:
        rows = super().load_split("validation").rows
        trained = max(len(rows) - (self.recipe.held_out or 0), 0)
        return rows[:trained], rows[trained:]

    def read_references(self, path: str | Path) -> list[Row]:
        rows = []
        for place, record in read_records(path):
            if missing := [column for column in _NEEDED_COLUMNS if not record.get(column)]:
                raise ManyturnError(f"{place}: no {missing[0]!r}; rows need the columns of the multiwoz dataset")
            turns = [record[column] for column in _NEEDED_COLUMNS[1:]]
            if not all(isinstance(column, list) and len(column) == len(turns[0]) for column in turns):
                raise ManyturnError(f"{place}: {', '.join(_NEEDED_COLUMNS[1:])} must be lists with one item per turn")
            rows.append(dict.fromkeys(_OPTIONAL_COLUMNS) | record)
        return rows

    def examples(self, rows: list[Row], encode: Callable[[Row, list[Turn]], Any]) -> LazyExamples:
        """Dialogues in training order. `encode` gets each one varied, and the turns to ask the database about."""
        recipe, swapper = self.recipe, ValueSwapper(self.database, rows)
        if recipe.other_actions:
            rows = augment_actions(rows, self.database, recipe.seed)

        def make(row: Row, index: int) -> Any:
            rng = random.Random(f"{recipe.seed}/{index}")
            varied = sample_other_acts(swapper.swap(row, recipe.value_swaps, rng), recipe.other_actions, rng)
            # The responses were written about the original values, so those are what the database is asked.
            return encode(varied, gold_turns(row))

        return LazyExamples(shuffled_passes(rows, recipe.passes, recipe.seed), make)

    def optimizer(self, model: Any, arguments: Any) -> Any:
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None

    @abstractmethod
    def setting(self) -> list[str]:
        """What the results must say about how the predictions were made."""

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        recipe, turns = self.recipe, [turn for dialog in predictions for turn in dialog]
        scores = JointGoalScorer().score(predictions, rows)
        if "response" in turns[0] and all(row["goal"] and row["reference"] for row in rows):
            scorer = InformSuccessBleuScorer(db_dir=recipe.db_dir, data_dir=recipe.data_dir, require_placeholders=False)
            end_to_end = scorer.score(predictions, rows)
            domains = {name: scores["per_domain"].get(name, {}) | own for name, own in end_to_end["per_domain"].items()}
            signature = f"{scores['signature']} {end_to_end['signature']}"
            scores |= {**end_to_end, "per_domain": domains, "signature": signature}
        return {
            **scores,
            "setting": "|".join([*self.setting(), f"offer_bonus:{recipe.offer_bonus:g}"]),
            "malformed_turns": sum("malformed" in turn for turn in turns),
            "malformed_segments": dict(Counter(segment for turn in turns for segment in turn.get("malformed", ()))),
        }

    def notes(self, rows: list[Row]) -> list[str]:
        notes = []
        if self.training_dialogs < _OFFICIAL_TRAINING_DIALOGS:
            notes.append(
                f"The training split was not the official one: it had {self.training_dialogs:,} of its dialogues."
            )
        if self.recipe.held_out is not None:
            notes.append(f"The validation split was trained on too, less its last {self.recipe.held_out} dialogues.")
        if unmarked := sum(row["reference"] is None for row in rows):
            notes.append(
                f"{unmarked:,} training dialogues had no spans, so their placeholders come from value matching."
            )
        if labelled := sum(bool(row.get("model_labelled")) for row in rows):
            notes.append(
                f"The acts and booking outcomes of {labelled:,} training dialogues are model-labelled, "
                "by a tagger trained on validation dialogues."
            )
        return notes
