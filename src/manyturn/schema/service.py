"""One service, with its slots and intents."""

import functools
import re
from dataclasses import dataclass, field
from typing import Literal

from manyturn.errors import unknown
from manyturn.schema.table import Table

Bound = Literal["lower", "upper"]
_ANSWERS = (("yes", "true"), ("no", "false"))
_REFERENCE = re.compile(r"\b(?:ref|reference|code|id|confirmation|(?:booking|order|ticket) number)\b")


def in_words(name: str) -> str:
    """A name as ordinary words.

    >>> in_words("pickUp_date")
    'pick up date'
    """
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


@dataclass(frozen=True)
class Slot:
    """Something that a user can state or ask about.

    Attributes:
        name: The slot's name within its service.
        description: What it means, in a few words.
        type: One of the slot types, such as `text`, `date` or `count`.
        values: Every value that it can take. Empty when the slot is open.
        synonyms: Other wordings of a value, keyed by the value.
        examples: Some values of an open slot.
        ask: The question that asks for it, or None for a default one.
        label: What replies call it in passing, or None for its name or a short description.
        phrase: How a read-back gives it, such as "at {value}", or None for a default one.
        column: The column of the service's table that it reads, or None.
        bound: `lower` if a row's cell must be at least the slot's value, `upper` if at most, and None if equal.
    """

    name: str
    description: str = ""
    type: str = "text"
    values: tuple[str, ...] = ()
    synonyms: dict[str, tuple[str, ...]] = field(default_factory=dict)
    examples: tuple[str, ...] = ()
    ask: str | None = None
    column: str | None = None
    bound: Bound | None = None
    label: str | None = None
    phrase: str | None = None

    @property
    def categorical(self) -> bool:
        """Whether the slot takes only its listed values."""
        return bool(self.values)

    def standard(self, text: str) -> str:
        """The listed value that `text` is in another case or is a synonym of. Any other text is given back."""
        return self._values_by_wording.get(text.casefold(), text)

    @functools.cached_property
    def _values_by_wording(self) -> dict[str, str]:
        wordings = {other.casefold(): value for value, others in self.synonyms.items() for other in others}
        for answer in self.values:  # a spreadsheet saves "yes" as TRUE
            group = next((group for group in _ANSWERS if answer.casefold() in group), ())
            initial = [word[0] for word in group[:1]]  # Y or N
            wordings |= dict.fromkeys([*group, *initial], answer)
        return wordings | {value.casefold(): value for value in (*self.synonyms, *self.values)}


@dataclass(frozen=True)
class Intent:
    """Something that a user can want done: a search, or a transaction such as a booking.

    Attributes:
        name: The intent's name within its service.
        description: What it does, in a few words.
        required: The slots that it cannot do without.
        optional: The other slots that it takes.
        transactional: Whether it changes something, and so must be confirmed.
        examples: Ways of asking for it.
        defaults: The value of an optional slot that the user leaves unsaid, where it has one.
        results: The slots that it gives back, such as a booking's reference.
        ask_for: The optional slots that an assistant asks for.
    """

    name: str
    description: str = ""
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    transactional: bool = False
    examples: tuple[str, ...] = ()
    defaults: dict[str, str] = field(default_factory=dict)
    results: tuple[str, ...] = ()
    ask_for: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The required slots, then the optional ones."""
        return (*self.required, *self.optional)


@dataclass(frozen=True)
class Service:
    """A domain, such as hotels or bicycle hire.

    Attributes:
        name: The service's name. A flat state calls its slots `name-slot`.
        description: What it is for, in a few words.
        slots: Its slots by name, in the schema's order.
        intents: Its intents by name, in the schema's order.
        key: The slot that names a row of its table. It is kept when the table is not.
        table: Its rows, or None.
        replies: Its own wording of some of an assistant's replies, by name.
    """

    name: str
    description: str = ""
    slots: dict[str, Slot] = field(default_factory=dict)
    intents: dict[str, Intent] = field(default_factory=dict)
    key: str | None = None
    table: Table | None = field(default=None, compare=False)
    replies: dict[str, str] = field(default_factory=dict)

    @functools.cached_property
    def state_slots(self) -> tuple[str, ...]:
        """The slots that a state can hold: those that some intent takes, or all of them where there is no intent.

        The rest, such as a shop's phone number, can only be asked about.
        """
        taken = {name for intent in self.intents.values() for name in intent.arguments}
        return tuple(name for name in self.slots if name in taken or not self.intents)

    @functools.cached_property
    def reference_slots(self) -> tuple[str, ...]:
        """The open slots that a transaction gives back and that are called a reference, a code or the like."""
        results = {name for intent in self.intents.values() if intent.transactional for name in intent.results}
        return tuple(
            name
            for name, slot in self.slots.items()
            if name in results and not (slot.column or slot.values) and _REFERENCE.search(in_words(name))
        )

    def known_values(self, slot_name: str) -> tuple[str, ...]:
        """The values that a slot is known to take.

        Args:
            slot_name: One of this service's slots.

        Returns:
            Its listed values, else the distinct values of its column, else nothing.
        """
        if slot_name not in self.slots:
            raise unknown(f"slot of {self.name}", slot_name, self.slots)
        slot = self.slots[slot_name]
        if slot.values or slot.column is None or self.table is None:
            return slot.values
        return self.table.distinct(slot.column)
