"""The text that the MultiWOZ models read and write. For SimpleTOD, one turn is

    <|user|> ...<|system|> ...<|user|> ...<|belief|> hotel-area north hotel-bookday friday<|endofbelief|> hotel=3
    <|action|> hotel-inform-name hotel-request-stars<|response|> [value_name] is nice.<|endofresponse|>

Each segment is tokenised on its own, so a prompt's tokens are always a prefix of the training tokens.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from manyturn.modeling.inference.rows import Row
from manyturn.multiwoz import Database
from manyturn.multiwoz.domains import track_domains
from manyturn.multiwoz.ontology import ABSENT, DOMAINS, SEARCHABLE_DOMAINS, SLOTS
from manyturn.multiwoz.state import State, read_state

USER, SYSTEM, BELIEF, END_BELIEF = "<|user|>", "<|system|>", "<|belief|>", "<|endofbelief|>"
ACTION, RESPONSE, END_RESPONSE = "<|action|>", "<|response|>", "<|endofresponse|>"
TAGS = (USER, SYSTEM, BELIEF, END_BELIEF, ACTION, RESPONSE, END_RESPONSE)
KEY_PATTERN = rf"(?:{'|'.join(DOMAINS)}|general)(?:-[a-z]+-[a-z]+|-[a-z]+|=\w+)"
BOOKING_ACTS = ("book", "offerbooked")

Act = tuple[str, str, str]  # domain, act, slot
_BELIEF_KEY = re.compile(rf"(?:^| )({'|'.join(SLOTS)})-([a-z]+)(?= |$)")
_CODES = {
    "[phone]": r"\d{9,12}",
    "[postcode]": r"(?:cb|pe)\d\d\d?[a-z]{2}",
    "[id]": r"tr\d{4}",
    "[reference]": r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}",
}
_CODE = re.compile(rf"\b(?:{'|'.join(f'({pattern})' for pattern in _CODES.values())})\b")
_MOST_MATCHES_COUNTED = 3


@dataclass
class Turn:
    """A turn's gold targets. None marks a segment that is not annotated."""

    state: State
    acts: list[Act] | None
    response: str
    other_acts: list[list[Act]] = field(default_factory=list)  # equally valid, from multi-action augmentation


def utterance_text(normalized: str) -> str:
    """Codes cost many tokens and decide nothing, so the history shows only their kind."""
    return " " + _CODE.sub(lambda match: list(_CODES)[(match.lastindex or 1) - 1], normalized)


def row_domains(row: Row) -> list[str | None]:
    return track_domains(row["user"], map(read_state, row["state"]), row.get("acts") or [None] * len(row["user"]))


def gold_turns(row: Row) -> list[Turn]:
    """Domains are ordered by first mention, so that a belief tends to extend the one before."""
    turns = []
    order: dict[str, None] = {}
    for index, domain in enumerate(row_domains(row)):
        state = read_state(row["state"][index])
        order |= dict.fromkeys(name for name in state if name in SLOTS)
        annotated = row["acts"] and row["acts"][index]
        acts = None if annotated is None else sorted({_act(act, domain) for act in annotated}, key=_act_order)
        others = row["other_acts"][index] if row.get("other_acts") else []
        ordered = {name: state[name] for name in order if name in state}
        turns.append(Turn(ordered, acts, row["system_delex"][index], others))
    return turns


def tokenizer_texts(rows: list[Row], state_only: bool, database: Database | None) -> Iterator[str]:
    for row in rows:
        yield from map(utterance_text, (*row["user"], *row["system"]))
        for turn in gold_turns(row):
            yield belief_text(turn.state, with_unmentioned=state_only)
            if not state_only:
                yield (database_text(turn.state, database) if database else "") + action_text(turn.acts or [])
                yield " " + turn.response


def belief_pairs(state: State, with_unmentioned: bool) -> list[tuple[str, str, str]]:
    return [
        (domain, slot, slots.get(slot, "not mentioned"))
        for domain, slots in state.items()
        for slot in SLOTS[domain]
        if slot in slots or (with_unmentioned and not slot.startswith("book"))
    ]


def belief_text(state: State, with_unmentioned: bool) -> str:
    return "".join(f" {domain}-{slot} {value}" for domain, slot, value in belief_pairs(state, with_unmentioned))


def parse_belief(text: str) -> tuple[State, bool]:
    """What can be read of a generated belief, and whether all of it could."""
    stray, *pieces = _BELIEF_KEY.split(text)
    state: State = {}
    is_sound = not stray.strip()
    for domain, slot, value in zip(pieces[::3], pieces[1::3], map(str.strip, pieces[2::3])):
        if slot not in SLOTS[domain] or not value or "<|" in value:
            is_sound = False
        elif value not in ABSENT:
            state.setdefault(domain, {})[slot] = value
    return state, is_sound


def match_counts(state: State, database: Database) -> dict[str, int]:
    return {domain: database.count(domain, slots) for domain, slots in state.items() if domain in SEARCHABLE_DOMAINS}


def database_text(state: State, database: Database) -> str:
    counts = match_counts(state, database).items()
    return "".join(f" {domain}={count if count <= _MOST_MATCHES_COUNTED else 'many'}" for domain, count in counts)


def action_text(acts: list[Act]) -> str:
    return "".join(" " + "-".join(part for part in act if part != "none") for act in acts)


def parse_action(text: str) -> tuple[list[Act], bool]:
    words = text.split()
    parts = [[*word.split("-"), "none"] for word in words if "=" not in word and re.fullmatch(KEY_PATTERN, word)]
    return [(domain, act, slot) for domain, act, slot, *_ in parts], len(parts) == len(words)


def act_records(acts: list[Act]) -> list[dict[str, str]]:
    return [dict(zip(("domain", "act", "slot"), act)) for act in acts]


def _act(act: dict[str, Any], turn_domain: str | None) -> Act:
    """A booking act takes the turn's domain, which the reply needs to be filled in."""
    if act["domain"] != "booking":
        return act["domain"], act["act"], act["slot"]
    return turn_domain or "general", "offerbook" if act["act"] == "inform" else act["act"], act["slot"]


def _act_order(act: Act) -> tuple[Any, ...]:
    return act[0] == "general", act[1] in ("request", "offerbook"), act
