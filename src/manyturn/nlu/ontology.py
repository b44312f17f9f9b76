"""Intent and slot names with their descriptions and types."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.files import read_json
from manyturn.nlu.values import SLOT_TYPES

_TYPE_WORDS = {
    "date": {"date", "day"},
    "time": {"time"},
    "money": {"money", "amount", "price", "cost"},
    "count": {"count", "quantity", "kids", "children", "adults", "people", "guests", "rooms"},
}


@dataclass
class Ontology:
    """`intents` and `slots` map each name to its `description`, its `domain` list and, for a slot, its `type`."""

    intents: dict[str, dict[str, Any]] = field(default_factory=dict)
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.slots = {name: {"type": type_from_name(name), **entry} for name, entry in self.slots.items()}
        for name, entry in self.slots.items():
            if entry["type"] not in SLOT_TYPES:
                raise unknown(f"type of slot {name!r}:", entry["type"], SLOT_TYPES)

    @classmethod
    def from_file(cls, path: str | Path) -> "Ontology":
        content = read_json(path)
        with located(path):
            if not isinstance(content, dict) or not content or content.keys() - {"intents", "slots"}:
                raise wrong_type("an object with the keys 'intents' and 'slots'", content)
            return cls(**{kind: _entries(kind, entries) for kind, entries in content.items()})

    @classmethod
    def from_rows(cls, rows: Iterable[dict[str, Any]]) -> "Ontology":
        rows = list(rows)
        intents = sorted({intent for row in rows for intent in row["intents"]})
        slots = sorted({slot["slot"] for row in rows for slot in row["slots"]})
        return cls({name: {} for name in intents}, {name: {} for name in slots})

    def within(self, *domains: str) -> "Ontology":
        def keep(entries: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
            return {name: entry for name, entry in entries.items() if set(domains) & set(entry.get("domain", ()))}

        return Ontology(keep(self.intents), keep(self.slots))


def type_from_name(slot: str) -> str:
    """The type of a slot whose ontology gives none.

    >>> [type_from_name(name) for name in ("arrival_date", "date_to", "time_period", "number", "phone_number")]
    ['date', 'end_date', 'time_period', 'count', 'text']
    """
    words = set(slot.lower().replace("-", " ").replace("_", " ").split())
    kind = next((kind for kind, signs in _TYPE_WORDS.items() if words & signs), "text")
    if words & {"range", "zone", "type", "name"}:
        return "text"
    if kind in ("date", "time") and "period" in words:
        return f"{kind}_period"
    if kind == "date" and words & {"to", "end", "until"}:
        return "end_date"
    return "count" if words == {"number"} else kind


def _entries(kind: str, entries: Any) -> dict[str, dict[str, Any]]:
    if isinstance(entries, list) and all(isinstance(name, str) for name in entries):
        return {name: {} for name in entries}
    if not isinstance(entries, dict):
        raise wrong_type(f"{kind} to be a list of names or an object keyed by name", entries)
    entries = {name: {"description": entry} if isinstance(entry, str) else entry for name, entry in entries.items()}
    for name, entry in entries.items():
        if not isinstance(entry, dict) or not isinstance(entry.get("description", ""), str):
            raise ManyturnError(f"{name}: {wrong_type('a description, or an object with one', entry)}")
        for key in entry.keys() - {"description", "domain", "type"}:
            raise unknown(f"key of {name!r}:", key, ["description", "domain", "type"])
    return entries
