"""Clock times and spans of minutes in English text. Input is lower-case with digits, as `with_digits` gives it."""

import re
from datetime import datetime, timedelta
from typing import Any

from manyturn.nlu.dates import AMOUNT, amount_of, direction_of

_PARTS_OF_DAY = {
    "overnight": (18, 6),
    "morning": (0, 12),
    "afternoon": (12, 19),
    "evening": (18, 0),
    "night": (18, 0),
    "lunch": (12, 14),
}


def parse_time(text: str, now: datetime) -> dict[str, int] | None:
    """Without "pm" or a part of the day, the hour is taken as written."""
    if re.fullmatch(r"(right )?now|immediately", text):
        return _fields(now)
    minutes = _minutes(text)
    if minutes is not None and not re.search(r"(past|to|after|before) (\d|noon|mid)", text):
        return _fields(now + timedelta(minutes=-minutes if direction_of(text) < 0 else minutes))
    text = re.sub(r"\b(noon|midday)\b", "12", text).replace("midnight", "0")
    text = re.sub(r"\bhalf(?: past)?", "30 past", text.replace("quarter", "15"))
    if match := re.search(r"(\d+)(?: min[a-z]*)? (?:(past|after)|to|before|till?) (\d+)", text):
        hour, minute = int(match[3]), int(match[1]) * (1 if match[2] else -1)
    elif match := re.search(r"(?<!\d)(\d\d?)(?:[:. h]?(\d\d)|[ :](\d))?(?!\d)", text):
        hour, minute = int(match[1]), int(match[2] or match[3] or 0)
    else:
        return None
    if hour > 24 or abs(minute) > 59:
        return None
    hour, minute = divmod(hour * 60 + minute, 60)
    return {"hour": _in_half_of_day(hour, text) % 24, "minute": minute}


def parse_time_period(text: str, now: datetime) -> dict[str, Any]:
    minutes, direction = _minutes(text), direction_of(text)
    if re.search(r"\b(each|every)\b", text):
        return {"type": "periodic"}
    if minutes is not None and direction:
        # A period that lies ahead starts with the next whole hour or minute.
        step = timedelta(minutes=60 - now.minute if "hour" in text else 1)
        start = now + step if direction > 0 else now - timedelta(minutes=minutes)
        return {"type": "absolute", "from": _fields(start), "to": _fields(start + timedelta(minutes=minutes))}
    if minutes is not None:
        return {"type": "relative", "minutes": minutes}
    for part, (first, last) in _PARTS_OF_DAY.items():
        if part in text:
            return {"type": "absolute", "from": {"hour": first, "minute": 0}, "to": {"hour": last, "minute": 0}}
    return {"type": "ambiguous"}


def _fields(moment: datetime) -> dict[str, int]:
    return {"hour": moment.hour, "minute": moment.minute}


def _minutes(text: str) -> int | None:
    text = re.sub(r"(an? )?half (an )?hour", "30 min", re.sub(r"(a )?quarter of an hour", "15 min", text))
    text = re.sub(r"(last|past|next) (?=hour|min)", "1 ", text).replace("and a half", "30 min")
    parts = re.findall(rf"{AMOUNT}(?: more| extra)?[ -]?(hour|hr|min)", text)
    return round(sum(amount_of(amount) * (1 if unit == "min" else 60) for amount, unit in parts)) if parts else None


def _in_half_of_day(hour: int, text: str) -> int:
    if re.search(r"(?<![a-z])p\.? ?m\b|afternoon|evening", text):
        return hour + 12 if 0 <= hour < 12 else hour
    if "night" in text:
        return hour + 12 if 6 <= hour <= 12 else hour
    return 0 if hour == 12 and re.search(r"(?<![a-z])a\.? ?m\b|morning", text) else hour
