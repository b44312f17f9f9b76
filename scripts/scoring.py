"""What `score` and `compare` share: the metric with its options, and its references."""

import argparse
import dataclasses
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError, located
from manyturn.files import read_records
from manyturn.ids import ID
from manyturn.loaders.splits import load_split
from manyturn.metrics.scorer import Scorer, Tally
from manyturn.scripts import arguments
from manyturn.scripts.predictions import read_predictions, record_id


def add_arguments(parser: argparse.ArgumentParser, *files: str) -> None:
    parser.add_argument("metric", help=", ".join(registry.METRICS))
    for file in files:
        parser.add_argument(file, help="JSON Lines with an id and a prediction, or a leaderboard's JSON")
    arguments.add_settings(parser, "an option of the dataset, such as fold=3")
    parser.add_argument("--resamples", type=arguments.positive, default=1000, metavar="N", help="default: 1000")
    arguments.add_json(parser)
    arguments.add_references(parser)
    group = parser.add_argument_group("options of some metrics")
    for name, (option, metrics) in _metric_options().items():
        kind: dict[str, Any] = {"action": "store_true"} if option.type is bool else {}
        summary = f"{option.metadata['help']} ({', '.join(metrics)})"
        group.add_argument(f"--{name.replace('_', '-')}", default=None, help=summary, **kind)


def tally_files(args: argparse.Namespace, *paths: str) -> tuple[Scorer, list[Tally]]:
    options = {name: value for name in _metric_options() if (value := getattr(args, name)) is not None}
    scorer_class = registry.scorer_class(args.metric)
    if "data_dir" in scorer_class.option_names():
        options["data_dir"] = args.data_dir
    scorer = scorer_class.with_options(options)
    predictions = [read_predictions(path) for path in paths]
    references = _read_references(args.references, scorer) if args.references else _load_references(args, scorer)
    tallies = []
    for path, by_id in zip(paths, predictions):
        with located(path):
            tallies.append(scorer.tally(by_id, references))
    return scorer, tallies


def _metric_options() -> dict[str, tuple[dataclasses.Field[Any], list[str]]]:
    options: dict[str, tuple[dataclasses.Field[Any], list[str]]] = {}
    for metric in registry.METRICS:
        for option in dataclasses.fields(registry.scorer_class(metric)):
            if "help" in option.metadata:
                options.setdefault(option.name, (option, []))[1].append(metric)
    return options


def _load_references(args: argparse.Namespace, scorer: Scorer) -> Any:
    options = {key: int(value) if value.isdigit() else value for key, value in args.settings}
    if args.db_dir:
        options["db_dir"] = args.db_dir
    rows = load_split(
        args.dataset or scorer.benchmark, args.config, args.split, **{"data_dir": args.data_dir, **options}
    )
    return rows if ID in rows.column_names else rows.add_column(ID, [str(index) for index in range(len(rows))])


def _read_references(path: str, scorer: Scorer) -> list[dict[str, Any]]:
    column, rows = scorer.columns[0], []
    for index, (place, record) in enumerate(read_records(path)):
        if column not in record and "reference" not in record:
            raise ManyturnError(f"{place}: no key {column!r} or 'reference'; it has {', '.join(record)}")
        name = index if record_id(record) is None else record_id(record)
        rows.append({column: record.get("reference"), **record, ID: name})
    return rows
