"""Reading a table as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from manyturn.errors import ManyturnError
from manyturn.files import read_text, without_code_fence
from manyturn.states import name_key

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_LONGEST_HEADER = 100_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_OTHER_SEPARATOR = re.compile(r"\t|[,;|](?=[^\W\d])")  # in prose, a space follows
_MARKDOWN_RULE = re.compile(r"[-:\s]*---[-:\s]*")


@dataclass
class Sheet:
    """A whole table.

    Attributes:
        path: The file.
        headings: As they are written, without spaces around them. Some may be blank, or the same.
        header_line: The line that they stand on.
        rows: One cell for each heading, without spaces around it. Empty rows are left out.
        lines: The line on which each row starts.
    """

    path: str | Path
    headings: list[str]
    header_line: int
    rows: list[list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where the row with this index stands, for use in errors."""
        return f"{self.path}, line {self.lines[row]}"

    def column(self, name: str, headings: Collection[str]) -> int | None:
        """The index of the one column that has any of `headings`, or None. Errors call the column `name`."""
        keys = set(map(name_key, headings))
        found = [index for index, heading in enumerate(self.headings) if name_key(heading) in keys]
        if len(found) > 1:
            first, second = (self.headings[index] for index in found[:2])
            raise ManyturnError(
                f"{self.path}, line {self.header_line}: both {first!r} and {second!r} could be the {name} column"
            )
        return found[0] if found else None


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]


def read_sheet(path: str | Path, *expected: Collection[str]) -> Sheet:
    """Read every column of a CSV or TSV file, whatever its separator, and under any title.

    Args:
        path: The file.
        *expected: Groups of headings, by which the header is found: it has at least one of each group. Of several
            such lines, the header is the first that has the most. Case, spaces and punctuation do not count.
    """
    if Path(path).suffix.lower() in _WORKBOOKS:
        raise ManyturnError(f"{path}: save the sheet as CSV UTF-8")
    text = without_code_fence(read_text(path))
    if not text.strip():
        raise ManyturnError(f"{path}: the file is empty")
    header = _find_header(path, text, expected)
    headings = [cell.strip() for cell in header.cells]
    while not headings[-1]:
        headings.pop()
    sheet, width = Sheet(path, headings, header.line, [], []), len(headings)
    for line, cells in _rows_under(header, path, text):
        if len(cells) != width:
            if any(cells[width:]):
                raise ManyturnError(
                    f"{path}, line {line}: more cells than the header has; quote a cell that holds {header.separator!r}"
                )
            if len(cells) == 1 and (other := _OTHER_SEPARATOR.search(cells[0])) and other[0] != header.separator:
                raise ManyturnError(
                    f"{path}, line {line}: the row is separated by {other[0]!r}, the header by {header.separator!r}"
                )
            cells = (cells + [""] * width)[:width]
        is_rule = not sheet.rows and _MARKDOWN_RULE.fullmatch("".join(cells))
        if any(cells) and cells != headings and not is_rule:  # files that were joined repeat the header
            sheet.rows.append(cells)
            sheet.lines.append(line)
    if not sheet.rows:
        raise ManyturnError(f"{path}: no rows under the header")
    return sheet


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


def _find_header(path: str | Path, text: str, expected: tuple[Collection[str], ...]) -> _Header:
    groups = [set(map(name_key, group)) - {""} for group in expected]
    best, most = None, 0
    for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
        # A header of one column has no separator, and then commas in the rows are part of the text.
        for separator in [one for one in _SEPARATORS if one in line] or ["\t"]:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            keys = set(map(name_key, cells))
            matches = [len(group & keys) for group in groups]
            if all(matches) and sum(matches) > most:
                best, most = _Header(number, separator, cells), sum(matches)
    if best is None:
        wanted = " and ".join(repr(next(iter(group))) for group in expected)
        first = text.lstrip().partition("\n")[0][:80]
        raise ManyturnError(f"{path}: no header with {wanted} in the first {_TITLE_ROWS} lines; it begins {first!r}")
    return best


def _rows_under(header: _Header, path: str | Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """`(line, cells)` pairs."""
    body = "".join(text.split("\n", header.line)[header.line :]).rstrip()
    reader = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            last_line = header.line + reader.line_num
            if last_line > line and any(_holds_rows(cell, header) for cell in cells):
                raise ManyturnError(
                    f"{path}, line {line}: a quote opens here and closes on line {last_line}, which makes these rows "
                    'one; write a quote that is part of the text as "" in a quoted cell'
                )
            yield line, [cell.strip() for cell in cells]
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
