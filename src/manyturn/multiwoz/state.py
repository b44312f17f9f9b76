"""What the state reader and the scorers need to know of MultiWOZ's names."""

from manyturn.multiwoz.ontology import DOMAINS, SLOTS, slot_name
from manyturn.states import State, StateReader

__all__ = ["SCORED_SLOTS", "UNSCORED_DOMAINS", "State", "is_multiwoz_version", "read_state", "state_reader"]

SCORED_SLOTS = frozenset((domain, slot) for domain, slots in SLOTS.items() for slot in slots)
UNSCORED_DOMAINS = frozenset(DOMAINS) - SLOTS.keys()
_VERSIONS = ("2.0", "2.1", "2.2", "2.3", "2.4")
# Systems put slots in the wrong domain too, so each name is known in every domain.
_NAMES = (*sorted({slot for _, slot in SCORED_SLOTS}), "leave", "arrive", "people", "stay", "time")


def is_multiwoz_version(version: object) -> bool:
    """Whether a row's `version` column marks it as one of MultiWOZ's."""
    return version in _VERSIONS


def state_reader() -> StateReader:
    """A new reader that knows MultiWOZ's slots by all their usual spellings."""
    return StateReader(spellings={domain: {name: slot_name(domain, name) for name in _NAMES} for domain in DOMAINS})


_READER = state_reader()


def read_state(state: object) -> State:
    """A state in any form as a nested mapping with standard slot names, keeping the first of any alternatives.

    >>> read_state("hotel area North , hotel book day friday , hotel name not mentioned")
    {'hotel': {'area': 'north', 'bookday': 'friday'}}
    """
    return _READER.read(state)
