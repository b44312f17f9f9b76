"""Chatting: messages into a history, and a predicted turn into a reply that a person can read."""

import random
import string
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.multiwoz import Database, lexicalize, normalize_text
from manyturn.multiwoz.database import Venue, match_key
from manyturn.multiwoz.domains import domain_of_turn
from manyturn.multiwoz.ontology import DOMAINS
from manyturn.multiwoz.state import State

_REFERENCE_LENGTH = 8
_TABLE_HELD_FOR = "15 minutes"  # as in every restaurant booking of the corpus; a train has its own duration


def chat_history(messages: list[Message]) -> list[str]:
    """Normalised utterances that alternate from the user's first to the user's last."""
    if any(message["role"] == "tool" for message in messages):
        raise ManyturnError("this model queries its own database and takes no tool messages")
    return list(map(normalize_text, spoken_turns([{"role": "user", "content": ""}, *messages])))


def chat_reply(turn: dict[str, Any], history: list[str], database: Database | None) -> dict[str, Any]:
    state, response, acts = turn["state"], turn.get("response", ""), turn.get("acts", [])
    domain = next((act["domain"] for act in acts if act["domain"] in DOMAINS), None)
    domain = domain or domain_of_turn(history[-1], state, state, next(reversed(state), None))
    filled = fill_response(response, state, domain, history, database) if database else ""
    return {**turn, "response": filled, "state": state, "acts": acts, "response_delex": response}


def fill_response(response: str, state: State, domain: str | None, history: list[str], database: Database) -> str:
    """Bookings are simulated: the same conversation always gets the same reference, car and phone number."""
    slots = state.get(domain or "", {})
    rng = random.Random(repr((history[:1], domain, sorted(slots.items()))))
    values: dict[str, Any] = {
        **slots,
        "ref": "".join(rng.choices(string.ascii_uppercase + string.digits, k=_REFERENCE_LENGTH)),
    }
    venues: list[Venue] = []
    if domain == "taxi":
        for fleet in database.tables.get("taxi", [])[:1]:
            values["car"] = f"{rng.choice(fleet['taxi_colors'])} {rng.choice(fleet['taxi_types'])}"
        values["phone"] = "07" + "".join(rng.choices(string.digits, k=9))
    elif domain:
        values["duration"] = _TABLE_HELD_FOR
        # A name settles which venue is meant, whatever was asked for before it.
        named = database.query(domain, {"name": slots["name"]}) if slots.get("name", "dontcare") != "dontcare" else []
        venues = _mentioned_first(named or database.query(domain, slots), history)
    return lexicalize(response, venues, values, missing="unknown")


def _mentioned_first(venues: list[Venue], history: list[str]) -> list[Venue]:
    """So that a follow-up question is answered about the venue that was offered."""
    said = [match_key(text) for text in reversed(history)]

    def recency(venue: Venue) -> tuple[int, int]:
        name = match_key(str(venue.get("name") or venue.get("trainid") or "").lower().removeprefix("the "))
        return next(((age, text.index(name)) for age, text in enumerate(said) if name and name in text), (len(said), 0))

    return sorted(venues, key=recency)
