"""`inform_success_bleu` against one plain `sacrebleu.corpus_bleu` call, and on ten times the dialogues.

Usage: multiwoz_scoring.py PREDICTIONS.json
"""

import json
import sys
import tracemalloc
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


def peak_memory() -> int:
    tracemalloc.start()
    score()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


memory = peak_memory()
predictions = {f"{name}-{copy}": turns for copy in range(10) for name, turns in predictions.items()}
ids = [f"{name}-{copy}" for copy in range(10) for name in test["dialog_id"]]
test = datasets.concatenate_datasets([test.remove_columns("dialog_id")] * 10).add_column("dialog_id", ids)
print(f"ten times the dialogues: {seconds(score, repeats=3) / later:.1f} times the time of a later call,", end=" ")
print(f"{peak_memory() / memory:.1f} times the memory")
