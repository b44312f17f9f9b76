"""Comparing a slot's value with the cells of its column."""

import functools
import re
import unicodedata
from datetime import date, datetime, time

import numpy as np

from manyturn.nlu.values import DATE_TYPES, canonical_value
from manyturn.schema.service import Slot
from manyturn.schema.table import ColumnIndex
from manyturn.text import match_key, tidy

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?(?:[eE][+-]\d\d?)?")
_AFTER_MIDNIGHT = re.compile(r"(2[4-9]):([0-5]\d)")  # as a timetable ends its day
_LATIN_ACCENT = re.compile("[\u0300-\u036f]")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d])[\s.'’-]+(?=[^\W\d])")
_BOUND_WORDS = {
    "lower": re.compile(r"^(?:after|from|over|above|at least|more than|no earlier than) ", re.IGNORECASE),
    "upper": re.compile(r"^(?:before|by|under|below|up to|at most|less than|no (?:more|later) than) ", re.IGNORECASE),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def magnitude(slot: Slot, text: str, today: date) -> float | None:
    """`text` as a number that orders a slot's values: minutes of the day, a day's ordinal, or a quantity.

    >>> magnitude(Slot("opens", type="time"), "7pm", date(2027, 3, 10))
    1140
    """
    if slot.type not in ("time", *DATE_TYPES) and _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    if slot.type == "time" and (late := _AFTER_MIDNIGHT.fullmatch(text)):
        return int(late[1]) * 60 + int(late[2])
    match canonical_value(text, slot.type, datetime.combine(today, time())):
        case {"hour": int(hour), "minute": int(minute)}:
            return hour * 60 + minute
        case {"year": int(year), "month": int(month), "day": int(day)}:
            return date(year, month, day).toordinal()
        case {"amount": float(amount)}:
            return amount
        case {"minutes": int(number)} | {"days": int(number)} | int(number):
            return number
    return None


class ColumnMatcher:
    """Finds the rows that meet a slot's value. Each distinct cell is read once, when a search first needs it.

    Args:
        slot: The slot, which says how its values compare.
        index: Its column.
        today: The day from which dates such as "Friday" are counted.
    """

    def __init__(self, slot: Slot, index: ColumnIndex, today: date) -> None:
        self.slot, self.index, self.today = slot, index, today

    def rows(self, value: str) -> np.ndarray:
        """A mask of the rows whose cell is `value` or, for a bound, on the right side of it."""
        return self._cells(self.slot.standard(tidy(value)))[self.index.codes]

    def magnitudes_at(self, rows: np.ndarray) -> np.ndarray:
        """The magnitude of the cell in each of the `rows`, which are positions in the table."""
        return self._magnitudes[self.index.codes[rows]]

    def _cells(self, value: str) -> np.ndarray:
        slot = self.slot
        if slot.bound:
            value = _BOUND_WORDS[slot.bound].sub("", value)
        cells = self._cells_by_size_or_spelling(value)
        if slot.type == "money" and (currency := _currency(value)):
            return cells & np.isin(self._currencies, ("", currency))
        return cells

    def _cells_by_size_or_spelling(self, value: str) -> np.ndarray:
        slot = self.slot
        wanted = magnitude(slot, value, self.today) if slot.bound or slot.type != "text" else None
        if wanted is None:
            # "C" must not find "C#" where the table has both.
            exact = self._having(self._by_spelling, _spelling(value))
            return exact if exact.any() else self._having(self._by_loose_spelling, _loosely(value))
        if slot.bound == "lower":
            return self._magnitudes >= wanted
        if slot.bound == "upper":
            return self._magnitudes <= wanted
        cells = self._magnitudes == wanted
        if slot.type in DATE_TYPES:  # a timetable's "Friday" is every Friday
            weekday = _WEEKDAYS[date.fromordinal(int(wanted)).weekday()]
            for spelling in (weekday, weekday[:3], weekday[:4], weekday[:5]):
                cells |= self._having(self._by_spelling, spelling)
        return cells

    def _having(self, spellings: dict[str, list[int]], key: str) -> np.ndarray:
        cells = np.zeros(len(self.index.cells), dtype=bool)
        if key:
            cells[spellings.get(key, [])] = True
        return cells

    @functools.cached_property
    def _magnitudes(self) -> np.ndarray:
        """NaN, for an empty or unreadable cell, meets no constraint."""
        cells = map(self.slot.standard, self.index.cells)
        return np.array([magnitude(self.slot, cell, self.today) if cell else None for cell in cells], dtype=float)

    @functools.cached_property
    def _currencies(self) -> np.ndarray:
        return np.array([_currency(cell) for cell in self.index.cells])

    @functools.cached_property
    def _by_spelling(self) -> dict[str, list[int]]:
        return _positions([_spelling(self.slot.standard(cell)) for cell in self.index.cells])

    @functools.cached_property
    def _by_loose_spelling(self) -> dict[str, list[int]]:
        return _positions([_loosely(self.slot.standard(cell)) for cell in self.index.cells])


def _currency(text: str) -> str:
    """The ISO code of an amount, or "" if it names none."""
    if not _PLAIN_NUMBER.fullmatch(text):
        match canonical_value(text, "money"):
            case {"currency": str(code)} if code != "ambiguous":
                return code
    return ""


def _spelling(value: str) -> str:
    """What "St. Albans" and "st albans" share."""
    return _BETWEEN_LETTERS.sub("", value.casefold())


def _loosely(value: str) -> str:
    """Without case, accents, spacing, punctuation or an article, unless it is a number: 4.5 is not 45."""
    if _PLAIN_NUMBER.fullmatch(value):
        return repr(float(value))
    unaccented = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", value))
    return match_key(unaccented.lower().removeprefix("the "))


def _positions(keys: list[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return positions
