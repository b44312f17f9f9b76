"""`manyturn score`."""

import argparse

from manyturn.metrics import bootstrap
from manyturn.scripts import output, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scoring.add_arguments(parser, "file")


def run(args: argparse.Namespace) -> None:
    scorer, _, (tally,) = scoring.tally_files(args, [args.file])
    scores = {**scorer.report(tally), "intervals": bootstrap.intervals(tally, args.resamples)}
    (output.print_json if args.json else output.print_scores)(scores)
