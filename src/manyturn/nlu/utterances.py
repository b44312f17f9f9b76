"""Reading labelled utterances: NLU++ JSON, JSON Lines, or a CSV with slots marked inline."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located, wrong_type
from manyturn.files import read_records
from manyturn.tables import read_table

Row = dict[str, Any]
TEXT_HEADINGS = ("text", "utterance", "utterances", "sentence")
INTENT_HEADINGS = ("intents", "intent", "labels", "label")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_CHARACTERS = 100_000
_MARKED = re.compile(r"\[([^\[\]]*)\]\(([^()]*)\)")
_BROKEN_MARK = re.compile(r"\]\(|\[[^\[\]]+\] \(\w+\)")


def read_utterances(path: str | Path) -> list[Row]:
    """Rows of `text`, `intents` and `slots`, as in the `nlupp` dataset."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ManyturnError(f"{path}: save the sheet as CSV UTF-8")
    is_json = suffix in JSON_SUFFIXES
    records = read_records(path) if is_json else read_table(path, {"text": TEXT_HEADINGS, "intents": INTENT_HEADINGS})
    rows = []
    for place, record in records:
        with located(place):
            rows.append(_row({key.strip().lower(): value for key, value in record.items()}))
    if not rows:
        raise ManyturnError(f"{path}: no utterances")
    return rows


def unify_spelling(rows: list[Row], known: Iterable[str] = ()) -> list[Row]:
    """Labels that differ only in case, spacing or a full stop are one, spelt as in `known` or as first seen."""
    spellings = {_label_key(name): name for name in known}

    def spelt(name: str) -> str:
        return spellings.setdefault(_label_key(name), name)

    return [
        {
            **row,
            "intents": list(dict.fromkeys(map(spelt, row["intents"]))),
            "slots": [{**slot, "slot": spelt(slot["slot"])} for slot in row["slots"]],
        }
        for row in rows
    ]


def unmark(marked: str) -> tuple[str, list[Row]]:
    """Take the marks out of the text.

    >>> text, (slot,) = unmark("see you [tuesday](date)")
    >>> text, slot["slot"], slot["start"], slot["end"]
    ('see you tuesday', 'date', 8, 15)
    """
    plain, *pieces = _MARKED.split(marked)
    places = []
    for words, name, following in zip(pieces[::3], pieces[1::3], pieces[2::3]):
        if not words.strip() or not name.strip():
            raise ManyturnError(f"[{words}]({name}) needs both words and a slot name")
        start = len(plain) + len(words) - len(words.lstrip())
        places.append((name, start, start + len(words.strip())))
        plain += words + following
    if _BROKEN_MARK.search(plain):
        raise ManyturnError("a slot mark is broken; write it as [words](slot), with no space between ] and (")
    return plain, [_slot(plain, {"slot": name, "start": start, "end": end}) for name, start, end in places]


def _label_key(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


def _row(record: dict[str, Any]) -> Row:
    text = next((record[key] for key in TEXT_HEADINGS if key in record), None)
    if not isinstance(text, str) or not text.strip():
        raise wrong_type("the text of an utterance", text)
    if len(text) > MAX_CHARACTERS:
        raise ManyturnError(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    intents = next((record[key] for key in INTENT_HEADINGS if key in record), None) or []
    if isinstance(intents, str):
        intents = re.split(r"[,;|\n]", intents)
    if not isinstance(intents, list) or not all(isinstance(intent, str) for intent in intents):
        raise wrong_type("intents to be a list of names", intents)
    if (slots := record.get("slots")) is None:
        text, slots = unmark(text)
    else:
        slots = [_slot(text, slot) for slot in _listed(slots)]
    intents = list(dict.fromkeys(filter(None, map(str.strip, intents))))
    return {"text": text, "intents": intents, "slots": sorted(slots, key=lambda slot: slot["start"])}


def _listed(slots: Any) -> list[Any]:
    """NLU++ keys its slots by name, gives a `span`, and has `values` for a period."""
    if isinstance(slots, list):
        return slots
    if not isinstance(slots, dict):
        raise wrong_type("slots to be a list, or an object keyed by name", slots)
    listed = []
    for name, slot in slots.items():
        if not isinstance(slot, dict) or not isinstance(slot.get("span"), list) or len(slot["span"]) != 2:
            raise wrong_type(f"slot {name!r} to have a span of start and end", slot)
        value = slot.get("value", slot.get("values"))
        value = None if value is None else json.dumps(value)
        listed.append({**slot, "slot": name, "start": slot["span"][0], "end": slot["span"][1], "value": value})
    return listed


def _slot(text: str, slot: Any) -> Row:
    if not isinstance(slot, dict) or not isinstance(slot.get("slot"), str):
        raise wrong_type("an object with slot, start and end", slot)
    name, start, end, value = slot["slot"].strip(), slot.get("start"), slot.get("end"), slot.get("value")
    start, end = (int(one) if isinstance(one, float) and one.is_integer() else one for one in (start, end))
    if type(start) is not int or type(end) is not int or not 0 <= start < end <= len(text):
        raise ManyturnError(f"slot {name!r} runs from {start!r} to {end!r} in a text of {len(text)} characters")
    if "text" not in slot and text[start:end] != text[start:end].strip():
        raise ManyturnError(f"slot {name!r} holds {text[start:end]!r}; its offsets seem to be shifted")
    if str(slot.get("text", text[start:end])).lower() != text[start:end].lower():
        raise ManyturnError(f"slot {name!r} says {slot['text']!r}, but its offsets hold {text[start:end]!r}")
    value = value if value is None or isinstance(value, str) else json.dumps(value)
    return {"slot": name, "text": text[start:end], "start": start, "end": end, "value": value}
