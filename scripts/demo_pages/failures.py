"""Browsing the dialogues that a prediction file gets wrong."""

import argparse
import json
from typing import Any

import gradio

from manyturn.ids import ID
from manyturn.metrics.pairing import pair
from manyturn.scripts import scoring
from manyturn.scripts.demo_pages.markup import table
from manyturn.scripts.output import format_value

# The figure that tells a failed dialogue, its perfect value, and the column to show beside the prediction.
_VERDICTS = {
    "inform_success_bleu": ("success", 100, "reference"),
    "joint_goal_accuracy": ("joint_goal_accuracy", 1, "state"),
    "multi_answer_acc": ("per_dialog", 1, "answers"),
}


def add(args: argparse.Namespace) -> None:
    """Add the page for the command's `--predictions` to the current tab."""
    figure, perfect, column = _VERDICTS[args.metric]
    args.explain = figure == "success" or None
    scorer, references, (tally,), (by_id,) = scoring.tally_files(args, [args.predictions])
    scores, pairs = scorer.report(tally), pair(by_id, references, (column, "user"))
    failed = {
        str(pairs.columns[ID][row]): row
        for row in tally.scored_rows()
        if tally.figures(tally.counts[row])[figure] < perfect
    }

    def show(name: str) -> str:
        row = failed[name]
        reasons = [list(map(_cell, one.values()))[1:] for one in scores.get("failures", ()) if str(one[ID]) == name]
        gold = pairs.columns[column][row]
        turns = zip(
            pairs.columns["user"][row] if "user" in pairs.columns else [""] * len(gold), pairs.predictions[row], gold
        )
        why = table("Why it failed", ("domain", "offer", "missing requests"), reasons) if reasons else ""
        return why + table(
            "Turns", ("", "user", "prediction", column), [(n, *map(_cell, one)) for n, one in enumerate(turns)]
        )

    figures = {name: format_value(value) for name, value in scores.items() if isinstance(value, float)}
    gradio.HTML(table(f"{len(failed)} of {len(tally.scored_rows())} dialogues failed", figures, [figures.values()]))
    if failed:
        choice = gradio.Dropdown(list(failed), label="Dialogue")
        choice.change(show, choice, gradio.HTML(show(next(iter(failed))), elem_classes="failure"))


def _cell(value: Any) -> str:
    if isinstance(value, dict) and "response" in value:
        return f"{value['response']}\n{_cell(value.get('state'))}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""
