"""Replacing MultiWOZ's values with the leaderboard's placeholders."""

from collections.abc import Iterable

from manyturn.multiwoz.database import Database
from manyturn.multiwoz.ontology import DOMAINS, placeholder
from manyturn.multiwoz.value_matching import IDENTIFIERS, ValueMatcher
from manyturn.schema import delexicalization
from manyturn.spans import Span, replace_spans, without_overlaps
from manyturn.states import State
from manyturn.text import normalize_text


class Delexicalizer(delexicalization.Delexicalizer):
    """Knows how the corpus writes its values, and emits only placeholders that the scorer knows.

    Args:
        database: The venues. By default, those that `Database.load` finds.
        style: `adaptive` gives `[value_phone]`, and `classical` gives `[hotel_phone]`.
    """

    def __init__(self, database: Database | None = None, style: str = "adaptive") -> None:
        database = database or Database.load()
        super().__init__(database, style)
        self.matcher = ValueMatcher(database)

    def apply(self, text: str, state: State, domain: str | None, spans: Iterable[Span] = ()) -> str:
        """Beside given spans, only names, addresses and codes that they missed are matched by value."""
        given = [span if span.domain in DOMAINS else span._replace(domain=domain) for span in spans]
        matched = without_overlaps(self.matcher.find(text, state, domain))
        if domain is None and (named := next((span.domain for span in matched if span.domain), None)):
            return self.apply(text, state, named, given)
        if given:
            matched = [span for span in matched if span.slot in IDENTIFIERS and not any(map(span.overlaps, given))]
        return normalize_text(self.replace(text, [*given, *matched]))

    def replace(self, text: str, spans: Iterable[Span]) -> str:
        return replace_spans(text, spans, lambda span: placeholder(span.domain, span.slot, self.style))
