"""What `score` and `compare` share: the metric with its options, and the tally of each file."""

import argparse
import dataclasses
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from manyturn import registry
from manyturn.errors import ManyturnError, located
from manyturn.metrics.scorer import Scorer, Tally
from manyturn.nlu.columns import Columns
from manyturn.scripts import arguments
from manyturn.scripts.predictions import PredictionFile, read_prediction_file
from manyturn.scripts.references import as_read_for, by_reference_id, load_references, read_references

FILE_HELP = (
    "JSON Lines with an id and a prediction, the output of predict, a leaderboard's JSON, "
    "or for ssa a sheet or a folder of them"
)


class Tallied(NamedTuple):
    """The scorer, the references as a dataset or a list of rows, and each file's tally and predictions by id."""

    scorer: Scorer
    references: Any
    tallies: list[Tally]
    predictions: list[dict[str, Any]]


def add_metric(parser: argparse.ArgumentParser) -> None:
    """Add the first argument of `score` and `compare` to `parser`."""
    parser.add_argument("metric", help=", ".join(registry.METRICS))


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that follow the files to `parser`."""
    arguments.add_settings(parser, "an option of the dataset, such as fold=3")
    parser.add_argument("--resamples", type=arguments.positive, default=1000, metavar="N", help="default: 1000")
    arguments.add_json(parser)
    add_scoring_options(parser, registry.METRICS)
    arguments.add_columns(parser)


def add_scoring_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add the choice of references to `parser`, and a flag for each option of the metrics with these `names`."""
    arguments.add_references(parser)
    group = parser.add_argument_group("options of some metrics")
    for name, by_metric in _metric_options(names).items():
        metrics_by_help: dict[str, list[str]] = {}
        for metric, option in by_metric.items():
            metrics_by_help.setdefault(option.metadata["help"], []).append(metric)
        summary = "; ".join(f"{text} ({', '.join(metrics)})" for text, metrics in metrics_by_help.items())
        kind = next(iter(by_metric.values())).type
        if kind is bool:
            group.add_argument(arguments.flag(name), default=None, help=summary, action="store_true")
        else:
            group.add_argument(arguments.flag(name), help=summary, type=kind if kind in (int, float) else str)


def tally_files(args: argparse.Namespace, paths: Sequence[str]) -> Tallied:
    """Score the files at `paths` as the command's `args` say. Partial files are scored on the turns that all have."""
    scorer = _scorer(args)
    files = [_read_file(scorer, path) for path in paths]
    references = _references(args, scorer, files)
    if references is None and len({frozenset(file.by_id) for file in files}) > 1:
        raise ManyturnError(f"{' and '.join(paths)} do not have the same ids")
    has_own_intents = args.references and scorer.columns == ("intents",)
    wanted = [as_read_for(file, references) if has_own_intents else references for file in files]
    tallies = []
    for path, file, rows in zip(paths, files, wanted):
        with located(path):
            if references is not None:
                file.by_id = by_reference_id(file, references)
            tallies.append(scorer.tally(file.by_id, rows))
        for remark in tallies[-1].remarks() if args.references else ():
            print(f"Note: {path}: {remark}", file=sys.stderr)
    if any(tally.turns != tallies[0].turns for tally in tallies):
        tallies = _on_shared_turns(scorer, files, wanted, [tally.turns or [] for tally in tallies])
    return Tallied(scorer, references, tallies, [file.by_id for file in files])


def _on_shared_turns(
    scorer: Scorer, files: list[PredictionFile], references: Sequence[object], turns: list[list[int]]
) -> list[Tally]:
    shared = [min(counts) for counts in zip(*turns)]
    if not any(shared):
        raise ManyturnError("the files have no turn in common")
    tallies = [scorer.tally(file.by_id, rows, shared) for file, rows in zip(files, references)]
    for tally, own in zip(tallies, turns):
        tally.details["unshared_turns"] = sum(own) - sum(shared)
    return tallies


def _scorer(args: argparse.Namespace) -> Scorer:
    flags = _metric_options(registry.METRICS)
    scorer_class = registry.scorer_class(args.metric)
    options = {name: value for name in flags if (value := getattr(args, name, None)) is not None}
    if "db_dir" not in scorer_class.option_names():  # the dataset may still need it
        options.pop("db_dir", None)
    for name in sorted(options.keys() - scorer_class.option_names()):
        raise ManyturnError(f"{arguments.flag(name)} is an option of {' and '.join(flags[name])}, not of {args.metric}")
    for name, _ in args.settings:
        if args.metric in flags.get(name, ()) and name != "db_dir":
            raise ManyturnError(f"{name} is an option of the metric, not of the dataset; write {arguments.flag(name)}")
    arguments.refuse_flags_as_settings(args, allowed=("data_dir", "db_dir"))
    if "data_dir" in scorer_class.option_names():
        options["data_dir"] = args.data_dir
    return scorer_class.with_options(options)


def _read_file(scorer: Scorer, path: str) -> PredictionFile:
    by_id = scorer.read_own_format(path)
    return PredictionFile(by_id) if by_id else read_prediction_file(path, scorer.answer_key)


def _references(args: argparse.Namespace, scorer: Scorer, files: list[PredictionFile]) -> Any:
    if scorer.columns and not args.references:
        return load_references(args, scorer)
    if args.settings or args.config or args.dataset:
        reason = "--references replaces the benchmark" if scorer.columns else f"{scorer.name} takes no references"
        raise ManyturnError(f"{reason}, so a dataset's options would have no effect")
    if not scorer.columns:
        if args.references:
            raise ManyturnError(f"{scorer.name} takes no references")
        return None
    predicted = (item for row in files[0].by_id.values() if isinstance(row, list) for item in row)
    labels_are_numbers = isinstance(next(predicted, None), int | float)
    return read_references(arguments.references_name(args), scorer, labels_are_numbers, Columns.from_settings(args))


def _metric_options(names: Iterable[str]) -> dict[str, dict[str, dataclasses.Field[Any]]]:
    """For each option that is a flag, its field in each of the metrics that have it."""
    options: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for metric in names:
        for option in dataclasses.fields(registry.scorer_class(metric)):
            if "help" in option.metadata:
                options.setdefault(option.name, {})[metric] = option
    return options
