"""Reading and scoring dialogues for the tracker, which can learn from several schemas at once."""

import functools
import math
from dataclasses import replace
from typing import Any

from manyturn import sources
from manyturn.loaders import sgd
from manyturn.loaders.sgd.schemas import VARIANTS
from manyturn.metrics.sgd_accuracy.scoring import SgdScorer
from manyturn.modeling.dialogs.state_corpus import StateCorpus
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.tracker.recipe import TrackerRecipe
from manyturn.modeling.training.corpus import Scores, Split
from manyturn.schema import Schema

_SGD_COLUMNS = (
    *("dialog_id", "domains", "categorical_slots", "unseen_domains", "incomplete"),
    *("user", "system", "state", "frames", "intents", "requested", "user_acts", "acts"),
)
_CREDITS = {
    "sgd": "Schema-Guided Dialogue is by Rastogi et al. (2020) and SGD-X by Lee et al. (2022), under CC BY-SA 4.0.",
    "multiwoz": "MultiWOZ is by Budzianowski et al. (2018) and Eric et al. (2019), under the MIT licence.",
}


class TrackerCorpus(StateCorpus[TrackerRecipe]):
    """Adds Schema-Guided Dialogue, and the benchmarks of `mix_with`.

    A row of that corpus names its `split`, since each has a schema of its own.
    """

    datasets = datasets_with_validation = ("multiwoz", "sgd")

    @functools.cached_property
    def mixed_in(self) -> dict[str, "TrackerCorpus"]:
        """The corpora of `mix_with`, by name."""
        own_settings = dict.fromkeys(("config", "data_dir", "schema", "train_file", "eval_file"))
        return {
            name: TrackerCorpus(self.recipe.model_copy(update={**own_settings, "dataset": name, "mix_with": {}}))
            for name in self.recipe.mix_with
        }

    def load_benchmark_split(self, split: str) -> Split:
        loaded = super().load_benchmark_split(split)
        if self.recipe.dataset != "sgd":
            return loaded
        return replace(
            loaded, rows=[{name: row[name] for name in _SGD_COLUMNS} | {"split": split} for row in loaded.rows]
        )

    @functools.cached_property
    def also_trained_on(self) -> list[Split]:
        return [corpus.load_split("train").first(self.recipe.train_limit) for corpus in self.mixed_in.values()]

    def load_training(self) -> tuple[Split, Split | None]:
        training, validation = super().load_training()
        for name, other in zip(self.mixed_in, self.also_trained_on):
            if training.license and name == "sgd":  # its share-alike terms are the stricter
                training = replace(training, license=other.license)
        return training, validation

    def schemas_of(self, row: Row) -> list[Schema]:
        """The schema that `row` follows, then any rewordings of it that training may use."""
        if "split" not in row:
            return [self.schema]
        variants = range(1 + VARIANTS if row["split"] == "train" else 1)
        return [sgd.load_schema(row["split"], variant, self.recipe.data_dir) for variant in variants]

    def prediction_options(self) -> dict[str, Any]:
        return {"schema_of": lambda row: self.schemas_of(row)[0]}

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        return SgdScorer().score(predictions, rows) if "split" in rows[0] else super().score(predictions, rows)

    def notes(self, rows: list[Row]) -> list[str]:
        notes = super().notes(rows)
        for (name, passes), other in zip(self.recipe.mix_with.items(), self.also_trained_on):
            count = len(other.rows)
            used = math.ceil(count * min(self.recipe.passes * passes, 1))
            note = f"It was also trained on {used:,} dialogues of `{name}`, drawn from {count:,}."
            if name == "multiwoz" and self.recipe.held_out is not None:
                note += f" Those include its validation split, less the last {self.recipe.held_out}."
            notes += [note, *sources.incomplete_notes(other.rows)]
        benchmarks = [*(["sgd"] if self.recipe.dataset == "sgd" else []), *self.mixed_in]
        return [*notes, *(_CREDITS[name] for name in benchmarks)]
