"""Replacing a schema's values with placeholders."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from manyturn.nlu.values import clock_time, whole_number
from manyturn.schema.placeholders import CHOICE, check_style, placeholder_name
from manyturn.schema.service import Service
from manyturn.spans import Phrases, Span, replace_spans
from manyturn.states import DONTCARE, State
from manyturn.text import match_key, normalize_text

if TYPE_CHECKING:
    from manyturn.schema.database import Database

ANSWERS = frozenset({"yes", "no", "true", "false", *DONTCARE})  # values that are everyday words, and stay
_CODE = re.compile(r"\b(?=[a-z-]*\d)(?=[\d-]*[a-z])[a-z\d][a-z\d-]{4,}\b(?<!\d[ap]m)|\b\d{6,}\b", re.IGNORECASE)
_TIME = re.compile(r"\b\d\d?(?::\d\d(?: ?[ap]m)?| ?[ap]m)\b", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?<![\w.,:/-])(?:\d+(?:[.,]\d+)*|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)(?![\w/]|[.,:]\d)",
    re.IGNORECASE,
)
_ROWS_CONSULTED = 20  # for the numbers that a reply may quote


class Delexicalizer:
    """Turns "Spokes is on 01223 111" into "[value_shop] is on [value_phone]".

    It finds the values of the state, of the tables and of the slots' lists, and then times, numbers and references.
    The longest match wins.

    Args:
        database: The tables, with their schema.
        style: `adaptive` gives `[value_phone]`, and `classical` gives `[bikes_phone]`.
    """

    def __init__(self, database: "Database", style: str = "adaptive") -> None:
        check_style(style)
        self.database = database
        self.style = style
        self._phrases = functools.cache(self._service_phrases)

    def __call__(self, text: str, state: object = None, domain: str | None = None, spans: Iterable[Span] = ()) -> str:
        """The normalised text with placeholders.

        Args:
            text: An utterance.
            state: The dialogue's state, in any form. It helps to tell one slot from another.
            domain: The service that the text is about. By default the text and the state suggest one.
            spans: Where values are known to stand.
        """
        domains = self.database.domains
        nested = domains.read_state(state or {})
        return self.apply(text, nested, domain or domains.named_in(text) or domains.of_turn("", nested), spans)

    def apply(self, text: str, state: State, domain: str | None, spans: Iterable[Span] = ()) -> str:
        """As a call does, for a nested state and a domain that is already settled."""
        given = [span._replace(domain=span.domain or domain) for span in spans]
        services = self.database.schema.services
        found = [
            span
            for service in ([services[domain]] if domain in services else services.values())
            for span in self._find(text, service, state.get(service.name, {}))
            if not any(map(span.overlaps, given))
        ]
        return normalize_text(self.replace(text, [*given, *found]))

    def replace(self, text: str, spans: Iterable[Span]) -> str:
        """Put placeholders in place of the spans, and change nothing else."""
        return replace_spans(text, spans, lambda span: placeholder_name(span.domain, span.slot, self.style))

    def _find(self, text: str, service: Service, stated: dict[str, str]) -> Iterator[Span]:
        """Possibly overlapping spans. Of two readings of the same words, the likelier comes first."""
        yield from _phrases_of(service, stated.items()).find(text)
        listed = list(self._phrases(service.name).find(text))
        yield from listed
        if service.reference_slots:
            yield from (Span(*code.span(), service.reference_slots[0], service.name) for code in _CODE.finditer(text))
        figures = [*_TIME.finditer(text), *_NUMBER.finditer(text)]
        if figures:
            named = [text[span.start : span.end] for span in listed if span.slot == service.key]
            slots = self._slots_by_figure(service, stated, named)
            for figure in figures:
                if slot := slots.get(_figure_key(figure[0])):
                    yield Span(*figure.span(), slot, service.name)

    def _slots_by_figure(self, service: Service, stated: dict[str, str], named: list[str]) -> dict[str, str]:
        """A bare time or number is a value only if the state, a row in question or the count of matches is it."""
        facts = list(stated.items())
        if service.name in self.database.searchable:
            in_question = [{str(service.key): name} for name in named] or [stated]
            rows = [row for wanted in in_question for row in self.database.query(service.name, wanted, _ROWS_CONSULTED)]
            cells = [cell for row in rows for cell in row.items()]
            count = [(CHOICE, str(self.database.count(service.name, stated)))]
            facts += cells + count if named or len(rows) == 1 else count + cells
        slots: dict[str, str] = {}
        for slot, value in facts:
            slots.setdefault(_figure_key(value), slot)
        return slots

    def _service_phrases(self, name: str) -> Phrases:
        service = self.database.schema.services[name]
        # A value that two slots share, such as a station, goes to the row's name or else to the earlier slot.
        slots = sorted(service.slots, key=lambda slot: slot != service.key)
        return _phrases_of(service, ((slot, value) for slot in slots for value in service.known_values(slot)))


def _phrases_of(service: Service, values: Iterable[tuple[str, str]]) -> Phrases:
    """Every wording of the `(slot, value)` pairs, bar bare figures and answers, which could mean anything."""
    entries = []
    for name, value in values:
        if value.lower() in ANSWERS or _is_figure(value):
            continue
        others = service.slots[name].synonyms.get(service.slots[name].standard(value), ())
        entries += [(wording, name, service.name) for wording in (value, *others)]
    return Phrases(entries)


def _is_figure(value: str) -> bool:
    is_short_number = _NUMBER.fullmatch(value) and len(match_key(value)) < 7  # a longer one is a phone number
    return bool(is_short_number or _TIME.fullmatch(value))


def _figure_key(text: str) -> str:
    """The same for `7pm` and `19:00`, for `four` and `4`, and for `12.50` and `12.5`."""
    if _TIME.fullmatch(text):
        return clock_time(text) or text
    if re.fullmatch(r"\d+\.\d+", text):
        return text.rstrip("0").rstrip(".")
    number = whole_number(text) if _NUMBER.fullmatch(text) else None
    return text if number is None else str(number)
