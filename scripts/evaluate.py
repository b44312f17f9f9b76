"""`manyturn evaluate`."""

import argparse
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import arguments, output
from manyturn.scripts.predictions import write_predictions

_DATA_SETTINGS = ("config", "data_dir", "train_file", "eval_file", "ontology")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a run folder, or the Hub id of a checkpoint or of any chat model")
    arguments.add_settings(parser, "replaces a setting of the checkpoint's recipe; for a chat model, such as shots=5")
    parser.add_argument("--limit", type=arguments.positive, metavar="N", help="score only the first N rows")
    parser.add_argument("--predictions", metavar="FILE", help="save the predictions, for score and compare")
    arguments.add_references(parser)
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from manyturn.modeling.inference.checkpoint import is_foreign

    arguments.refuse_overwriting(args.predictions, args.references)
    scores, rows, predictions = (_chat_model if is_foreign(args.model) else _checkpoint)(args)
    (output.print_json if args.json else output.print_scores)(scores)
    if args.predictions:
        write_predictions(args.predictions, rows, predictions)


def _chat_model(args: argparse.Namespace) -> tuple[dict[str, Any], list[Any], list[Any]]:
    if not args.dataset:
        raise ManyturnError(f"{args.model} is not a manyturn checkpoint; to prompt it, name a benchmark with --dataset")
    from manyturn.modeling.prompted.evaluation import predict_and_score

    chosen = {name: getattr(args, name) for name in ("dataset", "config", "split", "limit", "data_dir")}
    return predict_and_score(args.model, **chosen | dict(args.settings))


def _checkpoint(args: argparse.Namespace) -> tuple[dict[str, Any], list[Any], list[Any]]:
    from manyturn.modeling.inference.checkpoint import load_checkpoint
    from manyturn.modeling.training.corpus import Split, make_corpus
    from manyturn.modeling.training.evaluation import check_same_training_rows, evaluate_split
    from manyturn.modeling.training.recipe import make_recipe, saved_settings

    settings = saved_settings(args.model)
    if args.dataset not in (None, settings.get("dataset")):
        settings = {key: value for key, value in settings.items() if key not in _DATA_SETTINGS}
    chosen = {name: value for name in ("dataset", "config", "data_dir") if (value := getattr(args, name))}
    recipe = make_recipe(settings | chosen, dict(args.settings))
    corpus = make_corpus(recipe)
    if args.references:
        split = Split(corpus.read_references(args.references), Path(args.references).name)
    else:
        split = corpus.load_split(args.split)
        if recipe.dataset is None:
            check_same_training_rows(corpus, args.model)
    split = split.first(args.limit)
    scores, predictions = evaluate_split(corpus, load_checkpoint(args.model), split)
    return scores, split.rows, predictions
