"""Rows that a model was not trained on, by which to judge what quantising it costs."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Split, make_corpus
from manyturn.modeling.training.evaluation import select_rows
from manyturn.modeling.training.lineage import seen_rows_of
from manyturn.modeling.training.recipe import make_recipe, saved_settings

# In utterances or users' turns. With fewer, a single one would count for more than half a point.
FEWEST, MOST = 200, 2000
# Every one of these that a corpus reports is watched.
_FIGURES = ("accuracy", "f1", "slot_f1", "joint_goal_accuracy", "active_intent_accuracy", "requested_slots_f1")


@dataclass
class Trial:
    """Rows, with what is needed to score a model on them.

    Attributes:
        split: The rows, and where they are from.
        score: Gives figures for the rows' predictions and the rows.
        options: Those with which a responder predicts the rows.
    """

    split: Split
    score: Callable[[list[Any], list[Row]], dict[str, Any]]
    options: dict[str, Any]

    def figures(self, checkpoint: Checkpoint) -> dict[str, float]:
        """The main figures of `checkpoint`, as fractions."""
        scores = self.score(checkpoint.responder().predict(self.split.rows, **self.options), self.split.rows)
        return {name: round(scores[name], 5) for name in _FIGURES if scores.get(name) is not None}


def held_out_trial(run: str, references: str | None = None) -> Trial:
    """A trial on rows that a model never saw: at least `FEWEST` utterances or turns, and about `MOST` at most.

    Args:
        run: The checkpoint.
        references: A file of the user's. By default the rows are the run's held-out ones, from the validation split
            if its benchmark has one.

    Raises:
        ManyturnError: If there are too few such rows, or they cannot be read.
    """
    corpus = make_corpus(make_recipe(saved_settings(run)))
    recipe = corpus.recipe
    seen = seen_rows_of(run, references or recipe.train_file)
    if references:
        split = Split(corpus.read_references(references), Path(references).name)
    elif not seen.certain:
        raise ManyturnError("the rows that it was trained on are not all recorded")
    else:
        split = _held_out(corpus)
    unseen = select_rows(corpus, split, seen).split
    return Trial(_sample(unseen), corpus.score, corpus.prediction_options())


def _held_out(corpus: Corpus) -> Split:
    recipe = corpus.recipe
    if recipe.train_file is None:
        name = "validation" if recipe.dataset in corpus.datasets_with_validation else "test"
        split = corpus.load_split(name)
        return Split(split.rows, f"{split.source}, {name}")
    if "test" not in corpus.own_splits:
        raise ManyturnError("the run held out no rows")
    return corpus.load_split("test")


def _sample(split: Split) -> Split:
    rows, size = [], 0
    for row in random.Random(0).sample(split.rows, len(split.rows)):
        if size < MOST:
            rows.append(row)
            size += len(row["user"]) if "user" in row else 1
    if size < FEWEST:
        unit = "turns" if rows and "user" in rows[0] else "utterances"
        raise ManyturnError(f"{split.source} has {size} unseen {unit}, and it takes {FEWEST} to measure half a point")
    return Split(rows, split.source)
