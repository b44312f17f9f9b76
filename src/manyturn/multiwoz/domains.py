"""Which domain each turn is about."""

import re
from collections.abc import Iterable, Sequence

from manyturn.multiwoz.ontology import DOMAINS
from manyturn.multiwoz.state import State

Acts = Sequence[dict[str, str]] | None
_NAMED = re.compile(
    r"\b(?:(?P<taxi>taxi|cab)|(?P<train>train)|(?P<hotel>hotel|guest ?house)|(?P<restaurant>restaurant)"
    r"|(?P<attraction>attraction|museum|college|entrance)|(?P<hospital>hospital)|(?P<police>police))s?\b",
    re.IGNORECASE,
)


def domain_of_turn(text: str, state: State, before: State | None = None, current: str | None = None) -> str | None:
    """The domain that gained most values, else the only one that `text` names, else still the current one."""
    gains = {domain: len(slots.items() - (before or {}).get(domain, {}).items()) for domain, slots in state.items()}
    best = max(gains, key=lambda domain: (gains[domain], domain == current), default=None)
    if best and gains[best]:
        return best
    named = {match.lastgroup for match in _NAMED.finditer(text)}
    if "taxi" in named:  # a taxi is mostly asked for between two other domains' venues
        return "taxi"
    return named.pop() if len(named) == 1 else current


def track_domains(user: Iterable[str], states: Iterable[State], acts: Iterable[Acts]) -> list[str | None]:
    """Each turn's domain: that of its acts where they name one, else as the state and the user's words suggest."""
    domains: list[str | None] = [None]
    before: State = {}
    for text, state, own in zip(user, states, acts):
        annotated = next((act["domain"] for act in own or () if act["domain"] in DOMAINS), None)
        domains.append(annotated or domain_of_turn(text, state, before, domains[-1]))
        before = state
    return domains[1:]
