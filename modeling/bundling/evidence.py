"""Rows that a model was not trained on, by which to judge what quantising it costs."""

import contextlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.assistant.dialogs import simulated_dialogs
from manyturn.modeling.dialogs.kept_schema import MULTIWOZ, open_database
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.tracker.annotation import exchange_texts
from manyturn.modeling.tracker.words import ExchangeReader
from manyturn.modeling.training.corpus import Corpus, Split, make_corpus
from manyturn.modeling.training.evaluation import select_rows
from manyturn.modeling.training.lineage import seen_rows_of
from manyturn.modeling.training.recipe import make_recipe, saved_settings
from manyturn.schema import Schema

# In utterances or users' turns. With fewer, a single one would count for more than half a point.
FEWEST, MOST = 200, 2000
_FAR_SEED = 1_000_003  # added to the run's, which simulated its training dialogues
# Every one of these that a corpus reports is watched.
_FIGURES = (
    *("accuracy", "out_of_scope_auroc", "f1", "slot_f1"),
    *("joint_goal_accuracy", "active_intent_accuracy", "requested_slots_f1"),
)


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


def find_trial(run: str, checkpoint: Checkpoint, schema: str | None = None, references: str | None = None) -> Trial:
    """A trial on rows that a model never saw: at least `FEWEST` utterances or turns, and about `MOST` at most.

    Args:
        run: The checkpoint's folder or Hub id.
        checkpoint: Its model, with the schema that the bundle has.
        schema: The file of that schema, if it is not the run's own.
        references: A file of the user's. Without one the rows are the run's held-out ones, or else simulated from the
            schema, or else those of its benchmark.

    Raises:
        ManyturnError: If there are too few such rows, or they cannot be read.
    """
    settings, config = saved_settings(run), checkpoint.model.config
    if references:
        if schema:
            settings = {"family": config.family, "schema": schema, "train_file": references}
        corpus = make_corpus(make_recipe(settings))
        return _unseen(run, corpus, Split(corpus.read_references(references), Path(references).name), references)
    corpus = make_corpus(make_recipe(settings))
    if (simulated := _schema_to_simulate(config)) is None:
        return _held_out(run, corpus)
    if corpus.recipe.train_file and not schema:
        with contextlib.suppress(ManyturnError, OSError):
            return _held_out(run, corpus)
    return _simulated(run, checkpoint, corpus, simulated)


def _schema_to_simulate(config: Any) -> Schema | None:
    if getattr(config, "schema", None) in (None, MULTIWOZ):
        return None
    schema = open_database(config).schema
    return schema if any(service.intents for service in schema.services.values()) else None


def _simulated(run: str, checkpoint: Checkpoint, corpus: Corpus, schema: Schema) -> Trial:
    reader, rows = ExchangeReader(checkpoint.tokenizer.backend_tokenizer, checkpoint.model.config.max_tokens), []
    for row in simulated_dialogs(schema, MOST, corpus.recipe.seed + _FAR_SEED):
        with contextlib.suppress(ManyturnError):  # a reply about a wide table may be too long for the encoder
            reader.exchanges(exchange_texts(row))
            rows.append(row)
    unseen = select_rows(corpus, Split(rows, "dialogues simulated from the schema"), seen_rows_of(run)).split
    return Trial(_sample(unseen), JointGoalScorer().score, {"schema_of": lambda _: schema})


def _held_out(run: str, corpus: Corpus) -> Trial:
    recipe = corpus.recipe
    if not seen_rows_of(run, recipe.train_file).certain:
        raise ManyturnError("the rows that it was trained on are not all recorded")
    if recipe.train_file and "test" not in corpus.own_splits:
        raise ManyturnError("the run held out no rows")
    name = "validation" if not recipe.train_file and recipe.dataset in corpus.datasets_with_validation else "test"
    split = corpus.load_split(name)
    source = split.source if recipe.train_file else f"{split.source} ({name})"
    return _unseen(run, corpus, Split(split.rows, source), recipe.train_file)


def _unseen(run: str, corpus: Corpus, split: Split, likely_file: str | None) -> Trial:
    unseen = select_rows(corpus, split, seen_rows_of(run, likely_file)).split
    return Trial(_sample(unseen), corpus.score, corpus.prediction_options())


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
