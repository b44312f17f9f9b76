"""`manyturn score`."""

import argparse

from manyturn.metrics import bootstrap
from manyturn.scripts import output, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    scoring.add_metric(parser)
    parser.add_argument("file", help=scoring.FILE_HELP)
    scoring.add_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print the scores, with their intervals, of the file that `args` name."""
    scorer, _, (tally,), _ = scoring.tally_files(args, [args.file])
    scores = {**scorer.report(tally), "intervals": bootstrap.intervals(tally, args.resamples)}
    if args.json:
        output.print_json(scores)
    else:
        output.print_scores(scores)
