"""What `score` and `compare` share: the metric with its options, and its references."""

import argparse
import dataclasses
from collections.abc import Iterable
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError, located
from manyturn.files import read_records
from manyturn.ids import ID
from manyturn.loaders.splits import load_split
from manyturn.metrics.scorer import Scorer, Tally
from manyturn.scripts import arguments
from manyturn.scripts.predictions import read_predictions, record_id

_FILE_HELP = "JSON Lines with an id and a prediction, a leaderboard's JSON, or for ssa a sheet or a folder of them"


def add_arguments(parser: argparse.ArgumentParser, *files: str) -> None:
    parser.add_argument("metric", help=", ".join(registry.METRICS))
    for file in files:
        parser.add_argument(file, help=_FILE_HELP)
    arguments.add_settings(parser, "an option of the dataset, such as fold=3")
    parser.add_argument("--resamples", type=arguments.positive, default=1000, metavar="N", help="default: 1000")
    arguments.add_json(parser)
    add_scoring_options(parser, registry.METRICS)


def add_scoring_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    arguments.add_references(parser)
    group = parser.add_argument_group("options of some metrics")
    for name, (option, metrics) in _metric_options(names).items():
        kind: dict[str, Any] = {"action": "store_true"} if option.type is bool else {}
        summary = f"{option.metadata['help']} ({', '.join(metrics)})"
        group.add_argument(f"--{name.replace('_', '-')}", default=None, help=summary, **kind)


def tally_files(args: argparse.Namespace, paths: list[str]) -> tuple[Scorer, Any, list[Tally]]:
    """The scorer, the references, and each file's tally."""
    given = {name: getattr(args, name, None) for name in _metric_options(registry.METRICS)}
    options = {name: value for name, value in given.items() if value is not None}
    scorer_class = registry.scorer_class(args.metric)
    if "data_dir" in scorer_class.option_names():
        options["data_dir"] = args.data_dir
    if "db_dir" not in scorer_class.option_names():  # the dataset may still need it
        options.pop("db_dir", None)
    scorer = scorer_class.with_options(options)
    predictions = [scorer.read_own_format(path) or read_predictions(path) for path in paths]
    if not scorer.columns:
        references = None
        if len({frozenset(by_id) for by_id in predictions}) > 1:
            raise ManyturnError(f"{' and '.join(paths)} do not have the same ids")
    else:
        references = _read_references(args.references, scorer) if args.references else _load_references(args, scorer)
    tallies = []
    for path, by_id in zip(paths, predictions):
        with located(path):
            tallies.append(scorer.tally(by_id, references))
    return scorer, references, tallies


def _metric_options(names: Iterable[str]) -> dict[str, tuple[dataclasses.Field[Any], list[str]]]:
    options: dict[str, tuple[dataclasses.Field[Any], list[str]]] = {}
    for metric in names:
        for option in dataclasses.fields(registry.scorer_class(metric)):
            if "help" in option.metadata:
                options.setdefault(option.name, (option, []))[1].append(metric)
    return options


def _load_references(args: argparse.Namespace, scorer: Scorer) -> Any:
    options = arguments.dataset_options(args) | ({"db_dir": args.db_dir} if args.db_dir else {})
    rows = load_split(args.dataset or scorer.benchmark, args.config, args.split, **options)
    return rows if ID in rows.column_names else rows.add_column(ID, [str(index) for index in range(len(rows))])


def _read_references(path: str, scorer: Scorer) -> list[dict[str, Any]]:
    column, rows = scorer.columns[0], []
    for index, (place, record) in enumerate(read_records(path)):
        if column not in record and "reference" not in record:
            raise ManyturnError(f"{place}: no key {column!r} or 'reference'; it has {', '.join(record)}")
        name = index if record_id(record) is None else record_id(record)
        rows.append({column: record.get("reference"), **record, ID: name})
    return rows
