"""Passing over the rows of a spreadsheet that are about the table, and are not in it."""

import re
from dataclasses import replace

from manyturn.tables import Sheet

_TOTAL = re.compile(r"(?i)(?:(?:grand |sub-? ?)?totals?|sum|average)(?: \(.*\)| \d+ \w+)? ?:?")
_FIGURE = re.compile(r"[\W\d]*|[\d,.]+ [a-z]+|[A-Z]{3} ?[\d,.]+|[\d,.]+ ?[A-Z]{3}")  # "15 shops", "GBP 40"
_NOTE = re.compile(r"(?i)[*†(]|(?:notes?|n\.?b\.?|source|key):|(?:last )?updated\b|(?:correct )?as (?:of|at)\b")
_PROSE_WORD = re.compile(r"(?<!\S)(?!(?:of|the|and|on|in|at|de|la|upon)\b)[a-z]+")
_NAMES_COMPARED = 1000


def without_totals_and_notes(sheet: Sheet) -> Sheet:
    """The `sheet` without its rows of totals, and without the notes under its last row."""
    kept = [index for index, cells in enumerate(sheet.rows) if not _is_a_total(cells)]
    end = len(kept)
    while end and len(_filled(sheet.rows[kept[end - 1]])) == 1:
        end -= 1
    # A lone cell may as well be a row of which only the name is known, so a note must be wordier than any name.
    names = (_filled(sheet.rows[index])[0] for index in kept[: min(end, _NAMES_COMPARED)])
    most_words = max((len(_PROSE_WORD.findall(name)) for name in names), default=None)
    if most_words is None:
        return sheet
    kept[end:] = [index for index in kept[end:] if not _is_a_note("".join(sheet.rows[index]), most_words)]
    return replace(sheet, rows=[sheet.rows[index] for index in kept], lines=[sheet.lines[index] for index in kept])


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, cells))


def _is_a_total(cells: list[str]) -> bool:
    filled = filter(None, cells)
    return bool(_TOTAL.fullmatch(next(filled, ""))) and all(map(_FIGURE.fullmatch, filled))


def _is_a_note(text: str, most_words: int) -> bool:
    return bool(_NOTE.match(text)) or (len(text.split()) > 2 and len(_PROSE_WORD.findall(text)) > most_words)
