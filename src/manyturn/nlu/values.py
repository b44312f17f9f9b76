"""Canonical slot values: what a span stands for, or None unless the grammar accounts for every word of it."""

import functools
from collections.abc import Sequence
from datetime import date, datetime
from fractions import Fraction
from typing import Any, Literal, NotRequired, TypedDict

from manyturn.errors import unknown, wrong_type
from manyturn.nlu.grammar.calendar import Dates, Span
from manyturn.nlu.grammar.clock import Clock
from manyturn.nlu.grammar.context import SlotSpan, is_comparative, settle_dates, settle_times
from manyturn.nlu.grammar.lengths import MINUTES_IN_DAY, Length
from manyturn.nlu.grammar.money import Money
from manyturn.nlu.grammar.numbers import plain
from manyturn.nlu.grammar.parser import readings
from manyturn.nlu.grammar.periods import Unbounded
from manyturn.nlu.grammar.time_ranges import Hours

__all__ = [
    "DATE_TYPES",
    "SLOT_TYPES",
    "SlotSpan",
    "Value",
    "canonical_value",
    "clock_time",
    "read_moment",
    "resolve_slots",
    "whole_number",
]

NLUPP_REFERENCE_TIME = datetime(2022, 3, 15, 9, 0)
SLOT_TYPES = ("text", "date", "end_date", "date_period", "time", "time_period", "money", "count")
MAX_CHARACTERS = 200

DATE_TYPES = ("date", "end_date")
# "The" and commas change no date or time, but "the room" and "me, my wife" are counts.
_IGNORED_IN_DATES = frozenset({"the", ","})
# What the calendar raises for a day that it cannot hold, such as 9999 years ago.
_BEYOND_THE_CALENDAR = (ValueError, OverflowError)


class DateValue(TypedDict):
    """The value of a `date` or `end_date` slot."""

    day: int
    month: int
    year: int


class TimeValue(TypedDict):
    """The value of a `time` slot, on the 24-hour clock."""

    hour: int
    minute: int


class MoneyValue(TypedDict):
    """The value of a `money` slot. The currency is an ISO code or `ambiguous`."""

    amount: float
    currency: str


PeriodValue = TypedDict(
    "PeriodValue",
    {
        "type": Literal["absolute", "relative", "periodic", "ambiguous"],
        "from": NotRequired[DateValue | TimeValue],
        "to": NotRequired[DateValue | TimeValue],
        "days": NotRequired[float],
        "minutes": NotRequired[float],
    },
)
Value = str | int | DateValue | TimeValue | MoneyValue | PeriodValue


def canonical_value(text: str, slot_type: str, reference_time: datetime | None = None) -> Value | None:
    """The value that a span stands for by itself.

    Args:
        text: The span.
        slot_type: One of `SLOT_TYPES`.
        reference_time: When it was said. The default is now.

    Returns:
        The value, or None if some word is not understood or the words can be read in ways that disagree.

    >>> canonical_value("25 to 7 p.m.", "time")
    {'hour': 18, 'minute': 35}
    >>> canonical_value("Friday", "date", datetime(2022, 3, 15))
    {'day': 18, 'month': 3, 'year': 2022}
    >>> canonical_value("Friday or so I hear", "date") is None
    True
    """
    if slot_type not in SLOT_TYPES:
        raise unknown("slot type", slot_type, SLOT_TYPES)
    if slot_type == "text":
        return text
    now = reference_time or datetime.now()
    try:
        return _agreed([_value(meaning, slot_type, now) for meaning in _meanings(text, slot_type)])
    except _BEYOND_THE_CALENDAR:
        return None


def resolve_slots(text: str, spans: Sequence[SlotSpan], reference_time: datetime | None = None) -> list[Value | None]:
    """The values of all the slots of one utterance, read together.

    The ends of a range share their month, year or half of the day and stay in order, and a word such as "tonight"
    settles an hour.

    Args:
        text: The utterance.
        spans: Its slots, in any order.
        reference_time: When it was said. The default is now.

    Returns:
        A value or None for each of `spans`.

    >>> resolve_slots("Dinner at 8 tonight", [SlotSpan("time", "time", 10, 11)])
    [{'hour': 20, 'minute': 0}]
    """
    now = reference_time or datetime.now()
    values = {span: canonical_value(text[span.start : span.end], span.type, now) for span in spans}
    dates: dict[SlotSpan, Dates] = {}
    times: dict[SlotSpan, Clock] = {}
    for span, value in values.items():
        if value is not None and span.type in DATE_TYPES:
            dates[span] = _meanings(text[span.start : span.end], span.type)[0]
        elif span.type == "time" and is_comparative(text, span):
            values[span] = None
        elif value is not None and span.type == "time":
            times[span] = _meanings(text[span.start : span.end], span.type)[0].at(now)
    try:
        values |= {span: _end_of(days, span.type) for span, days in settle_dates(text, dates, now).items()}
    except _BEYOND_THE_CALENDAR:
        values |= dict.fromkeys(dates)
    values |= {span: _time(clock) for span, clock in settle_times(text, times, on_one_day=len(dates) < 2).items()}
    return [values[span] for span in spans]


def clock_time(text: str) -> str | None:
    """A time of day in a standard spelling.

    Args:
        text: A time and nothing else. A bare "7" is taken as one, but "around 7" and "in an hour" are not.

    Returns:
        HH:MM, or None.

    >>> [clock_time(text) for text in ("7pm", "half past six", "18 : 00", "after 7")]
    ['19:00', '06:30', '18:00', None]
    """
    minutes = _agreed([clock.minutes for clock in _meanings(text, "clock")])
    return None if minutes is None else f"{minutes // 60:02}:{minutes % 60:02}"


def whole_number(text: str) -> int | None:
    """A whole number from its digits or words.

    Args:
        text: A number and nothing else.

    Returns:
        The number, or None.

    >>> [whole_number(text) for text in ("ten", "1,200", "two dozen", "2.5", "ten people")]
    [10, 1200, 24, None, None]
    """
    return _agreed(_meanings(text, "whole_number"))


def read_moment(reference_time: datetime | str | None) -> datetime:
    """A `reference_time` option, which may be text such as 2022-03-15T09:00. None is now."""
    if reference_time is None or isinstance(reference_time, datetime):
        return reference_time or datetime.now()
    try:
        return datetime.fromisoformat(str(reference_time))
    except ValueError:
        raise wrong_type("reference_time to be like 2022-03-15T09:00", reference_time) from None


def _meanings(text: str, kind: str) -> Sequence[Any]:
    """The grammar's readings of a span, which do not depend on the reference time."""
    return _cached_meanings(text, kind) if len(text) <= MAX_CHARACTERS else ()


@functools.lru_cache(maxsize=4096)
def _cached_meanings(text: str, kind: str) -> Sequence[Any]:
    ignored = frozenset() if kind in ("money", "count", "whole_number") else _IGNORED_IN_DATES
    return tuple(readings(text, "date" if kind == "end_date" else kind, ignored))


def _agreed(values: Sequence[Any]) -> Any:
    return values[0] if values and all(value == values[0] for value in values) else None


def _value(meaning: Any, slot_type: str, now: datetime) -> Value | None:
    match meaning:
        case Dates() if slot_type in DATE_TYPES:
            return _end_of(meaning.span(now), slot_type)
        case Dates():
            span = meaning.span(now)
            return {"type": "absolute", "from": _date(span.first), "to": _date(span.last)} if span else None
        case Clock():
            return _time(meaning.at(now))
        case Hours():
            start, end = meaning.locate(now)
            return {"type": "absolute", "from": _time(start), "to": _time(end)}
        case Length() if slot_type == "time_period":
            return {"type": "relative", "minutes": plain(meaning.in_minutes())}
        case Length():
            days = Fraction(meaning.in_minutes(), MINUTES_IN_DAY)
            return {"type": "relative", "days": plain(days)} if days >= 1 else None
        case Unbounded():
            return {"type": meaning.value}
        case Money():
            return {"amount": float(meaning.amount), "currency": meaning.currency}
    return meaning


def _end_of(span: Span | None, slot_type: str) -> DateValue | None:
    if span is None:
        return None
    return _date(span.last if slot_type == "end_date" else span.first)


def _date(day: date) -> DateValue:
    return {"day": day.day, "month": day.month, "year": day.year}


def _time(clock: Clock) -> TimeValue:
    return {"hour": clock.minutes // 60, "minute": clock.minutes % 60}
