"""Micro, macro and per-label F1 from each row's correct, predicted and gold labels."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from manyturn.errors import ManyturnError
from manyturn.ids import ID
from manyturn.metrics.pairing import Pairs
from manyturn.metrics.scorer import Scorer, Settings, Tally, f1_figures, option, ratio
from manyturn.nlu.labels import label_key

Label = str | int
# A row's counts are 1, whether it is exactly right, and then each label's three counts as in `LabelledRow`.
_ROWS, _EXACT_ROWS, _FIRST_LABEL = range(3)


class LabelledRow(NamedTuple):
    """One row's labels. A label is repeated for each time that it occurs."""

    correct: Collection[Label]
    predicted: Collection[Label]
    gold: Collection[Label]


@dataclass(frozen=True, kw_only=True)
class LabelScorer(Scorer):
    """A metric whose rows are utterances, each scored whole or not at all.

    Args:
        allow_partial: Score the rows that have a prediction, and count the rest.
    """

    allow_partial: bool = option(False, "score the rows that are present")

    @abstractmethod
    def count_present(self, pairs: Pairs) -> Tally:
        """Check and count every row of `pairs`, each of which has a prediction."""

    def count(self, pairs: Pairs) -> Tally:
        from scipy import sparse

        is_present = [prediction is not None for prediction in pairs.predictions]
        if all(is_present):
            tally = self.count_present(Pairs(pairs.predictions, pairs.columns, "row"))
        elif self.allow_partial:
            present = np.flatnonzero(is_present).tolist()
            columns = {name: [column[index] for index in present] for name, column in pairs.columns.items()}
            columns[ID] = list(map(pairs.row_name, present))
            tally = self.count_present(Pairs([pairs.predictions[index] for index in present], columns, "row"))
            ones = np.ones(len(present)), (present, range(len(present)))
            tally.counts = sparse.csr_array(ones, shape=(len(is_present), len(present))) @ tally.counts
        else:
            raise ManyturnError(
                f"row {pairs.row_name(is_present.index(False))}: no prediction ({is_present.count(False)} in all), as "
                "when evaluate leaves out trained-on rows; allow_partial=True (--allow-partial) scores what is present"
            )
        if self.allow_partial:
            tally.turns = list(map(int, is_present))
            tally.details["missing_rows"] = is_present.count(False)
            tally.settings = {**tally.settings, "partial": True}
        return tally

    def first_turns(self, prediction: object, count: int) -> object:
        return prediction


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
