"""`manyturn annotate`."""

import argparse
import contextlib
import sys

from manyturn.scripts import arguments
from manyturn.writing import OutputKind, check_output, write_json_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("output", help="JSON Lines to write: each dialogue's id, acts, user acts and bookings")
    arguments.add_settings(parser, "a setting of the taggers, as for the recipe nlu, such as backbone=NAME")
    parser.add_argument("--config", help="the MultiWOZ version (default: 2.1)")
    parser.add_argument("--split", default="train", help="default: train")
    parser.add_argument("--limit", type=arguments.positive, metavar="N", help="label only the first N dialogues")
    parser.add_argument("--data-dir", metavar="DIR", help="the folder with the benchmark's files")


def run(args: argparse.Namespace) -> None:
    """Label the split that `args` names, and write the labels."""
    from manyturn.loaders.splits import load_split
    from manyturn.modeling.multiwoz.annotation import COLUMNS, TAGGER, label_missing
    from manyturn.modeling.training.recipe import typed_overrides

    kept = ("dialog_id", *COLUMNS, "booked", "model_labelled")
    check_output(args.output, OutputKind("annotations", lambda record: record.keys() == set(kept)))
    settings = typed_overrides(TAGGER, dict(args.settings))
    rows = load_split("multiwoz", args.config, args.split, data_dir=args.data_dir).to_list()[: args.limit]
    annotated = load_split("multiwoz", args.config, "validation", data_dir=args.data_dir).to_list()
    with contextlib.redirect_stdout(sys.stderr):
        labelled = label_missing(rows, annotated, **settings)
    write_json_lines(args.output, ({name: row[name] for name in kept} for row in labelled))
    changed = sum(bool(row["model_labelled"]) for row in labelled)
    print(f"Wrote {len(labelled):,} dialogues to {args.output}, {changed:,} of them model-labelled", file=sys.stderr)
