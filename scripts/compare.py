"""`manyturn compare`."""

import argparse

from manyturn.metrics import bootstrap
from manyturn.scripts import output, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scoring.add_arguments(parser, "file_a", "file_b")


def run(args: argparse.Namespace) -> None:
    scorer, _, (first, second) = scoring.tally_files(args, [args.file_a, args.file_b])
    comparison = bootstrap.compare(first, second, args.resamples)
    signature = " versus ".join(dict.fromkeys(scorer.report(tally)["signature"] for tally in (first, second)))
    if args.json:
        output.print_json({**comparison, "signature": signature})
    else:
        print(f"a: {args.file_a}\nb: {args.file_b}\n\n{output.breakdown('b - a', comparison)}\n\n{signature}")
