"""Reading a table as a spreadsheet saves it."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from manyturn.errors import ManyturnError
from manyturn.files import read_text

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20


def read_table(path: str | Path, columns: Mapping[str, tuple[str, ...]]) -> list[tuple[str, dict[str, str]]]:
    """The rows under the header, each after its place. `columns` gives the headings that each column may have."""
    text = read_text(path).rstrip().removesuffix("\n```")  # the end of a code block that was pasted whole
    separator, header_line = _find_header(path, text, columns)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[tuple[str, dict[str, str]]] = []
    header: list[str] = []
    line = 1
    try:
        for cells in reader:
            place = f"{path}, line {line}"
            if line == header_line:
                header = _headings(cells)
                positions = _positions(place, header, columns)
            elif header and any(map(str.strip, cells)) and _headings(cells) != header:
                if any(map(str.strip, cells[len(header) :])):
                    raise ManyturnError(
                        f"{place}: more cells than the header has; quote a cell that holds {separator!r}"
                    )
                cells += [""] * len(header)
                rows.append((place, {name: cells[position].strip() for name, position in positions.items()}))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ManyturnError(f"{path}, line {line}: {error}; check the quotes in this row") from None
    if not rows:
        raise ManyturnError(f"{path}: no rows under the header")
    return rows


def _headings(cells: list[str]) -> list[str]:
    headings = [cell.strip().lower() for cell in cells]
    while headings and not headings[-1]:
        headings.pop()
    return headings


def _find_header(path: str | Path, text: str, columns: Mapping[str, tuple[str, ...]]) -> tuple[str, int]:
    for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
        # A header of one column has no separator, and then commas in the rows are part of the text.
        for separator in [one for one in _SEPARATORS if one in line] or "\t":
            headings = _headings(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []))
            if all(set(names) & set(headings) for names in columns.values()):
                return separator, number
    wanted = " and ".join(repr(names[0]) for names in columns.values())
    raise ManyturnError(f"{path}: no header with {wanted} in the first {_TITLE_ROWS} lines")


def _positions(place: str, header: list[str], columns: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    positions = {}
    for name, headings in columns.items():
        found = [index for index, heading in enumerate(header) if heading in headings]
        if len(found) > 1:
            raise ManyturnError(
                f"{place}: both {header[found[0]]!r} and {header[found[1]]!r} could be the {name} column"
            )
        positions[name] = found[0]
    return positions
