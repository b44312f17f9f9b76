"""`manyturn evaluate`."""

import argparse
import sys
from pathlib import Path
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError
from manyturn.scripts import arguments, output
from manyturn.scripts.predictions import PREDICTIONS, write_predictions
from manyturn.scripts.recorded_calls import evaluate_recorded_calls
from manyturn.writing import check_output

_DATA_SETTINGS = ("config", "data_dir", "train_file", "eval_file", "ontology", "schema")


class _Evaluation(NamedTuple):
    scores: dict[str, Any]
    rows: list[dict[str, Any]]
    predictions: list[Any]
    about: list[dict[str, Any]] | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder, or the Hub id of a checkpoint or of any chat model")
    arguments.add_endpoint(parser)
    arguments.add_settings(parser, "replaces a setting of the checkpoint's recipe; for a chat model, such as shots=5")
    parser.add_argument("--schema", metavar="FILE", help="the services of your --references; the same as schema=FILE")
    parser.add_argument("--limit", type=arguments.positive, metavar="N", help="score only the first N rows")
    parser.add_argument("--predictions", metavar="FILE", help="save the predictions, for score and compare")
    parser.add_argument(
        "--keep-seen", action="store_true", help="also score rows that the model was trained on, to see how it fits"
    )
    arguments.add_references(parser)
    arguments.add_columns(parser)
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    """Score the model that `args` names, and print the scores."""
    if args.schema:
        args.settings = [*args.settings, ("schema", args.schema)]
    check_output(args.predictions, PREDICTIONS, [args.references, *dict(args.settings).values()])

    if dict(args.settings).get("task") == "calls":
        evaluation = _Evaluation(*evaluate_recorded_calls(args))
    else:
        evaluation = _chat_model(args) if _is_chat_model(args) else _checkpoint(args)
    try:
        if args.json:
            output.print_json(evaluation.scores)
        else:
            output.print_scores(evaluation.scores)
    finally:  # a reader such as `head` may have closed the output
        if args.predictions:
            write_predictions(args.predictions, evaluation.rows, evaluation.predictions, evaluation.about)


def _is_chat_model(args: argparse.Namespace) -> bool:
    if "endpoint" in arguments.endpoint_settings(args):
        return True
    from manyturn.modeling.inference.checkpoint import is_foreign

    return is_foreign(args.model)


def _chat_model(args: argparse.Namespace) -> _Evaluation:
    if not args.dataset:
        reason = "is on an endpoint" if args.endpoint else "is not a manyturn checkpoint"
        raise ManyturnError(f"{args.model} {reason}; to prompt it, name a benchmark with --dataset")
    if args.keep_seen:
        raise ManyturnError("--keep-seen applies only to a manyturn checkpoint")
    from manyturn.modeling.prompted.evaluation import predict_and_score

    chosen = {name: getattr(args, name) for name in ("dataset", "config", "split", "limit", "data_dir", "endpoint")}
    return _Evaluation(*predict_and_score(args.model, **chosen | dict(args.settings)))


def _checkpoint(args: argparse.Namespace) -> _Evaluation:
    from manyturn.modeling.inference.checkpoint import load_checkpoint
    from manyturn.modeling.training.corpus import Split, make_corpus
    from manyturn.modeling.training.evaluation import evaluate_selection, select_rows
    from manyturn.modeling.training.lineage import seen_rows_of, splits_otherwise
    from manyturn.modeling.training.provenance import attributed
    from manyturn.modeling.training.recipe import make_recipe, saved_settings

    settings = saved_settings(args.model)
    if args.dataset not in (None, settings.get("dataset")):
        settings = {key: value for key, value in settings.items() if key not in _DATA_SETTINGS}
    chosen = {name: value for name in ("dataset", "config", "data_dir") if (value := getattr(args, name))}
    recipe = make_recipe(settings | chosen, dict(args.settings) | arguments.column_settings(args))
    corpus = make_corpus(recipe)
    if args.references:
        split = Split(corpus.read_references(arguments.references_name(args)), Path(args.references).name)
    else:
        split = attributed(corpus.load_split(args.split), args.split, recipe)

    seen = seen_rows_of(args.model, args.references or recipe.train_file)
    redraws_hold_out = recipe.train_file and not (args.references or recipe.eval_file)
    if not seen.certain:
        doubt = f"not all the rows that {args.model} was trained on are recorded or can be read again"
        if redraws_hold_out and not (recipe.init_from or args.keep_seen):
            raise ManyturnError(f"{doubt}; name unseen rows with --references FILE")
        print(f"Warning: {doubt}, so these scores may include some", file=sys.stderr)
    elif redraws_hold_out and args.split == "test" and not args.keep_seen and splits_otherwise(args.model, corpus):
        # A new draw would be mostly trained-on rows, and would leave few to score.
        print(
            f"Warning: {recipe.train_file} does not give the rows that {args.model} was trained on, so its hold-out "
            "cannot be drawn again; scoring all of its rows that were not trained on",
            file=sys.stderr,
        )
        split.rows = [*corpus.load_split("train").rows, *split.rows]
    selection = select_rows(corpus, split, seen, args.limit, args.keep_seen)
    scores, predictions = evaluate_selection(corpus, load_checkpoint(args.model), selection)
    # A row without an id goes by its position among all the rows, so that `score` can find it.
    rows = [{"id": position, **row} for position, row in zip(selection.positions, selection.split.rows)]
    return _Evaluation(scores, rows, predictions, corpus.about_predictions(predictions, selection.split.rows))
