"""A service as the tracker sees it: one query for itself, then one for each intent, then one for each slot."""

import re
from dataclasses import dataclass

import numpy as np

from manyturn.modeling.tracker.known_values import KnownValues
from manyturn.schema import Intent, Service, Slot

SERVICE_QUERY = 0
# The columns of `Queries.flags`.
IS_SERVICE, IS_INTENT, IS_SLOT, IS_TRANSACTIONAL, IS_STATE, IS_CLOSED, IS_MARKED = range(7)
FLAGS = 7
REQUIRED, OPTIONAL = 0, 1
# A longer list is still matched word for word, but the model does not choose among its values.
MOST_CHOICES = 24


def plain_name(name: str) -> str:
    """A name in ordinary words.

    >>> plain_name("RentalCars_1"), plain_name("pickup_date")
    ('rental cars', 'pickup date')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|_\d+$", " ", name))).lower()


def query_text(name: str, description: str) -> str:
    """What the encoder reads for a service, an intent or a slot."""
    return f"{plain_name(name)}: {description}" if description else plain_name(name)


def parts_of(service: Service) -> list[Service | Intent | Slot]:
    """What each of a service's queries stands for."""
    return [service, *service.intents.values(), *service.slots.values()]


@dataclass
class Queries:
    """One service's queries.

    Attributes:
        service: The service's name.
        names: Each query's service, intent or slot name.
        texts: What the encoder reads for each query.
        intents: Each intent's query number, by name.
        slots: The same for slots.
        flags: [queries, FLAGS].
        needs: [queries, queries, 2]: whether an intent has a slot as `REQUIRED` and as `OPTIONAL`.
        choices: The values that the model may choose without their being said, each after its slot's query number.
        known: The values whose mentions are marked, for the slots that have `IS_MARKED`.
        typed: The slots for a number, a date or the like, and not for text.
    """

    service: str
    names: list[str]
    texts: list[str]
    intents: dict[str, int]
    slots: dict[str, int]
    flags: np.ndarray
    needs: np.ndarray
    choices: list[tuple[int, str]]
    known: KnownValues
    typed: frozenset[str]

    @classmethod
    def of(cls, service: Service) -> "Queries":
        """The queries of `service`, in its own words and with all its values."""
        parts = parts_of(service)
        intents = {name: number for number, name in enumerate(service.intents, 1)}
        slots = {name: number for number, name in enumerate(service.slots, 1 + len(intents))}
        flags = np.zeros((len(parts), FLAGS), dtype=np.float32)
        needs = np.zeros((len(parts), len(parts), 2), dtype=np.float32)
        flags[SERVICE_QUERY, IS_SERVICE] = flags[list(intents.values()), IS_INTENT] = 1
        flags[list(slots.values()), IS_SLOT] = 1
        for name, intent in service.intents.items():
            flags[intents[name], IS_TRANSACTIONAL] = intent.transactional
            needs[intents[name], [slots[slot] for slot in intent.required], REQUIRED] = 1
            needs[intents[name], [slots[slot] for slot in intent.optional], OPTIONAL] = 1
        choices = []
        for name in service.state_slots:
            values = service.known_values(name)
            flags[slots[name], [IS_STATE, IS_CLOSED, IS_MARKED]] = 1, bool(service.slots[name].values), bool(values)
            if len(values) <= MOST_CHOICES and not service.slots[name].bound:  # a limit is the user's, and no cell
                choices += [(slots[name], value) for value in values]
        texts = [query_text(part.name, part.description) for part in parts]
        names = [part.name for part in parts]
        known = KnownValues(KnownValues.wordings_of(service))
        typed = frozenset(name for name, slot in service.slots.items() if slot.type != "text")
        return cls(service.name, names, texts, intents, slots, flags, needs, choices, known, typed)
