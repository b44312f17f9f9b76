"""Joining a service to its table: which slot reads which column, and whether the two agree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_records
from manyturn.schema.document import Part
from manyturn.schema.service import Service, Slot, name_key
from manyturn.schema.table import Table
from manyturn.tables import read_table

TableSource = str | Path | Sequence[Mapping[str, object]]  # a file, or the rows themselves
_UNKNOWN = "?"


@dataclass
class _Sheet:
    """A table as its file has it. `places` says where each row stands."""

    name: str
    columns: dict[str, Sequence[object]]
    places: Sequence[str]


def with_table(service: Service, source: TableSource, part: Part) -> Service:
    """The service with its table, which keeps only the columns that slots read.

    Args:
        service: The service, whose slots read the columns of their own names unless they name another.
        source: A CSV, TSV, JSON or JSON Lines file, or a list of rows.
        part: Where the schema defines the service, for errors.
    """
    if isinstance(source, str | Path) and not Path(source).is_file():
        raise part["table"].error(f"the table {source} is not a file")
    sheet = _read_sheet(source, [slot.column or name for name, slot in service.slots.items()])
    headings = {name_key(heading): heading for heading in sheet.columns}
    slots, columns = {}, {}
    for name, slot in service.slots.items():
        column = slot.column or name
        if name_key(column) in headings:
            slot = replace(slot, column=column)
            columns[column] = _cells(sheet, headings[name_key(column)])
        elif reason := _why_a_column(service, slot):
            raise part["slots"][name].error(
                f"{reason}, but {sheet.name} has no column {column!r}{_hint(column, sheet)}"
            )
        slots[name] = slot
    service = replace(service, slots=slots, table=Table(columns))
    return replace(service, key=service.key or _key(service, sheet, part))


def _hint(column: str, sheet: _Sheet) -> str:
    return str(unknown("column", column, sheet.columns)).removeprefix(f"unknown column {column!r}")


def _read_sheet(source: TableSource, wanted: list[str]) -> _Sheet:
    if not isinstance(source, str | Path):
        return _sheet_of_records("the table", [(f"row {number}", row) for number, row in enumerate(source, 1)])
    path = Path(source)
    if path.suffix.lower() in (".json", ".jsonl"):
        return _sheet_of_records(path.name, read_records(path))
    records = read_table(path, {wanted[0]: (wanted[0].lower(),)})
    import csv

    rows = list(csv.DictReader(path.open(encoding="utf-8-sig")))
    return _sheet_of_records(path.name, [(place, row) for (place, _), row in zip(records, rows)])


def _sheet_of_records(name: str, records: Iterable[tuple[str, Mapping[str, object]]]) -> _Sheet:
    places, rows = [], []
    for place, row in records:
        if not isinstance(row, Mapping):
            raise ManyturnError(f"{place}: {wrong_type('a mapping from columns to cells', row)}")
        places.append(place)
        rows.append(row)
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return _Sheet(name, {heading: [row.get(heading) for row in rows] for heading in headings}, places)


def _cells(sheet: _Sheet, heading: str) -> list[str]:
    cells = []
    for row, cell in enumerate(sheet.columns[heading]):
        if not isinstance(cell, str):
            cell = Part(cell).text() if not isinstance(cell, list | Mapping) else None
        if cell is None:
            raise ManyturnError(f"{sheet.places[row]}: {heading!r} holds several values, and a cell can hold one")
        cell = cell.strip()
        cells.append("" if cell == _UNKNOWN else cell)
    return cells


def _why_a_column(service: Service, slot: Slot) -> str | None:
    """What makes a slot useless without a column, if anything does."""
    if slot.column is not None or slot.name == service.key:
        return f"{slot.name!r} reads a column"
    takers = [intent for intent in service.intents.values() if slot.name in intent.arguments]
    if takers and not any(intent.transactional for intent in takers):
        return f"{takers[0].name!r} searches by {slot.name!r}"
    is_result = any(slot.name in intent.results for intent in service.intents.values())
    is_only_described = slot.type == "text" and not (slot.values or slot.examples or slot.ask)
    if service.intents and is_only_described and not takers and not is_result:
        return f"no intent takes {slot.name!r} or gives it as a result, so it must come from the table"
    return None


def _key(service: Service, sheet: _Sheet, part: Part) -> str:
    """The slot that reads the first column. One of row numbers that no slot reads is passed over."""
    readers = {name_key(slot.column): name for name, slot in service.slots.items() if slot.column and not slot.bound}
    for heading, cells in sheet.columns.items():
        if name_key(heading) in readers:
            return readers[name_key(heading)]
        if not all(str(cell).strip().isdigit() for cell in cells):
            break
    raise part["table"].error(
        f"the first column of {sheet.name} names a row, but no slot is called {heading!r}; "
        f"give a slot 'column: {heading}', or name another slot as the service's 'key'"
    )
