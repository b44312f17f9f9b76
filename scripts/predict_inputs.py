"""Reading the utterances or conversations that `manyturn predict` is to answer, one at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError, located
from manyturn.nlu.columns import TEXT_HINT, FieldOf
from manyturn.nlu.labels import label_key
from manyturn.nlu.slots import unmark
from manyturn.nlu.sources import Part, Source
from manyturn.states import name_key

_OTHER_FIELDS = {"dialogid": "dialog_id", "dialogueid": "dialog_id", "messages": "messages"}
_KEPT = ("id", "dialog_id", "text")
_RECORDS_SURVEYED = 1000  # for their keys, since a row of a labelled file may lack intents


class Input(NamedTuple):
    """What is to be answered.

    Attributes:
        place: Where it stands, for use in errors.
        kept: Its `id`, `dialog_id` and `text`, where it has them, which the answer repeats.
        messages: Its conversation, if it has one.
        size: About how many characters the model will read.
    """

    place: str
    kept: dict[str, Any]
    messages: Any
    size: int


def read_inputs(source: Source, slots: Iterable[str] = ()) -> Iterator[Input]:
    """Every input in `source`. There is at least one, and each has a text or messages.

    Args:
        source: The user's files.
        slots: The model's slots, whose marks are taken out even of a file without intents.
    """
    slot_keys = set(map(label_key, slots))
    inputs = (one for part in source.parts() for one in _inputs(source, part, slot_keys))
    if (first := next(inputs, None)) is None:
        raise ManyturnError(f"{', '.join(source.files) or 'the dataset'}: nothing to answer, as it is empty")
    yield first
    yield from inputs
    source.check_named_columns()


def _inputs(source: Source, part: Part, slot_keys: set[str]) -> Iterator[Input]:
    records = iter(part.records)
    first = list(itertools.islice(records, _RECORDS_SURVEYED))
    field_of = _fields(source, [key for _, record in first for key in record])
    for place, record in itertools.chain(first, records):
        if not record.keys() <= field_of.keys():
            field_of = _fields(source, [*field_of, *record])
        with located(place):
            one = _input(place, record, field_of, slot_keys)
        yield one


def _fields(source: Source, keys: list[str]) -> FieldOf:
    return {key: field or _OTHER_FIELDS.get(name_key(key)) for key, field in source.fields(keys).items()}


def _input(place: str, record: dict[str, Any], field_of: FieldOf, slot_keys: set[str]) -> Input:
    fields: dict[str | None, Any] = {}
    for key, value in record.items():
        field = field_of[key]
        is_kept = field in _KEPT and not isinstance(value, list)
        if (is_kept or field == "messages") and fields.setdefault(field, value) != value:
            raise ManyturnError(f"two keys could hold the {field}")
    messages = fields.get("messages")
    if "text" not in fields and messages is None:
        raise ManyturnError(f"no key 'text' or 'messages'; it has {', '.join(record) or 'none'}; {TEXT_HINT}")
    if isinstance(text := fields.get("text"), str):
        fields["text"] = unmark(text)[0] if "intents" in field_of.values() else _without_marks_of(text, slot_keys)
    kept = {field: fields[field] for field in _KEPT if field in fields}
    return Input(place, kept, messages, len(str(messages or fields.get("text"))))


def _without_marks_of(text: str, slot_keys: set[str]) -> str:
    """In a file without intents, brackets are the user's own unless they all mark the model's slots."""
    try:
        plain, marks = unmark(text)
    except ManyturnError:
        return text
    return plain if all(label_key(mark["slot"]) in slot_keys for mark in marks) else text
