"""Dates and spans of days in English text. Input is lower-case with digits, as `with_digits` gives it."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser, rrule
from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

_NAMES = parser.parserinfo()
_UNITS = {
    "day": relativedelta(days=1),
    "night": relativedelta(days=1),
    "weekend": relativedelta(days=2),
    "week": relativedelta(days=7),
    "fortnight": relativedelta(days=14),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_UNIT = "|".join(_UNITS)
_NEARBY_DAYS = {
    r"day after tomorrow": 2,
    r"day before yesterday": -2,
    r"tomorrow": 1,
    r"yesterday|last (night|evening)": -1,
    r"today|tonight|\bnow\b|this (morning|afternoon|evening)": 0,
}
_HOLIDAYS = {
    r"(christmas|xmas) eve": "24 december",
    r"(christmas|xmas)( day)?": "25 december",
    r"boxing day": "26 december",
    r"new year'?s? eve": "31 december",
    r"new year'?s?( day)?": "1 january",
    r"valentine'?s?( day)?": "14 february",
    r"independence day": "4 july",
    r"halloween": "31 october",
}
_SEASONS = {"spring": (3, 20), "summer": (6, 21), "autumn": (9, 23), "fall": (9, 23), "winter": (12, 21)}
_FREQUENCIES = {"daily": 1, "weekly": 7, "fortnightly": 14, "monthly": 30, "quarterly": 90, "yearly": 365}
_BACK, _FORWARD = r"\b(?:last|past|previous)\b", r"\b(?:next|coming|following|upcoming)\b"
_MOVING = "|".join([*_NEARBY_DAYS, _BACK, _FORWARD, "this"])
AMOUNT = r"(\d+(?:\.\d+)?|\ban?\b|couple(?: of)?|few)"

Span = tuple[date, date]


def amount_of(word: str) -> float:
    return float(word) if word[0].isdigit() else {"c": 2, "f": 3}.get(word[0], 1)


def direction_of(text: str) -> int:
    return -1 if re.search(rf"{_BACK}|\b(ago|back|earlier)\b", text) else 1 if re.search(_FORWARD, text) else 0


def parse_date(text: str, now: datetime, end: bool = False) -> dict[str, int] | None:
    """A longer span, such as a month, gives its first day, or with `end` its last."""
    span = _shifted_day(text, now.date()) or _named_span(text, now.date())
    return span and _fields(span[end])


def parse_date_period(text: str, now: datetime) -> dict[str, Any]:
    today, direction = now.date(), direction_of(text)
    if re.search(r"\b(each|every)\b", text):
        return {"type": "periodic"}
    if days := _FREQUENCIES.get(re.sub("annual(ly)?", "yearly", text)):
        return {"type": "relative", "days": days}
    span = None
    if (length := _length(text)) and direction:
        span = (today - length, today) if direction < 0 else (today + timedelta(1), today + length)
    elif length:
        return {"type": "relative", "days": length.years * 365 + length.months * 30 + length.days}
    elif len(ends := re.split(r" (?:to|until|till|and|-) ", text)) == 2 and (last := _named_span(ends[1], today)):
        # The start is the latest such day up to the end, so "5th to 9th of May" starts in May.
        first = (
            _named_span(f"last {ends[0]}", last[1] + timedelta(1))
            if not re.search(_MOVING, ends[0])
            else _named_span(ends[0], today)
        )
        span = (first[0], last[1]) if first else None
    elif (week := re.search(r"week of (.+)", text)) and (inner := _named_span(week[1], today)):
        span = _calendar_unit("week", inner[0])
    if span := span or _named_span(text, today):
        return {"type": "absolute", "from": _fields(span[0]), "to": _fields(span[1])}
    return {"type": "ambiguous"}


def _fields(day: date) -> dict[str, int]:
    return {"day": day.day, "month": day.month, "year": day.year}


def _length(text: str) -> relativedelta | None:
    match = re.search(rf"{AMOUNT}(?: more| extra)?[ -]?({_UNIT})s?\b", text)
    if not match:
        return None
    unit, amount = _UNITS[match[2]], amount_of(match[1])
    months, part_of_month = divmod((12 * unit.years + unit.months) * amount, 1)
    return relativedelta(months=int(months), days=round(unit.days * amount + 30 * part_of_month))


def _shifted_day(text: str, today: date) -> Span | None:
    """Reads "3 days ago", "a fortnight today" and "Wednesday in a week"."""
    if not (length := _length(text)):
        return None
    anchor = _named_span(re.sub(rf"{AMOUNT}[ -]?({_UNIT})s?\b|\b(ago|back|earlier)\b", "", text), today)
    backwards = direction_of(text) < 0 or "before" in text
    day = (anchor[0] if anchor else today) + (-length if backwards else length)
    return day, day


def _calendar_unit(unit: str, day: date) -> Span:
    monday = day - timedelta(day.weekday())
    starts = {
        "weekend": monday + timedelta(5),
        "week": monday,
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }
    return starts[unit], starts[unit] + _UNITS[unit] - timedelta(1)


def _named_span(text: str, today: date) -> Span | None:
    for words, offset in _NEARBY_DAYS.items():
        if re.search(words, text):
            return today + timedelta(offset), today + timedelta(offset)
    for name, day_and_month in _HOLIDAYS.items():
        text = re.sub(name, day_and_month, text)
    direction = direction_of(text)
    within = None
    if unit := re.search(r"\b(weekend|week|month|quarter|year)\b", text):
        within = _calendar_unit(unit[1], today + _UNITS[unit[1].removesuffix("end")] * direction)
        within = within if direction or not re.search(r"\d.* of the month", text) else None
    span = _calendar_match(text, today, direction, within)
    if span and (edge := re.search(r"\b(?:(end)|start|beginning)\b", text)):
        return span[bool(edge[1])], span[bool(edge[1])]
    return span


def _calendar_match(text: str, today: date, direction: int, within: Span | None) -> Span | None:
    """The nearest days that fit whichever of weekday, day, month and year the text gives."""
    if written := re.search(r"\d{4}-\d\d?-\d\d?|\d\d?[/.-]\d\d?[/.-]\d{2,4}|\d\d?/\d\d?", text):
        year_first = written[0][:4].isdigit()
        default = datetime(today.year, 1, 1)
        day = parser.parse(written[0], dayfirst=not year_first, yearfirst=year_first, default=default).date()
        if written[0].count("/") == 1 and day < today and direction >= 0:
            day += relativedelta(years=1)
        return day, day
    words = re.findall(r"[a-z]+|\d+", text)
    weekday = next((n for word in words if (n := _NAMES.weekday(word.removesuffix("s"))) is not None), None)
    month = next(filter(None, map(_NAMES.month, words)), None)
    year = next((int(word) for word in words if re.fullmatch(r"(19|20)\d\d", word)), None)
    monthday = next((int(word) for word in words if word.isdigit() and 1 <= int(word) <= 31), None)
    if year:
        within = _calendar_unit("year", date(year, 1, 1))
    if season := next((word for word in words if word in _SEASONS), None):
        start = _nearest(today, direction, within, bymonth=_SEASONS[season][0], bymonthday=_SEASONS[season][1])
        return (start, start + relativedelta(months=3)) if start else None
    if "easter" in words:
        sundays = [easter(year)] if year else [easter(today.year + step) for step in (-1, 0, 1)]
        sunday = max((d for d in sundays if d < today), default=sundays[0]) if direction < 0 else None
        sunday = sunday or min((d for d in sundays if d >= today), default=sundays[0])
        return sunday, sunday
    if monthday:
        found = _nearest(today, direction, within, bymonth=month, bymonthday=monthday, byweekday=weekday)
    elif month:
        found = _nearest(today.replace(day=1), direction, within, bymonth=month, bymonthday=1)
        return _calendar_unit("month", found) if found else None
    elif weekday is not None:
        if re.search(r"\bnext\b", text) and not within:
            within = _calendar_unit("week", today + timedelta(7))
        found = _nearest(today if direction < 0 else today + timedelta(1), direction, within, byweekday=weekday)
    else:
        return within
    return (found, found) if found else None


def _nearest(today: date, direction: int, within: Span | None, **rule: int | None) -> date | None:
    # A weekday with a day and month can take 28 years to come round.
    search = relativedelta(years=28 if rule.get("byweekday") is not None and rule.get("bymonthday") else 4)
    first, last = within or ((today - search, today - timedelta(1)) if direction < 0 else (today, today + search))
    # The yearly rule keeps its own count of years, so an impossible date ends the search quickly.
    for year in sorted(range(first.year, last.year + 1), reverse=direction < 0):
        days = rrule.rrule(rrule.YEARLY, dtstart=date(year, 1, 1), interval=10_000, **rule)  # type: ignore[arg-type]
        if found := [day.date() for day in days if first <= day.date() <= last]:
            return found[-1 if direction < 0 and not within else 0]
    return None
