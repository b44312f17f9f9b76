"""F1 for rows that each have a set of labels."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.metrics.labelled import LabelledRow, tally_labels
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Scorer, Tally, option

_FORMATS = ("names", "ids", "multi_hot")


@dataclass(frozen=True)
class MultiLabelScorer(Scorer):
    """Micro and macro F1 over labels given as names, as ids or as multi-hot rows."""

    name = "multilabel_f1"
    columns = ("intents",)
    benchmark = "nlupp"

    label_format: str | None = option(None, "names, ids or multi_hot, where the rows leave it open")
    labels: list[str] | None = None

    def protocol(self) -> dict[str, Any]:
        return {"average": "micro"}

    def count(self, pairs: Pairs) -> Tally:
        rows = self.each_row(pairs, lambda predicted, gold: (_items(predicted), _items(gold)))
        kind = self._format(pairs, rows)
        width = len(rows[0][1]) if self.labels is None else len(self.labels)
        labels = self.labels or (range(width) if kind == "multi_hot" else None)
        allowed = set(self.labels or ())

        def read(items: list[Any]) -> set[Any]:
            if kind == "multi_hot":
                if len(items) != width or not set(items) <= {0, 1}:
                    raise wrong_type(f"a multi-hot row of {width} zeros and ones", items)
                items = [index for index, flag in enumerate(items) if flag]
            elif kind == "ids" and not all(_is_id(item) and (not self.labels or item < width) for item in items):
                raise wrong_type("label ids" + (f" below {width}" if self.labels else ""), items)
            if kind != "names" and self.labels:
                return {self.labels[index] for index in items}
            for stranger in set(items) - allowed if allowed else ():
                raise unknown("label", stranger, allowed)
            return set(items)

        def compare(sides: tuple[list[Any], list[Any]], _: Any) -> LabelledRow:
            predicted, gold = map(read, sides)
            return LabelledRow(predicted & gold, predicted, gold)

        compared = self.each_row(Pairs(rows, pairs.columns), compare)
        return tally_labels(compared, labels, "per_label", {"labels": kind})

    def _format(self, pairs: Pairs, rows: list[tuple[list[Any], list[Any]]]) -> str:
        if self.label_format not in (None, *_FORMATS):
            raise unknown("label_format", self.label_format, _FORMATS)
        first: dict[bool, int] = {}
        for index, (predicted, gold) in enumerate(rows):
            for item in (*predicted, *gold):
                first.setdefault(isinstance(item, str), index)
        if len(first) > 1:
            raise ManyturnError(
                f"labels are names in {pairs.place(first[True])} and numbers in {pairs.place(first[False])}"
            )
        if first and self.label_format and (self.label_format == "names") != (True in first):
            raise ManyturnError(f"the labels are not {self.label_format}")
        if self.label_format or False not in first:
            return self.label_format or "names"
        sides = {_numeric_format([row[side] for row in rows]) for side in (0, 1)}
        if {"ids", "multi_hot"} <= sides:
            raise ManyturnError("one side has label ids and the other multi-hot rows; give both in the same form")
        if sides == {None}:
            raise ManyturnError("these rows could be ids or multi-hot; say which with label_format")
        return "ids" if "ids" in sides else "multi_hot"


def _is_id(item: Any) -> bool:
    return isinstance(item, Integral) and not isinstance(item, bool) and int(item) >= 0


def _numeric_format(rows: list[list[Any]]) -> str | None:
    """A list of ids never repeats a number, and multi-hot rows are equally long. None if both would fit."""
    if any(item not in (0, 1) for row in rows for item in row):
        return "ids"
    if any(len(set(row)) < len(row) or not all(map(_is_id, row)) for row in rows):
        return "multi_hot"
    return "ids" if len({len(row) for row in rows}) > 1 or not rows[0] else None


def _items(row: Any) -> list[Any]:
    """Also reads the `multi-label-nlu` pipeline's output."""
    if isinstance(row, Mapping) and "intents" in row:
        row = row["intents"]
    items = list(row) if isinstance(row, Set) else as_list(row, "a list of labels")
    items = [item.get("label", item) if type(item) is dict else item for item in items]
    for item in items:
        if not isinstance(item, str | Real | np.bool_):
            raise wrong_type("a label's name or number", item)
    return items
