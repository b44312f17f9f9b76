"""Swapping slot values consistently through a dialogue, which teaches a model to copy them."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from manyturn.modeling.dialogs.rows import DialogRow, FilledSlot
from manyturn.schema import Database, Service, Slot
from manyturn.text import normalize_text

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_TIMES = [f"{hour:02}:{minute:02}" for hour in range(1, 25) for minute in range(0, 60, 15)]
# A value with this share of a slot's many uses, such as the home station, is often implied and so must be learnt.
_USUAL_SHARE, _MANY_USES, _MANY_VALUES = 1 / 3, 100, 10


class ValueSwapper:
    """Knows which values can stand in for one another: weekdays, times, and the values of each open text slot.

    Args:
        database: Its schema says which slots are open, and its tables give their values.
        rows: The training dialogues, which add the values that users asked for.
    """

    def __init__(self, database: Database, rows: list[DialogRow]) -> None:
        uses = _uses(rows)
        usual = {value for counts in uses.values() for value in _usual_values(counts)}
        kinds = [_DAYS, _TIMES]
        # A slot with no column, such as where a ride ends, may hold other slots' values, which keep their own kind.
        borrowing: list[list[str]] = []
        for service, slot in _open_slots(database):
            stated = set(uses[f"{service.name}-{slot.name}"])
            column = database.distinct(service.name, slot.name)
            known = {_as_stated(value, stated) for value in column or slot.examples}
            # Where a table names its rows, any other name in a state is a misspelling.
            values = known if column and slot.name == service.key else known | stated
            (kinds if column else borrowing).append(sorted(values - usual - {"", "dontcare"}))
        self.alike: dict[str, list[str]] = {}
        for kind in (*kinds, *borrowing):
            for value in kind:
                self.alike.setdefault(value, kind)

    def swap(self, row: DialogRow, rate: float, rng: random.Random) -> DialogRow:
        """Replace values that a dialogue spells out, in its text and its states alike.

        Args:
            row: The dialogue, which is left as it is.
            rate: The chance for each value.
            rng: The source of the choices.
        """
        text = " ".join([*row["user"], *row["system"]])
        values = sorted({entry["values"][0] for state in row["state"] for entry in state})
        replacements: dict[str, str] = {}
        for value in values:
            if value in self.alike and rng.random() < rate and _stands_alone(value, text, values):
                other = rng.choice(self.alike[value])
                if other not in text and other not in values and other not in replacements.values():
                    replacements[value] = other
        if not replacements:
            return row
        longest_first = sorted(replacements, key=len, reverse=True)
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")

        def swapped(words: str) -> str:
            return pattern.sub(lambda match: replacements[match[0]], words)

        states: list[list[FilledSlot]] = [
            [{**entry, "values": [replacements.get(entry["values"][0], entry["values"][0])]} for entry in state]
            for state in row["state"]
        ]
        user, system, delex = (list(map(swapped, texts)) for texts in (row["user"], row["system"], row["system_delex"]))
        return {**row, "user": user, "system": system, "system_delex": delex, "state": states}


def _open_slots(database: Database) -> Iterator[tuple[Service, Slot]]:
    for service in database.schema.services.values():
        slots = (service.slots[name] for name in service.state_slots)
        yield from ((service, slot) for slot in slots if slot.type == "text" and not slot.categorical)


def _uses(rows: list[DialogRow]) -> dict[str, Counter[str]]:
    """For each slot, how many dialogues give it each value."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for slot, value in {(entry["slot"], entry["values"][0]) for state in row["state"] for entry in state}:
            uses[slot][value] += 1
    return uses


def _usual_values(counts: Counter[str]) -> list[str]:
    total = counts.total()
    if total < _MANY_USES or len(counts) < _MANY_VALUES:
        return []
    return [value for value, count in counts.items() if count > _USUAL_SHARE * total]


def _as_stated(value: str, stated: set[str]) -> str:
    """A known value without its article, unless states keep that."""
    normalized = normalize_text(value)
    return normalized if normalized in stated else normalized.removeprefix("the ")


def _stands_alone(value: str, text: str, values: list[str]) -> bool:
    """Whether a swap would reach every mention: none is inside a longer word, or inside another of the values."""
    start = text.find(value)
    if start < 0 or any(value in other and value != other for other in values):
        return False
    while start >= 0:
        end = start + len(value)
        if text[start - 1 : start].isalnum() or text[end : end + 1].isalnum():
            return False
        start = text.find(value, end)
    return True
