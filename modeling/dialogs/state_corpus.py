"""Reading dialogues that are annotated with states, and scoring predicted states."""

import functools
import re
from pathlib import Path
from typing import Any, TypeVar

from manyturn.errors import ManyturnError, located
from manyturn.files import read_records
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.dialogs.recipe import StateRecipe
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scores, Split
from manyturn.multiwoz import load_schema
from manyturn.schema import Schema

R = TypeVar("R", bound=StateRecipe)

_NEEDED_COLUMNS = ("dialog_id", "user", "system", "system_delex", "state")
_OPTIONAL_COLUMNS = ("goal", "reference", "acts", "user_acts", "booked")
_MULTIWOZ_ID = re.compile(r"(p?mul|s?sng|woz)\d{4,5}", re.IGNORECASE)
_MULTIWOZ_TRAINING_DIALOGS = 8437  # 2.2's count; the other versions have one more
_FEWEST_IN_A_MULTIWOZ_SPLIT = 900


class StateCorpus(Corpus[R]):
    """MultiWOZ, or a user's own dialogues under their schema. It knows nothing of acts and responses.

    MultiWOZ's validation dialogues are trained on, less the last `held_out`, which are the split `validation`.
    """

    datasets = ("multiwoz",)
    datasets_with_validation = ("multiwoz",)

    @functools.cached_property
    def schema(self) -> Schema:
        """The recipe's schema with its tables, or else MultiWOZ's."""
        recipe = self.recipe
        return Schema.load(recipe.schema) if recipe.schema else load_schema(recipe.db_dir, recipe.data_dir)

    def load_benchmark_split(self, split: str) -> Split:
        if self.recipe.dataset != "multiwoz":
            return super().load_benchmark_split(split)
        if split == "train":
            return self._training_split()
        loaded = self._whole_split(split)
        if split == "validation":
            return Split(loaded.rows[len(self._trained_validation_rows()) :], loaded.source, loaded.license)
        return loaded

    def complete_training_rows(self, rows: list[Row]) -> list[Row]:
        """A hook for adding the annotation that the rows of MultiWOZ's training split lack."""
        return rows

    def annotated_rows(self) -> list[Row]:
        """The validation dialogues that may be learnt from: all but the last `held_out`."""
        rows = self._whole_split("validation").rows
        return rows[: max(len(rows) - (self.recipe.held_out or 0), 0)]

    def read_references(self, path: str | Path) -> list[Row]:
        rows = []
        for place, record in read_records(path):
            if missing := [column for column in _NEEDED_COLUMNS if not record.get(column)]:
                raise ManyturnError(f"{place}: no {missing[0]!r}; rows need the columns of the multiwoz dataset")
            rows.append(dict.fromkeys(_OPTIONAL_COLUMNS) | record)
        return rows

    def row_key(self, row: Row) -> str:
        return " ".join(" ".join(row["user"]).casefold().split())

    def main_metric(self) -> str:
        return "joint_goal_accuracy"

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        return JointGoalScorer().score(predictions, rows)

    def notes(self, rows: list[Row]) -> list[str]:
        if self.recipe.dataset != "multiwoz":
            return []
        notes, whole = [], self._whole_split("train").rows
        if _is_multiwoz(whole) and len(whole) < _MULTIWOZ_TRAINING_DIALOGS:
            notes.append(f"The training split was not the official one: it had {len(whole):,} of its dialogues.")
        validation_ids = {row["dialog_id"] for row in self._trained_validation_rows()}
        if used := sum(row["dialog_id"] in validation_ids for row in rows):
            notes.append(
                f"{used:,} of the dialogues trained on are from the validation split, "
                f"whose last {self.recipe.held_out} were held out."
            )
        if self.recipe.train_limit:
            notes.append(f"`train_limit` kept training to the first {len(rows):,} dialogues.")
        return notes

    def _training_split(self) -> Split:
        loaded, limit = self._whole_split("train"), self.recipe.train_limit
        rows = self.complete_training_rows(loaded.rows[:limit])
        return Split([*rows, *self._trained_validation_rows()], loaded.source, loaded.license).first(limit)

    def _trained_validation_rows(self) -> list[Row]:
        return [] if self.recipe.held_out is None else self.annotated_rows()

    @functools.cached_property
    def _loaded(self) -> dict[str, Split]:
        return {}

    def _whole_split(self, split: str) -> Split:
        """Dialogues that only borrow MultiWOZ's layout get neither its name nor its licence."""
        if split not in self._loaded:
            loaded = super().load_benchmark_split(split)
            if not _is_multiwoz(loaded.rows):
                folder = Path(self.recipe.data_dir or "dialogues").expanduser().resolve().name
                loaded = Split(loaded.rows, f"{split} files in {folder}")
                self._check_states(loaded)
            self._loaded[split] = loaded
        return self._loaded[split]

    def _check_states(self, split: Split) -> None:
        known = set((self.schema if self.recipe.schema else load_schema(tables=False)).state_slots)
        for row in split.rows:
            for entry in (entry for state in row["state"] for entry in state):
                if entry["slot"] not in known:
                    whose = self.recipe.schema or "MultiWOZ's schema; describe your own with schema=FILE"
                    with located(f"{split.source}: dialogue {row['dialog_id']}"):
                        raise ManyturnError(f"{entry['slot']} is not a state slot in {whose}")


def _is_multiwoz(rows: list[Row]) -> bool:
    return len(rows) >= _FEWEST_IN_A_MULTIWOZ_SPLIT and all(_MULTIWOZ_ID.fullmatch(row["dialog_id"]) for row in rows)
