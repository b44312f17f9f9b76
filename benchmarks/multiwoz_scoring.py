"""`inform_success_bleu` against one plain `sacrebleu.corpus_bleu` call, and on ten times the dialogues.

Usage: multiwoz_scoring.py PREDICTIONS.json
"""

import functools
import json
import statistics
import sys
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import datasets
import evaluate
import sacrebleu
from timing import seconds

import manyturn  # noqa: F401

test = datasets.load_dataset("multiwoz", split="test")
predictions = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
metric = evaluate.load("inform_success_bleu")


def score() -> None:
    metric.compute(predictions=predictions, references=test)


first, later = seconds(score), seconds(score, repeats=5)
responses = [turn["response"] for name in test["dialog_id"] for turn in predictions[name]]
references = [text for texts in test["reference"] for text in texts]
baseline = seconds(lambda: sacrebleu.corpus_bleu(responses, [references], force=True), repeats=5)
print(f"sacrebleu {baseline:.2f} s")
print(f"first call {first:.2f} s ({first / baseline:.2f} times), later {later:.2f} s ({later / baseline:.2f} times)")

tenfold = {f"{name}-{copy}": turns for copy in range(10) for name, turns in predictions.items()}
ids = [f"{name}-{copy}" for copy in range(10) for name in test["dialog_id"]]
larger = datasets.concatenate_datasets([test.remove_columns("dialog_id")] * 10).add_column("dialog_id", ids)
score_tenfold = functools.partial(metric.compute, predictions=tenfold, references=larger)
# Taking turns, with about equal work on each side, cancels drift in the machine's speed.
ratios = [seconds(score_tenfold) / seconds(score, repeats=10) for _ in range(3)]
print(f"ten times the dialogues: {statistics.median(ratios):.1f} times the time of a later call", flush=True)


def peak_memory(run: Callable[[], object]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


print(f"and {peak_memory(score_tenfold) / peak_memory(score):.1f} times the memory")
