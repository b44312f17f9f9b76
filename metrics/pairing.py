"""Pairing predictions with references, row by row, however the two were given."""

from collections.abc import Callable, Iterable, KeysView, Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeVar

from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import ID, id_key, normalize_id

T = TypeVar("T")
Columns = dict[str, list[Any]]  # what users gave, not yet checked


@dataclass
class Pairs:
    """Parallel lists, with one item for each row.

    Attributes:
        predictions: None for a row that predictions keyed by id lack.
        columns: Those of the references that the metric reads, and their ids if they have any.
        row_kind: What errors call a row that has an id.
    """

    predictions: list[Any]
    columns: Columns
    row_kind: str = "dialogue"

    def column(self, name: str) -> list[Any]:
        """A column of the references, or None for each row if they lack it."""
        return self.columns.get(name) or [None] * len(self.predictions)

    def distinct(self, column: str) -> dict[str, str]:
        """A column's values, for the signature; nothing if the references lack it."""
        values = sorted({str(value) for value in self.columns.get(column, ()) if value is not None})
        return {column: "+".join(values)} if values else {}

    def row_name(self, index: int) -> Any:
        """A row's id, or its position if it has none."""
        ids = self.columns.get(ID)
        return index if not ids or ids[index] is None else ids[index]

    def place(self, index: int) -> str:
        """How an error names a row."""
        ids = self.columns.get(ID)
        return f"{self.row_kind} {ids[index]}" if ids and ids[index] is not None else f"row {index}"

    def each(self, read: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
        """Call `read` on each row of the parallel `columns`, naming the row in any error."""
        return map_located(read, columns, self.place)


def map_located(read: Callable[..., T], columns: Iterable[Iterable[Any]], place: Callable[[int], str]) -> list[T]:
    """Like `map` over parallel `columns`, with `place(index)` put in front of any `ManyturnError`."""
    results: list[T] = []
    try:
        for items in zip(*columns):
            results.append(read(*items))
    except ManyturnError as error:
        raise ManyturnError(f"{place(len(results))}: {error}") from None
    return results


def as_list(value: object, expected: str) -> list[Any]:
    """Any ordered collection as a list, but never a string or a mapping, which would iterate to something else.

    Args:
        value: What the user gave.
        expected: What the error says was expected.
    """
    if type(value) is list:
        return value
    if hasattr(value, "tolist") and getattr(value, "ndim", None) != 0:
        return value.tolist()
    is_unordered = isinstance(value, Set) and not isinstance(value, KeysView)
    if isinstance(value, str | bytes | Mapping) or is_unordered or not isinstance(value, Iterable):
        raise wrong_type(expected, value)
    return list(value)


def pair(predictions: object, references: object, names: tuple[str, ...], bare_mappings: bool = False) -> Pairs:
    """Put each prediction beside its reference: by id where both have one, and otherwise by position.

    Args:
        predictions: One item for each row, a mapping from ids, or records with an id and a `prediction`.
        references: A dataset, a list of its rows, or its column `names[0]`.
        names: The columns to read. Empty for a metric without references.
        bare_mappings: Whether an item of the column `names[0]` may itself be a mapping.
    """
    if not names:
        return _without_references(predictions, references)
    columns = _columns(references, names, bare_mappings)
    if isinstance(predictions, Mapping):
        return Pairs(_in_reference_order(predictions.items(), columns.get(ID)), columns)
    items = _records_paired(_whole(predictions, "predictions to be a list with one item per row"), columns.get(ID))
    if len(items) != len(columns[names[0]]):
        raise ManyturnError(f"{len(items)} predictions for {len(columns[names[0]])} references")
    return Pairs(items, columns)


def _without_references(predictions: object, references: object) -> Pairs:
    if references is not None and any(one is not None for one in as_list(references, "no references")):
        raise ManyturnError("this metric takes no references")
    if isinstance(predictions, Mapping):
        by_id = _by_id(predictions.items(), "predictions")
        return Pairs([by_id[name] for name in sorted(by_id)], {ID: sorted(by_id)})
    return Pairs(_whole(predictions, "predictions to be a list with one item per row"), {})


def _whole(column: Any, expected: str) -> list[Any]:
    if hasattr(column, "iterrows"):  # a data frame would iterate to its headings
        return column.to_dict("records")
    # Slicing reads a lazy `datasets.Column` in one go; iterating it is many times slower.
    return as_list(column[:] if hasattr(column, "column_name") else column, expected)


def _is_dataset(references: object) -> bool:
    return hasattr(references, "select_columns") and hasattr(references, "to_dict")


def _columns(references: Any, names: tuple[str, ...], bare_mappings: bool) -> Columns:
    if isinstance(references, Mapping):
        raise wrong_type("references to be one split, a list of its rows or a column", list(references))
    if _is_dataset(references):
        return _dataset_columns(references, names)
    items = _whole(references, "references to be a dataset, a list of its rows or a column")
    if not items or not isinstance(items[0], Mapping):
        return {names[0]: items, **_version_of_column(references, names)}
    if bare_mappings and names[0] not in items[0] and not id_key(items[0]):
        return {names[0]: items}
    for index, row in enumerate(items):
        if not isinstance(row, Mapping) or names[0] not in row:
            raise ManyturnError(f"reference {index}: {wrong_type(f'a row with the column {names[0]!r}', row)}")
    sources = _sources({key for row in items for key in row}, names)
    return {name: [row.get(key) for row in items] for name, key in sources.items()}


def _dataset_columns(dataset: Any, names: tuple[str, ...]) -> Columns:
    if names[0] not in dataset.column_names:
        raise ManyturnError(f"the references have no column {names[0]!r}; they have {dataset.column_names}")
    sources = _sources(dataset.column_names, names)
    found = dataset.select_columns(list(sources.values())).to_dict()
    return {name: found[key] for name, key in sources.items()}


def _version_of_column(column: object, names: tuple[str, ...]) -> Columns:
    """A dataset's column knows its dataset, and so is scored by the same benchmark's protocol."""
    dataset: Any = getattr(column, "source", None)
    if "version" in names and _is_dataset(dataset) and "version" in dataset.column_names:
        return {"version": dataset.select_columns("version").to_dict()["version"]}
    return {}


def _sources(keys: Iterable[str], names: tuple[str, ...]) -> dict[str, str]:
    """For the id and each of `names` that the references have, the key that holds it."""
    present = set(keys)
    sources = {name: name for name in names if name in present}
    if key := id_key(present):
        sources[ID] = key
    return sources


def _records_paired(items: list[Any], ids: list[Any] | None) -> list[Any]:
    """Predictions that carry an id are put in the references' order. Any others stay as they are."""
    key = id_key(items[0]) if items and isinstance(items[0], Mapping) else None
    if key is None or not all(isinstance(item, Mapping) and key in item for item in items):
        return items
    own_ids = [item[key] for item in items]
    items = [item.get("prediction", item) for item in items]
    if ids is None or own_ids == ids:
        return items
    return _in_reference_order(zip(own_ids, items), ids)


def _in_reference_order(predictions: Iterable[tuple[object, Any]], ids: list[Any] | None) -> list[Any]:
    if ids is None:
        raise ManyturnError(f"predictions keyed by id need references with a {ID} column: pass the dataset itself")
    by_id = _by_id(predictions, "predictions")
    wanted = _by_id(zip(ids, ids), "references")
    if extra := [name for name in by_id if name not in wanted]:
        raise ManyturnError(f"{len(extra)} predicted ids are not in the references, the first being {extra[0]!r}")
    return [by_id.get(name) for name in wanted]


def _by_id(items: Iterable[tuple[object, T]], side: str) -> dict[str, T]:
    by_id = {}
    for dialog_id, item in items:
        if (name := normalize_id(dialog_id)) in by_id:
            raise ManyturnError(f"the {side} have the id {name!r} twice")
        by_id[name] = item
    return by_id
