"""Micro, macro and per-label F1 from each row's correct, predicted and gold labels."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from manyturn.metrics.scorer import Tally, f1_figures, ratio


class LabelledRow(NamedTuple):
    """A label is repeated for each time that it occurs."""

    correct: Collection[Any]
    predicted: Collection[Any]
    gold: Collection[Any]


def tally_labels(rows: list[LabelledRow], labels: Sequence[Any] | None, table: str, settings: dict[str, Any]) -> Tally:
    """Without `labels`, the macro average is over those that occur on either side."""
    from scipy import sparse

    names = list(labels or sorted({label for row in rows for side in row for label in side}))
    positions = {name: position for position, name in enumerate(names)}
    cells = []
    for index, row in enumerate(rows):
        cells.append((index, 0))
        if len(row.correct) == len(row.predicted) == len(row.gold):
            cells.append((index, 1))
        cells += [(index, 2 + 3 * positions[label] + offset) for offset, side in enumerate(row) for label in side]
    counts = sparse.csr_array((np.ones(len(cells)), np.array(cells).T), shape=(len(rows), 2 + 3 * len(names)))

    def figures(sums: np.ndarray) -> dict[str, float]:
        correct, predicted, gold = sums[2:].reshape(-1, 3).T
        macro = (2 * correct / np.maximum(predicted + gold, 1)).sum()
        return {
            **f1_figures(correct.sum(), predicted.sum(), gold.sum()),
            "macro_f1": ratio(macro, len(labels) if labels else int(np.count_nonzero(predicted + gold))),
            "exact_match": ratio(sums[1], sums[0]),
        }

    totals = counts.sum(axis=0)[2:].reshape(-1, 3)
    per_label = {str(name): {**f1_figures(*sums), "support": int(sums[2])} for name, sums in zip(names, totals)}
    return Tally(counts, figures, {table: per_label}, settings)
