"""What a line that someone types means to a model, in `manyturn chat` and in the demo alike."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from manyturn.errors import ManyturnError

if TYPE_CHECKING:
    from manyturn.modeling.inference.answering import Answerer
    from manyturn.modeling.inference.messages import Message

_ROLES = {"/tool": "tool", "/bot": "assistant"}
_UNFIT = {
    "/tool": "/tool is for bAbI models; this one takes no search results",
    "/bot": "/bot is for a tracker with --state-only; this model speaks for itself",
}
_BLANK = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]*")


def commands_of(model: "Answerer") -> list[str]:
    """Those of `/tool` and `/bot` that `model` has a use for."""
    applies = {"/tool": model.responder.reads_tool_messages, "/bot": model.task == "dialog-state"}
    return [command for command in _ROLES if applies[command]]


def read_line(model: "Answerer", line: str) -> "Message":
    """The message that a `line` stands for. Only one whose role is `user` awaits an answer.

    Raises:
        ManyturnError: If `model` cannot take it. A blank line is a silence, which only the bAbI models know.
    """
    line = line.strip()
    if _BLANK.fullmatch(line):
        if not model.responder.reads_tool_messages:
            raise ManyturnError("the message is blank; type some words")
        return {"role": "user", "content": ""}
    if not line.startswith("/"):
        return {"role": "user", "content": line}
    word, *rest = line.split(maxsplit=1)
    if (command := word.lower()) not in commands_of(model):
        raise ManyturnError(_UNFIT.get(command, f"{word[:40]} is no command, and a message cannot start with /"))
    if not rest:
        raise ManyturnError(f"{command} needs some text after it")
    return {"role": _ROLES[command], "content": rest[0]}


def call_text(call: Mapping[str, Any]) -> str:
    """One of a reply's `calls` on one line. An action's result may be any object.

    >>> call_text({"name": "book", "arguments": {"shop": "Spokes", "riders": 2}, "result": {"reference": "B17"}})
    "book(shop='Spokes', riders=2) -> {'reference': 'B17'}"
    """
    arguments = ", ".join(f"{name}={value!r}" for name, value in call["arguments"].items())
    return f"{call['name']}({arguments}) -> {call['result']!r}"
