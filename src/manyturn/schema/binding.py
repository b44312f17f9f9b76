"""Joining a service to its table: which slot reads which column, and whether the two agree."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_records, split_part
from manyturn.schema.document import Part
from manyturn.schema.footers import without_totals_and_notes
from manyturn.schema.matching import magnitude
from manyturn.schema.service import Service, Slot
from manyturn.schema.table import Table
from manyturn.states import name_key
from manyturn.tables import find_column, read_sheet
from manyturn.text import tidy

TableSource = str | Path | Sequence[Mapping[str, object]]  # a file, or the rows themselves
_NOT_KNOWN = frozenset({"?", "-", "n/a", "N/A", "NaN", "NULL", "#N/A", "#DIV/0!", "#NAME?", "#REF!", "#VALUE!"})


@dataclass
class _Columns:
    """A table as its source has it. `place` says where a row stands, and `header` where any header does."""

    name: str
    headings: list[str]
    cells: list[Sequence[object]]
    place: Callable[[int], str]
    header: str = ""

    def find(self, column: str) -> int | None:
        return find_column(self.header or self.name, self.headings, column, [column])

    def texts(self, index: int) -> list[str]:
        texts = []
        for row, cell in enumerate(self.cells[index]):
            if isinstance(cell, list | dict):
                raise ManyturnError(f"{self.place(row)}: {wrong_type(f'one value for {self.headings[index]}', cell)}")
            text = tidy(cell) if isinstance(cell, str) else _as_text(cell)
            texts.append("" if text in _NOT_KNOWN else text)
        return texts


def with_table(service: Service, source: TableSource, part: Part) -> Service:
    """The service with its table, which keeps only the columns that slots read.

    Args:
        service: The service, whose slots read the columns of their own names unless they name another.
        source: A CSV, TSV, JSON or JSON Lines file, a workbook, or a list of rows.
        part: Where the schema defines the service, for errors.
    """
    if isinstance(source, str | Path) and not Path(split_part(source)[0]).is_file():
        raise part["table"].error(f"the table {source} is not a file")
    if not service.slots:
        raise part["table"].error(f"{service.name!r} has a table, so it needs a slot for each column that it uses")
    columns = _read(source, [slot.column or name for name, slot in service.slots.items()])
    slots, cells = {}, {}
    for name, slot in service.slots.items():
        column = slot.column or name
        index = columns.find(column)
        if index is not None:
            slot = replace(slot, column=column)
            cells[column] = columns.texts(index)
        elif reason := _why_a_column(service, slot):
            hint = str(unknown("column", column, filter(None, columns.headings))).partition(repr(column))[2]
            raise part["slots"][name].error(f"{reason}, but {columns.name} has no column {column!r}{hint}")
        slots[name] = slot
    table = Table(cells)
    service = replace(service, slots=slots, table=table)
    for slot in slots.values():
        _check_cells(slot, table, columns.place)
    key = service.key or _key(service, table, columns, part)
    names, codes = table.index(str(slots[key].column))
    if "" in names:
        raise ManyturnError(f"{columns.place(codes.tolist().index(names.index('')))}: no {key}, which names a row")
    return replace(service, key=key)


def _read(source: TableSource, wanted: list[str]) -> _Columns:
    if not isinstance(source, str | Path):
        return _of_records("the table", [(f"row {number} of the table", row) for number, row in enumerate(source, 1)])
    path = Path(source)
    if path.suffix.lower() in (".json", ".jsonl"):
        return _of_records(path.name, read_records(path))
    sheet = read_sheet(path, wanted)
    sheet = without_totals_and_notes(sheet)
    return _Columns(path.name, sheet.headings, list(zip(*sheet.rows)), sheet.place, sheet.at(sheet.header_line))


def _of_records(name: str, records: Sequence[tuple[str, Mapping[str, object]]]) -> _Columns:
    if not records:
        raise ManyturnError(f"{name} has no rows")
    for place, row in records:
        if not isinstance(row, Mapping):
            raise ManyturnError(f"{place}: {wrong_type('a mapping from columns to cells', row)}")
    headings = list(dict.fromkeys(heading for _, row in records for heading in row))
    cells: list[Sequence[object]] = [[row.get(heading) for _, row in records] for heading in headings]
    return _Columns(name, list(map(str, headings)), cells, lambda row: records[row][0])


def _as_text(cell: object) -> str:
    if isinstance(cell, float):  # as pandas writes a column of whole numbers that has gaps
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else str(cell)


def _why_a_column(service: Service, slot: Slot) -> str | None:
    """What makes a slot useless without a column, if anything does."""
    if slot.column is not None or slot.name == service.key:
        return f"{slot.name!r} reads a column"
    takers = [intent for intent in service.intents.values() if slot.name in intent.arguments]
    if takers and not any(intent.transactional for intent in takers):
        return f"{takers[0].name!r} searches by {slot.name!r}"
    if slot.synonyms and not (slot.values or slot.examples):
        return f"{slot.name!r} has synonyms for the values of a column"
    is_result = any(slot.name in intent.results for intent in service.intents.values())
    if service.intents and _is_only_described(slot) and not takers and not is_result:
        return f"no intent takes {slot.name!r} or gives it as a result, so it must come from the table"
    return None


def _is_only_described(slot: Slot) -> bool:
    """Whether nothing in the schema says what the slot's values are like, as is usual for a column."""
    return slot.type == "text" and not (slot.values or slot.examples or slot.ask)


def _check_cells(slot: Slot, table: Table, place: Callable[[int], str]) -> None:
    """Refuse a cell that no search could ever find."""
    if slot.column is None or not (slot.bound or slot.values):
        return
    cells, codes = table.index(slot.column)
    today = date.today()
    for code, cell in enumerate(cells):
        if cell and slot.bound and magnitude(slot, slot.standard(cell), today) is None:
            kind = "a number" if slot.type == "text" else f"the type {slot.type}"
            problem = f"{slot.name!r} is a bound, but {cell!r} cannot be read as {kind}"
        elif cell and not slot.bound and slot.standard(cell) not in slot.values:
            problem = f"{unknown(f'value of {slot.name}', cell, slot.values)}; or list it in the schema"
        else:
            continue
        raise ManyturnError(f"{place(codes.tolist().index(code))}: {problem}")


def _key(service: Service, table: Table, columns: _Columns, part: Part) -> str:
    """The slot that reads the first column. Before it, a column of row numbers or of nothing is passed over."""
    readers = {name_key(slot.column): name for name, slot in service.slots.items() if slot.column and not slot.bound}
    for heading, cells in zip(columns.headings, columns.cells):
        if name_key(heading) in readers or not all(cell == "" or str(cell).isdigit() for cell in cells):
            break
    key, remedy = readers.get(name_key(heading)), "put that column first, or give its slot as the service's 'key'"
    if key is None:
        raise part["table"].error(
            f"the first column of {columns.name} should name a row, but no slot takes its values from {heading!r}; "
            f"give a slot 'column: {heading}'. If another column names a row, {remedy}"
        )
    # Values that repeat, and that no transaction takes, suggest that the column of names is missing.
    arguments = [name for intent in service.intents.values() if intent.transactional for name in intent.required]
    loose = [name for name in arguments if not service.slots[name].column and _is_only_described(service.slots[name])]
    if loose and key not in arguments and len(table.distinct(str(service.slots[key].column))) < len(table):
        raise part["slots"][loose[0]].error(
            f"{columns.name} has no column {loose[0]!r}, and its first, {heading!r}, repeats its values; "
            f"add the column, or say 'key: {key}' if that does name a row"
        )
    return key
