"""`manyturn annotate`."""

import argparse
import contextlib
import sys

from manyturn.writing import OutputKind, check_output, write_json_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("output", help="JSON Lines to write: each dialogue's id, acts, user acts and bookings")
    parser.add_argument("--config", help="the MultiWOZ version (default: 2.1)")
    parser.add_argument("--split", default="train", help="default: train")
    parser.add_argument("--data-dir", metavar="DIR", help="the folder with the benchmark's files")


def run(args: argparse.Namespace) -> None:
    """Label the split that `args` names, and write the labels."""
    from manyturn.loaders.splits import load_split
    from manyturn.modeling.multiwoz.annotation import COLUMNS, label_missing

    kept = ("dialog_id", *COLUMNS, "booked", "model_labelled")
    check_output(args.output, OutputKind("annotations", lambda record: record.keys() == set(kept)))
    rows = load_split("multiwoz", args.config, args.split, data_dir=args.data_dir).to_list()
    annotated = load_split("multiwoz", args.config, "validation", data_dir=args.data_dir).to_list()
    with contextlib.redirect_stdout(sys.stderr):
        labelled = label_missing(rows, annotated)
    write_json_lines(args.output, ({name: row[name] for name in kept} for row in labelled))
