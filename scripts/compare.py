"""`manyturn compare`."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, unknown
from manyturn.metrics import bootstrap
from manyturn.metrics.scorer import Tally
from manyturn.scripts import comparison_tables, output, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    scoring.add_metric(parser)
    parser.add_argument(
        "files", nargs="+", metavar="file", help=f"two or more, the baseline first: {scoring.FILE_HELP}"
    )
    parser.add_argument("--format", choices=comparison_tables.FORMATS, help="of the table; default: text")
    parser.add_argument("--figures", metavar="A,B", help="show only these figures, in this order")
    parser.add_argument("--names", metavar="A,B", help="the systems' names; default: their files'")
    scoring.add_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print one table of the systems that `args` name, each tested against the first."""
    paths = _without_settings(args)
    names = _listed(args.names) if args.names else paths
    if len(paths) < 2:
        raise ManyturnError("name at least two files; `manyturn score` scores one")
    if len(names) != len(paths):
        raise ManyturnError(f"{len(names)} names for {len(paths)} files")
    if args.json and args.format:
        raise ManyturnError("choose either --json or --format")
    scorer, _, tallies, _ = scoring.tally_files(args, paths)
    comparison = bootstrap.compare_all(tallies, args.resamples)
    if args.figures:
        comparison = _chosen(comparison, _listed(args.figures))
    signature = " versus ".join(dict.fromkeys(scorer.report(tally)["signature"] for tally in tallies))
    left_out = _left_out(tallies)
    if args.json:
        figures = {figure: _as_json(names, standings) for figure, standings in comparison.items()}
        output.print_json({**figures, **left_out, "signature": signature})
        return
    print(comparison_tables.FORMATS[args.format or "text"](names, comparison))
    # A table for a paper or a program stands alone on standard output.
    notes = sys.stdout if args.format in (None, "text") else sys.stderr
    counts = [f"{name}: {output.format_value(count)}" for name, count in left_out.items()]
    print("", *counts, signature, sep="\n", file=notes)


def _without_settings(args: argparse.Namespace) -> list[str]:
    """The parser cannot tell where the files end, so any `key=value` among them is moved to the settings."""
    paths = []
    for word in args.files:
        setting = re.fullmatch(r"(\w+)=(.*)", word)
        if setting and not Path(word).exists():
            args.settings = [*args.settings, setting.groups()]
        else:
            paths.append(word)
    return paths


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _chosen(comparison: bootstrap.Comparison, figures: list[str]) -> bootstrap.Comparison:
    for figure in figures:
        if figure not in comparison:
            raise unknown("figure", figure, comparison)
    return {figure: comparison[figure] for figure in figures}


def _left_out(tallies: list[Tally]) -> dict[str, object]:
    """What a partial comparison lacks of the references, and how many of each file's turns another file lacks."""
    details = tallies[0].details
    left_out: dict[str, object] = {
        name: details[name] for name in ("missing_dialogs", "missing_turns", "missing_rows") if name in details
    }
    if "unshared_turns" in details:
        left_out["unshared_turns"] = [tally.details["unshared_turns"] for tally in tallies]
    return left_out


def _as_json(names: list[str], standings: list[bootstrap.Standing]) -> dict[str, Any]:
    systems = [{"system": name, **standing._asdict()} for name, standing in zip(names, standings)]
    return {**(_as_pair(*standings) if len(standings) == 2 else {}), "systems": systems}


def _as_pair(first: bootstrap.Standing, second: bootstrap.Standing) -> dict[str, object]:
    """Both values as `a` and `b`, and `second` minus `first` with its `interval` and `p_value`."""
    return {
        "a": first.value,
        "b": second.value,
        "difference": second.difference,
        "interval": second.difference_interval,
        "p_value": second.p_value,
    }
