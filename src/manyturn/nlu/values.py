"""Canonical slot values."""

import functools
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from manyturn.errors import unknown
from manyturn.nlu import dates, numbers, times

NLUPP_REFERENCE_TIME = datetime(2022, 3, 15, 9, 0)

_PARSERS: dict[str, Callable[[str, datetime], Any]] = {
    "date": dates.parse_date,
    "end_date": functools.partial(dates.parse_date, end=True),
    "date_period": dates.parse_date_period,
    "time": times.parse_time,
    "time_period": times.parse_time_period,
    "money": lambda text, _: numbers.parse_money(text),
    "count": lambda text, _: numbers.parse_count(text),
}
SLOT_TYPES = ("text", *_PARSERS)


def canonical_value(text: str, slot_type: str, reference_time: datetime | None = None) -> Any:
    """The value that `text` stands for, or None if it cannot be read as `slot_type`.

    >>> canonical_value("25 to 7 p.m.", "time")
    {'hour': 18, 'minute': 35}
    >>> canonical_value("Friday", "date", datetime(2022, 3, 15))
    {'day': 18, 'month': 3, 'year': 2022}
    """
    if slot_type not in SLOT_TYPES:
        raise unknown("slot type", slot_type, SLOT_TYPES)
    if slot_type == "text":
        return text
    try:
        return _PARSERS[slot_type](numbers.with_digits(text), reference_time or datetime.now())
    except (ValueError, OverflowError):  # such as the 45th month, or 9999 years ago
        return None


class SlotSpan(NamedTuple):
    """A slot found in an utterance: its name, its type, and the offsets of its text."""

    slot: str
    type: str
    start: int
    end: int


def resolve_slots(text: str, spans: Sequence[SlotSpan], reference_time: datetime | None = None) -> list[Any]:
    """The values of all the slots of one utterance, in the order of `spans`."""
    now = reference_time or datetime.now()
    return [canonical_value(text[span.start : span.end], span.type, now) for span in spans]


def clock_time(text: str) -> str | None:
    """A time of day as HH:MM, or None."""
    time = canonical_value(text, "time", NLUPP_REFERENCE_TIME)
    return time and f"{time['hour']:02}:{time['minute']:02}"


def whole_number(text: str) -> int | None:
    """A whole number in digits or words, or None."""
    digits = numbers.with_digits(text)
    return int(digits) if digits.isdecimal() else None
