"""Drawing a slot's value, in words that a person might use."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from manyturn.assistant.values import yes_and_no
from manyturn.modeling.assistant.grammar import Grammar, rules
from manyturn.modeling.assistant.roles import Role
from manyturn.modeling.tracker.rewording import spoken_time
from manyturn.modeling.tracker.words import NUMBER_WORDS
from manyturn.schema import Service, Slot

LONGEST_VALUE = 60  # characters
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_ENDS = ("origin", "destination")
_STAND_INS = {"recipient": "person", "origin": "place", "destination": "place"}
_NOT_IN_THE_TABLE = 0.06  # so that the tracker still takes a name that the assistant must say it cannot find
# Other values are always mixed in, as a few examples would be learnt by heart. For these roles they are lifelike.
_WELL_STOCKED = ("person", "recipient", "city", "address", "email", "phone")


class Value(NamedTuple):
    """A slot's `value` as the tracker should give it, and the `words` that the user says."""

    slot: str
    value: str
    words: str


class Values:
    """Draws values for one service.

    Args:
        service: The service.
        roles: Its slots' roles.
        grammar: Makes up the values of open slots.
        places: Names that an open slot for the start or the end of a journey may take.
    """

    def __init__(self, service: Service, roles: Mapping[str, Role], grammar: Grammar, places: Sequence[str]) -> None:
        self.places = places
        self.service, self.roles, self.grammar, self.rng = service, roles, grammar, grammar.rng

    def row(self) -> dict[str, str]:
        """A row's cells by slot, so that a user can want something that exists. It is empty without a table."""
        table = self.service.table
        cells = table[self.rng.randrange(len(table))] if table else {}
        return {name: cells[slot.column] for name, slot in self.service.slots.items() if slot.column in cells}

    def draw(self, name: str, row: Mapping[str, str]) -> Value:
        """A value that `row` meets, if the slot is one of its cells."""
        slot, cell = self.service.slots[name], row.get(name, "")
        if not cell or len(cell) > LONGEST_VALUE:
            cell = self.rng.choice(slot.values) if slot.values else ""
        cell = slot.standard(cell)
        if yes_and_no(slot):
            return Value(name, cell, cell)
        if cell in slot.synonyms and slot.synonyms[cell] and self.grammar.chance(0.4):
            return Value(name, cell, self.rng.choice(slot.synonyms[cell]))
        is_typed = slot.type != "text" or cell.isdigit() or self.roles[name].name in ("count", "people")
        words = self._typed(slot, cell) if is_typed else self._text(slot, cell)
        return Value(name, cell if cell in slot.values and slot.type == "count" else words, words)

    def _typed(self, slot: Slot, cell: str) -> str:
        if slot.type == "time":
            return self._time(slot, cell)
        if slot.type in ("date", "end_date"):
            is_a_weekday = cell.title() in rules()["weekday"]
            return cell if cell and (not is_a_weekday or self.grammar.chance(0.8)) else self.grammar.say("any_date")
        if slot.type == "money" and slot.bound and (amount := _NUMBER.search(cell.replace(",", ""))):
            rounded = math.ceil if slot.bound == "upper" else math.floor
            return self.rng.choice(["£{}", "${}", "{} pounds", "{}"]).format(5 * rounded(float(amount[0]) / 5))
        if slot.type in ("count", "text"):
            examples = slot.examples if self.grammar.chance(0.7) else ()
            number = cell or self.rng.choice(examples or "1 2 2 2 3 3 4 4 5 6 7 8 10 12".split())  # noqa: SIM905
            can_be_spelt = number.isdecimal() and int(number) < len(NUMBER_WORDS)
            return NUMBER_WORDS[int(number)] if can_be_spelt and self.grammar.chance(0.45) else number
        return cell or self.grammar.say(f"any_{slot.type}")

    def _time(self, slot: Slot, cell: str) -> str:
        clock = _CLOCK.fullmatch(cell)
        if cell and not clock:
            return cell
        minutes = 60 * int(clock[1]) + int(clock[2]) if clock else self.rng.randrange(7 * 60, 22 * 60)
        if slot.bound or not clock:
            step = self.rng.choice([15, 30, 60, 60])
            minutes = min((math.ceil if slot.bound == "upper" else math.floor)(minutes / step) * step, 23 * 60 + 45)
        hour, minute = divmod(minutes, 60)
        if self.grammar.chance(0.6):
            return "noon" if minutes == 12 * 60 else spoken_time(hour, minute, self.rng)
        short = f"{hour % 12 or 12}:{minute:02}".removesuffix(":00")
        return self.rng.choice([f"{hour:02}:{minute:02}", f"{hour}:{minute:02}", short])

    def _text(self, slot: Slot, cell: str) -> str:
        role = self.roles[slot.name].name
        if cell and role in ("name", *_ENDS) and not slot.values and self.grammar.chance(_NOT_IN_THE_TABLE):
            return self.grammar.say("any_name" if role == "name" else "any_city")
        if cell:
            return re.sub(r"(?i)^the (?=\S+ \S)", "", cell) if self.grammar.chance(0.4) else cell
        is_a_city = role in _ENDS and re.search(r"(?i)city|town|station|airport", f"{slot.name} {slot.description}")
        if role in _ENDS and self.places and not is_a_city and self.grammar.chance(0.7):
            return self.rng.choice(self.places)
        rule = "any_city" if is_a_city else f"any_{_STAND_INS.get(role, role)}"
        if slot.examples and self.grammar.chance(0.4 if role in _WELL_STOCKED else 0.75):
            example = self.rng.choice(slot.examples)[:LONGEST_VALUE]
            return re.sub(r"\d", lambda _: self.rng.choice("123456789"), example)
        return self.grammar.say(rule if rule in rules() else "any_named")
