"""Turning a delexicalised response into a reply that a person can read."""

import random
import string
from typing import Any

from manyturn.multiwoz import Database, lexicalize
from manyturn.multiwoz.database import Venue, match_key
from manyturn.multiwoz.state import State

_REFERENCE_LENGTH = 8
_TABLE_HELD_FOR = "15 minutes"  # as in every restaurant booking of the corpus; a train has its own duration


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
