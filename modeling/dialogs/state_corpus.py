"""Reading dialogues that are annotated with states, and scoring predicted states."""

import functools
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from manyturn import multiwoz
from manyturn.errors import ManyturnError
from manyturn.loaders import sgd
from manyturn.loaders.own_dialogs import read_dialogs
from manyturn.loaders.provenance import MULTIWOZ_ID
from manyturn.loaders.samples import touches
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.dialogs.recipe import StateRecipe
from manyturn.modeling.dialogs.rows import as_dialog
from manyturn.modeling.dialogs.turns import row_domains
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scores, Split
from manyturn.schema import Database, Domains, Schema

R = TypeVar("R", bound=StateRecipe)

_MULTIWOZ_TRAINING_DIALOGS = 8437  # 2.2's count; the other versions have one more
_FEWEST_IN_A_MULTIWOZ_SPLIT = 900


class StateCorpus(Corpus[R]):
    """MultiWOZ, or a user's own dialogues under their schema. It knows nothing of acts and responses.

    MultiWOZ's validation dialogues are trained on, less the last `held_out`, which are the split `validation`.
    """

    datasets: ClassVar[tuple[str, ...]] = ("multiwoz",)
    datasets_with_validation: ClassVar[tuple[str, ...]] = ("multiwoz",)

    @functools.cached_property
    def schema(self) -> Schema:
        """The recipe's schema with its tables, or else MultiWOZ's."""
        recipe = self.recipe
        return Schema.load(recipe.schema) if recipe.schema else multiwoz.load_schema(recipe.db_dir, recipe.data_dir)

    @functools.cached_property
    def database(self) -> Database:
        """What searches the schema's tables."""
        recipe = self.recipe
        return Database(self.schema) if recipe.schema else multiwoz.Database.load(recipe.db_dir, recipe.data_dir)

    @property
    def delex(self) -> str:
        """The style of the placeholders in a user's own dialogues."""
        return "adaptive"

    def load_benchmark_split(self, split: str) -> Split:
        if self.recipe.dataset != "multiwoz":
            return self._sampled(split, super().load_benchmark_split(split))
        if split == "train":
            return self._training_split()
        loaded = self._whole_split(split)
        if split == "validation":
            loaded = Split(loaded.rows[len(self._trained_validation_rows()) :], loaded.source, loaded.license)
        return self._sampled(split, loaded)

    def complete_training_rows(self, rows: list[Row]) -> list[Row]:
        """A hook for adding the annotation that the rows of MultiWOZ's training split lack."""
        return rows

    def annotated_rows(self) -> list[Row]:
        """The validation dialogues that may be learnt from: all but the last `held_out`."""
        rows = self._whole_split("validation").rows
        return rows[: max(len(rows) - (self.recipe.held_out or 0), 0)]

    def read_references(self, path: str | Path) -> list[Row]:
        return read_dialogs(path, self.database, self.delex)

    def row_key(self, row: Row) -> str:
        return " ".join(" ".join(row["user"]).casefold().split())

    def main_metric(self) -> str:
        return "joint_goal_accuracy"

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        left_out = self.recipe.leave_out
        is_tested = left_out and any(touches(row, left_out) for row in rows)  # validation dialogues never have it
        return JointGoalScorer(domains=left_out if is_tested else None).score(predictions, rows)

    def notes(self, rows: list[Row]) -> list[str]:
        notes = []
        if self.recipe.train_sample:
            notes.append(f"`train_sample` kept training to a random sample of {len(rows):,} dialogues.")
        if left_out := self.recipe.leave_out:
            notes.append(f"No training dialogue had the domain `{left_out}`, and every test dialogue had it.")
        if self.recipe.dataset != "multiwoz":
            return notes
        whole = self._whole_split("train").rows
        if _is_a_multiwoz_split(whole) and len(whole) < _MULTIWOZ_TRAINING_DIALOGS:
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
        loaded, limit = self._sampled("train", self._whole_split("train")), self.recipe.train_limit
        rows = self.complete_training_rows(loaded.rows[:limit])
        added = self.recipe.sampling.choose("validation", self._trained_validation_rows())
        return Split([*rows, *added], loaded.source, loaded.license).first(limit)

    def _trained_validation_rows(self) -> list[Row]:
        """Beside a few-shot sample they would be most of the data."""
        return [] if self.recipe.held_out is None or self.recipe.train_sample else self.annotated_rows()

    def _sampled(self, name: str, split: Split) -> Split:
        """The loader could do this too, but would prepare the benchmark again for every seed."""
        rows = self.recipe.sampling.choose(name, split.rows, self._test_services)
        return Split(list(rows), split.source, split.license)

    def _test_services(self) -> list[str]:
        """Only SGD tests services that it does not train."""
        if self.recipe.dataset != "sgd":
            return []
        return list(sgd.load_schema("test", data_dir=self.recipe.data_dir).services)

    @functools.cached_property
    def _loaded(self) -> dict[str, Split]:
        return {}

    def _whole_split(self, split: str) -> Split:
        """Dialogues that only borrow MultiWOZ's layout get neither its name nor its licence."""
        if split not in self._loaded:
            loaded = super().load_benchmark_split(split)
            if not _is_a_multiwoz_split(loaded.rows):
                folder = Path(self.recipe.data_dir or "dialogues").expanduser().resolve().name
                loaded = Split(loaded.rows, f"{split} files in {folder}")
                self._check_states(loaded)
                if self.recipe.schema:
                    loaded.rows = self._with_own_placeholders(loaded.rows)
            self._loaded[split] = loaded
        return self._loaded[split]

    def _with_own_placeholders(self, rows: list[Row]) -> list[Row]:
        """The loader knows only MultiWOZ's values and names, so the responses are delexicalised again."""
        delexicalizer, domains = self.database.delexicalizer(self.delex), self.database.domains
        own_rows = []
        for row in rows:
            turns = zip(row["system"], row["state"], row_domains(as_dialog(row), domains))
            own_rows.append({**row, "system_delex": [delexicalizer(*turn) for turn in turns], "version": None})
        return own_rows

    def _check_states(self, split: Split) -> None:
        """MultiWOZ's own states hold a few domains that are never learnt. In anyone else's, that would be a loss."""
        schema = self.schema if self.recipe.schema else multiwoz.load_schema(tables=False)
        known, whose = set(schema.state_slots), self.recipe.schema or "MultiWOZ's; describe your own with schema=FILE"
        domains = Domains(schema)
        for row in split.rows:
            for state in map(domains.read_state, row["state"]):
                if unknown := {f"{name}-{slot}" for name in state for slot in state[name]} - known:
                    place = f"{split.source}: dialogue {row['dialog_id']}"
                    raise ManyturnError(f"{place}: {min(unknown)} is no state slot of the schema, which is {whose}")


def _is_a_multiwoz_split(rows: list[Row]) -> bool:
    """Ids alone do not tell, as a few dialogues of one's own may well copy their style."""
    return len(rows) >= _FEWEST_IN_A_MULTIWOZ_SPLIT and all(MULTIWOZ_ID.fullmatch(row["dialog_id"]) for row in rows)
