"""Finding the answer among the thoughts, remarks and wrappers that a chat model writes around it."""

import json
import re
from typing import Any

from manyturn.errors import ManyturnError, wrong_type

_THOUGHTS_OPEN = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_THOUGHTS_CLOSE = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_BRACED_REMARK = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}")
_MOST_REMARKS = 20
_FENCED = re.compile(r"```(?:[\w-]*[ \t\r]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')  # and so not a placeholder in braces
_SPEAKERS = ("response", "reply", "system", "assistant", "bot")
_SPEAKER_LABEL = re.compile(rf"\A(?:{'|'.join(_SPEAKERS)}):", re.IGNORECASE)
_NEXT_USER_TURN = re.compile(r"\nuser:", re.IGNORECASE)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|“([^“”]*)”|`([^`]*)`|'((?:[^']|\b'\b)*)'""", re.DOTALL)
_MOST_WRAPPERS = 5


def ends_reasoning(reply: str) -> bool:
    """Whether `reply` has the tag that closes a model's thoughts."""
    return bool(_THOUGHTS_CLOSE.search(reply))


def after_reasoning(reply: str) -> str:
    """A `reply` without the thoughts that some models write first. Those that were cut off run to its end."""
    return _THOUGHTS_OPEN.split(_THOUGHTS_CLOSE.split(reply)[-1])[0]


def json_object(reply: str, one_value: bool = False) -> dict[str, Any]:
    """The first object in a reply, with numbers read as text.

    Args:
        reply: What the model wrote. A remark such as `{slot: value}` may come first.
        one_value: Refuse a key that is repeated with another value.

    Raises:
        ValueError: If there is none. A part of an object that was cut off does not count.
    """
    reply, start = after_reasoning(reply), 0
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_consistent if one_value else None)
    for _ in range(_MOST_REMARKS):
        start = reply.index("{", start)
        try:
            return decoder.raw_decode(reply, start)[0]
        except RecursionError:
            raise ManyturnError("nested too deeply") from None
        except json.JSONDecodeError:
            if not (remark := _BRACED_REMARK.match(reply, start)):
                raise
            start = remark.end()
    raise ManyturnError("the reply has no JSON object")


def _consistent(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ManyturnError(f"{key} has several values")
    return found


def spoken_words(reply: str) -> str:
    """What a `reply` says to the user, without a code fence, quotation marks, a speaker's label or JSON around it.

    >>> spoken_words('```json\\n{"response": "Which day?"}\\n```')
    'Which day?'

    Raises:
        ValueError: If it says nothing.
    """
    words = _NEXT_USER_TURN.split(after_reasoning(reply).strip())[0].strip()
    for _ in range(_MOST_WRAPPERS):
        words = _unwrapped(words).strip()
    if not words:
        raise ManyturnError("the reply is empty")
    return words


def _unwrapped(text: str) -> str:
    """`text` without its outermost wrapper, if it has one."""
    if _OBJECT_START.match(text):
        fields = {key.lower(): value for key, value in json_object(text).items()}
        words = next((fields[key] for key in (*_SPEAKERS, "text", "message", "content") if key in fields), None)
        if not isinstance(words, str):
            raise wrong_type("a response", fields)
        return words
    if (fenced := _FENCED.search(text)) and fenced[1].strip():
        return fenced[1]
    if quoted := _QUOTED.fullmatch(text):
        return "".join(filter(None, quoted.groups())).replace('\\"', '"')
    return _SPEAKER_LABEL.sub("", text.replace("```", ""))
