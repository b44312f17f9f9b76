"""F1 for rows that each have a set of labels."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.metrics.labelled import Label, LabelledRow, LabelScorer, one_spelling, tally_labels
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Settings, Tally, option
from manyturn.nlu.labels import label_key

_FORMATS = ("names", "ids", "multi_hot")
Items = list[Any]  # a row's names or numbers, before it is known what the numbers are


@dataclass(frozen=True)
class MultiLabelScorer(LabelScorer):
    """Micro and macro F1 over labels given as names, as ids or as multi-hot rows.

    Args:
        label_format: `names`, `ids` or `multi_hot`, where the rows leave it open.
        labels: Every label, in the order of ids and multi-hot columns, or a mapping such as `id2label` or `label2id`.
    """

    name = "multilabel_f1"
    columns = ("intents",)
    benchmark = "nlupp"
    answer_key = "intents"

    label_format: str | None = option(None, "names, ids or multi_hot, where the rows leave it open", _FORMATS)
    labels: Iterable[Label] | None = None

    def protocol(self) -> Settings:
        return {"average": "micro"}

    def count_present(self, pairs: Pairs) -> Tally:
        predicted, gold = pairs.each(_items, pairs.predictions), pairs.each(_items, pairs.columns["intents"])
        kind = self._format(pairs, predicted, gold)
        labels = _listed_labels(self.labels)
        if kind == "multi_hot":
            labels = labels or list(range(len(gold[0])))
        read = _name_reader(labels, gold) if kind == "names" else _number_reader(labels, kind)

        def compare(predicted_items: Items, gold_items: Items) -> LabelledRow:
            found, wanted = read(predicted_items), read(gold_items)
            return LabelledRow(found & wanted, found, wanted)

        return tally_labels(pairs.each(compare, predicted, gold), labels, "per_label", {"labels": kind})

    def _format(self, pairs: Pairs, predicted: list[Items], gold: list[Items]) -> str:
        first_row: dict[str, int] = {}
        for index, (found, wanted) in enumerate(zip(predicted, gold)):
            for item in (*found, *wanted):
                first_row.setdefault("names" if isinstance(item, str) else "numbers", index)
        if len(first_row) > 1:
            raise ManyturnError(
                f"labels are names in {pairs.place(first_row['names'])} "
                f"and numbers in {pairs.place(first_row['numbers'])}"
            )
        if self.label_format:
            if ("numbers" if self.label_format == "names" else "names") in first_row:
                raise ManyturnError(f"the labels are not {self.label_format}")
            return self.label_format
        if "numbers" not in first_row:
            return "names"
        sides = {_numeric_format(predicted), _numeric_format(gold)}
        if {"ids", "multi_hot"} <= sides:
            raise ManyturnError("one side has label ids and the other multi-hot rows; give both in the same form")
        if sides == {None}:
            raise ManyturnError("these rows could be ids or multi-hot; say which with label_format")
        return "ids" if "ids" in sides else "multi_hot"


def _listed_labels(labels: object) -> list[Label]:
    if labels is None:
        return []
    if isinstance(labels, Mapping):
        labels = _in_order_of_ids(labels)
    listed = as_list(labels, "labels to be a list, in the order of their ids")
    seen = set()
    for label in listed:
        if not isinstance(label, str | Integral):
            raise wrong_type("each of the labels to be a name", label)
        if label_key(str(label)) in seen:
            raise ManyturnError(f"labels has {label!r} twice")
        seen.add(label_key(str(label)))
    return listed


def _in_order_of_ids(labels: Mapping[Any, Any]) -> list[Any]:
    """The names in a `label2id`, in an `id2label`, whose ids JSON turns into text, or in names with descriptions."""
    if all(map(_is_id, labels.values())):
        by_id = {int(number): name for name, number in labels.items()}
    elif all(str(number).isdecimal() for number in labels):
        by_id = {int(number): name for number, name in labels.items()}
    else:
        return list(labels)
    if by_id.keys() != set(range(len(labels))):
        raise wrong_type("the labels' ids to count up from 0", sorted(by_id))
    return [by_id[number] for number in range(len(by_id))]


def _name_reader(labels: list[Label], gold: list[Items]) -> Callable[[Items], set[Label]]:
    allowed = {str(label): label for label in labels}
    spelt = one_spelling(allowed or (name for row in gold for name in row))

    def read(items: Items) -> set[Label]:
        names = set(map(spelt, items))
        if not allowed:
            return set(names)
        for stranger in sorted(names - allowed.keys()):
            raise unknown("label", stranger, allowed)
        return {allowed[name] for name in names}

    return read


def _number_reader(labels: list[Label], kind: str) -> Callable[[Items], set[Label]]:
    def read_multi_hot(items: Items) -> set[Label]:
        if len(items) != len(labels) or not set(items) <= {0, 1}:
            raise wrong_type(f"a multi-hot row of {len(labels)} zeros and ones", items)
        return {label for label, flag in zip(labels, items) if flag}

    def read_ids(items: Items) -> set[Label]:
        if not all(map(_is_id, items)) or (labels and max(items, default=0) >= len(labels)):
            raise wrong_type(f"label ids below {len(labels)}" if labels else "label ids", items)
        return {labels[number] for number in items} if labels else set(items)

    return read_multi_hot if kind == "multi_hot" else read_ids


def _is_id(item: object) -> bool:
    return isinstance(item, Integral) and not isinstance(item, bool) and int(item) >= 0


def _numeric_format(rows: list[Items]) -> str | None:
    """A list of ids never repeats a number, and multi-hot rows are equally long. None if both would fit."""
    if any(item not in (0, 1) for row in rows for item in row):
        return "ids"
    if any(len(set(row)) < len(row) or not all(map(_is_id, row)) for row in rows):
        return "multi_hot"
    return "ids" if len({len(row) for row in rows}) > 1 or not rows[0] else None


def _items(row: object) -> Items:
    """Also reads the `multi-label-nlu` pipeline's output."""
    if isinstance(row, Mapping) and "intents" in row:
        row = row["intents"]
    items = list(row) if isinstance(row, Set) else as_list(row, "a list of labels")
    items = [item.get("label", item) if type(item) is dict else item for item in items]
    for item in items:
        if not isinstance(item, str | Real | np.bool_):
            raise wrong_type("a label's name or number", item)
    return items
