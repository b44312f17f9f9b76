"""Whether two spellings are the same value of a slot."""

import functools
import re
from collections.abc import Mapping
from datetime import date, datetime, time

from manyturn.assistant.values import WEEKDAYS
from manyturn.nlu.values import DATE_TYPES, canonical_value
from manyturn.schema import Slot
from manyturn.schema.matching import magnitude
from manyturn.text import match_key

_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def same(slot: Slot, wanted: str, given: object, today: date) -> bool:
    """Whether a value is the wanted one.

    Args:
        slot: Says how values compare.
        wanted: A goal's value or a table's cell. A weekday stands for every such day.
        given: Words from a reply, or a call's argument.
        today: The day from which dates are counted.

    >>> same(Slot("at", type="time"), "19:00", "7 pm", date(2027, 3, 10))
    True
    """
    if isinstance(given, Mapping):
        return given == canonical_value(wanted, slot.type, datetime.combine(today, time()))
    words = {True: "yes", False: "no"}[given] if isinstance(given, bool) else str(given)
    wanted, words = slot.standard(wanted), slot.standard(words)
    if slot.type in DATE_TYPES and wanted.title() in WEEKDAYS:
        day = size(slot.type, words, today)
        return day is not None and WEEKDAYS[date.fromordinal(int(day)).weekday()] == wanted.title()
    kind = "count" if slot.type == "text" and _NUMBER.fullmatch(wanted) else slot.type
    if kind != "text" and None not in (sizes := (size(kind, wanted, today), size(kind, words, today))):
        return sizes[0] == sizes[1]
    return text_key(wanted) == text_key(words)


@functools.lru_cache(2**14)
def size(slot_type: str, words: str, today: date) -> float | None:
    """The number that orders the values of a type, or None if `words` are no such value."""
    return magnitude(Slot("", type=slot_type), words, today)


def text_key(text: str) -> str:
    """Equal for names that differ only in case, spacing, punctuation or a leading "the"."""
    return match_key(text.lower().removeprefix("the "))
