"""Keeping a goal's two dates, or its two times, in their order."""

import re
from collections.abc import Sequence
from datetime import date

from manyturn.metrics.task_success.records import Values
from manyturn.metrics.task_success.values import size
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words

_END = re.compile(r"\b(?:return\w*|inbound|back|check ?out|end\w*|finish\w*|until|till|last|latest)\b|^to\b|\bto$")
_LAST_MINUTE = 24 * 60 - 1


def in_order(service: Service, name: str, choices: Sequence[str], others: Values, today: date) -> Sequence[str]:
    """Those of a slot's values with which nothing ends before it starts.

    Args:
        service: The slot's service.
        name: The slot.
        choices: Its values. If none will do, a day or an hour away from the other end is given.
        others: The values drawn so far.
        today: The day from which dates are counted.
    """
    slot = service.slots[name]
    for start, end in _pairs(service, slot.type):
        other, direction = (start, 1) if name == end else (end, -1)
        limit = size(slot.type, others[other], today) if name in (start, end) and other in others else None
        if limit is not None:
            sizes = [(value, size(slot.type, value, today)) for value in choices]
            fitting = [value for value, amount in sizes if amount is None or (amount - limit) * direction > 0]
            return fitting or slot.values or [_next_to(slot.type, int(limit), direction)]
    return choices


def _pairs(service: Service, slot_type: str) -> list[tuple[str, str]]:
    """The start and end of each intent with two slots of a type. Unless one is called an end, the first starts."""
    pairs = []
    for intent in service.intents.values() if slot_type in ("date", "time") else ():
        slots = [slot for slot in service.slots.values() if slot.type == slot_type and slot.name in intent.arguments]
        if len(slots) == 2:
            start, end = sorted(slots, key=_sounds_last)
            pairs.append((start.name, end.name))
    return pairs


def _sounds_last(slot: Slot) -> tuple[bool, bool]:
    return bool(_END.search(in_words(slot.name))), bool(_END.search(slot.description.lower()))


def _next_to(slot_type: str, limit: int, direction: int) -> str:
    if slot_type == "date":
        return date.fromordinal(limit + direction).isoformat()
    hour, minute = divmod(min(max(limit + 60 * direction, 0), _LAST_MINUTE), 60)
    return f"{hour:02}:{minute:02}"
