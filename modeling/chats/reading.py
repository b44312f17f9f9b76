"""Reading a user's own chats."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located, wrong_type
from manyturn.files import read_records
from manyturn.modeling.chats.rows import ChatRow
from manyturn.modeling.inference.messages import read_messages, spoken_turns

_ID_KEYS = ("dialog_id", "dialogue_id", "id")
# Other keys are taken for notes about a dialogue, but these would hold a part of it.
_SPEECH_KEYS = ("messages", "utterances", "completion", "response", "reply", "answer", "chosen", "rejected")


def read_dialogs(path: str | Path) -> list[ChatRow]:
    """Read a file of chats, and say what in it is not speech.

    Args:
        path: JSON Lines, or a JSON list. Each record has either chat `messages` or plain `utterances`.

    Raises:
        ManyturnError: For the first record that is not a whole dialogue, with its line.
    """
    rows: list[ChatRow] = []
    unspoken: Counter[str] = Counter()
    for position, (place, record) in enumerate(read_records(path)):
        with located(place):
            fields = _by_plain_key(record)
            if _speech_key(fields) == "messages":
                messages = read_messages(fields["messages"])
                unspoken.update(message["role"] for message in messages if message["role"] in ("system", "tool"))
                utterances = spoken_turns(messages)
            else:
                utterances = _read_utterances(fields["utterances"])
            _check_dialog(utterances)
        dialog_id = next((fields[key] for key in _ID_KEYS if key in fields), position)
        rows.append({"dialog_id": str(dialog_id), "utterances": utterances})
    for role, count in unspoken.items():
        print(f"{path}: leaving out the {role} messages ({count:,}), which are not speech", file=sys.stderr)
    return rows


def _by_plain_key(record: dict[str, Any]) -> dict[str, Any]:
    """The record under lower-case keys, and without the nulls that tables put in for keys which a row lacks."""
    fields = {}
    for key, value in record.items():
        if value is None:
            continue
        plain = key.strip().lower()
        if plain in fields:
            raise ManyturnError(f"the key {plain!r} appears twice")
        fields[plain] = value
    return fields


def _speech_key(fields: dict[str, Any]) -> str:
    found = [key for key in _SPEECH_KEYS if key in fields]
    if "messages" not in found and "utterances" not in found:
        raise ManyturnError(f"no key 'messages' or 'utterances'; it has {', '.join(fields) or 'no values'}")
    if len(found) > 1:
        raise ManyturnError(f"it has both {found[0]!r} and {found[1]!r}; put the whole dialogue in {found[0]!r} alone")
    return found[0]


def _read_utterances(utterances: object) -> list[str]:
    if not isinstance(utterances, list):
        raise wrong_type("utterances to be a list of strings", utterances)
    for number, text in enumerate(utterances, 1):
        if not isinstance(text, str):
            raise wrong_type(f"utterance {number} to be a string", text)
    return utterances


def _check_dialog(utterances: list[str]) -> None:
    if len(utterances) < 2:
        raise ManyturnError("a dialogue needs an utterance and a reply")
    for number, text in enumerate(utterances, 1):
        if not text.strip():
            raise ManyturnError(f"utterance {number} is empty")
