"""Seconds for each metric's `compute`, on 10 rows and on 5,000. Usage: every_metric.py [NAME...]"""

import contextlib
import functools
import itertools
import json
import sys
from pathlib import Path
from typing import Any

import evaluate
from samples import BIKES, WORK, print_row, rows
from timing import seconds

from manyturn.modeling.dialogs.turns import gold_turns
from manyturn.multiwoz import Database
from manyturn.scripts.main import main

Inputs = tuple[list[Any], list[Any] | None]  # predictions and references


def multi_answer_acc(count: int) -> Inputs:
    babi = rows("permuted_babi", count)
    return [[valid[-1] for valid in row["answers"]] for row in babi], babi


def multilabel_f1(count: int) -> Inputs:
    utterances = rows("nlupp", count, "test")
    return [row["intents"][1:] for row in utterances], utterances


def slot_f1(count: int) -> Inputs:
    utterances = rows("nlupp", count, "test")
    return [row["slots"][1:] for row in utterances], utterances


def multiwoz_turns(count: int) -> Inputs:
    dialogs, domains = rows("multiwoz", count), Database.load().domains
    turns = [[{"response": one.response, "state": one.state} for one in gold_turns(row, domains)] for row in dialogs]
    return turns, dialogs


def sgd_accuracy(count: int) -> Inputs:
    """Each state comes a turn late."""
    dialogs = rows("sgd", count)
    states = [[{one["slot"]: one["values"][0] for one in state} for state in row["state"]] for row in dialogs]
    return [[{}, *turns[:-1]] for turns in states], dialogs


def call_f1(count: int) -> Inputs:
    dialogs = rows("sgd", count)

    def as_predicted(call: dict[str, str]) -> dict[str, Any]:
        return {"name": f"{call['service']}-{call['name']}", "arguments": json.loads(call["arguments"])}

    return [[list(map(as_predicted, calls)) for calls in row["calls"]] for row in dialogs], dialogs


def response_quality(count: int) -> Inputs:
    dialogs = rows("dailydialog", count, "train")
    return [row["utterances"][:-1] for row in dialogs], dialogs


def ssa(count: int) -> Inputs:
    return [[{"sensible": n % 3 > 0, "specific": n % 2 > 0}] * 3 for n in range(count)], None


@functools.cache
def simulated_conversations() -> list[dict[str, Any]]:
    file = Path(WORK.name, "conversations.jsonl")
    with contextlib.redirect_stdout(sys.stderr):
        main(["simulate", "tracker-base", "--schema", BIKES, "--goals", "100", "--output", str(file)])
    return list(map(json.loads, file.read_text().splitlines()))


def task_success(count: int) -> Inputs:
    conversations = list(itertools.islice(itertools.cycle(simulated_conversations()), count))
    return [one["turns"] for one in conversations], [one["goal"] for one in conversations]


INPUTS = {
    "multi_answer_acc": multi_answer_acc,
    "multilabel_f1": multilabel_f1,
    "slot_f1": slot_f1,
    "joint_goal_accuracy": multiwoz_turns,
    "sgd_accuracy": sgd_accuracy,
    "call_f1": call_f1,
    "inform_success_bleu": multiwoz_turns,
    "response_quality": response_quality,
    "ssa": ssa,
    "task_success": task_success,
}
for name in sys.argv[1:] or INPUTS:
    metric, times = evaluate.load(name, **({"schema": BIKES} if name == "task_success" else {})), []
    for size in (10, 5000):
        predictions, references = INPUTS[name](size)
        compute = functools.partial(metric.compute, predictions=predictions, references=references)
        times.append(seconds(compute, 3))
    print_row(f"`{name}`", *times)
