"""Scoring every row of the user's file with a model that was not trained on it."""

import random
import sys
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from transformers import set_seed

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scored, Split
from manyturn.modeling.training.divergence import DivergenceWatch
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.lineage import inherit
from manyturn.modeling.training.run_folder import REPORT
from manyturn.modeling.training.trainer import make_trainer, training_arguments
from manyturn.modeling.utterances.errors import Outcome, likely_mislabelled
from manyturn.modeling.utterances.labels import Prediction
from manyturn.writing import write_json_lines

if TYPE_CHECKING:
    from manyturn.modeling.utterances.builder import UtteranceBuilder

_SHOWN = 10
_WITHOUT_EVALUATION = {"eval_strategy": "no", "load_best_model_at_end": None, "early_stopping_patience": None}


def folds_of(corpus: Corpus, rows: list[Row], count: int) -> list[int]:
    """The fold of each row. Each intent is spread evenly over the folds, and repeats of a wording share one.

    Args:
        corpus: Says what a row's wording is. Its recipe has the seed.
        rows: The labelled utterances.
        count: How many folds to make.
    """
    intents_of = {corpus.row_key(row): tuple(sorted(row["intents"])) for row in rows}
    if len(intents_of) < count:
        raise ManyturnError(f"cross_validate={count} needs as many distinct utterances, not {len(intents_of)}")
    by_intents = defaultdict(list)
    for key in random.Random(corpus.recipe.seed).sample(sorted(intents_of), len(intents_of)):
        by_intents[intents_of[key]].append(key)
    in_turn = [key for keys in by_intents.values() for key in keys]
    fold_of = {key: position % count for position, key in enumerate(in_turn)}
    return [fold_of[corpus.row_key(row)] for row in rows]


def cross_validate(builder: "UtteranceBuilder", rows: list[Row], count: int) -> Scored:
    """Train a model for each fold, on all the others, and predict that fold.

    Args:
        builder: Makes each model, as it makes the run's own.
        rows: The labelled utterances.
        count: How many folds to make.

    Returns:
        The rows, less any that the checkpoint under `init_from` was trained on, with their predictions and scores.
    """
    recipe, corpus, folds = builder.recipe, builder.corpus, folds_of(builder.corpus, rows, count)
    seen = inherit(recipe.init_from)[1].overlap(corpus, Split(rows, "")).seen if recipe.init_from else set()
    predictions: dict[int, Prediction] = {}
    for fold in range(count):
        scored = [index for index, one in enumerate(folds) if one == fold and index not in seen]
        if scored:
            print(f"Cross-validation: fold {fold + 1} of {count}", file=sys.stderr)
            training = [row for row, one in zip(rows, folds) if one != fold]
            predictions.update(zip(scored, _train_and_predict(builder, training, [rows[index] for index in scored])))
    if not predictions:
        raise ManyturnError(f"{recipe.init_from} was trained on all these utterances, so cross_validate can score none")
    order = sorted(predictions)
    result = Scored([rows[index] for index in order], [predictions[index] for index in order], {})
    result.scores = corpus.score(result.predictions, result.rows) | {
        "data": Path(str(recipe.train_file)).name,
        "folds": count,
        "likely_mislabelled": len(likely_mislabelled(corpus.outcomes(result))),
        "seen_rows_left_out": len(seen),
        "rows": len(order),
    }
    return result


def list_rows(outcomes: list[Outcome], path: Path) -> None:
    """Save every one of the `outcomes` at `path`, and show the first that look mislabelled."""
    records = (
        {
            "place": one.place,
            "text": one.row["text"],
            "expected": sorted(one.expected),
            **one.prediction,
            "looks_mislabelled": one.looks_mislabelled,
        }
        for one in outcomes
    )
    write_json_lines(path, records)
    doubted = likely_mislabelled(outcomes)
    for one in doubted[:_SHOWN]:
        given, found = (", ".join(sorted(labels)) or "no intent" for labels in (one.expected, one.found))
        text = textwrap.shorten(one.row["text"], 70)
        print(f"{one.place}: {text!r} is labelled {given}, and looks like {found}", file=sys.stderr)
    if len(doubted) > _SHOWN:
        print(f"{len(doubted) - _SHOWN:,} more rows that look mislabelled are in {REPORT}", file=sys.stderr)


def _train_and_predict(run_builder: "UtteranceBuilder", training: list[Row], scored: list[Row]) -> list[Prediction]:
    builder = type(run_builder)(run_builder.recipe.model_copy(update=_WITHOUT_EVALUATION))
    builder.corpus = run_builder.corpus  # which has read the files
    set_seed(builder.recipe.seed)
    checkpoint = builder.start_quietly(training)
    with tempfile.TemporaryDirectory() as folder:
        arguments = training_arguments(builder.recipe, folder)
        arguments.save_strategy, arguments.report_to = "no", []
        trainer = make_trainer(builder, checkpoint, training, arguments)
        DivergenceWatch(trainer)
        trainer.train()
        builder.finish(checkpoint, training)
        builder.save(checkpoint, Path(folder))
        return predict_rows(builder.corpus, load_checkpoint(folder), scored)
