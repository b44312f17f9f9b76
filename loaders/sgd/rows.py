"""The row that a dialogue in the schema-guided format becomes."""

import json
import re
from typing import Any

from manyturn.errors import ManyturnError, unknown
from manyturn.loaders.base import Row
from manyturn.schema import Schema
from manyturn.spans import Span, replace_spans

Turn = dict[str, Any]  # as in the files
Frame = dict[str, Any]
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def dialog_row(dialog: dict[str, Any], schema: Schema) -> Row:
    """Every column that the dialogue and its split's `schema` settle."""
    user, system = exchanges(dialog["turns"])
    services = [schema.service(name) for name in dialog["services"]]
    return {
        "dialog_id": str(dialog["dialogue_id"]),
        "domains": dialog["services"],
        "categorical_slots": [
            f"{service.name}-{slot.name}" for service in services for slot in service.slots.values() if slot.values
        ],
        "service_intents": [
            {
                "service": service.name,
                "name": intent.name,
                "transactional": intent.transactional,
                "defaults": _to_json(intent.defaults),
            }
            for service in services
            for intent in service.intents.values()
        ],
        "user": [turn["utterance"] for turn in user],
        "system": [turn["utterance"] for turn in system],
        "user_delex": [_delexicalized(turn, schema) for turn in user],
        "system_delex": [_delexicalized(turn, schema) for turn in system],
        "state": _states(user, schema),
        "frames": [[frame["service"] for frame in turn["frames"]] for turn in user],
        "intents": [[frame["state"]["active_intent"] for frame in turn["frames"]] for turn in user],
        "requested": [_requested(turn) for turn in user],
        "user_acts": [turn_acts(turn) for turn in user],
        "acts": [turn_acts(turn) for turn in system],
        "user_spans": [_spans(turn) for turn in user],
        "system_spans": [_spans(turn) for turn in system],
        "calls": [[_call(frame) for frame in turn["frames"] if "service_call" in frame] for turn in system],
    }


def exchanges(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The user's turns and the system's, which must alternate."""
    if not turns or [turn["speaker"] for turn in turns] != ["USER", "SYSTEM"] * (len(turns) // 2):
        raise ManyturnError("its turns do not alternate between USER and SYSTEM")
    return turns[::2], turns[1::2]


def turn_acts(turn: Turn) -> list[dict[str, str]]:
    """One act for each value. As in MultiWOZ, `none` stands for no slot or no value."""
    acts = []
    for frame in turn["frames"]:
        for action in frame["actions"]:
            act = {"domain": frame["service"], "act": action["act"].lower(), "slot": action["slot"] or "none"}
            values = action["values"] or ["none"]
            for value, canonical in zip(values, action.get("canonical_values") or values, strict=True):
                acts.append({**act, "value": value, "canonical_value": canonical})
    return acts


def _states(user: list[Turn], schema: Schema) -> list[list[dict[str, Any]]]:
    """A turn has frames only for the services that it concerns; the others keep their states."""
    latest: dict[str, list[dict[str, Any]]] = {}
    states = []
    for turn in user:
        for frame in turn["frames"]:
            service, slot_values = schema.service(frame["service"]), frame["state"]["slot_values"]
            for slot, values in slot_values.items():
                if slot not in service.slots:
                    raise unknown(f"slot of {service.name}", slot, service.slots)
                if not isinstance(values, list):
                    raise ManyturnError(f"the values of {slot} are not a list")
            latest[service.name] = [
                {"slot": f"{service.name}-{slot}", "values": values} for slot, values in slot_values.items()
            ]
        states.append([entry for entries in latest.values() for entry in entries])
    return states


def _requested(turn: Turn) -> list[str]:
    return [f"{frame['service']}-{slot}" for frame in turn["frames"] for slot in frame["state"]["requested_slots"]]


def _spans(turn: Turn) -> list[dict[str, Any]]:
    return [
        {"slot": f"{frame['service']}-{span['slot']}", "start": span["start"], "end": span["exclusive_end"]}
        for frame in turn["frames"]
        for span in frame["slots"]
    ]


def _call(frame: Frame) -> dict[str, str]:
    return {
        "service": frame["service"],
        "name": frame["service_call"]["method"],
        "arguments": _to_json(frame["service_call"]["parameters"]),
        "results": _to_json(frame.get("service_results", [])),
    }


def _delexicalized(turn: Turn, schema: Schema) -> str:
    """Counts and categorical values have no spans, so they are replaced where the text has an act's value as it is."""
    text = turn["utterance"]
    spans = [Span(own["start"], own["exclusive_end"], own["slot"]) for one in turn["frames"] for own in one["slots"]]
    for frame in turn["frames"]:
        slots = schema.service(frame["service"]).slots
        for action in frame["actions"]:
            slot = action["slot"]
            if action["values"] and (slot == "count" or (slot in slots and slots[slot].values)):
                for value in action["values"]:
                    if place := _only_place(text, value, slot, spans):
                        spans.append(place)
    # Sorted, so that words which two slots share get the same placeholder in whichever order the file lists them.
    return replace_spans(text, sorted(spans), lambda span: f"value_{span.slot}")


def _only_place(text: str, value: str, slot: str, taken: list[Span]) -> Span | None:
    """Where `value` stands outside the `taken` spans. With two such places, nothing says which is meant."""
    found = re.finditer(rf"(?<!\w){re.escape(value)}(?!\w|[.,:]\d)", text, re.IGNORECASE)
    places = [Span(*match.span(), slot) for match in found]
    free = [place for place in places if not any(map(place.overlaps, taken))]
    return free[0] if len(free) == 1 else None
