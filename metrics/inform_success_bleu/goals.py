"""Whether one dialogue met its user's goal."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError
from manyturn.metrics.inform_success_bleu.search import Search
from manyturn.metrics.inform_success_bleu.states import normalize_constraint
from manyturn.multiwoz.ontology import DOMAINS, SEARCHABLE_DOMAINS
from manyturn.multiwoz.state import State

_VENUE_REQUESTS = {"phone": "PHONE", "address": "ADDRESS", "postcode": "POST"}
_PROVIDABLE = ("PHONE", "ADDRESS", "POST", "TRAINID")


class Goal(NamedTuple):
    constraints: dict[str, str]
    requests: set[str]


class Turn(NamedTuple):
    response: str
    state: State
    active_domains: list[str]
    booked: list[str]


class Outcome(NamedTuple):
    offer_fault: str | None
    missing_requests: list[str]


def read_goal(goal: Any) -> dict[str, Goal]:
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
    marker = "TRAINID" if domain == "train" else "NAME"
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

    fault = None
    if "name" in goal.constraints or domain not in SEARCHABLE_DOMAINS:
        pass
    elif not offer and (domain != "train" or "TRAINID" in goal.requests):
        fault = "nothing was offered" if offered_at is None else f"the state at turn {offered_at} matches nothing"
    elif outside := offer & ~search(domain, goal.constraints):
        fault = f"{outside.bit_count()} of the {offer.bit_count()} offered at turn {offered_at} miss the goal"
    return Outcome(fault, sorted(goal.requests - provided))
