"""The slots of a labelled utterance, marked in its text or listed beside it."""

import ast
import json
import re
import reprlib
from typing import Any, TypedDict

from manyturn.errors import ManyturnError, wrong_type
from manyturn.nlu.labels import read_labels

_NAME_KEYS = ("slot", "entity", "label", "name", "type")
# What follows the words of a Markdown link is an address, not the name of a slot.
_ADDRESS = (
    r"\s*(?:\w+://|www\.|mailto:|tel:\+|[/#<]"
    r"|[\w-]*\.[\w.-]*/"  # shop.example/orders, or ../orders
    r"|[\w.@-]+\.(?:com|org|net|uk|html?|md|pdf|png|jpe?g)\))"
)
_MARK = re.compile(
    rf"""\[ (?P<words>[^\[\]]*) \] (?:
        \( (?!{_ADDRESS}) (?P<name>[^():]*) (?: : (?P<value>[^()]*) )? \)  # [NYC](city), or [NYC](city:New York)
        | (?P<entity> \{{[^{{}}]*\}} | \[\s*\{{[^\[\]]*\}}\s*\] )          # Rasa's [NYC]{{"entity": "city"}}
    )""",
    re.VERBOSE,
)
_BROKEN_MARK = re.compile(rf"\]\((?!{_ADDRESS})|\]\s*\{{\s*[\"']?entity")
_NEAR_MARK = re.compile(r"\[[^\[\]]+\]\s+\(([\w .-]+)\)|\(([\w .-]+)\)\[[^\[\]]+\]")
_FIRST_UNSPACED_SCRIPT = "\u0530"  # scripts beyond Cyrillic may not put spaces around a value


class Slot(TypedDict):
    """A slot's name, its words with their offsets in the utterance, and any value that the file gives it."""

    slot: str
    text: str
    start: int
    end: int
    value: str | None


def unmark(marked: str) -> tuple[str, list[Slot]]:
    """Take the marks out of a text. Markdown links and other brackets stay in it.

    Returns:
        The plain text, and its slots.

    >>> text, (slot,) = unmark("see you [tuesday](date)")
    >>> text, slot["slot"], slot["start"], slot["end"]
    ('see you tuesday', 'date', 8, 15)
    """
    if "]" not in marked:
        return marked, []
    plain, slots, read_to = "", [], 0
    for mark in _MARK.finditer(marked):
        plain += marked[read_to : mark.start()]
        words = mark["words"]
        start = len(plain) + len(words) - len(words.lstrip())
        for name, value in _names_and_values(mark):
            if not words.strip() or not name.strip():
                raise ManyturnError(f"{mark[0]} needs both words and a slot name")
            end = start + len(words.strip())
            slots.append(Slot(slot=name.strip(), text=words.strip(), start=start, end=end, value=_as_text(value)))
        plain, read_to = plain + words, mark.end()
    plain += marked[read_to:]
    if _BROKEN_MARK.search(plain):
        raise ManyturnError("a slot mark is broken; write it as [words](slot)")
    return plain, slots


def near_marks(text: str) -> list[tuple[str, str]]:
    """`(passage, slot name)` pairs for what may be a mistyped mark, such as `[friday] (date)`."""
    if "]" not in text:
        return []
    return [(match[0], (match[1] or match[2]).strip()) for match in _NEAR_MARK.finditer(text)]


def read_listed_slots(text: str, listed: object) -> list[Slot]:
    """Check the slots that a file lists beside a text.

    Args:
        text: The utterance.
        listed: A list of objects with a name and `start` and `end`, or of spaCy's `[start, end, name]`; an object
            keyed by name, as in NLU++; or either printed into a table's cell. A slot with words but no offsets is
            found in the text.
    """
    if isinstance(listed, str):
        listed = _literal(listed) if listed.lstrip().startswith(("[", "{")) else read_labels(listed)
    if isinstance(listed, dict):
        listed = [
            {**entry, "slot": name} if isinstance(entry, dict) else {"slot": name, "text": entry}
            for name, entry in listed.items()
            if entry is not None
        ]
    if listed is not None and not isinstance(listed, list):
        raise wrong_type("slots to be a list, or an object keyed by name", listed)
    return [_listed_slot(text, entry) for entry in listed or ()]


def is_inside_word(text: str, position: int) -> bool:
    """Whether there is a letter or a digit on both sides of `position`, in a script that puts spaces between words."""
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isalnum() and max(pair) < _FIRST_UNSPACED_SCRIPT


def is_at_digits(text: str, position: int) -> bool:
    """Whether a digit stands on just one side of `position`, as in "ref|4821"."""
    return text[position - 1 : position].isdigit() != text[position : position + 1].isdigit()


def _names_and_values(mark: re.Match[str]) -> list[tuple[str, object]]:
    if mark["entity"] is None:
        return [(mark["name"], mark["value"] and mark["value"].strip())]
    written = _literal(mark["entity"])
    entities: list[Any] = written if isinstance(written, list) else [written]
    if not all(isinstance(entity, dict) and isinstance(entity.get("entity"), str) for entity in entities):
        raise ManyturnError(f'{mark[0]} names no slot; write it as [words](slot) or [words]{{"entity": "slot"}}')
    return [(entity["entity"], entity.get("value")) for entity in entities]


def _literal(written: str) -> object:
    """A list or an object, as JSON or Python prints it."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(written.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise ManyturnError(f"cannot read {reprlib.repr(written)} as slots; mark them in the text as [words](slot)")


def _listed_slot(text: str, entry: object) -> Slot:
    if isinstance(entry, list | tuple) and len(entry) == 3:
        entry = dict(zip(("start", "end", "slot"), entry))
    fields = {str(key).strip().lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    name = next((fields[key] for key in _NAME_KEYS if key in fields), None)
    if not isinstance(name, str) or not name.strip():
        raise wrong_type("an object with slot, start and end", entry)
    name, value = name.strip(), fields.get("value", fields.get("values"))  # NLU++ has `values` for a period
    start, end = _offsets(text, name, fields)
    words, said = text[start:end], fields.get("text")
    if said is not None and str(said).lower() != words.lower():
        raise ManyturnError(f"slot {name!r} says {said!r}, but its offsets hold {words!r}{_shift_hint(text, end)}")
    if said is None and value != words and (words != words.strip() or _cuts_word(text, start, end)):
        raise ManyturnError(
            f"slot {name!r} holds {words!r}, which cuts a word or takes in a space; its offsets seem to be shifted"
            f"{_shift_hint(text, end)}"
        )
    # NLU++'s values are always JSON, even those that are strings.
    value = json.dumps(value) if "span" in fields and value is not None else _as_text(value)
    return Slot(slot=name, text=words, start=start, end=end, value=value)


def _offsets(text: str, name: str, fields: dict[str, Any]) -> tuple[int, int]:
    if not fields.keys() & {"span", "start", "end"}:
        words = str(fields.get("text", fields.get("value", ""))).strip()
        places = [one.span() for one in re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE)]
        if not words or len(places) != 1:
            raise ManyturnError(f"slot {name!r} needs a start and an end, as {words!r} is not in the text just once")
        return places[0]
    span = fields.get("span", [fields.get("start"), fields.get("end")])
    if not isinstance(span, list | tuple) or len(span) != 2:
        raise wrong_type(f"slot {name!r} to have a span of start and end", span)
    start, end = (int(float(one)) if re.fullmatch(r"\d{1,9}(\.0)?", str(one).strip()) else -1 for one in span)
    if not 0 <= start < end <= len(text):
        raise ManyturnError(
            f"slot {name!r} runs from {span[0]!r} to {span[1]!r} in a text of {len(text)} characters"
            f"{_shift_hint(text, len(text))}"
        )
    return start, end


def _cuts_word(text: str, start: int, end: int) -> bool:
    return any(is_inside_word(text, edge) and not is_at_digits(text, edge) for edge in (start, end))


def _shift_hint(text: str, end: int) -> str:
    return "" if text[:end].isascii() else "; offsets count characters, not bytes or UTF-16 units"


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, default=str)
