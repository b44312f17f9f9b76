"""Reading and scoring a kind of data."""

import contextlib
import functools
import json
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from manyturn import registry
from manyturn.errors import ManyturnError, unknown
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.recipe import Recipe

R = TypeVar("R", bound=Recipe)
Scores = dict[str, Any]


@dataclass
class Split:
    """Rows, and where they came from: `dataset/config`, or the name of the user's file."""

    rows: list[Row]
    source: str
    license: str | None = None

    def first(self, limit: int | None) -> "Split":
        """The first `limit` rows, or all."""
        return replace(self, rows=self.rows[:limit])


@dataclass
class Scored:
    """Rows, a prediction for each, and the figures that they give."""

    rows: list[Row]
    predictions: list[Any]
    scores: Scores


class Corpus(ABC, Generic[R]):
    """A kind of data: its benchmarks, a user's own files of it, and its scores. It knows nothing of any model.

    Args:
        recipe: Says which data, and how it is split.
    """

    datasets: ClassVar[tuple[str, ...]] = ()
    """The benchmarks that it reads."""

    datasets_with_validation: ClassVar[tuple[str, ...]] = ()
    """Those whose split `validation` may steer training. For the others, training rows are held out."""

    lower_is_better: ClassVar[tuple[str, ...]] = ()
    """The figures that fall as a model improves."""

    row_name: ClassVar[str] = "dialogue"
    """What messages call a row."""

    fewest_to_split: ClassVar[int] = 2
    """With fewer distinct rows than this, none is held out."""

    def __init__(self, recipe: R) -> None:
        self.recipe = recipe

    @abstractmethod
    def read_references(self, path: str | Path) -> list[Row]:
        """Checked rows from a user's own file."""

    @abstractmethod
    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        """The figures, with their `signature`, for one prediction per row."""

    @abstractmethod
    def main_metric(self) -> str:
        """The figure among the scores by which the best checkpoint is chosen."""

    def row_key(self, row: Row) -> str:
        """The wording by which a row is recognised as one that was seen before, whatever its id and labels."""
        return json.dumps(row, sort_keys=True)

    @contextlib.contextmanager
    def naming_places(self) -> Iterator[None]:
        """Give an error about a row, raised inside, the row's place in the user's file."""
        yield

    def prediction_options(self) -> dict[str, Any]:
        """The keyword arguments with which a responder predicts these rows."""
        return {}

    def about_predictions(self, predictions: list[Any], rows: list[Row]) -> list[dict[str, Any]] | None:
        """What a file of these `predictions` says of each beside its id, if anything."""
        return None

    def notes(self, rows: list[Row]) -> list[str]:
        """What a reader of the card must know about these training rows."""
        if self.recipe.config == "generated":
            return ["Trained and scored on simulated dialogues. These scores are not benchmark results."]
        return []

    def load_split(self, split: str) -> Split:
        """A split of the recipe's benchmark, or of the user's own files."""
        recipe = self.recipe
        if recipe.train_file is None:
            return self.load_benchmark_split(split)
        if split not in self.own_splits:
            raise unknown("split", split, self.own_splits)
        file = recipe.eval_file if split == "test" and recipe.eval_file else recipe.train_file
        return Split(self.own_splits[split], Path(file).name)

    def load_benchmark_split(self, split: str) -> Split:
        """A split of the recipe's `dataset`."""
        from manyturn.loaders.splits import load_split

        recipe = self.recipe
        if recipe.dataset is None or recipe.dataset not in self.datasets:
            readable = " or ".join([*self.datasets, "train_file=FILE"])
            raise ManyturnError(f"the {recipe.family} model reads {readable}, not {recipe.dataset}")
        rows = load_split(recipe.dataset, recipe.dataset_config(), split, **recipe.dataset_options())
        return Split(rows.to_list(), f"{recipe.dataset}/{rows.config_name}", rows.info.license)

    def load_training(self) -> tuple[Split, Split | None]:
        """The rows to train on and, if the recipe evaluates during training, those to do that on: never test rows."""
        recipe = self.recipe
        training = self.load_split("train").first(recipe.train_limit)
        if not recipe.evaluates_in_training:
            return training, None
        if recipe.dataset in self.datasets_with_validation and (validation := self.load_split("validation")).rows:
            return training, validation.first(recipe.eval_limit)
        kept, held_out = self.hold_out(training.rows, recipe.validation_share)
        if not held_out:
            raise ManyturnError(f"{training.source}: too few {self.row_name}s to hold any out for eval_strategy")
        return replace(training, rows=kept), replace(training, rows=held_out).first(recipe.eval_limit)

    @functools.cached_property
    def also_trained_on(self) -> list[Split]:
        """Rows of other benchmarks that the builder mixes into training, which are therefore seen too."""
        return []

    def read_own_files(self) -> tuple[list[Row], list[Row]]:
        """The rows of `train_file`, and those of `eval_file` if there is one."""
        recipe = self.recipe
        training = self.read_references(str(recipe.train_file))
        return training, self.read_references(recipe.eval_file) if recipe.eval_file else []

    @functools.cached_property
    def own_splits(self) -> dict[str, list[Row]]:
        """`train` and `test` from the user's files. No two rows with one `row_key` are on different sides."""
        recipe = self.recipe
        training, test = self.read_own_files()
        if recipe.eval_file:
            trained_on = set(map(self.row_key, training))
            unseen = [row for row in test if self.row_key(row) not in trained_on]
            if not unseen:
                raise ManyturnError(f"every {self.row_name} in {recipe.eval_file} is also in {recipe.train_file}")
            if seen := len(test) - len(unseen):
                print(f"{recipe.eval_file}: not scoring {seen} rows that are trained on", file=sys.stderr)
            return {"train": training, "test": unseen}
        if not recipe.holdout:
            return {"train": training}
        training, test = self.hold_out(training, recipe.holdout)
        if not test:
            raise ManyturnError(
                f"{recipe.train_file}: too few {self.row_name}s to hold any out; give eval_file=FILE or holdout=0"
            )
        return {"train": training, "test": test}

    def hold_out(self, rows: list[Row], share: float) -> tuple[list[Row], list[Row]]:
        """Draw a share of the distinct wordings with the recipe's seed.

        Args:
            rows: The rows to split.
            share: How much of their wordings to hold out.

        Returns:
            The rows that are kept, and those held out: at least one, or none if there are too few to split.
        """
        keys = self.distinct_keys(rows)
        if len(keys) < self.fewest_to_split:
            return rows, []
        size = min(max(1, round(share * len(keys))), len(keys) - 1)
        drawn = set(random.Random(self.recipe.seed).sample(keys, size))
        kept: list[Row] = []
        held_out: list[Row] = []
        for row in rows:
            if self.row_key(row) in drawn:
                held_out.append(row)
            else:
                kept.append(row)
        return kept, held_out

    def distinct_keys(self, rows: list[Row]) -> list[str]:
        """What a hold-out is drawn from. A stored run finds its hold-out again only while this order stays."""
        return sorted(set(map(self.row_key, rows)))


def make_corpus(recipe: Recipe) -> Corpus[Any]:
    """The corpus of the recipe's family."""
    return registry.family(recipe.family).corpus_class(recipe)
