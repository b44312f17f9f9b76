"""Whether one dialogue met its user's goal."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError
from manyturn.metrics.inform_success_bleu.search import Search
from manyturn.metrics.inform_success_bleu.states import normalize_constraint
from manyturn.multiwoz.ontology import DOMAINS, SEARCHABLE_DOMAINS
from manyturn.states import State

_VENUE_REQUESTS = {"phone": "PHONE", "address": "ADDRESS", "postcode": "POST"}
_PROVIDABLE = ("PHONE", "ADDRESS", "POST", "TRAINID")


class Goal(NamedTuple):
    """What the user wants in one domain: normalised constraints, and the placeholder classes to be told."""

    constraints: dict[str, str]
    requests: set[str]


class Turn(NamedTuple):
    """A normalised response and state, the active domains, and those that the recorded system had booked."""

    response: str
    state: State
    active_domains: list[str]
    booked: list[str]


class Outcome(NamedTuple):
    """How one domain of a dialogue ended.

    Attributes:
        offer_fault: Why it was not informed, if it was not.
        missing_requests: The requested classes that were never provided.
        offer: The ids that stand as offered, held as bits.
        offered_at: The turn that offered them.
    """

    offer_fault: str | None
    missing_requests: list[str]
    offer: int
    offered_at: int | None


def offer_marker(domain: str) -> str:
    """The placeholder class that makes a reply an offer in `domain`."""
    return "TRAINID" if domain == "train" else "NAME"


def read_goal(goal: Any) -> dict[str, Goal]:
    """Each domain's part of a dialogue's `goal`, which is a mapping or its JSON."""
    try:
        goals = {}
        for domain, wishes in (goal if isinstance(goal, Mapping) else json.loads(goal)).items():
            if domain in DOMAINS and wishes:
                classes = {"trainID": "TRAINID"} if domain == "train" else _VENUE_REQUESTS
                requests = {classes[slot] for slot in wishes.get("reqt", ()) if slot in classes}
                constraints = dict(normalize_constraint(*pair) for pair in wishes.get("info", {}).items())
                goals[domain] = Goal(constraints, requests | ({"REFERENCE"} if "book" in wishes else set()))
    except (AttributeError, TypeError, ValueError) as error:
        raise ManyturnError(f"its goal is malformed ({error})") from None
    return goals


def judge_domain(domain: str, goal: Goal, turns: list[Turn], search: Search) -> Outcome:
    """Whether a dialogue offered and told what one domain's goal asks for.

    Args:
        domain: The domain's name.
        goal: Its goal.
        turns: The whole dialogue.
        search: The database query, whose results are sets of ids held as bits.
    """
    marker = offer_marker(domain)
    offer, offered_at = 0, None
    provided: set[str] = set()
    for index, turn in enumerate(turns):
        if domain not in turn.active_domains:
            continue
        if domain in SEARCHABLE_DOMAINS and marker in turn.response:
            results = search(domain, turn.state[domain]) if domain in turn.state else 0
            if not offer or offer & ~results:
                offer, offered_at = results, index
        provided.update(kind for kind in _PROVIDABLE if kind in turn.response)
        if "REFERENCE" in turn.response and domain in turn.booked:
            provided.add("REFERENCE")

    fault = _offer_fault(domain, goal, offer, offered_at, search)
    return Outcome(fault, sorted(goal.requests - provided), offer, offered_at)


def _offer_fault(domain: str, goal: Goal, offer: int, offered_at: int | None, search: Search) -> str | None:
    if "name" in goal.constraints or domain not in SEARCHABLE_DOMAINS:
        return None
    if not offer and (domain != "train" or "TRAINID" in goal.requests):
        return "nothing was offered" if offered_at is None else f"the state at turn {offered_at} matches nothing"
    if outside := offer & ~search(domain, goal.constraints):
        return f"{outside.bit_count()} of the {offer.bit_count()} offered at turn {offered_at} miss the goal"
    return None
