"""The layouts in which people write annotated dialogues."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.loaders.base import well_formed
from manyturn.loaders.sgd.rows import exchanges, turn_acts

Record = dict[str, Any]  # one JSON object
_ID_KEYS = ("dialog_id", "dialogue_id", "id")
_NEEDED = ("user", "system", "state")
_PARTS = (*_NEEDED, "acts", "user_acts")
_ROW_COLUMNS = (*_PARTS, "domains", "goal", "user_delex", "system_delex", "reference", "booked", "version")


@dataclass
class Exchange:
    """A user's turn, the state after it and the system's reply, unchecked. `place` says where they are written."""

    place: str
    user: object
    system: object
    state: object
    acts: object = None
    user_acts: object = None


@dataclass
class WrittenDialog:
    """A dialogue's exchanges. `row` is the record itself, if that is already a dataset's row."""

    dialog_id: str
    exchanges: list[Exchange]
    row: Record | None = None


def written_dialogs(records: list[tuple[str, Record]]) -> Iterator[WrittenDialog]:
    """The dialogues in a file's `(location, record)` pairs.

    A record is one of these:

    - a dialogue whose `user`, `system` and `state`, and optionally `acts` and `user_acts`, are parallel lists;
    - a dialogue whose `turns` each have those keys;
    - one such turn, with the id of its dialogue, whose other turns stand next to it;
    - a dialogue in the format of Schema-Guided Dialogue or MultiWOZ 2.2.

    The first kind is a finished row if it also has `system_delex`. Without an id, a dialogue gets its number.
    """
    places: dict[str, str] = {}
    for number, group in enumerate(_grouped(records), 1):
        place, record = group[0]
        dialog_id = _id_of(record) or str(number)
        if dialog_id in places:
            raise ManyturnError(f"{place}: the id {dialog_id!r} is also that of {places[dialog_id]}")
        places[dialog_id] = place
        if _is_one_exchange(record):
            yield WrittenDialog(dialog_id, [_exchange(*pair) for pair in group])
        elif "turns" in record:
            yield WrittenDialog(dialog_id, _from_turns(place, record["turns"]))
        else:
            yield WrittenDialog(dialog_id, _from_columns(place, record), _as_row(place, dialog_id, record))


def _grouped(records: list[tuple[str, Record]]) -> list[list[tuple[str, Record]]]:
    """The records of each dialogue."""
    groups: list[list[tuple[str, Record]]] = []
    open_id = None
    for place, record in records:
        own_id = _id_of(record) if _is_one_exchange(record) else None
        if _is_one_exchange(record) and own_id is None:
            raise ManyturnError(f"{place}: a turn on a line of its own needs a 'dialog_id'")
        if own_id is None or own_id != open_id:
            groups.append([])
        groups[-1].append((place, record))
        open_id = own_id
    return groups


def _id_of(record: Record) -> str | None:
    return next((str(record[key]) for key in _ID_KEYS if record.get(key) is not None), None)


def _is_one_exchange(record: Record) -> bool:
    return isinstance(record.get("user"), str)


def _check_keys(place: str, record: object) -> None:
    """Other keys are the user's own notes, unless one looks like a slip for a key that is missing."""
    if not isinstance(record, dict):
        raise ManyturnError(f"{place}: {wrong_type('a turn with user, system and state', record)}")
    missing = [key for key in _PARTS if key not in record]
    for key in record:
        if key not in _ROW_COLUMNS and difflib.get_close_matches(key.lower(), missing, cutoff=0.8):
            raise ManyturnError(f"{place}: {unknown('key', key, missing)}")
    for key in _NEEDED:
        if key in missing:
            raise ManyturnError(f"{place}: no {key!r}; a dialogue needs 'user', 'system' and 'state' for each turn")


def _exchange(place: str, record: Record) -> Exchange:
    _check_keys(place, record)
    return Exchange(place, *map(record.get, _PARTS))


def _from_columns(place: str, record: Record) -> list[Exchange]:
    _check_keys(place, record)
    columns = {key: record[key] for key in _PARTS if key in _NEEDED or record.get(key) is not None}
    for key, column in columns.items():
        if not isinstance(column, list) or not column:
            raise ManyturnError(f"{place}: {wrong_type(f'{key!r} to be a list with one item per turn', column)}")
        if len(column) != len(record["user"]):
            raise ManyturnError(f"{place}: 'user' has {len(record['user'])} turns and {key!r} has {len(column)}")
    return [
        Exchange(f"{place}, turn {number}", **dict(zip(columns, parts)))
        for number, parts in enumerate(zip(*columns.values()), 1)
    ]


def _as_row(place: str, dialog_id: str, record: Record) -> Record | None:
    replies = record.get("system_delex")
    if replies is None:
        return None
    if not isinstance(replies, list) or [type(reply) for reply in replies] != [str] * len(record["user"]):
        raise ManyturnError(f"{place}: {wrong_type('system_delex to be a list with one text per turn', replies)}")
    return dict.fromkeys(_ROW_COLUMNS) | record | {"dialog_id": dialog_id}


def _from_turns(place: str, turns: object) -> list[Exchange]:
    if not isinstance(turns, list) or not turns:
        raise ManyturnError(f"{place}: {wrong_type('a list of turns', turns)}")
    if isinstance(turns[0], dict) and "speaker" in turns[0]:
        with well_formed(place):
            return list(_from_frames(place, turns))
    return [_exchange(f"{place}, turn {number}", turn) for number, turn in enumerate(turns, 1)]


def _from_frames(place: str, turns: list[Record]) -> Iterator[Exchange]:
    """A service without a frame in a turn keeps its state. MultiWOZ 2.2's frames have no acts."""
    has_acts = any(frame.get("actions") for turn in turns for frame in turn["frames"])
    state: dict[str, Record] = {}
    for number, (user, system) in enumerate(zip(*exchanges(turns)), 1):
        for frame in user["frames"]:
            slot_values = frame["state"]["slot_values"].items()
            own = {slot.removeprefix(f"{frame['service']}-"): values for slot, values in slot_values}
            state = {**state, frame["service"]: own}
        acts = (turn_acts(system), turn_acts(user)) if has_acts else (None, None)
        yield Exchange(f"{place}, turn {number}", user["utterance"], system["utterance"], state, *acts)
