"""A slot's value in its three forms: canonical text in the state, words in a reply, and an action's argument."""

import re
from datetime import date, datetime

from manyturn.assistant.memory import NO_PREFERENCE
from manyturn.assistant.words import plain
from manyturn.nlu.values import DATE_TYPES, Value, canonical_value, whole_number
from manyturn.schema import Database, Service, Slot
from manyturn.schema.database import rules_out
from manyturn.schema.matching import magnitude
from manyturn.text import match_key, tidy

# Spelt out, since `strftime` follows the process's locale and the grammar reads only English.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_LONGEST_VALUE = 200
_BOUND_WORDS = re.compile(
    r"(?i)^(?:under|below|over|above|up to|at (?:most|least)|(?:no )?(?:less|more) than|after|before|by) "
)
_BARE_HOUR = re.compile(
    r"(?i)(?:(?:at|around|about|for|after|before|by|the) )*(?:half (?:past )?|quarter (?:past|to) )?"
    r"(?:(?:[1-9]|1[01])(?:[:.]\d\d)?|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven)(?: thirty| fifteen)?)"
    r"(?: o.?clock)?(?:[ -]?ish)?"
)
_HALVES = {"am": r"\b(?:a ?m|morning|breakfast)\b", "pm": r"\b(?:p ?m|afternoon|evening|tonight|at night|dinner)\b"}
_SIZES = {"extra small": "XS", "small": "S", "medium": "M", "large": "L", "extra large": "XL"}
_SMALL_COUNTS = {"no": "0", "a": "1", "an": "1", "a single": "1"}  # as they stand before a noun
_AFTERNOON_HOURS, _DOUBTFUL_HOURS = range(6), range(6, 10)


def canonical(database: Database, service: Service, name: str, words: str, now: datetime) -> str | None:
    """The value that `words` give a slot, or None if it cannot take them. A near value is never given.

    Args:
        database: Has the spelling of tabled values.
        service: The slot's service.
        name: The slot.
        words: The user's words for it.
        now: When they were said.
    """
    slot = service.slots[name]
    words = slot.standard(tidy(words))
    if slot.bound:
        words = _BOUND_WORDS.sub("", words)
    if slot.type == "count":
        words = _SMALL_COUNTS.get(words.lower(), words)
    if (
        slot.type in DATE_TYPES
        and not slot.bound
        and len({str(canonical_value(words, kind, now)) for kind in DATE_TYPES}) > 1
    ):
        return None  # "next week" is no one day
    if slot.type != "text" and (typed := _typed(slot, words, now)):
        return typed if not slot.values or slot.bound or _is_listed(slot, typed, now) else None
    if slot.values:
        return _listed(slot, words)
    if slot.type != "text" or not rules_out(words) or len(words) > _LONGEST_VALUE:
        return None
    if slot.bound:
        return words if magnitude(slot, words, now.date()) is not None else None
    if slot.column and service.table is not None:
        rows = database.query(service.name, {name: words}, limit=1)
        return slot.standard(rows[0][name]) if rows else None
    return words


def half_of_day(text: str) -> str | None:
    """The half of the day that `text` speaks of, as `am` or `pm`, if it speaks of just one."""
    said = re.sub(r"\b(?:i am|good \w+)\b", "", plain(text))
    halves = [half for half, words in _HALVES.items() if re.search(words, said)]
    return halves[0] if len(halves) == 1 else None


def halves_of_day(slot: Slot, words: str, now: datetime, half: str | None = None) -> list[str]:
    """The times that a bare hour such as "8" may mean, in any `half` of the day. There are none for any other words.

    People mostly mean the afternoon by one to five, and the morning by ten or eleven.
    """
    time = _typed(slot, words, now) if slot.type == "time" and _BARE_HOUR.fullmatch(words) else None
    if time is None:
        return []
    hour, minutes = int(time[:2]), time[2:]
    if half == "pm" or (half is None and hour in _AFTERNOON_HOURS):
        return [f"{hour % 12 + 12}{minutes}"]
    return [time, f"{hour + 12}{minutes}"] if half is None and hour in _DOUBTFUL_HOURS else [time]


def spoken(slot: Slot, value: str) -> str:
    """A canonical value as a reply says it.

    >>> spoken(Slot("day", type="date"), "2027-03-12")
    'Friday 12 March 2027'
    """
    if slot.type in DATE_TYPES and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        day = date.fromisoformat(value)
        return f"{WEEKDAYS[day.weekday()]} {day.day} {MONTHS[day.month - 1]} {day.year}"
    return "any" if value == NO_PREFERENCE else value


def argument(slot: Slot, value: str, now: datetime) -> object:
    """A canonical value as an action gets it: text, an integer for a count, or a mapping for money or a period."""
    if slot.type in ("text", "time", *DATE_TYPES):
        return value
    meaning = canonical_value(value, slot.type, now)
    return value if meaning is None else meaning


def yes_and_no(slot: Slot) -> tuple[str, str] | None:
    """A yes-or-no slot's own two values, in that order. None for any other slot."""
    answers = slot.standard("yes"), slot.standard("no")
    return answers if set(answers) == set(slot.values) else None


def canonical_text(meaning: Value | None) -> str | None:
    """The standard spelling of a date, a time or a count. Other values have none."""
    match meaning:
        case {"year": int(year), "month": int(month), "day": int(day)}:
            return date(year, month, day).isoformat()
        case {"hour": int(hour), "minute": int(minute)}:
            return f"{hour:02}:{minute:02}"
        case int(count):
            return str(count)
    return None


def _typed(slot: Slot, words: str, now: datetime) -> str | None:
    meaning = canonical_value(words, slot.type, now)
    return None if meaning is None else canonical_text(meaning) or words


def _listed(slot: Slot, words: str) -> str | None:
    if words in slot.values:
        return words
    if (number := whole_number(_SMALL_COUNTS.get(words.lower(), words))) is not None and str(number) in slot.values:
        return str(number)
    if words.lower() in ("no", "without") and slot.standard("none") in slot.values:
        return slot.standard("none")
    if (size := _SIZES.get(words.lower())) in slot.values:
        return size
    # Punctuation matters in a number, and in a name such as "C#".
    alike = [value for value in slot.values if match_key(value) == match_key(words) and not re.search(r"\d", value)]
    return alike[0] if len(alike) == 1 else None


def _is_listed(slot: Slot, value: str, now: datetime) -> bool:
    if slot.type in DATE_TYPES and WEEKDAYS[date.fromisoformat(value).weekday()] in map(str.title, slot.values):
        return True
    return any(_typed(slot, listed, now) == value for listed in slot.values)
