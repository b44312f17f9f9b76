"""The ways in which people write a date, a time or a number. Each can mean only the one value."""

import random
import re
from datetime import date

from manyturn.assistant.values import MONTHS, WEEKDAYS
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Slot

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SYNONYM_SHARE = 0.15


def words_for(slot: Slot, value: str, today: date, rng: random.Random) -> str:
    """One way of writing a value.

    Args:
        slot: The value's slot.
        value: A goal's value.
        today: The day of the conversation.
        rng: Chooses the way.
    """
    if slot.type in DATE_TYPES:
        is_a_date = re.fullmatch(r"\d{4}-\d\d-\d\d", value)
        return rng.choice(_dates(date.fromisoformat(value), today)) if is_a_date else value.title()
    if slot.type == "time" and (clock := re.fullmatch(r"(0\d|1\d|2[0-3]):(\d\d)", value)):
        return rng.choice(_times(int(clock[1]), int(clock[2])))
    if slot.type == "count" and value.isdecimal() and int(value) < len(_NUMBERS):
        return rng.choice([value, value, _NUMBERS[int(value)]])
    synonyms = slot.synonyms.get(value, ())
    if spaced := [synonym for synonym in synonyms if synonym.replace(" ", "") == value]:
        value = spaced[0]  # a table's "swimmingpool" is nobody's word
    return rng.choice(synonyms) if synonyms and rng.random() < _SYNONYM_SHARE else value


def _dates(day: date, today: date) -> list[str]:
    month, ahead = MONTHS[day.month - 1], (day - today).days
    ordinal = f"{day.day}{'th' if day.day in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(day.day % 10, 'th')}"
    year = "" if 0 <= ahead < 300 else f" {day.year}"
    ways = [f"{month} {ordinal}{year}", f"{day.day} {month}{year}", f"the {ordinal} of {month}{year}"]
    if 0 < ahead < 7:
        ways += [WEEKDAYS[day.weekday()]] * 3
    return [*ways, "tomorrow"] if ahead == 1 else ways


def _times(hour: int, minute: int) -> list[str]:
    dial, half = hour % 12 or 12, "am" if hour < 12 else "pm"
    # "9:30" could be in the evening, but "09:30" cannot.
    ways = [f"{hour:02}:{minute:02}"] * 2 + [f"{dial}:{minute:02} {half}"]
    part = "in the morning" if hour < 12 else "in the afternoon" if hour < 17 else "in the evening"
    if minute == 0:
        ways.append(f"{dial}{half}")
    if (
        hour >= 5
        and hour != 12
        and (spoken := {0: f"{dial}", 15: f"quarter past {dial}", 30: f"half past {dial}"}.get(minute))
    ):
        ways.append(f"{spoken} {part}")
    return ways
