"""Pairing predictions with references, row by row, however the two were given."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeVar

from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import ID, normalize_id

T = TypeVar("T")


@dataclass
class Pairs:
    """Parallel lists. A dialogue that a mapping of predictions lacks has the prediction None."""

    predictions: list[Any]
    columns: dict[str, list[Any]]

    def distinct(self, column: str) -> dict[str, str]:
        """A column's values, for the signature; nothing if the references lack it."""
        values = sorted({str(value) for value in self.columns.get(column, ()) if value is not None})
        return {column: "+".join(values)} if values else {}

    def place(self, index: int) -> str:
        ids = self.columns.get(ID)
        return f"dialogue {ids[index]}" if ids and ids[index] is not None else f"row {index}"

    def each(self, read: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
        """Call `read` on each row of the parallel `columns`, naming the row in any error."""
        return map_located(read, columns, self.place)


def map_located(read: Callable[..., T], columns: Iterable[Iterable[Any]], place: Callable[[int], str]) -> list[T]:
    """Like `map` over parallel columns, with `place(index)` put in front of any `ManyturnError`."""
    results: list[T] = []
    try:
        for items in zip(*columns):
            results.append(read(*items))
    except ManyturnError as error:
        raise ManyturnError(f"{place(len(results))}: {error}") from None
    return results


def as_list(value: Any, expected: str) -> list[Any]:
    """Accept any ordered collection, but never a string or a mapping, which would iterate to something else."""
    if type(value) is list:
        return value
    if hasattr(value, "tolist") and getattr(value, "ndim", None) != 0:
        return value.tolist()
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise wrong_type(expected, value)
    return list(value)


def pair(predictions: Any, references: Any, names: tuple[str, ...]) -> Pairs:
    """`references` is a dataset, a list of its rows, or its column `names[0]`."""
    if not names:
        if references is not None and any(one is not None for one in as_list(references, "no references")):
            raise ManyturnError("this metric takes no references")
        if isinstance(predictions, Mapping):
            by_id = _by_id(predictions.items(), "predictions")
            return Pairs([by_id[name] for name in sorted(by_id)], {ID: sorted(by_id)})
        return Pairs(_whole(predictions, "predictions to be a list with one item per row"), {})
    columns = _columns(references, names)
    size = len(columns[names[0]])
    if isinstance(predictions, Mapping):
        predictions = _in_reference_order(predictions, columns.get(ID))
    predictions = _whole(predictions, "predictions to be a list with one item per row")
    if len(predictions) != size:
        raise ManyturnError(f"{len(predictions)} predictions for {size} references")
    return Pairs(predictions, columns)


def _whole(column: Any, expected: str) -> list[Any]:
    # Slicing reads a lazy `datasets.Column` in one go; iterating it is many times slower.
    return as_list(column[:] if hasattr(column, "column_name") else column, expected)


def _columns(references: Any, names: tuple[str, ...]) -> dict[str, list[Any]]:
    if isinstance(references, Mapping):
        raise wrong_type("references to be one split, a list of its rows or a column", list(references))
    wanted_columns = dict.fromkeys((ID, *names))
    if hasattr(references, "select_columns") and hasattr(references, "to_dict"):
        if names[0] not in references.column_names:
            raise ManyturnError(f"the references have no column {names[0]!r}; they have {references.column_names}")
        return references.select_columns([name for name in wanted_columns if name in references.column_names]).to_dict()
    items = _whole(references, "references to be a dataset, a list of its rows or a column")
    if not items or not isinstance(items[0], Mapping):
        return {names[0]: items}
    for index, row in enumerate(items):
        if not isinstance(row, Mapping) or names[0] not in row:
            raise ManyturnError(f"reference {index}: {wrong_type(f'a row with the column {names[0]!r}', row)}")
    return {name: [row.get(name) for row in items] for name in wanted_columns if any(name in row for row in items)}


def _in_reference_order(predictions: Mapping[Any, Any], ids: list[Any] | None) -> list[Any]:
    if ids is None:
        raise ManyturnError(f"predictions keyed by id need references with a {ID} column: pass the dataset itself")
    by_id = _by_id(predictions.items(), "predictions")
    wanted = _by_id(zip(ids, ids), "references")
    if extra := [name for name in by_id if name not in wanted]:
        raise ManyturnError(f"{len(extra)} predicted ids are not in the references, the first being {extra[0]!r}")
    return [by_id.get(name) for name in wanted]


def _by_id(items: Iterable[tuple[Any, Any]], side: str) -> dict[str, Any]:
    by_id = {}
    for dialog_id, item in items:
        if (name := normalize_id(dialog_id)) in by_id:
            raise ManyturnError(f"the {side} have the id {name!r} twice")
        by_id[name] = item
    return by_id
