"""One dialogue, whichever version it came from, and the row that it becomes."""

import json
from dataclasses import dataclass
from typing import Any

from manyturn.multiwoz.delexicalization import Delexicalizer, replace_spans
from manyturn.multiwoz.domains import track_domains
from manyturn.multiwoz.spans import Span
from manyturn.multiwoz.text import normalize_text

Act = dict[str, str]
Alternatives = dict[str, dict[str, list[str]]]  # domain, slot, every value that counts as right


@dataclass
class Utterance:
    """None means not annotated, which is not the same as annotated with nothing."""

    text: str
    acts: list[Act] | None = None
    spans: list[Span] | None = None


@dataclass
class Dialog:
    dialog_id: str
    user: list[Utterance]
    system: list[Utterance]
    states: list[Alternatives]
    goal: dict[str, Any] | None = None
    booked: list[list[str]] | None = None

    def to_row(self, delexicalizer: Delexicalizer) -> dict[str, Any]:
        states = [
            {name: {slot: values[0] for slot, values in slots.items()} for name, slots in state.items()}
            for state in self.states
        ]
        acts = ([*(system.acts or ()), *(user.acts or ())] for user, system in zip(self.user, self.system))
        domains = track_domains((turn.text for turn in self.user), states, acts)

        def delexicalized(turns: list[Utterance]) -> list[str]:
            return [
                delexicalizer.apply(turn.text, state, domain, turn.spans or ())
                for turn, state, domain in zip(turns, states, domains)
            ]

        has_spans = any(turn.spans is not None for turn in self.system)
        return {
            "dialog_id": self.dialog_id,
            "domains": list(self.goal or dict.fromkeys(domain for state in self.states for domain in state)),
            "goal": self.goal and json.dumps(self.goal),
            "user": [normalize_text(turn.text) for turn in self.user],
            "system": [normalize_text(turn.text) for turn in self.system],
            "user_delex": delexicalized(self.user),
            "system_delex": delexicalized(self.system),
            "reference": [replace_spans(turn.text, turn.spans or ()) for turn in self.system] if has_spans else None,
            "state": [_stored(state) for state in self.states],
            "user_acts": _acts(self.user),
            "acts": _acts(self.system),
            "booked": self.booked,
        }


def read_acts(annotation: Any, slot_name: Any) -> list[Act] | None:
    """From `{"Hotel-Inform": [[slot, value], ...]}`, the form in every version."""
    if not isinstance(annotation, dict):
        return None
    acts = []
    for name, pairs in annotation.items():
        domain, _, act = name.lower().partition("-")
        for slot, value in pairs or [("none", "none")]:
            acts.append({"domain": domain, "act": act, "slot": slot_name(domain, slot), "value": str(value).lower()})
    return acts


def _stored(state: Alternatives) -> list[dict[str, Any]]:
    return [
        {"slot": f"{name}-{slot}", "values": values} for name, slots in state.items() for slot, values in slots.items()
    ]


def _acts(turns: list[Utterance]) -> list[list[Act] | None] | None:
    return [turn.acts for turn in turns] if any(turn.acts is not None for turn in turns) else None
