"""A user's own annotated dialogues, as rows with the columns of the `multiwoz` dataset."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_records
from manyturn.loaders.base import Row, well_formed
from manyturn.loaders.dialog import Act, Alternatives, Dialog, Utterance
from manyturn.loaders.own_formats import Exchange, written_dialogs
from manyturn.nlu.values import whole_number
from manyturn.schema import Database, Domains, Slot
from manyturn.schema.delexicalization import ANSWERS
from manyturn.schema.placeholders import CHOICE
from manyturn.spans import Span, locate_value
from manyturn.states import ABSENT, clean_value, name_key
from manyturn.text import tidy

_ACT_KEYS = ("domain", "service", "act", "slot", "value", "canonical_value")
_ACT_DOMAINS = ("general", "booking")  # beside the schema's services
_ACT_SLOTS = {"none": "none", "intent": "intent", "count": CHOICE, CHOICE: CHOICE}  # beside a service's own
_BOOKING_ACTS = ("book", "offerbooked", "notify_success")


def read_dialogs(path: str | Path, database: Database, delex: str = "adaptive") -> list[Row]:
    """Read, check and delexicalise a file of dialogues.

    Args:
        path: JSON Lines or JSON, in any layout of `written_dialogs`.
        database: Has the schema that the states must keep to, and the tables whose values become placeholders.
        delex: The placeholders' style, `adaptive` or `classical`.

    Raises:
        ManyturnError: For a mistake, such as a state outside the schema, with its line and turn.
    """
    delexicalizer, reader = database.delexicalizer(delex), _ExchangeReader(database.domains)
    rows = []
    for written in written_dialogs(read_records(path)):
        dialog = Dialog(written.dialog_id, [], [], [])
        for exchange in written.exchanges:
            with well_formed(exchange.place):
                if written.row:
                    reader.check(exchange)
                else:
                    reader.add(exchange, dialog)
        if written.row:
            rows.append(written.row)
        else:
            dialog.booked = _bookings(dialog, database)
            rows.append({**dialog.to_row(delexicalizer), "version": None})
    return rows


class _ExchangeReader:
    """Puts exchanges into the schema's terms."""

    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self.services = domains.schema.services
        self.sole_service = next(iter(self.services)) if len(self.services) == 1 else ""

    def check(self, exchange: Exchange) -> None:
        """A finished row is kept as it is, so only its texts and the names in its states are looked at."""
        self._utterance("user", exchange.user, None)
        self._utterance("system", exchange.system, None)
        self.domains.check_state(self.domains.read_state(exchange.state))

    def add(self, exchange: Exchange, dialog: Dialog) -> None:
        """Append the exchange to `dialog`."""
        dialog.states.append(self._state(exchange.state))
        dialog.user.append(self._utterance("user", exchange.user, exchange.user_acts))
        dialog.system.append(self._utterance("system", exchange.system, exchange.acts))

    def _state(self, written: object) -> Alternatives:
        if written is None:
            raise ManyturnError("it has no state; write {} for an empty one")
        state: Alternatives = {}
        reader = self.domains.reader
        for (service, slot), values in reader.entries(written):
            if not service:
                service, slot = reader.slot(self.sole_service, slot)
            if cleaned := [value for value in map(clean_value, map(tidy, values)) if value not in ABSENT]:
                self.domains.check_state({service: [slot]})
                if service in self.services and slot in self.services[service].slots:
                    cleaned = [_listed(value, self.services[service].slots[slot]) for value in cleaned]
                if state.setdefault(service, {}).setdefault(slot, cleaned) != cleaned:
                    raise ManyturnError(f"its state gives {service}-{slot} twice")
        return {service: self._in_schema_order(service, slots) for service, slots in state.items()}

    def _in_schema_order(self, service: str, slots: dict[str, list[str]]) -> dict[str, list[str]]:
        order = self.services[service].slots if service in self.services else ()
        return {slot: slots[slot] for slot in order if slot in slots} | slots

    def _utterance(self, speaker: str, text: object, written_acts: object) -> Utterance:
        if not isinstance(text, str):
            raise wrong_type(f"the {speaker}'s words", text)
        text = tidy(text)
        if written_acts is None:
            return Utterance(text)
        if not isinstance(written_acts, list):
            raise wrong_type("a list of acts", written_acts)
        acts = list(map(self._act, written_acts))
        return Utterance(text, acts, list(_spans_of(acts, text)))

    def _act(self, written: object) -> Act:
        if not isinstance(written, Mapping) or not isinstance(written.get("act"), str):
            raise wrong_type("an act such as {'domain': ..., 'act': ..., 'slot': ..., 'value': ...}", written)
        for key in written:
            if key not in _ACT_KEYS:
                raise unknown("key of an act:", key, _ACT_KEYS)
        name = str(written.get("slot") or "none")
        default_domain = self.sole_service or ("general" if name == "none" else "")
        domain, slot = self.domains.reader.slot(written.get("domain") or written.get("service") or default_domain, name)
        if not domain:
            raise ManyturnError(f"the act {written['act']!r} needs its domain")
        if domain not in (*self.domains.names, *_ACT_DOMAINS):
            raise unknown("service", domain, self.domains.names)
        if domain in self.services and slot not in self.services[domain].slots:
            if name_key(slot) not in _ACT_SLOTS:
                raise unknown(f"slot of {domain}", slot, self.services[domain].slots)
            slot = _ACT_SLOTS[name_key(slot)]
        value = "none" if written.get("value") is None else tidy(str(written["value"])).lower()
        return {"domain": domain, "act": written["act"].strip().lower(), "slot": slot, "value": value}


def _listed(value: str, slot: Slot) -> str:
    """The value of a closed slot as the schema lists it, in lower case. An open slot's stays as it is."""
    if not slot.values or value == "dontcare":
        return value
    if slot.standard(value) in slot.values:
        return slot.standard(value).lower()
    number = whole_number(value)
    if number is not None and str(number) in slot.values:
        return str(number)
    raise unknown(f"value of {slot.name}", value, slot.values)


def _spans_of(acts: list[Act], text: str) -> Iterator[Span]:
    for act in acts:
        is_a_value = act["slot"] not in ("none", "intent") and act["value"] not in (*ABSENT, *ANSWERS, "?")
        if is_a_value and (place := locate_value(text, act["value"], near_word=0)):
            yield Span(*place, act["slot"], None if act["domain"] in _ACT_DOMAINS else act["domain"])


def _bookings(dialog: Dialog, database: Database) -> list[list[str]] | None:
    """At each turn, the services whose acts have reported a booking so far."""
    if all(turn.acts is None for turn in dialog.system):
        return None
    booked: set[str] = set()
    bookings = []
    for turn, domain in zip(dialog.system, dialog.turn_domains(database.domains)):
        if domain and any(act["act"] in _BOOKING_ACTS for act in turn.acts or ()):
            booked.add(domain)
        bookings.append(sorted(booked))
    return bookings
