"""Dataset rows as annotated turns. What a row does not annotate is worked out from its states, or left unknown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from manyturn.modeling.tracker.queries import plain_name
from manyturn.schema import Schema, Service

SlotName = tuple[str, str]  # service and slot


class Act(NamedTuple):
    """A dialogue act. `slot` and `value` may be empty."""

    service: str
    act: str
    slot: str
    value: str


@dataclass
class Turn:
    """A user's turn.

    Attributes:
        system: What the system said before it; empty at the start.
        user: What the user said.
        state: Each filled slot's spellings, any of which is right.
        intents: Each service's active intent, where it has one.
        concerned: The services that the turn is about, or None where that is unknown.
        system_acts: The acts of `system`, or None where they are unknown.
        user_acts: The same for `user`.
    """

    system: str
    user: str
    state: dict[SlotName, list[str]]
    intents: dict[str, str]
    concerned: list[str] | None
    system_acts: list[Act] | None
    user_acts: list[Act] | None


@dataclass
class Dialog:
    """The services that a dialogue may be about, and its turns."""

    services: list[str]
    turns: list[Turn]


def exchange_texts(row: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each user's turn in a row, after what the system said before it."""
    return list(zip(["", *row["system"]], row["user"]))


def services_of(row: Mapping[str, Any], schema: Schema) -> list[str]:
    """The services that the tracker is told about.

    Schema-Guided Dialogue gives each dialogue its own, as part of the task. Elsewhere they are the whole schema.
    """
    return list(row["domains"] if row.get("frames") else schema.services)


def annotated_dialog(row: Mapping[str, Any], schema: Schema) -> Dialog:
    """Read a row with the columns of `sgd`, or just `user`, `system` and `state`."""
    services = services_of(row, schema)
    slots = {f"{name}-{slot}": (name, slot) for name in services for slot in schema.services[name].state_slots}
    turns: list[Turn] = []
    for number, (system, user) in enumerate(exchange_texts(row)):
        state = {slots[one["slot"]]: one["values"] for one in row["state"][number] if one["slot"] in slots}
        turn = Turn(system, user, state, dict(turns[-1].intents) if turns else {}, None, None, None)
        if row.get("frames"):
            _read_frames(turn, row, number)
        else:
            _infer_frames(turn, turns[-1].state if turns else {}, [schema.services[name] for name in services])
        turns.append(turn)
    return Dialog(services, turns)


def _read_frames(turn: Turn, row: Mapping[str, Any], number: int) -> None:
    turn.concerned = row["frames"][number]
    for service, intent in zip(row["frames"][number], row["intents"][number]):
        turn.intents.pop(service, None)
        if intent != "NONE":
            turn.intents[service] = intent
    turn.user_acts = _acts(row["user_acts"][number])
    turn.system_acts = _acts(row["acts"][number - 1]) if number else []


def _acts(acts: list[dict[str, str]]) -> list[Act]:
    return [Act(act["domain"], act["act"], act["slot"], "" if act["value"] == "none" else act["value"]) for act in acts]


def _infer_frames(turn: Turn, before: dict[SlotName, list[str]], services: list[Service]) -> None:
    changed = {name for (name, slot), values in turn.state.items() if before.get((name, slot)) != values}
    named = [service for service in services if plain_name(service.name) in turn.user.lower()]
    concerned = [service for service in services if service.name in changed] or (named if len(named) == 1 else [])
    turn.concerned = [service.name for service in concerned] or None
    for service in concerned:
        filled = {slot for name, slot in turn.state if name == service.name}
        if intent := _simplest_intent(service, filled):
            turn.intents[service.name] = intent


def _simplest_intent(service: Service, filled: set[str]) -> str | None:
    """The intent that takes most of the filled slots; a search rather than a transaction where both do."""
    ranked = sorted(
        service.intents.values(),
        key=lambda intent: (len(filled.difference(intent.arguments)), intent.transactional),
    )
    searchable = {slot for one in ranked if not one.transactional for slot in one.arguments}
    fitting = [intent for intent in ranked if intent.transactional == bool(filled - searchable)] or ranked
    return fitting[0].name if fitting else None
