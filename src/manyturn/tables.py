"""Reading a table as a spreadsheet saves it: as text, or in a workbook."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from manyturn.errors import ManyturnError
from manyturn.files import read_lines, split_part
from manyturn.states import name_key
from manyturn.workbooks import NO_RESULT, is_workbook, read_workbook

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_LONGEST_HEADER = 100_000
_OTHER_SEPARATOR = re.compile(r"\t|[,;|](?=[^\W\d])")  # in prose, a space follows
_MARKDOWN_RULE = re.compile(r"[-:\s]*---[-:\s]*")


Rows = Iterator[tuple[int, list[str]]]
"""`(line, cells)` pairs."""


class NoHeaderError(ManyturnError):
    """A table has none of the headings that were expected."""


@dataclass
class Header:
    """The top of a table.

    Attributes:
        path: The file, with its sheet if it is a workbook.
        headings: As they are written, without spaces around them. Some may be blank, or the same.
        header_line: The line that they stand on.
        unit: What an editor of the file calls a line.
    """

    path: str | Path
    headings: list[str]
    header_line: int
    unit: str

    def at(self, line: int) -> str:
        """Where a line stands, for use in errors."""
        return f"{self.path}, {self.unit} {line}"

    def column(self, name: str, headings: Collection[str]) -> int | None:
        """The index of the one column that has any of `headings`, or None. Errors call the column `name`."""
        return find_column(self.at(self.header_line), self.headings, name, headings)


@dataclass
class Sheet(Header):
    """A whole table.

    Attributes:
        rows: One cell for each heading, without spaces around it. Empty rows are left out.
        lines: The line on which each row starts.
    """

    rows: list[list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where the row with this index stands, for use in errors."""
        return self.at(self.lines[row])


class _Header(NamedTuple):
    line: int
    separator: str  # empty in a workbook
    cells: list[str]


def find_column(place: str, headings: list[str], name: str, wanted: Collection[str]) -> int | None:
    """The index of the one heading that is wanted, or None.

    Args:
        place: Where the headings stand, for errors.
        headings: A table's.
        name: What errors call the column.
        wanted: The headings that it may have.
    """
    keys = set(map(name_key, wanted))
    found = [index for index, heading in enumerate(headings) if name_key(heading) in keys]
    if len(found) > 1:
        first, second = (headings[index] for index in found[:2])
        raise ManyturnError(
            f"{place}: both {first!r} and {second!r} could be the {name} column; "
            f"rename or remove column {found[0] + 1} or {found[1] + 1}"
        )
    return found[0] if found else None


def read_sheet(path: str | Path, *expected: Collection[str]) -> Sheet:
    """Read every column of a workbook's sheet, or of a CSV or TSV file whatever its separator, under any title.

    Args:
        path: The file. Of a workbook, the one sheet that has the most of the expected headings is read, unless the
            path names another, as `book.xlsx#Shops` does.
        *expected: Groups of headings, by which the header is found: it has at least one of each group. Of several
            such lines, the header is the first that has the most. Case, spaces and punctuation do not count.
    """
    tables = open_tables(path, *expected)
    matches = {name: _matches(header.headings, _keys(expected)) for name, (header, _) in tables.items()}
    best = [name for name in tables if matches[name] == max(matches.values())]
    if len(best) > 1:
        raise ManyturnError(
            f"{path}: the sheets {best[0]!r} and {best[1]!r} both have this table's headings; "
            f"name one, as in {path}#{best[0]}"
        )
    header, rows = tables[best[0]]
    sheet = Sheet(header.path, header.headings, header.header_line, header.unit, [], [])
    keys = set().union(*_keys(expected))
    for line, cells in with_results(header, rows, [one for one in header.headings if name_key(one) in keys]):
        sheet.rows.append(cells)
        sheet.lines.append(line)
    return sheet


def open_tables(path: str | Path, *expected: Collection[str]) -> dict[str, tuple[Header, Rows]]:
    """The tables in a file that have a header, with their rows still to be read. A text file is never held whole.

    Args:
        path: The file, as for `read_sheet`.
        *expected: Groups of headings, as for `read_sheet`.

    Returns:
        At least one table, under the name of its sheet. That of a text file has the name "". Pass its rows
        through `with_results`.
    """
    if Path(path).suffix.lower() == ".numbers":
        raise ManyturnError(f"{path}: export the sheet from Numbers as Excel or CSV")
    if is_workbook(path):
        return _workbook_tables(path, expected)
    lines = read_lines(path)
    top = list(itertools.islice(lines, _TITLE_ROWS))
    if len(top) < _TITLE_ROWS and not "".join(top).strip():
        raise ManyturnError(f"{path}: the file is empty")
    found = _best_header(_possible_headers(top), expected)
    if found is None:
        raise _no_header(path, expected, "lines", "".join(top).strip().partition("\n")[0])
    header = Header(path, _headings(found), found.line, "line")
    rows = _rows_under(found, path, itertools.chain(top[found.line :], lines))
    return {"": (header, _filled_rows(header, found.separator, rows))}


def with_results(header: Header, rows: Rows, needed: Collection[str]) -> Rows:
    """The rows of a table, where a formula that was saved without its result is a blank or an error.

    Args:
        header: The table's.
        rows: Its rows, from `open_tables`.
        needed: The headings under which such a formula is an error.
    """
    for line, cells in rows:
        if NO_RESULT not in cells:
            yield line, cells
            continue
        for heading, cell in zip(header.headings, cells):
            if cell == NO_RESULT and heading in needed:
                raise ManyturnError(
                    f"{header.at(line)}: {heading!r} holds a formula with no saved result; "
                    "open the workbook in a spreadsheet program, and save it again"
                )
        if any(blanked := ["" if cell == NO_RESULT else cell for cell in cells]):
            yield line, blanked


def read_table(path: str | Path, columns: Mapping[str, tuple[str, ...]]) -> list[tuple[str, dict[str, str]]]:
    """Read some columns of a table, as `read_sheet` does.

    Args:
        path: The file.
        columns: For the name of each column, the headings that it may have.

    Returns:
        `(location, row)` pairs, where a row maps those names to its cells.
    """
    sheet = read_sheet(path, *columns.values())
    found = {name: sheet.column(name, headings) for name, headings in columns.items()}
    return [
        (sheet.place(index), {name: cells[column] for name, column in found.items() if column is not None})
        for index, cells in enumerate(sheet.rows)
    ]


def _workbook_tables(path: str | Path, expected: tuple[Collection[str], ...]) -> dict[str, tuple[Header, Rows]]:
    file, wanted = split_part(path)
    sheets, tables = read_workbook(file, wanted), {}
    for name, rows in sheets.items():
        candidates = (_Header(line, "", cells) for line, cells in rows[:_TITLE_ROWS])
        if found := _best_header(candidates, expected):
            header = Header(f"{file}#{name}", _headings(found), found.line, "row")
            below = [(line, cells) for line, cells in rows if line > found.line]
            tables[name] = header, _filled_rows(header, "", iter(below))
    if not tables:
        _, first = next(iter(sheets.values()))[0]
        raise _no_header(path, expected, "rows of any sheet", ", ".join(filter(None, first)))
    # A blank form beside the filled one is no table.
    return {name: table for name, table in tables.items() if sheets[name][-1][0] > table[0].header_line} or tables


def _possible_headers(lines: list[str]) -> Iterator[_Header]:
    for number, line in enumerate(lines, 1):
        # A header of one column has no separator, and then commas in the rows are part of the text.
        for separator in [one for one in _SEPARATORS if one in line] or ["\t"]:
            reader = csv.reader([line.rstrip("\n")[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            yield _Header(number, separator, next(reader, []))


def _keys(expected: tuple[Collection[str], ...]) -> list[set[str]]:
    return [set(map(name_key, group)) - {""} for group in expected]


def _matches(cells: list[str], groups: list[set[str]]) -> int:
    """How many of the expected headings there are among `cells`; 0 unless there is one of each group."""
    keys = set(map(name_key, cells))
    counts = [len(group & keys) for group in groups]
    return sum(counts) if all(counts) else 0


def _best_header(candidates: Iterable[_Header], expected: tuple[Collection[str], ...]) -> _Header | None:
    groups = _keys(expected)
    best = max(candidates, key=lambda header: _matches(header.cells, groups), default=None)
    return best if best and _matches(best.cells, groups) else None


def _no_header(path: str | Path, expected: tuple[Collection[str], ...], unit: str, first: str) -> NoHeaderError:
    wanted = " and ".join(repr(next(iter(group))) for group in expected)
    return NoHeaderError(f"{path}: no header with {wanted} in the first {_TITLE_ROWS} {unit}; it begins {first[:80]!r}")


def _headings(header: _Header) -> list[str]:
    headings = [cell.strip() for cell in header.cells]
    while not headings[-1]:
        headings.pop()
    return headings


def _filled_rows(header: Header, separator: str, rows: Rows) -> Rows:
    """The rows that hold something, each with one cell for each heading."""
    headings, width, is_first = header.headings, len(header.headings), True
    for line, cells in rows:
        if len(cells) != width:
            if separator:  # in a workbook, a note beside the table cannot be a piece of a cell
                _check_separators(header.at(line), cells, width, separator)
            cells = (cells + [""] * width)[:width]
        is_rule = is_first and _MARKDOWN_RULE.fullmatch("".join(cells))
        if any(cells) and cells != headings and not is_rule:  # files that were joined repeat the header
            is_first = False
            yield line, cells
    if is_first:
        raise ManyturnError(f"{header.path}: no rows under the header")


def _check_separators(place: str, cells: list[str], width: int, separator: str) -> None:
    if any(cells[width:]):
        raise ManyturnError(f"{place}: more cells than the header has; quote a cell that holds {separator!r}")
    if len(cells) == 1 and (other := _OTHER_SEPARATOR.search(cells[0])) and other[0] != separator:
        raise ManyturnError(f"{place}: the row is separated by {other[0]!r}, the header by {separator!r}")


def _rows_under(header: _Header, path: str | Path, lines: Iterable[str]) -> Rows:
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            last_line = header.line + reader.line_num
            if last_line > line and any(_holds_rows(cell, header) for cell in cells):
                raise ManyturnError(
                    f"{path}, line {line}: a quote opens here and closes on line {last_line}, which makes these rows "
                    'one; write a quote that is part of the text as "" in a quoted cell'
                )
            yield line, list(map(str.strip, cells))
            line = last_line + 1
    except csv.Error as error:
        raise ManyturnError(f"{path}, line {line}: {error}; check the quotes in this row") from None


def _holds_rows(cell: str, header: _Header) -> bool:
    """Whether a cell of several lines is really rows between two stray quotes.

    Each row that it swallowed left a row's separators in it. Those of prose are followed by a space or a line's end,
    or stand in a number.
    """
    breaks = len(re.findall(r"\n+", cell.strip("\n")))
    separators = len(re.findall(rf"{re.escape(header.separator)}(?=\S)(?!\d{{3}}\b)|\t", cell))
    per_row = len(header.cells) - 1
    return breaks > 0 and per_row > 0 and separators >= per_row * max(1, breaks // 2)
