"""`manyturn evaluate MODEL --dataset sgd task=calls`."""

import argparse
from typing import Any

from manyturn.errors import ManyturnError, unknown
from manyturn.scripts.model import open_pipeline


def evaluate_recorded_calls(args: argparse.Namespace) -> tuple[dict[str, Any], list[dict[str, Any]], list[Any]]:
    """The scores of the model that the command's `args` name, with the dialogues and the model's calls in each."""
    if args.dataset not in (None, "sgd") or args.references or args.config or args.keep_seen:
        raise ManyturnError("task=calls replays --dataset sgd, and takes no --references, --config or --keep-seen")
    for name in dict(args.settings).keys() - {"task"}:
        raise unknown("setting of task=calls:", name, ["task"])
    from manyturn.loaders.sgd import load_schema
    from manyturn.loaders.splits import load_split
    from manyturn.metrics.call_f1.replay import evaluate_calls
    from manyturn.metrics.call_f1.scoring import CallScorer

    schema = load_schema(args.split, data_dir=args.data_dir)
    system = _system(args)
    split = load_split("sgd", None, args.split, data_dir=args.data_dir)
    columns = ["dialog_id", "domains", "user", "system", *CallScorer.columns]
    rows = split.select_columns(columns).select(range(min(args.limit or len(split), len(split)))).to_list()
    scores, predictions = evaluate_calls(system, rows, schema)
    scores["signature"] += f"|split:{args.split}|dialogs:{len(rows)}"
    return scores, rows, predictions


def _system(args: argparse.Namespace) -> Any:
    from manyturn.modeling.inference.checkpoint import family_of

    if family_of(args.model) != "tracker":
        raise ManyturnError(f"task=calls needs a model that follows any schema, such as tracker-base, not {args.model}")
    return open_pipeline(args.model, argparse.Namespace(bf16=False), replying=True)
