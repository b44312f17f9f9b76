"""Where models of permuted bAbI go wrong, by kind of turn.

Usage: babi_errors.py SPLIT RUN..., from the repository's root. A run with several seeds gives their mean.
"""

import statistics
import sys
from collections import Counter
from pathlib import Path

from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe, saved_settings

SEVERAL_ANSWERS = ("one of several questions", "one of several restaurants")
KINDS = (*SEVERAL_ANSWERS, "the one best restaurant", "phone or address", "api_call", "other")


def kind_of_turn(answers: list[str]) -> str:
    is_proposal = answers[0].startswith("what do you think of this option")
    if len(set(answers)) > 1:
        return "one of several restaurants" if is_proposal else "one of several questions"
    if is_proposal:
        return "the one best restaurant"
    if answers[0].startswith("here it is"):
        return "phone or address"
    return "api_call" if answers[0].startswith("api_call") else "other"


def errors(predictions: list[list[str]], rows: list[Row]) -> dict[str, float]:
    """The wrong turns of each kind, and the percentage of right dialogues with and without the several-answer turns."""
    wrong = [
        [kind_of_turn(answers) for reply, answers in zip(replies, row["answers"]) if reply not in answers]
        for replies, row in zip(predictions, rows)
    ]
    counts = Counter(kind for dialog in wrong for kind in dialog)
    return {
        **{kind: counts[kind] for kind in KINDS},
        "per dialogue": 100 * statistics.fmean(not dialog for dialog in wrong),
        "... if no turn with several answers were wrong": 100
        * statistics.fmean(set(dialog) <= set(SEVERAL_ANSWERS) for dialog in wrong),
    }


def main(split: str, *runs: str) -> None:
    for run in runs:
        seeds = []
        for folder in sorted(Path(run).glob("seed-*")) or [Path(run)]:
            corpus = make_corpus(make_recipe(saved_settings(folder)))
            rows = corpus.load_split(split).rows
            seeds.append(errors(predict_rows(corpus, load_checkpoint(folder), rows), rows))
        turns = Counter(kind_of_turn(answers) for row in rows for answers in row["answers"])
        print(run)
        for name in seeds[0]:
            mean = statistics.fmean(seed[name] for seed in seeds)
            print(f"  {name:48}{mean:8.1f}", f"wrong of {turns[name]}" if name in KINDS else "")


if __name__ == "__main__":
    main(*sys.argv[1:])
