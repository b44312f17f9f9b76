"""The `data.json` structure of versions 2.1 and 2.4."""

from typing import Any

from manyturn.errors import ManyturnError, unknown
from manyturn.loaders.dialog import Alternatives, Dialog, Goal, Utterance
from manyturn.loaders.multiwoz.acts import read_acts
from manyturn.multiwoz.ontology import DOMAINS, act_slot_name, slot_name
from manyturn.spans import Span, is_tokenized, locate_value, locate_words
from manyturn.states import ABSENT, DONTCARE

Turn = dict[str, Any]  # an item of a dialogue's `log`
_STATE_PARTS = ("semi", "book")


def read_dialog(dialog_id: str, content: dict[str, Any], system_acts: dict[str, Any] | None = None) -> Dialog:
    """One dialogue.

    Args:
        dialog_id: Its id.
        content: Its entry in `data.json`.
        system_acts: Its entry in `dialogue_acts.json`, which numbers the system's turns from 1. It serves the turns
            that have no acts of their own.
    """
    log = content["log"]
    if not log or len(log) % 2:
        raise ManyturnError(f"its log has {len(log)} turns; each user turn needs a system turn")
    tokenized = is_tokenized(turn["text"] for turn in log)
    utterances = [_utterance(turn, tokenized) for turn in log]
    user, system = utterances[::2], utterances[1::2]
    for number, utterance in enumerate(system, 1):
        if system_acts and not utterance.acts and str(number) in system_acts:
            utterance.acts = read_acts(system_acts[str(number)], act_slot_name)
    states = [_state(turn["metadata"]) for turn in log[1::2]]
    return Dialog(dialog_id, user, system, states, *goal_and_bookings(content))


def goal_and_bookings(content: dict[str, Any]) -> tuple[Goal | None, list[list[str]] | None]:
    """A dialogue's goal by domain, and the domains booked so far at each turn. None means not annotated."""
    goal = {name: wishes for name, wishes in (content.get("goal") or {}).items() if _is_a_domain(name, wishes)}
    booked = [
        [
            domain
            for domain, slots in turn["metadata"].items()
            if domain != "taxi" and slots.get("book", {}).get("booked")
        ]
        for turn in content["log"][1::2]
    ]
    # Files rebuilt from states alone have no goal, and empty lists where the bookings were.
    return goal or None, booked if goal or any(booked) else None


def locate_spans(turn: Turn, tokenized: bool) -> list[Span | None]:
    """One item per annotated span of `turn`; None where it cannot be found.

    Spans count the words of tokenised text, so in any other they are found by value.
    """
    spans: list[Span | None] = []
    for act, slot, value, first, last in turn["span_info"]:
        if value.lower() not in DONTCARE:
            domain = act.lower().partition("-")[0]
            place = locate_words(turn["text"], first, last) if tokenized else locate_value(turn["text"], value, first)
            spans.append(place and Span(*place, act_slot_name(domain, slot), domain))
    return spans


def _is_a_domain(name: str, wishes: object) -> bool:
    """A goal also has entries such as `message` and `topic`."""
    return bool(wishes) and (name in DOMAINS or (isinstance(wishes, dict) and "info" in wishes))


def _utterance(turn: Turn, tokenized: bool) -> Utterance:
    spans = list(filter(None, locate_spans(turn, tokenized))) if isinstance(turn.get("span_info"), list) else None
    return Utterance(turn["text"], read_acts(turn.get("dialog_act"), act_slot_name), spans)


def _state(metadata: dict[str, Any]) -> Alternatives:
    state: Alternatives = {}
    for domain, parts in metadata.items():
        for part in parts:
            if part not in _STATE_PARTS:
                raise unknown(f"part of the state of {domain}:", part, _STATE_PARTS)
        for slot, written in (*parts.get("semi", {}).items(), *parts.get("book", {}).items()):
            if written and slot != "booked" and (value := written.strip().lower()) not in ABSENT:
                state.setdefault(domain, {})[slot_name(domain, slot)] = [one.strip() for one in value.split("|")]
    return state
