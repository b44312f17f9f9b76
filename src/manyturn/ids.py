"""The ids of dialogues and other rows."""

from collections.abc import Iterable
from typing import Final

from manyturn.states import name_key

ID: Final = "dialog_id"
_ID_KEYS = ("dialogid", "dialogueid", "dialid", "dialogidx", "dialogueidx", "id", "conversationid", "convid")


def normalize_id(dialog_id: object) -> str:
    """The form in which ids are compared: they match ignoring case and a `.json` ending."""
    if isinstance(dialog_id, float) and dialog_id.is_integer():  # as pandas writes a column of numbers with a gap
        dialog_id = int(dialog_id)
    return str(dialog_id).strip().lower().removesuffix(".json")


def id_key(keys: Iterable[object]) -> str | None:
    """Which of a record's keys, or of a table's columns, holds the id.

    >>> id_key(["text", "dialogueId"]), id_key(["text"])
    ('dialogueId', None)
    """
    names = {name_key(key): key for key in keys if isinstance(key, str)}
    return next((names[usual] for usual in _ID_KEYS if usual in names), None)
