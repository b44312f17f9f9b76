"""The `data.json` structure of versions 2.1 and 2.4."""

from typing import Any

from manyturn.errors import ManyturnError
from manyturn.loaders.multiwoz.dialog import Alternatives, Dialog, Utterance, read_acts
from manyturn.multiwoz.ontology import ABSENT, DOMAINS, DONTCARE, act_slot_name, slot_name
from manyturn.multiwoz.spans import Span, is_tokenized, locate_value, locate_words


def read_dialog(dialog_id: str, content: dict[str, Any]) -> Dialog:
    log = content["log"]
    if not log or len(log) % 2:
        raise ManyturnError(f"its log has {len(log)} turns; each user turn needs a system turn")
    tokenized = is_tokenized(turn["text"] for turn in log)
    utterances = [_utterance(turn, tokenized) for turn in log]
    states = [_state(turn["metadata"]) for turn in log[1::2]]
    return Dialog(dialog_id, utterances[::2], utterances[1::2], states, *goal_and_bookings(content))


def goal_and_bookings(content: dict[str, Any]) -> tuple[dict[str, Any] | None, list[list[str]] | None]:
    goal = {domain: wishes for domain, wishes in (content.get("goal") or {}).items() if domain in DOMAINS and wishes}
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


def locate_spans(turn: dict[str, Any], tokenized: bool) -> list[Span | None]:
    """One item per annotated span; None where it cannot be found."""
    spans: list[Span | None] = []
    for act, slot, value, first, last in turn["span_info"]:
        if value.lower() not in DONTCARE:
            domain = act.lower().partition("-")[0]
            place = locate_words(turn["text"], first, last) if tokenized else locate_value(turn["text"], value, first)
            spans.append(place and Span(*place, act_slot_name(domain, slot), domain))
    return spans


def _utterance(turn: dict[str, Any], tokenized: bool) -> Utterance:
    spans = list(filter(None, locate_spans(turn, tokenized))) if isinstance(turn.get("span_info"), list) else None
    return Utterance(turn["text"], read_acts(turn.get("dialog_act"), act_slot_name), spans)


def _state(metadata: dict[str, Any]) -> Alternatives:
    state: Alternatives = {}
    for domain, parts in metadata.items():
        for slot, value in (*parts.get("semi", {}).items(), *parts.get("book", {}).items()):
            if value and slot != "booked" and (value := value.strip().lower()) not in ABSENT:
                state.setdefault(domain, {})[slot_name(domain, slot)] = [one.strip() for one in value.split("|")]
    return state
