"""An assistant's training data: dialogues simulated from its schema, and any of the user's own."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError
from manyturn.modeling.assistant.dialogs import simulated_dialogs
from manyturn.modeling.assistant.recipe import AssistantRecipe
from manyturn.modeling.dialogs.kept_schema import CAMBRIDGE
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.tracker.corpus import TrackerCorpus
from manyturn.modeling.training.corpus import Split
from manyturn.modeling.training.provenance import SIMULATED
from manyturn.schema import Database, Schema

_CAMBRIDGE_CREDIT = (
    "The tables that the dialogues were simulated from, and that the assistant replies from, are MultiWOZ's database "
    "(Budzianowski et al., 2018), which is under the MIT licence."
)


class AssistantCorpus(TrackerCorpus):
    """Simulates the split `train`. Only the user's own dialogues are scored as states."""

    recipe: AssistantRecipe

    @functools.cached_property
    def schema(self) -> Schema:
        """The recipe's schema, with its tables."""
        recipe = self.recipe
        if recipe.schema == CAMBRIDGE:
            return multiwoz.assistant_schema(recipe.db_dir, recipe.data_dir)
        schema = Schema.load(str(recipe.schema))
        if not any(service.intents for service in schema.services.values()):
            raise ManyturnError(f"{recipe.schema}: an assistant needs 'intents', which say what users can ask it to do")
        return schema

    @functools.cached_property
    def database(self) -> Database:
        """What searches the schema's tables."""
        return Database(self.schema)

    def load_benchmark_split(self, split: str) -> Split:
        if split != "train":
            raise ManyturnError(
                "this assistant has no dialogues to be scored on; give some with --references FILE, "
                "or let simulated users try it with manyturn simulate"
            )
        return Split(self._simulated, SIMULATED + Path(str(self.recipe.schema)).name)

    def load_training(self) -> tuple[Split, Split | None]:
        training, validation = super().load_training()
        if self.recipe.train_file:  # held-out rows then come from the user's own alone
            simulated = self.load_benchmark_split("train").first(self.recipe.train_limit)
            rows, source = [*simulated.rows, *training.rows], f"{training.source} and {simulated.source}"
            training = replace(training, rows=rows, source=source)
        return training, validation

    def prediction_options(self) -> dict[str, Any]:
        return {"schema_of": lambda row: self.schema}

    def notes(self, rows: list[Row]) -> list[str]:
        simulated = [row for row in rows if is_simulated(row)]
        turns = sum(len(row["user"]) for row in simulated)
        return [
            f"{len(simulated):,} of the dialogues, with {turns:,} turns, were simulated from the schema: a phrase "
            "grammar wrote the user's side, and the assistant its own.",
            *([_CAMBRIDGE_CREDIT] if self.recipe.schema == CAMBRIDGE else []),
        ]

    @functools.cached_property
    def _simulated(self) -> list[Row]:
        return simulated_dialogs(self.schema, self.recipe.simulated_turns, self.recipe.seed)


def is_simulated(row: Row) -> bool:
    """Whether a training row is from the simulator, and not from the user's file."""
    return bool(row.get("simulated"))
