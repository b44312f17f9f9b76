"""Which of MultiWOZ's domains each turn is about."""

import functools
import re
from collections.abc import Iterable, Mapping

from manyturn.errors import ManyturnError
from manyturn.multiwoz.ontology import DOMAINS, SLOTS
from manyturn.multiwoz.state import state_reader
from manyturn.schema import Domains, Schema
from manyturn.states import StateReader

_NAMED = re.compile(
    r"\b(?:(?P<taxi>taxi|cab)|(?P<train>train)|(?P<hotel>hotel|guest ?house)|(?P<restaurant>restaurant)"
    r"|(?P<attraction>attraction|museum|college|entrance)|(?P<hospital>hospital)|(?P<police>police))s?\b",
    re.IGNORECASE,
)


class MultiwozDomains(Domains):
    """A turn can also be about the hospital, the police or the bus, whose states are neither learnt nor scored."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.names = DOMAINS

    @functools.cached_property
    def reader(self) -> StateReader:
        return state_reader()

    def check_state(self, state: Mapping[str, Iterable[str]]) -> None:
        for domain, slots in state.items():
            if domain not in DOMAINS:
                raise ManyturnError(f"MultiWOZ has no domain {domain!r}; for other domains, give schema=FILE")
            if domain in SLOTS:  # a few of the official states have a train's ticket, which nothing scores
                super().check_state({domain: [slot for slot in slots if (domain, slot) != ("train", "ticket")]})

    def named_in(self, text: str) -> str | None:
        named = {match.lastgroup for match in _NAMED.finditer(text)}
        if "taxi" in named:  # a taxi is mostly asked for between two other domains' venues
            return "taxi"
        return named.pop() if len(named) == 1 else None


def is_multiwoz(schema: Schema) -> bool:
    """Whether the states of `schema` are MultiWOZ's."""
    return set(schema.state_slots) == {f"{domain}-{slot}" for domain, slots in SLOTS.items() for slot in slots}


def domains_for(schema: Schema) -> Domains:
    """The `Domains` of any schema: with the corpus's own conventions for MultiWOZ, and plain ones for another."""
    return MultiwozDomains(schema) if is_multiwoz(schema) else Domains(schema)
