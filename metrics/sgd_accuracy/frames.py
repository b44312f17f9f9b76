"""Reading gold and predicted turns as frames: what one turn says about one service."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import as_list
from manyturn.metrics.scorer import refuse_misspelt_keys
from manyturn.states import ABSENT, Slot, StateReader, clean_value, flat_name, name_key

NO_INTENT = "none"
_TURN_KEYS = ("state", "intent", "requested")


@dataclass
class Frame:
    """One service's part of a turn.

    Attributes:
        values: The cleaned spellings of each filled slot. A prediction has one.
        intent: The `name_key` of the active intent.
        requested: The slots that the user asks for.
    """

    values: dict[Slot, list[str]] = field(default_factory=dict)
    intent: str = NO_INTENT
    requested: set[Slot] = field(default_factory=set)


class PredictedTurn(NamedTuple):
    """A turn's frames by service, and which of `intent` and `requested` it gave."""

    frames: dict[str, Frame]
    given: frozenset[str]


def gold_frames(reader: StateReader, state: object, services: Any, intents: Any, requested: Any) -> dict[str, Frame]:
    """The frames of one reference turn, by service.

    Args:
        reader: Learns the names of the services and slots.
        state: The turn's state.
        services: The service of each frame.
        intents: The intent of each frame.
        requested: The slots that the user asks about.
    """
    services, intents = _names(services, "frames"), _names(intents, "intents")
    if len(services) != len(intents):
        raise ManyturnError(f"the reference has {len(intents)} intents for {len(services)} frames")
    frames = {
        reader.learn_domain(service): Frame(intent=name_key(intent)) for service, intent in zip(services, intents)
    }
    for slot, values in reader.learn(state):
        if slot[0] in frames and (spellings := [clean_value(value) for value in values if value.strip()]):
            frames[slot[0]].values[slot] = spellings
    for slot in _requested_slots(requested, reader.learn_slot):
        if slot[0] in frames:
            frames[slot[0]].requested.add(slot)
    return frames


def predicted_turn(reader: StateReader, turn: object, literal_none: Collection[Slot]) -> PredictedTurn:
    """Read one predicted turn.

    Args:
        reader: Knows the references' services and slots.
        turn: A state, or a mapping with `state` and perhaps `intent` and `requested`.
        literal_none: The slots for which "none" is a value, and not a way to leave the slot empty.
    """
    frames: dict[str, Frame] = defaultdict(Frame)
    parts = turn if isinstance(turn, Mapping) and not turn.keys().isdisjoint(_TURN_KEYS) else {"state": turn}
    refuse_misspelt_keys(tuple(parts), _TURN_KEYS)
    if "state" not in parts:
        raise ManyturnError("it has no state")
    for slot, values in reader.entries(parts["state"], one_value=True):
        value = clean_value(values[0]) if values else ""
        if value in ABSENT and not (value == "none" and slot in literal_none):
            continue
        if frames[_with_service(slot)[0]].values.setdefault(slot, [value]) != [value]:
            raise ManyturnError(f"{flat_name(slot)} is given two different values")
    for service, intent in _intents(parts.get("intent")).items():
        frames[reader.domain(service)].intent = name_key(intent or NO_INTENT)
    for slot in _requested_slots(parts.get("requested"), reader.slot):
        frames[slot[0]].requested.add(slot)
    return PredictedTurn(dict(frames), frozenset(parts.keys() & {"intent", "requested"}))


def _intents(intents: object) -> Mapping[str, str | None]:
    if intents is None:
        return {}
    if isinstance(intents, Mapping) and all(
        isinstance(service, str) and isinstance(intent, str | None) for service, intent in intents.items()
    ):
        return intents
    raise wrong_type("intent to map each service to a name or None", intents)


def _requested_slots(requested: Any, resolve: Callable[[str, str], Slot]) -> list[Slot]:
    by_service = requested if isinstance(requested, Mapping) else {"": requested}
    return [
        _with_service(resolve(str(service), name))
        for service, names in by_service.items()
        if names is not None
        for name in _names(list(names) if isinstance(names, Set) else names, "requested slots")
    ]


def _with_service(slot: Slot) -> Slot:
    if not slot[0]:
        raise ManyturnError(f"the slot {slot[1]!r} has no service; write it as 'service-slot'")
    return slot


def _names(names: object, kind: str) -> Sequence[str]:
    listed = as_list(names, f"{kind} to be a list of names")
    if not all(isinstance(name, str) for name in listed):
        raise wrong_type(f"{kind} to be a list of names", names)
    return listed
