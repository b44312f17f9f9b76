"""Things that a user of one service might say, made from its schema and its table."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from manyturn.assistant.rows import has_codes_for_names
from manyturn.assistant.traits import STAND_INS
from manyturn.assistant.values import canonical, yes_and_no
from manyturn.assistant.wording import Wording
from manyturn.schema import Database, Intent, Service
from manyturn.schema.service import in_words

_BY_TYPE = {
    "date": ("Friday", "tomorrow"),
    "end_date": ("Friday", "tomorrow"),
    "time": ("10 am", "3 pm"),
    "count": ("2", "4"),
    "money": ("£30", "£100"),
    "date_period": ("3 days", "a week"),
    "time_period": ("an hour", "30 minutes"),
}
_LATER = {"date": ("next Sunday",), "end_date": ("next Sunday",), "time": ("5 pm", "8 pm")}  # for the end of a range
_A_TOWN = re.compile(r"(?i)\b(?:city|town|station)\b")
_QUARTERS = ("north", "south", "east", "west", "centre", "center")
_ROWS_READ, _MOST_VALUES, _LONGEST_VALUE = 200, 3, 60
_LONGEST_NOUN = 7  # words


class Request(NamedTuple):
    """A sentence, and the slots of the service that it fills."""

    text: str
    slots: frozenset[str]


class Sentences:
    """Words requests for a service.

    Args:
        service: The service.
        database: Has its table, so that what is asked for exists.
    """

    def __init__(self, service: Service, database: Database) -> None:
        self.service, self.database, self.wording = service, database, Wording(service)

    def values(self, name: str, state: Mapping[str, str]) -> list[str]:
        """A few values of a slot. Those of a column are from the rows that match the rest of the service's `state`."""
        slot, traits = self.service.slots[name], self.wording.traits[name]
        ends_a_range = any(name == last for _, last in self.wording.ranges)
        stock = (_LATER if ends_a_range else _BY_TYPE).get(slot.type)
        if traits.shape == "place" and _A_TOWN.search(f"{in_words(name)} {slot.description}"):
            stock = ("Leeds", "York")
        cells = []
        if slot.column and self.service.table is not None and not (slot.bound and slot.type == "time"):
            others = {other: value for other, value in state.items() if other != name and other in self.service.slots}
            rows = self.database.query(self.service.name, others, _ROWS_READ)
            cells = [cell for cell, _ in Counter(row[name] for row in rows if _is_known(row[name])).most_common()]
        found = cells or slot.values or slot.examples or stock or (STAND_INS[traits.shape] if traits.shape else ())
        if slot.type == "count" and not cells:
            found = sorted(found, key=lambda value: value in ("0", "1"))  # which read badly before a plural
        taken = set(state.values()) if slot.type == "text" else set()  # a journey does not end where it began
        return [value for value in found if len(value) <= _LONGEST_VALUE and value not in taken][:_MOST_VALUES]

    def requests(self, intent: Intent) -> Iterator[Request]:
        """Ways of asking for an `intent`, each with fewer values than the last."""
        wanted = [name for name in intent.arguments if self._reads_well(name, intent)]
        values: dict[str, str] = {}
        for name in wanted:
            if len(values) < (3 if intent.transactional else 2) and (found := self.values(name, values)):
                values[name] = found[0]
        while True:
            yield Request(self._request(intent, values), frozenset(values))
            if not values:
                return
            values.popitem()

    def statements(self, state: Mapping[str, str]) -> Iterator[Request]:
        """A sentence for each slot that the service's `state` lacks."""
        for name in self.service.state_slots:
            if name not in state and not yes_and_no(self.service.slots[name]) and (found := self.values(name, state)):
                yield Request(self._statement(name, found[0]), frozenset([name]))

    def changes(self, state: Mapping[str, str]) -> Iterator[str]:
        """A sentence that gives another value, for each slot that the service's `state` has, the latest first."""
        for name in reversed(list(state)):
            if name in self.service.slots and not yes_and_no(self.service.slots[name]):
                now = self.database.reference_time or datetime.now()
                meanings = {
                    one: canonical(self.database, self.service, name, one, now) for one in self.values(name, {})
                }
                others = [words for words, meaning in meanings.items() if meaning != state[name]]
                yield from (self._statement(name, words) for words in others[:1])

    def questions(self, row: Mapping[str, str]) -> Iterator[str]:
        """A question about each cell that is known of the offered `row` and that no search takes."""
        known = {name: cell for name, cell in row.items() if name in self.service.slots}
        for whole in self.database.query(self.service.name, known, 1) if self.service.table is not None else ():
            for name, cell in whole.items():
                if _is_known(cell) and name not in (*row, *self.service.state_slots):
                    yield f"Can you tell me the {self.wording.noun(name)}?"

    def _reads_well(self, name: str, intent: Intent) -> bool:
        slot = self.service.slots[name]
        if name == self.service.key:
            return name in intent.required and not has_codes_for_names(self.service)
        return not (yes_and_no(slot) or slot.bound) and (name in intent.required or not intent.transactional)

    def _request(self, intent: Intent, values: dict[str, str]) -> str:
        quarters = {name: value for name, value in values.items() if value.lower() in _QUARTERS}
        others = {name: value for name, value in values.items() if name not in quarters}
        # A read-back says "with road as the kind", which nobody would type.
        read_back = self.wording.details(others)
        apart = {name: value for name, value in others.items() if f"{value} as the " in read_back}
        details = self.wording.details({name: value for name, value in others.items() if name not in apart})
        words = [
            f"I want to {self.wording.task(intent.name)}",
            *(f"in the {one}" for one in quarters.values()),
            details,
        ]
        return " ".join([" ".join(filter(None, words)) + ".", *map(self._statement, apart, apart.values())])

    def _statement(self, name: str, value: str) -> str:
        noun = self.wording.noun(name)
        is_plain = len(noun.split()) <= _LONGEST_NOUN and not noun.startswith("answer for")
        return f"The {noun if is_plain else self.wording.label(name)} should be {value}."


def _is_known(cell: str) -> bool:
    return cell not in ("", "?")
