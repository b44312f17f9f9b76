"""The cells of an Excel or OpenDocument workbook, as text."""

import zipfile
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

from manyturn.errors import ManyturnError, unknown
from manyturn.files import MAX_FILE_BYTES, checked_file, split_part
from manyturn.formulas import formulas_without_results

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
NO_RESULT = "=(no saved result)"
"""Stands for a formula that a program wrote and no spreadsheet has worked out."""
_EXCEL_DIGITS = 15


def is_workbook(path: str | Path) -> bool:
    """Whether `path` names a workbook, or a sheet of one as `book.xlsx#Shops` does."""
    return Path(split_part(path)[0]).suffix.lower() in WORKBOOK_SUFFIXES


def read_workbook(path: str | Path, sheet: str | None = None) -> dict[str, list[tuple[int, list[str]]]]:
    """The rows that hold something. A formula gives its saved result, and a merged cell stands in each of its rows.

    Args:
        path: The file.
        sheet: The one sheet to read, in any letter case. By default, all that are neither hidden nor empty.

    Returns:
        For each sheet's name, `(row number, cells)` pairs.
    """
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_unpacked_size(checked_file(path))
        # A file object makes the library go by the content, since a suffix is often wrong.
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            found = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
            if sheet is None:
                names = [one.name for one in found if one.visible == SheetVisibleEnum.Visible]
            elif not (names := [one.name for one in found if one.name.strip().casefold() == sheet.strip().casefold()]):
                raise ManyturnError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
            has_merges = Path(path).suffix.lower() != ".ods"  # the library cannot tell those of OpenDocument
            sheets = {}
            for name in names:
                cells = book.get_sheet_by_name(name, load_merged_cells=has_merges)
                sheets[name] = _rows(cells, has_merges, formulas_without_results(path, name))
    except PasswordError:
        raise ManyturnError(f"{path}: the workbook has a password; save a copy without one") from None
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise ManyturnError(f"{path}: cannot be read as a workbook ({error}); save it again as .xlsx or .csv") from None
    if not any(sheets.values()):
        raise ManyturnError(f"{path}: the {'workbook' if sheet is None else 'sheet'} is empty")
    return {name: rows for name, rows in sheets.items() if rows}


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ManyturnError(f"{path}: unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB")


def _rows(sheet: "CalamineSheet", has_merges: bool, unsaved: Iterable[tuple[int, int]]) -> list[tuple[int, list[str]]]:
    top, left = sheet.start or (0, 0)
    cells: list[list[Any]] = sheet.to_python(preserve_errors=True)
    numbered = dict(enumerate(cells, top + 1))
    for line, column in unsaved:
        if line >= top and left <= column < left + sheet.width:  # any other is under no heading
            numbered.setdefault(line + 1, [""] * sheet.width)[column - left] = NO_RESULT
    for (first, column), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        if top <= first < top + len(cells) and left <= column < left + sheet.width:
            for row in cells[first - top + 1 : last - top + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = cells[first - top][column - left]
    texts = ((number, list(map(_as_text, row))) for number, row in numbered.items())
    return [(number, row) for number, row in texts if any(row)]


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").strip()
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.{_EXCEL_DIGITS}g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, datetime | time):
        return str(cell.replace(microsecond=0)).removesuffix(":00")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(getattr(cell, "value", cell))  # an error's value is its name, such as #REF!
