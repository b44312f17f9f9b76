"""Intent and slot names with their descriptions and types."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.files import read_json
from manyturn.nlu.labels import label_key
from manyturn.nlu.lexicon import Lexicon
from manyturn.nlu.utterances import Utterance
from manyturn.nlu.values import SLOT_TYPES

_TYPE_WORDS = {
    "date": {"date", "day"},
    "time": {"time"},
    "money": {"money", "amount", "price", "cost"},
    "count": {"count", "quantity", "kids", "children", "adults", "people", "guests", "rooms"},
}
# Beside one of these, a word such as "day" only says what the slot is about: `day_pass`, `cost_centre`.
_TEXT_WORDS = {"range", "zone", "type", "name", "format", "pass", "centre", "center", "code", "id", "full", "part"}
# Before "time", these make it a length and not a time of day.
_LENGTH_WORDS = {
    *("wait", "waiting", "travel", "journey", "transit", "driving", "walking", "cook", "cooking", "prep"),
    *("preparation", "lead", "response", "run", "running", "processing", "turnaround", "total", "elapsed"),
}
_TYPE_SPELLINGS = {
    **{name: name for name in SLOT_TYPES},
    **dict.fromkeys(("number", "integer", "int"), "count"),
    **dict.fromkeys(("string", "str"), "text"),
}


class Entry(TypedDict, total=False):
    """What an ontology says of a label.

    Only an intent has `keywords`: other words for it. Only a slot has a `type`, and `synonyms`: the value for each
    wording.
    """

    description: str
    domain: list[str]
    keywords: list[str]
    type: str
    synonyms: dict[str, str]


@dataclass
class Ontology:
    """The labels of an NLU model.

    Args:
        intents: Each intent's entry, by name.
        slots: Each slot's entry. One without a type gets that which its name suggests.
    """

    intents: dict[str, Entry] = field(default_factory=dict)
    slots: dict[str, Entry] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.slots = {name: {"type": type_from_name(name), **entry} for name, entry in self.slots.items()}
        for name, entry in self.slots.items():
            if entry["type"] not in SLOT_TYPES:
                raise unknown(f"type of slot {name!r}:", entry["type"], SLOT_TYPES)

    @classmethod
    def from_file(cls, path: str | Path) -> "Ontology":
        """Read a JSON object with `intents`, `slots` or both.

        Args:
            path: The file. Each part lists its labels, or maps each to its entry, its description or a slot's type.
        """
        content = read_json(path)
        with located(path):
            if not isinstance(content, dict) or not content:
                raise wrong_type("an object with the keys 'intents' and 'slots'", content)
            parts = _with_keys(content, ("intents", "slots"))
            return cls(**{kind: _entries(kind, written) for kind, written in parts.items()})

    @classmethod
    def from_rows(cls, rows: Iterable[Utterance]) -> "Ontology":
        """The labels that `rows` use."""
        rows = list(rows)
        intents = sorted({intent for row in rows for intent in row["intents"]})
        slots = sorted({slot["slot"] for row in rows for slot in row["slots"]})
        return cls({name: {} for name in intents}, {name: {} for name in slots})

    def within(self, *domains: str) -> "Ontology":
        """The labels that belong to any of `domains`."""

        def keep(entries: dict[str, Entry]) -> dict[str, Entry]:
            return {name: entry for name, entry in entries.items() if set(domains) & set(entry.get("domain", ()))}

        return Ontology(keep(self.intents), keep(self.slots))


def type_from_name(slot: str) -> str:
    """The type of a slot whose ontology gives none.

    >>> [type_from_name(name) for name in ("arrival_date", "date_to", "time_period", "number", "phone_number")]
    ['date', 'end_date', 'time_period', 'count', 'text']
    """
    phrase = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", slot).lower().strip()
    if re.match("(number|num|no) of ", phrase):
        return "count"
    head = re.split(" of | per ", phrase)[0].split()  # a price per day is no date
    words = set(head)
    # The last word names the thing, as in `day_price`. Of a date and a time, the date is read.
    kinds = [kind for word in head for kind, signs in _TYPE_WORDS.items() if word in signs]
    kind = kinds[-1] if kinds else "text"
    if "date" in words:
        kind = "date"
    if words & _TEXT_WORDS:
        return "text"
    if kind == "time" and words & _LENGTH_WORDS and not words & {"start", "end", "from", "to"}:
        return "time_period"
    if kind in ("date", "time") and "period" in words:
        return f"{kind}_period"
    if kind == "date" and words & {"to", "end", "until"}:
        return "end_date"
    return "count" if phrase == "number" else kind


def _entries(kind: str, written: object) -> dict[str, Entry]:
    if isinstance(written, dict):
        pairs = list(written.items())
    elif isinstance(written, list):
        pairs = [(one.pop("name", None), one) if isinstance(one, dict) else (one, {}) for one in written]
    else:
        raise wrong_type(f"{kind} to be a list of names or an object keyed by name", written)
    entries: dict[str, Entry] = {}
    spellings: dict[str, str] = {}
    for name, entry in pairs:
        if not isinstance(name, str) or not name.strip():
            raise wrong_type(f"each of the {kind} to have a name", name)
        if label_key(name) in spellings:
            raise ManyturnError(f"{spellings[label_key(name)]!r} and {name!r} are one label, and it appears twice")
        spellings[label_key(name)] = name
        with located(name):
            entries[name.strip()] = _entry(entry, is_slot=kind == "slots")
    return entries


def _entry(written: object, is_slot: bool) -> Entry:
    if isinstance(written, str):
        # A slip in the name of a type would pass for a description, and leave the slot as text.
        is_type = is_slot and difflib.get_close_matches(label_key(written), _TYPE_SPELLINGS, cutoff=0.85)
        written = {"type" if is_type else "description": written}
    if written is not None and not isinstance(written, dict):
        raise wrong_type("a description, or an object with one", written)
    keys = ("description", "domain", "type", "synonyms") if is_slot else ("description", "domain", "keywords")
    entry = Entry()
    for key, value in _with_keys(written or {}, keys).items():
        if key == "domain" and isinstance(value, list):
            entry["domain"] = [str(domain) for domain in value]
        elif key == "synonyms":
            entry["synonyms"] = _synonyms(value)
        elif key == "keywords":
            entry["keywords"] = _keywords(value)
        elif not isinstance(value, str):
            raise wrong_type(f"the {key} to be text", value)
        elif key == "domain":
            entry["domain"] = [value]
        elif key == "type":
            entry["type"] = _TYPE_SPELLINGS.get(label_key(value), value)
        else:
            entry["description"] = value
    return entry


def _keywords(written: object) -> list[str]:
    listed = written.split(",") if isinstance(written, str) else written
    if not isinstance(listed, list) or not all(isinstance(one, str) for one in listed):
        raise wrong_type('keywords like ["reserve", "get a table"]', written)
    return list(dict.fromkeys(one.strip() for one in listed if one.strip()))


def _synonyms(written: object) -> dict[str, str]:
    lexicon = Lexicon()
    if not isinstance(written, dict) or not all(isinstance(one, list) for one in written.values()):
        raise wrong_type('synonyms like {"New York": ["NYC", "the big apple"]}', written)
    for value, wordings in written.items():
        for words in wordings:
            lexicon.add_synonym(str(words), value, "synonyms")
    return lexicon.synonyms


def _with_keys(written: dict[str, object], allowed: tuple[str, ...]) -> dict[str, object]:
    """The object with its keys in lower case, and without those that are null."""
    fields: dict[str, object] = {}
    for key, value in written.items():
        if label_key(key) not in allowed:
            raise unknown("key", key, allowed)
        if label_key(key) in fields:
            raise ManyturnError(f"the key {key!r} appears twice")
        if value is not None:
            fields[label_key(key)] = value
    return fields
