"""Replacing slot values with placeholders."""

from collections.abc import Iterable
from typing import Any

from manyturn.multiwoz.database import Database
from manyturn.multiwoz.domains import domain_of_turn
from manyturn.multiwoz.ontology import DOMAINS, check_style, placeholder
from manyturn.multiwoz.spans import Span, without_overlaps
from manyturn.multiwoz.state import State, read_state
from manyturn.multiwoz.text import normalize_text
from manyturn.multiwoz.value_matching import IDENTIFIERS, ValueMatcher


def replace_spans(text: str, spans: Iterable[Span], style: str = "adaptive") -> str:
    """Put placeholders in place of the spans, and change nothing else."""
    pieces, position = [], 0
    for span in without_overlaps(span for span in spans if placeholder(span.domain, span.slot)):
        pieces += [text[position : span.start], f"[{placeholder(span.domain, span.slot, style)}]"]
        position = span.end
    return "".join([*pieces, text[position:]])


class Delexicalizer:
    """`style` is `adaptive`, giving `[value_phone]`, or `classical`, giving `[hotel_phone]`."""

    def __init__(self, database: Database | None = None, style: str = "adaptive") -> None:
        check_style(style)
        self.style = style
        self.matcher = ValueMatcher(database or Database.load())

    def __call__(self, text: str, state: Any = None, domain: str | None = None, spans: Iterable[Span] = ()) -> str:
        """Normalised `text` with placeholders. `state`, in any form, and `domain` help to tell slots apart."""
        nested = read_state(state or {})
        return self.apply(text, nested, domain or domain_of_turn(text, {}) or domain_of_turn("", nested), spans)

    def apply(self, text: str, state: State, domain: str | None, spans: Iterable[Span] = ()) -> str:
        """Beside given spans, only names, addresses and codes that they missed are matched by value."""
        spans = [span if span.domain in DOMAINS else span._replace(domain=domain) for span in spans]
        matched = without_overlaps(self.matcher.find(text, state, domain))
        if domain is None and (named := next((span.domain for span in matched if span.domain), None)):
            return self.apply(text, state, named, spans)
        if spans:
            matched = [
                match
                for match in matched
                if match.slot in IDENTIFIERS
                and all(match.end <= span.start or span.end <= match.start for span in spans)
            ]
        return normalize_text(replace_spans(text, [*spans, *matched], self.style))
