"""Prompts for state tracking, written from a schema."""

import json
import random
import re

from manyturn.errors import ManyturnError, unknown
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.prompted.prompts import JsonSchema, Prompts, Question, object_form
from manyturn.modeling.prompted.reading import json_object
from manyturn.modeling.prompted.template import Template
from manyturn.multiwoz import domains_for, is_multiwoz
from manyturn.schema import Schema, Service, Slot
from manyturn.states import ABSENT, clean_value, flat_name, name_key

FlatState = dict[str, str]
UNREADABLE = "???"  # has no letter or digit, so that not even a fuzzy match gives it credit
# A synonym that MultiWOZ's validation states use as a value of its own. The scorer tells it from "yes".
_ANNOTATED_SYNONYM = "free"
_WRAPPER = re.compile(r"(belief|dialog|dialogue|current)?state|slots|slotvalues")  # as `name_key` spells them


class StatePrompts(Prompts[FlatState]):
    """Asks for the state after each user turn as JSON. An example is one turn of a dialogue.

    Args:
        schema: The services of the rows and of the examples.
        template: A user's wording.
        per_dialog: Name each dialogue's own services and list only those, as Schema-Guided Dialogue's protocol allows.
    """

    instruction = (
        "Track what the user has asked for so far. Answer with JSON alone, from slot to value, and leave out slots "
        'that have none. "dontcare" marks no preference. Where a slot lists values, use one of them.\n\n{{schema}}'
    )

    def __init__(self, schema: Schema, template: Template | None = None, per_dialog: bool = False) -> None:
        super().__init__(template)
        self.schema, self.per_dialog = schema, per_dialog
        self.domains = domains_for(schema)
        # MultiWOZ's annotators rewrote times, where other corpora keep the speaker's words.
        times = 'a time like "09:30"' if is_multiwoz(schema) else ""
        self._listings = {name: _listing(service, times) for name, service in schema.services.items()}
        self._slots = {name: schema.slot(name) for name in schema.state_slots}

    def ask(self, row: Row, shots: list[Row]) -> list[Question]:
        examples = []
        for shot in shots:
            turn = shown_turn(shot)
            examples.append((self._input(shot, turn), self.answers(shot)[turn]))
        services = dict.fromkeys(name for dialog in (*shots, row) for name in self._services(dialog))
        listing, form = "\n\n".join(self._listings[name] for name in services), self._form(row)
        turns = range(len(row["user"]))
        return [Question(self.template.chat(listing, examples, self._input(row, turn)), form) for turn in turns]

    def answers(self, row: Row) -> list[str]:
        """Their slots are in the schema's order, which a reply must keep under `structured=exact`."""
        answers = []
        for entries in row["state"]:
            values = {entry["slot"]: entry["values"][0] for entry in entries if entry["values"]}
            state = {name: values[name] for name in self._slots if name in values}
            answers.append(json.dumps(state, ensure_ascii=False))
        return answers

    def read(self, reply: str, row: Row) -> FlatState:
        state: FlatState = {}
        services = self._services(row)
        found = json_object(reply, one_value=True)
        wrapper = next((key for key in found if _WRAPPER.fullmatch(name_key(key))), None)
        for written, values in self.domains.reader.entries({"state": found[wrapper]} if wrapper else found):
            domain, name = self._meant(*written, services)
            key = flat_name((domain, name))
            offered = {_standard(value, self._slots.get(key)) for value in values}
            if value := max(offered, default=""):
                if domain not in (services if self.per_dialog else self.domains.names):
                    raise unknown("service", domain, services)
                if not name or len(offered) > 1 or state.setdefault(key, value) != value:
                    raise ManyturnError(f"{key} is no slot with one value")
        return state

    def wrong(self, row: Row) -> FlatState:
        """One wrong slot in every service, since a figure may look at only one of them."""
        services = map(self.schema.service, self._services(row))
        return {f"{service.name}-{slot}": UNREADABLE for service in services for slot in service.state_slots[:1]}

    def _meant(self, domain: str, name: str, services: list[str]) -> tuple[str, str]:
        """A slot's service and name, where a reply left out the only service or wrote the service twice."""
        if not domain and len(services) == 1:
            return self.domains.reader.slot(services[0], name)
        if flat_name((domain, name)) not in self._slots:
            inner = self.domains.reader.slot("", name)
            if inner[0] == domain:
                return inner
        return domain, name

    def _services(self, row: Row) -> list[str]:
        return row["domains"] if self.per_dialog else list(self.schema.services)

    def _input(self, row: Row, turn: int) -> str:
        heading = f"services: {', '.join(row['domains'])}\n" if self.per_dialog else ""
        return heading + transcript(row, turn)

    def _form(self, row: Row) -> JsonSchema:
        properties: dict[str, JsonSchema] = {}
        for name in self.schema.subset(self._services(row)).state_slots:
            values = self._slots[name].values
            properties[name] = {"type": "string", "enum": [*values, "dontcare"]} if values else {"type": "string"}
        return object_form(properties)


def transcript(row: Row, turn: int) -> str:
    """What was said in the dialogue `row`, up to the user's words at `turn`."""
    lines = []
    for user, system in zip(row["user"][:turn], row["system"]):
        lines += [f"user: {user}", f"system: {system}"]
    return "\n".join([*lines, f"user: {row['user'][turn]}"])


def shown_turn(shot: Row) -> int:
    """The turn of an example dialogue that prompts show."""
    return random.Random(shot["dialog_id"]).randrange(len(shot["user"]))


def _listing(service: Service, times: str) -> str:
    lines = [f"{service.name}: {service.description}"]
    for name in service.state_slots:
        slot = service.slots[name]
        values = ", ".join(slot.values) or (times if slot.type == "time" else "")
        lines.append(f"{service.name}-{name}: {slot.description}" + (f" ({values})" if values else ""))
    return "\n".join(lines)


def _standard(written: str, slot: Slot | None) -> str:
    """A value as the schema spells it, or nothing for an empty slot. A slot may list "None" as a real value."""
    value = clean_value(written)
    if slot and value != _ANNOTATED_SYNONYM:
        value = slot.standard(value)
        if value in slot.values:
            return value
    return "" if value in ABSENT else value
