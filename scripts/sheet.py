"""`manyturn sheet`."""

import argparse
import random

from manyturn.errors import located
from manyturn.metrics.pairing import pair
from manyturn.metrics.response_quality.scoring import dialog_replies
from manyturn.metrics.ssa.sheets import write_sheet
from manyturn.scripts import arguments
from manyturn.scripts.predictions import read_predictions
from manyturn.writing import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("predictions", help="replies, as `manyturn evaluate --predictions` saves them")
    parser.add_argument("sheet", help="the CSV to write; give each rater a copy")
    parser.add_argument("--limit", type=arguments.positive, default=100, metavar="N", help="replies (default: 100)")
    parser.add_argument("--seed", type=int, default=0, help="one seed picks the same contexts for every system")
    arguments.add_references(parser)


def run(args: argparse.Namespace) -> None:
    """Write a sample of the replies that `args` name to a blank rating sheet."""
    from manyturn.ids import ID, normalize_id
    from manyturn.loaders.splits import load_split
    from manyturn.modeling.chats.reading import read_dialogs
    from manyturn.modeling.chats.rows import text_only

    check_output(args.sheet, kind=None, inputs=[args.predictions, args.references])
    predictions = read_predictions(args.predictions)
    if args.references:
        rows = read_dialogs(args.references)
    else:
        loaded = load_split(args.dataset or "dailydialog", args.config, args.split, data_dir=args.data_dir)
        rows = list(map(text_only, loaded.to_list()))
    predicted = set(map(normalize_id, predictions))
    rows = [row for row in rows if normalize_id(row[ID]) in predicted] or rows
    items = []
    with located(args.predictions):
        for row, prediction in zip(rows, pair(predictions, rows, ("utterances",)).predictions):
            with located(f"dialogue {row[ID]}"):
                replies = enumerate(dialog_replies(prediction, row["utterances"]), 1)
            items += [(f"{row[ID]}/{turn}", row["utterances"][:turn], reply) for turn, reply in replies]
    chosen = random.Random(args.seed).sample(items, min(args.limit, len(items)))
    write_sheet(args.sheet, chosen)
    print(f"Wrote {len(chosen)} replies to {args.sheet}")
