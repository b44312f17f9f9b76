"""Which of a table's headings, or of a record's keys, hold an utterance's text, intents, slots and id."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from manyturn.states import name_key

HEADINGS = {
    "text": ("text", "utterance", "utterances", "sentence"),
    "intents": ("intents", "intent", "labels", "label"),
    "slots": ("slots", "entities", "spans"),
    "id": ("id",),
}
FIELD_OF = {heading: field for field, headings in HEADINGS.items() for heading in headings}
SETTINGS = {"text": "text_column", "intents": "intent_column", "slots": "slot_column", "id": "id_column"}
NAMING_HINT = "name other columns with text_column= and intent_column=, or --text-column and --intent-column"
TEXT_HINT = "name another column with --text-column"
NO_COLUMN = "-"

# Beside a usual heading these hold something else, as a category is then the group that an intent belongs to.
_IF_ALONE = {"text": ("message", "query", "question", "phrase"), "intents": ("category", "categories")}
_FURTHER_INTENT = re.compile(r"(intent|label)s?\d+|(primary|secondary|first|second|third)(intent|label)")

FieldOf = Mapping[str, str | None]
"""For each heading or key, which of `text`, `intents`, `slots` and `id` it holds, if any."""


@dataclass(frozen=True)
class Columns:
    """The headings that the user has named. A file that lacks one is read by the usual headings.

    Attributes:
        text: The heading of the utterances.
        intents: That of their intents. Like the next two, it may be `-`, for none at all.
        slots: That of their listed slots.
        id: That of their ids.
        required: Whether it is an error, and not just worth a remark, that no file has a named column.
        recalled: The fields whose headings are those of a model's training, which no file need have.
    """

    text: str | None = None
    intents: str | None = None
    slots: str | None = None
    id: str | None = None
    required: bool = True
    recalled: frozenset[str] = frozenset()

    @classmethod
    def from_settings(cls, settings: object, required: bool = True) -> "Columns":
        """The columns that a recipe, or a command's arguments, name as `text_column` and the like."""
        named: dict[str, Any] = {field: getattr(settings, setting, None) for field, setting in SETTINGS.items()}
        return cls(**named, required=required)

    def recalling(self, recipe: Mapping[str, Any]) -> "Columns":
        """These columns and, for each field that they leave open, any that a saved `recipe` names."""
        saved: dict[str, Any] = {
            field: str(heading)
            for field, setting in SETTINGS.items()
            if field not in self.named and (heading := recipe.get(setting)) and heading != NO_COLUMN
        }
        return replace(self, **saved, recalled=frozenset(saved))

    @property
    def named(self) -> dict[str, str]:
        """The heading of each field that has been given one."""
        return {field: heading for field in SETTINGS if (heading := getattr(self, field))}

    @property
    def left_out(self) -> set[str]:
        """The fields that are not to be read."""
        return {field for field, heading in self.named.items() if heading == NO_COLUMN}

    def expected(self, labelled: bool) -> list[tuple[str, ...]]:
        """The groups of headings by which a table's header is found. A `labelled` table has intents too."""
        groups = {"text": (*HEADINGS["text"], *_IF_ALONE["text"])}
        if labelled and self.intents != NO_COLUMN:
            groups["intents"] = (*HEADINGS["intents"], "intent1", "label1", *_IF_ALONE["intents"])
        named = self.named
        return [(named[field], *usual) if field in named else usual for field, usual in groups.items()]

    def fields(self, keys: Iterable[str]) -> FieldOf:
        """What each of one file's `keys` holds."""
        by_key = {name_key(heading): field for field, heading in self.named.items() if heading != NO_COLUMN}
        chosen = {key: by_key.get(name_key(key)) for key in keys}
        settled = {*chosen.values(), *self.left_out}
        fields = {
            key: field or (None if field_named(key) in settled else field_named(key)) for key, field in chosen.items()
        }
        for field, headings in _IF_ALONE.items():
            if field not in {*settled, *fields.values()}:
                fields |= {key: field for key in fields if not fields[key] and name_key(key) in headings}
        return fields


def field_named(key: str) -> str | None:
    """Which of `text`, `intents`, `slots` and `id` a key or a heading usually stands for, if any."""
    return "intents" if is_further_intent(key) else FIELD_OF.get(name_key(key))


@functools.lru_cache(1024)
def is_further_intent(key: str) -> bool:
    """Whether `key` is one of several that each hold an intent, such as "Intent 2"."""
    return _FURTHER_INTENT.fullmatch(name_key(key)) is not None
