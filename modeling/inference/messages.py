"""Chat messages, the input of the `dialog-response` pipeline."""

import itertools
from collections.abc import Mapping
from typing import Any

from manyturn.errors import ManyturnError, located, unknown, wrong_type

ROLES = ("user", "assistant", "tool", "system")
MAX_CHARACTERS = 1_000_000

Message = dict[str, Any]
"""A `role` and its `content`, with any other keys that the caller gave it."""


def check_messages(messages: object) -> list[Message]:
    """As `read_messages`, for `messages` that await a reply."""
    checked = read_messages(messages)
    if checked[-1]["role"] not in ("user", "tool"):
        raise ManyturnError("the last message must be the user's or a tool's")
    return checked


def spoken_turns(messages: list[Message]) -> list[str]:
    """What the user and the assistant said. Messages in a row from one of them are one turn."""
    spoken = (message for message in messages if message["role"] in ("user", "assistant"))
    runs = itertools.groupby(spoken, key=lambda message: message["role"])
    return [" ".join(message["content"].strip() for message in run) for _, run in runs]


def read_messages(messages: object) -> list[Message]:
    """Checked copies of chat messages, with their roles in lower case."""
    if not isinstance(messages, list | tuple) or not messages:
        raise wrong_type("a list of messages like [{'role': 'user', 'content': 'hello'}]", messages)
    checked = []
    for index, message in enumerate(messages):
        with located(f"message {index}"):
            if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
                raise wrong_type("a mapping with a role and text as its content", message)
            if (role := str(message.get("role")).lower()) not in ROLES:
                raise unknown("role", message.get("role"), ROLES)
            checked.append({**message, "role": role})
    if sum(len(message["content"]) for message in checked) > MAX_CHARACTERS:
        raise ManyturnError(f"the conversation is longer than the limit of {MAX_CHARACTERS:,} characters")
    return checked
