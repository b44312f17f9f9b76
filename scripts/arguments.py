"""Arguments that several subcommands take."""

import argparse
from collections.abc import Collection
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.nlu.columns import SETTINGS as COLUMN_SETTINGS


def positive(text: str) -> int:
    """The type of an argument whose `text` must be a whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def flag(name: str) -> str:
    """The command-line flag of the option with this `name`."""
    return f"--{name.replace('_', '-')}"


def add_settings(parser: argparse.ArgumentParser, meaning: str) -> None:
    """Let `parser` take any number of `key=value`, with `meaning` as their help."""

    def setting(text: str) -> tuple[str, str]:
        key, equals, value = text.partition("=")
        if not key or not equals:
            raise argparse.ArgumentTypeError(f"{text!r} is not key=value")
        return key, value

    parser.add_argument("settings", nargs="*", default=[], type=setting, metavar="key=value", help=meaning)


def refuse_flags_as_settings(args: argparse.Namespace, allowed: Collection[str] = ()) -> None:
    """Raise for a `key=value` among `args` whose key is one of the command's flags, unless it is `allowed`."""
    for key, value in args.settings:
        if key.replace("-", "_") in vars(args) and key not in allowed:
            raise ManyturnError(f"{key} is an option of the command; write {flag(key)} {value}")


def add_endpoint(parser: argparse.ArgumentParser) -> None:
    """Let `parser` take `--endpoint`."""
    parser.add_argument("--endpoint", metavar="URL", help="ask the model of that name on an OpenAI-compatible server")


def endpoint_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The `key=value` settings among `args`, with `--endpoint` as one of them if it was given."""
    return ({} if args.endpoint is None else {"endpoint": args.endpoint}) | dict(args.settings)


def add_json(parser: argparse.ArgumentParser) -> None:
    """Let `parser` take `--json`."""
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")


def add_references(parser: argparse.ArgumentParser) -> None:
    """Let `parser` take the options that choose what to score against."""
    group = parser.add_argument_group("references")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--dataset", help="a benchmark other than the default one")
    source.add_argument("--references", metavar="FILE", help="your own references instead of a benchmark")
    group.add_argument("--config", help="the benchmark's config")
    group.add_argument("--split", default="test", help="default: test")
    group.add_argument("--data-dir", metavar="DIR", help="the folder with the benchmark's files")


def add_columns(parser: argparse.ArgumentParser) -> None:
    """Let `parser` take the options that name the columns of a file of utterances."""
    group = parser.add_argument_group("columns of your utterances, if they have unusual headings")
    for field, setting in COLUMN_SETTINGS.items():
        group.add_argument(flag(setting), metavar="HEADING", help=f"holds the {field}")


def column_settings(args: argparse.Namespace) -> dict[str, str]:
    """The options of `add_columns` that were given among `args`, as settings of a recipe."""
    return {setting: heading for setting in COLUMN_SETTINGS.values() if (heading := getattr(args, setting))}


def references_name(args: argparse.Namespace) -> str:
    """The `--references` among `args`, with their `--split` if it is a folder, a workbook or a dataset."""
    from manyturn.nlu.sources import has_parts

    return f"{args.references}#{args.split}" if args.split != "test" and has_parts(args.references) else args.references


def dataset_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `load_dataset` among the parsed `args`."""
    return {
        "data_dir": args.data_dir,
        **{key: int(value) if value.isdecimal() else value for key, value in args.settings},
    }
