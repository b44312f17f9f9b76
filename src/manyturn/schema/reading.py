"""Services from a schema document, in our own layout or in Schema-Guided Dialogue's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from manyturn.errors import unknown, wrong_type
from manyturn.nlu.ontology import type_from_name
from manyturn.nlu.values import SLOT_TYPES, canonical_value
from manyturn.schema.binding import with_table
from manyturn.schema.document import Part
from manyturn.schema.replies import read_replies
from manyturn.schema.service import Bound, Intent, Service, Slot, in_words
from manyturn.states import name_key

_SERVICE_KEYS = ("description", "slots", "intents", "table", "key", "replies")
_SLOT_KEYS = ("description", "type", "values", "synonyms", "examples", "ask", "label", "phrase", "column", "bound")
_INTENT_KEYS = ("description", "required", "optional", "transactional", "examples", "results", "ask_for")
_SGD_SERVICE_KEYS = ("service_name", "description", "slots", "intents")
_SGD_SLOT_KEYS = ("name", "description", "is_categorical", "possible_values")
_SGD_INTENT_KEYS = ("name", "description", "is_transactional", "required_slots", "optional_slots", "result_slots")
_DESCRIBED_TYPES = {
    "count": r"^(?:the )?(?:number of (?!the |your |an? )|how many )| in (?:days|nights)$",
    "date": r"^(?:the )?(?:[\w-]+ )?date(?: of | for |$)|^(?:the )?day of (?!the week)",
    "time": r"^(?:the )?(?:(?:start|end|arrival|departure|pick-?up|delivery|collection) time$|time of the )",
}
_YES_OR_NO_QUESTION = re.compile(r"whether (?!.*\bor (?!not\b))")  # and not "whether by post or by hand"
_VALUES_TRIED = 20  # of a slot's known values, before believing the type that its name suggests


def read_services(document: Part, folder: Path | None) -> dict[str, Service]:
    """Check a whole document and build its services.

    Args:
        document: A mapping of services by name, or SGD's list of them.
        folder: Where the tables' files are. None leaves the tables unread.
    """
    if not document.value:
        raise document.error("the schema has no service")
    if isinstance(document.value, list):
        named = _by_name(document, "service", "service_name")
        return {name: _sgd_service(name, part) for name, part in _checked_names("service", named)}
    for key in ("slots", "intents"):
        if not document[key].is_empty and document[key]["slots"].is_empty:
            raise document[key].error(f"{key!r} belongs under a service's name, as in 'bikes:', and indented")
    named = document.entries("services by name")
    return {name: _service(name, part, folder) for name, part in _checked_names("service", named)}


def _service(name: str, part: Part, folder: Path | None) -> Service:
    part.check_keys(f"the service {name!r}", _SERVICE_KEYS)
    slot_parts = dict(_checked_names("slot", _named_entries(part["slots"], "slots")))
    slots = {slot: _slot(slot, entry) for slot, entry in slot_parts.items()}
    intent_parts = _checked_names("intent", _named_entries(part["intents"], "intents"))
    intents = {intent: _intent(intent, entry, slots) for intent, entry in intent_parts}
    if not slots and not intents:
        raise part.error(f"the service {name!r} has no slots and no intents")
    key = next(iter(_slot_names(part["key"], slots)), None)
    service = Service(name, part["description"].text() or in_words(name), slots, intents, key)
    service = replace(service, replies=read_replies(part["replies"]))
    if folder is not None and not part["table"].is_empty:
        source = part["table"].value if isinstance(part["table"].value, list) else folder / part["table"].text()
        service = with_table(service, source, part)
    untyped = [slot for slot, entry in slot_parts.items() if entry["type"].is_empty]
    if service.table is not None or part["table"].is_empty:  # an unread table could hold anything
        flags = [slot for slot in untyped if _is_yes_or_no(service, service.slots[slot])]
        closed = {slot: replace(service.slots[slot], values=("yes", "no")) for slot in flags}
        service = replace(service, slots=service.slots | closed)
    return _with_types(service, untyped)


def _is_yes_or_no(service: Service, slot: Slot) -> bool:
    """Whether a slot that lists no values has only those two, by its column or else by its description."""
    if slot.values or slot.examples or slot.bound or slot.name == service.key or slot.synonyms.keys() - {"yes", "no"}:
        return False
    if slot.column is None:
        return bool(_YES_OR_NO_QUESTION.match(slot.description.lower()))
    cells = {cell.casefold() for cell in service.known_values(slot.name)}
    return bool(cells) and (cells <= {"yes", "no", "true", "false"} or cells == {"y", "n"})


def _slot(name: str, part: Part) -> Slot:
    if isinstance(part.value, list):
        raise part.error(f"to list the values of {name!r}, write {{values: [...]}}")
    if not isinstance(part.value, Mapping):
        return Slot(name, part.text() or in_words(name))
    part.check_keys(f"the slot {name!r}", _SLOT_KEYS)
    bound = cast(Bound | None, _choice(part["bound"], "bound", get_args(Bound)))
    values = _listed_values(part["values"])
    synonyms = {}
    meanings = {value.casefold(): value for value in values}
    for value, wordings in part["synonyms"].entries("synonyms as {value: [other wordings]}"):
        listed = next((one for one in values if one.lower() == value.lower()), None)
        if values and listed is None:
            raise wordings.error(unknown(f"value of {name!r}:", value, values))
        synonyms[listed or value] = wordings.texts()
        for wording in wordings.texts():
            meant = meanings.setdefault(wording.casefold(), listed or value)
            if meant != (listed or value):
                raise wordings.error(f"{wording!r} cannot mean both {meant!r} and {value!r}")
    if part["phrase"].text() and part["phrase"].text().count("{value}") != 1:
        raise part["phrase"].error(f"the phrase of {name!r} must have {{value}} once, as in 'at {{value}}'")
    return Slot(
        name,
        description=part["description"].text() or in_words(name),
        type=_choice(part["type"], "slot type", SLOT_TYPES) or "text",
        values=values,
        synonyms=synonyms,
        examples=part["examples"].texts(),
        ask=part["ask"].text() or None,
        column=part["column"].text() or (name if bound else None),
        bound=bound,
        label=part["label"].text() or None,
        phrase=part["phrase"].text() or None,
    )


def _listed_values(part: Part) -> tuple[str, ...]:
    is_unbracketed = isinstance(part.value, str)
    if is_unbracketed or [one.lower() for one in part.texts()] == ["yes/no"]:
        values = re.split(r" *[,;/|] *| or ", "".join(part.texts()))
        if len(values) > 1:
            raise part.error(f"put the values in brackets: [{', '.join(values)}]")
    return part.texts()


def _intent(name: str, part: Part, slots: Mapping[str, Slot]) -> Intent:
    if not isinstance(part.value, Mapping):
        return Intent(name, part.text() or in_words(name))
    part.check_keys(f"the intent {name!r}", _INTENT_KEYS)
    intent = _intent_with_slots(name, part["required"], part["optional"], part["results"], slots)
    for slot, default in intent.defaults.items():
        if slots[slot].values and slots[slot].standard(default) not in slots[slot].values:
            raise part["optional"].error(unknown(f"default of {slot!r}:", default, slots[slot].values))
    ask_for = _slot_names(part["ask_for"], slots)
    if strays := [slot for slot in ask_for if slot not in intent.optional]:
        raise part["ask_for"].error(f"{strays[0]!r} is not among the optional slots of {name!r}")
    return replace(
        intent,
        ask_for=ask_for,
        description=part["description"].text() or in_words(name),
        transactional=part["transactional"].flag(),
        examples=part["examples"].texts(),
    )


def _intent_with_slots(name: str, required: Part, optional: Part, results: Part, slots: Mapping[str, Slot]) -> Intent:
    """`optional` is a list of slots, or a mapping from each to its default."""
    defaults = {}
    if isinstance(optional.value, Mapping):
        for slot, default in optional.entries("slots"):
            own_name = _slot_names(replace(default, value=slot), slots)[0]
            if default.text() not in ("", "dontcare"):
                defaults[own_name] = default.text()
        optional = replace(optional, value=list(optional.value))
    needed, allowed = _slot_names(required, slots), _slot_names(optional, slots)
    if both := [slot for slot in allowed if slot in needed]:
        raise optional.error(f"{both[0]!r} is both required and optional in {name!r}")
    return Intent(name, required=needed, optional=allowed, defaults=defaults, results=_slot_names(results, slots))


def _slot_names(part: Part, slots: Mapping[str, Slot]) -> tuple[str, ...]:
    by_key = {name_key(name): name for name in slots}
    names = []
    for item, written in zip(part.items(), part.texts()):
        # MultiWOZ 2.2 puts the service before each slot's name.
        name = by_key.get(name_key(written)) or by_key.get(name_key(written.partition("-")[2]))
        if name is None and "," in written:
            raise item.error(f"put the slots in brackets: [{written}]")
        if name is None:
            raise item.error(unknown("slot", written, slots))
        names.append(name)
    return tuple(names)


def _sgd_service(name: str, part: Part) -> Service:
    part.check_keys(f"the service {name!r}", _SGD_SERVICE_KEYS)
    slots = {}
    for written, entry in _checked_names("slot", _by_name(part["slots"], "slot")):
        entry.check_keys(f"the slot {written!r}", _SGD_SLOT_KEYS)
        slot = written.removeprefix(f"{name}-")  # as MultiWOZ 2.2 writes it
        listed = tuple(dict.fromkeys(item.text() for item in entry["possible_values"].items()))
        values, examples = (listed, ()) if entry["is_categorical"].flag() else ((), listed)
        slots[slot] = Slot(slot, entry["description"].text(), values=values, examples=examples)
    intents = {}
    for intent, entry in _checked_names("intent", _by_name(part["intents"], "intent")):
        entry.check_keys(f"the intent {intent!r}", _SGD_INTENT_KEYS)
        intents[intent] = replace(
            _intent_with_slots(intent, entry["required_slots"], entry["optional_slots"], entry["result_slots"], slots),
            description=entry["description"].text(),
            transactional=entry["is_transactional"].flag(),
        )
    return _with_types(Service(name, part["description"].text(), slots, intents), untyped=slots)


def _with_types(service: Service, untyped: Iterable[str]) -> Service:
    """Give each of the `untyped` slots the type that its name suggests, unless its values are not of that type."""
    slots = dict(service.slots)
    for name in untyped:
        suggested = _suggested_type(slots[name])
        tried = (service.known_values(name) or slots[name].examples)[:_VALUES_TRIED]
        if all(canonical_value(value, suggested) is not None for value in tried):
            slots[name] = replace(slots[name], type=suggested)
    return replace(service, slots=slots)


def _suggested_type(slot: Slot) -> str:
    if slot.description in SLOT_TYPES:  # as in `opens: time`
        return slot.description
    by_name, description = type_from_name(slot.name), slot.description.lower()
    if by_name != "text" or slot.values or slot.column:
        return by_name
    return next((kind for kind, signs in _DESCRIBED_TYPES.items() if re.search(signs, description)), "text")


def _named_entries(part: Part, kind: str) -> Iterator[tuple[str, Part]]:
    """A mapping by name, or a list of names and of one-entry mappings, which is what a dash on each line gives."""
    for item in part.items():
        if isinstance(item.value, str) and isinstance(part.value, list):
            yield item.text(), replace(item, value=None)
        elif isinstance(part.value, list) and isinstance(item.value, Mapping) and len(item.value) > 1:
            raise item.error(f"write each of the {kind} as its name, a colon and then its keys, indented")
        else:
            yield from item.entries(f"{kind} by name")


def _by_name(part: Part, kind: str, named_by: str = "name") -> Iterator[tuple[str, Part]]:
    for item in part.items():
        if item[named_by].is_empty:
            raise item.error(wrong_type(f"a {kind} with a {named_by!r}", item.value))
        yield item[named_by].text(), item


def _checked_names(kind: str, named: Iterable[tuple[str, Part]]) -> Iterator[tuple[str, Part]]:
    seen = set()
    for name, part in named:
        if not re.search(r"[^\W_]", name):
            raise part.error(f"a {kind} needs a name")
        if kind == "service" and "-" in name:
            raise part.error(f"a service's name cannot have a hyphen, which joins it to a slot's: {name!r}")
        if name_key(name) in seen:
            raise part.error(f"the {kind} {name!r} appears twice")
        seen.add(name_key(name))
        yield name, part


def _choice(part: Part, kind: str, choices: tuple[str, ...]) -> str | None:
    text = part.text().lower()
    if text and text not in choices:
        raise part.error(unknown(kind, part.text(), choices))
    return text or None
