"""Chatting: messages into a history, and a predicted turn into a reply that a person can read."""

import random

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.modeling.inference.rows import Answer
from manyturn.schema import Database
from manyturn.states import State
from manyturn.text import match_key, normalize_text


def chat_history(messages: list[Message]) -> list[str]:
    """Normalised utterances that alternate from the user's first to the user's last."""
    if any(message["role"] == "tool" for message in messages):
        raise ManyturnError("this model queries its own database and takes no tool messages")
    return list(map(normalize_text, spoken_turns([{"role": "user", "content": ""}, *messages])))


def chat_reply(turn: PredictedTurn, history: list[str], database: Database | None) -> Answer:
    """The pipeline's output for a predicted turn.

    Args:
        turn: What the model wrote.
        history: The result of `chat_history`.
        database: Fills in the response. A model that only tracks the state has none.
    """
    state, response, acts = turn["state"], turn.get("response", ""), turn.get("acts", [])
    filled = ""
    if database:
        domains, latest = database.domains, next(reversed(state), None)
        domain = next((act["domain"] for act in acts if act["domain"] in domains.names), None)
        domain = domain or domains.of_turn(history[-1], state, state, latest)
        filled = _fill_response(response, state, domain, history, database)
    answer = {**turn, "response": filled, "state": state, "acts": acts, "response_delex": response}
    if "alternatives" in turn:
        answer["alternatives"] = [
            chat_reply({"state": state, **one}, history, database) for one in turn["alternatives"]
        ]
    return answer


def _fill_response(response: str, state: State, domain: str | None, history: list[str], database: Database) -> str:
    """Bookings are simulated: the same conversation always gets the same made-up details."""
    slots = state.get(domain or "", {})
    rng = random.Random(repr((history[:1], domain, sorted(slots.items()))))
    values = {**slots, **database.simulated_booking(domain, rng)} if domain else {}
    rows = _rows_meant(domain, slots, history, database) if domain else []
    return database.lexicalize(response, domain, rows, values, missing="unknown")


def _rows_meant(domain: str, slots: dict[str, str], history: list[str], database: Database) -> list[dict[str, str]]:
    """The rows that match, with those mentioned last first, so that a follow-up is about the one that was offered."""
    service = database.schema.services.get(domain)
    key = service.key if service else None
    if key is None:
        return database.query(domain, slots)
    # A name settles which row is meant, whatever was asked for before it.
    named = database.query(domain, {key: slots[key]}) if slots.get(key, "dontcare") != "dontcare" else []
    said = [match_key(text) for text in reversed(history)]

    def recency(row: dict[str, str]) -> tuple[int, int]:
        name = match_key(str(row.get(key, "")).lower().removeprefix("the "))
        for age, text in enumerate(said):
            if name and name in text:
                return age, text.index(name)
        return len(said), 0

    return sorted(named or database.query(domain, slots), key=recency)
