"""Finding the formulas of an `.xlsx` file that have no saved result. The library that reads it gives them as blanks."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_CELL = re.compile(r"([A-Z]{1,3})(\d{1,7})")
# A formula's end, and then no value. Parsing is slow, so a sheet without this is not parsed.
_BARE_FORMULA = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)(?!\s*<(?:\w+:)?v>[^<])")


def formulas_without_results(path: str | Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and the column, each from 0, of every such formula.

    Args:
        path: The workbook. One in another format has none.
        sheet: The exact name of one of its sheets.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        member = _member_of(archive, sheet)
        if member is None or not _BARE_FORMULA.search(archive.read(member)):
            return
        with archive.open(member) as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag.endswith("}row"):
                    cells = (_CELL.fullmatch(cell.get("r", "")) for cell in element if _lacks_result(cell))
                    yield from ((int(cell[2]) - 1, _column(cell[1])) for cell in cells if cell)
                    element.clear()


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    members = archive.namelist()
    if _BOOK not in members or _LINKS not in members:
        return None
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(archive.read(_LINKS))}
    for entry in ElementTree.fromstring(archive.read(_BOOK)).iterfind("{*}sheets/{*}sheet"):
        if entry.get("name") == sheet:
            target = next((targets.get(link, "") for key, link in entry.items() if key.endswith("}id")), "")
            member = target[1:] if target.startswith("/") else f"xl/{target}"
            return member if member in members else None
    return None


def _lacks_result(cell: ElementTree.Element) -> bool:
    """A result that is empty text has been saved, and has the type `str`."""
    result = cell.findtext("{*}v")
    is_saved = bool(result) or (result == "" and cell.get("t") == "str") or cell.find("{*}is") is not None
    return not is_saved and cell.find("{*}f") is not None


def _column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
