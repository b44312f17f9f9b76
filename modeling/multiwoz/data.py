"""The data of a MultiWOZ run."""

import functools
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import NonNegativeInt

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.recipe import Recipe
from manyturn.modeling.task import Row, Split, Task
from manyturn.multiwoz import Database

_NEEDED_COLUMNS = ("dialog_id", "user", "system", "system_delex", "state")
_OPTIONAL_COLUMNS = ("goal", "reference", "acts", "booked")
_OFFICIAL_TRAINING_DIALOGS = 8437  # 2.2's count; the other versions have one more


class MultiwozRecipe(Recipe):
    dataset: str | None = "multiwoz"
    db_dir: str | None = None
    delex: Literal["adaptive", "classical"] = "adaptive"
    held_out: NonNegativeInt | None = 200
    label_missing_acts: bool = True

    def dataset_options(self) -> dict[str, Any]:
        return {**super().dataset_options(), "db_dir": self.db_dir, "delex": self.delex}


R = TypeVar("R", bound=MultiwozRecipe)


class MultiwozTask(Task[R]):
    """Validation dialogues are trained on, less the last `held_out`, which are the split `validation`."""

    pipeline = "dialog-response"
    datasets = ("multiwoz",)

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
                loaded.rows = label_missing(loaded.rows, self._validation()[0], ["acts"])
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
                f"The system acts of {labelled:,} training dialogues are model-labelled, "
                "by a tagger trained on validation dialogues."
            )
        return notes
