"""One annotated dialogue, whichever format it came from, and the row that it becomes."""

import functools
import json
from dataclasses import dataclass
from typing import Any, TypedDict

from manyturn.schema import Domains
from manyturn.schema.delexicalization import Delexicalizer
from manyturn.spans import Span
from manyturn.states import State
from manyturn.text import normalize_text

Act = dict[str, str]  # domain, act, slot and value
Alternatives = dict[str, dict[str, list[str]]]  # domain, slot, every value that counts as right
Goal = dict[str, Any]  # by domain, as in MultiWOZ's files


class StateEntry(TypedDict):
    """One filled slot in a row's state."""

    slot: str
    values: list[str]


@dataclass
class Utterance:
    """What one side said. None means not annotated, which is not the same as annotated with nothing."""

    text: str
    acts: list[Act] | None = None
    spans: list[Span] | None = None


@dataclass
class Dialog:
    """A dialogue whose lists have one item per exchange. `booked` holds the domains with a booking so far."""

    dialog_id: str
    user: list[Utterance]
    system: list[Utterance]
    states: list[Alternatives]
    goal: Goal | None = None
    booked: list[list[str]] | None = None

    def turn_domains(self, domains: Domains) -> list[str | None]:
        """The domain of each exchange."""
        acts = ([*(system.acts or ()), *(user.acts or ())] for user, system in zip(self.user, self.system))
        return domains.track((turn.text for turn in self.user), self._first_values, acts)

    @functools.cached_property
    def _first_values(self) -> list[State]:
        return [
            {name: {slot: values[0] for slot, values in slots.items()} for name, slots in state.items()}
            for state in self.states
        ]

    def outline(self) -> dict[str, Any]:
        """The columns that a sample is drawn by, which cost next to nothing."""
        return {
            "dialog_id": self.dialog_id,
            "domains": list(self.goal or dict.fromkeys(domain for state in self.states for domain in state)),
            "state": [stored_state(state) for state in self.states],
        }

    def to_row(self, delexicalizer: Delexicalizer) -> dict[str, Any]:
        """The columns of the `multiwoz` dataset, bar its version, with placeholders from `delexicalizer`."""
        domains = self.turn_domains(delexicalizer.database.domains)

        def delexicalized(turns: list[Utterance]) -> list[str]:
            return [
                delexicalizer.apply(turn.text, state, domain, turn.spans or ())
                for turn, state, domain in zip(turns, self._first_values, domains)
            ]

        return {
            **self.outline(),
            "goal": self.goal and json.dumps(self.goal),
            "user": [normalize_text(turn.text) for turn in self.user],
            "system": [normalize_text(turn.text) for turn in self.system],
            "user_delex": delexicalized(self.user),
            "system_delex": delexicalized(self.system),
            "reference": None,
            "user_acts": _acts(self.user),
            "acts": _acts(self.system),
            "booked": self.booked,
        }


def stored_state(state: Alternatives) -> list[StateEntry]:
    """A state as a row holds it."""
    return [
        {"slot": f"{name}-{slot}", "values": values} for name, slots in state.items() for slot, values in slots.items()
    ]


def _acts(turns: list[Utterance]) -> list[list[Act] | None] | None:
    return [turn.acts for turn in turns] if any(turn.acts is not None for turn in turns) else None
