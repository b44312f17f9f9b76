"""Micro, macro and per-label F1 from each row's correct, predicted and gold labels."""

import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from manyturn.metrics.scorer import Settings, Tally, f1_figures, ratio
from manyturn.nlu.labels import label_key

Label = str | int
# A row's counts are 1, whether it is exactly right, and then each label's three counts as in `LabelledRow`.
_ROWS, _EXACT_ROWS, _FIRST_LABEL = range(3)


class LabelledRow(NamedTuple):
    """One row's labels. A label is repeated for each time that it occurs."""

    correct: Collection[Label]
    predicted: Collection[Label]
    gold: Collection[Label]


def one_spelling(preferred: Iterable[str]) -> Callable[[str], str]:
    """A function that gives every spelling of a label as one, by the rule that training uses.

    Args:
        preferred: The spellings to give. Any other label is spelt as it is first seen.
    """
    spellings: dict[str, str] = {}

    @functools.cache
    def spelt(name: str) -> str:
        return spellings.setdefault(label_key(name), name)

    for name in preferred:
        spelt(name)
    return spelt


def tally_labels(rows: list[LabelledRow], labels: Sequence[Label] | None, table: str, settings: Settings) -> Tally:
    """Count each label in each row.

    Args:
        rows: The compared rows.
        labels: What the macro average is over. Without them, it is over those that occur on either side.
        table: The result's key for the figures of each label.
        settings: For the signature.
    """
    from scipy import sparse

    names = list(labels or sorted({label for row in rows for side in row for label in side}))
    sides = len(LabelledRow._fields)
    column_of = {name: _FIRST_LABEL + sides * position for position, name in enumerate(names)}
    cells = []
    for index, row in enumerate(rows):
        cells.append((index, _ROWS))
        if len(row.correct) == len(row.predicted) == len(row.gold):
            cells.append((index, _EXACT_ROWS))
        cells += [(index, column_of[label] + offset) for offset, side in enumerate(row) for label in side]
    shape = len(rows), _FIRST_LABEL + sides * len(names)
    counts = sparse.csr_array((np.ones(len(cells)), np.array(cells).T), shape=shape)

    def figures(sums: np.ndarray) -> dict[str, float]:
        correct, predicted, gold = sums[_FIRST_LABEL:].reshape(-1, sides).T
        macro = (2 * correct / np.maximum(predicted + gold, 1)).sum()
        return {
            **f1_figures(correct.sum(), predicted.sum(), gold.sum()),
            "macro_f1": ratio(macro, len(labels) if labels else int(np.count_nonzero(predicted + gold))),
            "exact_match": ratio(sums[_EXACT_ROWS], sums[_ROWS]),
        }

    totals = counts.sum(axis=0)[_FIRST_LABEL:].reshape(-1, sides)
    per_label = {
        str(name): {**f1_figures(correct, predicted, gold), "support": int(gold)}
        for name, (correct, predicted, gold) in zip(names, totals)
    }
    return Tally(counts, figures, {table: per_label}, settings)
