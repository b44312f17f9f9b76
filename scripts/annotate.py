"""`manyturn annotate`."""

import argparse
import contextlib
import json
import sys

from manyturn.files import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", help="JSON Lines to write: each dialogue's id, acts, user acts and bookings")
    parser.add_argument("--config", help="the MultiWOZ version (default: 2.1)")
    parser.add_argument("--split", default="train", help="default: train")
    parser.add_argument("--data-dir", metavar="DIR", help="the folder with the benchmark's files")


def run(args: argparse.Namespace) -> None:
    from manyturn.loaders.splits import load_split
    from manyturn.modeling.multiwoz.annotation import COLUMNS, label_missing

    rows, annotated = (
        load_split("multiwoz", args.config, split, data_dir=args.data_dir).to_list()
        for split in (args.split, "validation")
    )
    with contextlib.redirect_stdout(sys.stderr):
        labelled = label_missing(rows, annotated)
    kept = ("dialog_id", *COLUMNS, "booked", "model_labelled")
    write_text(args.output, "".join(json.dumps({name: row[name] for name in kept}) + "\n" for row in labelled))
