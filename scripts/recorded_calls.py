"""`manyturn evaluate MODEL --dataset sgd task=calls`."""

import argparse
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts.arguments import endpoint_settings
from manyturn.scripts.model import open_pipeline


def evaluate_recorded_calls(args: argparse.Namespace) -> tuple[dict[str, Any], list[dict[str, Any]], list[Any]]:
    """The scores of the model that the command's `args` name, with the dialogues and the model's calls in each."""
    if args.dataset not in (None, "sgd") or args.references or args.config or args.keep_seen:
        raise ManyturnError("task=calls replays --dataset sgd, and takes no --references, --config or --keep-seen")
    settings = endpoint_settings(args)
    del settings["task"]
    if settings and "endpoint" not in settings:
        raise ManyturnError(f"task=calls takes {min(settings)} only for a model on an --endpoint")
    from manyturn.loaders.sgd import load_schema
    from manyturn.loaders.splits import load_split
    from manyturn.metrics.call_f1.replay import TODAY, evaluate_batch, evaluate_calls
    from manyturn.metrics.call_f1.scoring import CallScorer
    from manyturn.modeling.prompted.tool_calling import ToolCaller

    schema = load_schema(args.split, data_dir=args.data_dir)
    system = ToolCaller(args.model, schema, TODAY, calls_only=True, **settings) if settings else _tracker(args)
    split = load_split("sgd", None, args.split, data_dir=args.data_dir)
    columns = ["dialog_id", "domains", "user", "system", *CallScorer.columns]
    rows = split.select_columns(columns).select(range(min(args.limit or len(split), len(split)))).to_list()
    if isinstance(system, ToolCaller):
        scores, predictions = evaluate_batch(system, rows)
    else:
        scores, predictions = evaluate_calls(system, rows, schema)
    scores["signature"] += f"|split:{args.split}|dialogs:{len(rows)}"
    return system.report(scores) if isinstance(system, ToolCaller) else scores, rows, predictions


def _tracker(args: argparse.Namespace) -> Any:
    from manyturn.modeling.inference.checkpoint import family_of, is_foreign

    if is_foreign(args.model):
        raise ManyturnError(f"a chat model calls tools only on a server; serve {args.model}, and give its --endpoint")
    if family_of(args.model) != "tracker":
        raise ManyturnError(f"task=calls needs a model that follows any schema, such as tracker-base, not {args.model}")
    return open_pipeline(args.model, argparse.Namespace(bf16=False), replying=True)
