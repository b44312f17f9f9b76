"""A turn as it is annotated, and as it is predicted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from manyturn.modeling.dialogs.rows import Act, DialogRow
from manyturn.schema import Domains
from manyturn.states import State

GENERAL = "general"  # the domain of greetings and the like
NO_SLOT = "none"
_BOOKING = "booking"  # MultiWOZ's annotators gave acts about a booking this domain, whatever was booked
TELLING_ACTS = ("inform", "recommend", "offer")  # each gives the user a slot's value
BOOKING_ACTS = ("book", "offerbooked", "notify_success")


class ActRecord(TypedDict):
    """An `Act` as predictions hold it."""

    domain: str
    act: str
    slot: str


class PredictedTurn(TypedDict):
    """What a model wrote for a turn. `malformed` names the segments that could not be read in full."""

    state: State
    response: NotRequired[str]
    acts: NotRequired[list[ActRecord]]
    malformed: NotRequired[list[str]]
    alternatives: NotRequired[list["Reply"]]


class Reply(TypedDict):
    """An action and its delexicalised response."""

    response: str
    acts: list[ActRecord]
    malformed: NotRequired[list[str]]


@dataclass
class Turn:
    """A turn's gold targets.

    Args:
        state: The state after the user spoke.
        acts: The system's action, or None if it is not annotated.
        response: The system's delexicalised response.
        other_acts: Actions that are equally valid, from multi-action augmentation.
    """

    state: State
    acts: list[Act] | None
    response: str
    other_acts: list[list[Act]] = field(default_factory=list)


def gold_turns(row: DialogRow, domains: Domains) -> list[Turn]:
    """A dialogue's turns.

    Args:
        row: The dialogue.
        domains: Those of its schema.
    """
    states = [domains.read_state(state) for state in row["state"]]
    annotated = row.get("acts") or [None] * len(states)
    other_acts = row.get("other_acts") or [[]] * len(states)
    turn_domains = domains.track(row["user"], states, annotated)
    turns = []
    for index, state in enumerate(_in_order_of_mention(states, domains)):
        acts = None
        if (written := annotated[index]) is not None:
            acts = sorted({_act(act, turn_domains[index], domains) for act in written}, key=_act_order)
        turns.append(Turn(state, acts, row["system_delex"][index], other_acts[index]))
    return turns


def gold_states(row: DialogRow, domains: Domains) -> list[State]:
    """The states of `gold_turns`, without the work on acts."""
    return _in_order_of_mention([domains.read_state(state) for state in row["state"]], domains)


def row_domains(row: DialogRow, domains: Domains) -> list[str | None]:
    """The domain that each of a dialogue's turns is about."""
    states = [domains.read_state(state) for state in row["state"]]
    return domains.track(row["user"], states, row.get("acts") or [None] * len(states))


def bookings(turns: list[Turn]) -> list[list[str]]:
    """For each turn, the domains that an act has reported as booked by then."""
    booked: set[str] = set()
    so_far = []
    for turn in turns:
        booked |= {act.domain for act in turn.acts or () if act.act in BOOKING_ACTS}
        so_far.append(sorted(booked))
    return so_far


def act_records(acts: list[Act]) -> list[ActRecord]:
    """An action as predictions hold it."""
    return [ActRecord(domain=domain, act=act, slot=slot) for domain, act, slot in acts]


def _in_order_of_mention(states: list[State], domains: Domains) -> list[State]:
    """With services in the order in which they came up, a belief tends to extend the one before."""
    order = dict.fromkeys(name for state in states for name in state if name in domains.schema.services)
    return [{name: state[name] for name in order if name in state} for state in states]


def _act(act: Mapping[str, str], turn_domain: str | None, domains: Domains) -> Act:
    """A booking act takes the turn's domain, which the reply needs to be filled in."""
    if act["domain"] != _BOOKING or _BOOKING in domains.names:
        return Act(act["domain"], act["act"], act["slot"])
    return Act(turn_domain or GENERAL, "offerbook" if act["act"] == "inform" else act["act"], act["slot"])


def _act_order(act: Act) -> tuple[bool, bool, Act]:
    """The order of speech: statements, then questions, then courtesies."""
    return act.domain == GENERAL, act.act in ("request", "offerbook"), act
