"""Filling the leaderboard's placeholders from a database result."""

import re
import string
from collections.abc import Sequence

from manyturn.multiwoz.ontology import PLACEHOLDER_CLASSES, placeholder_slot, slot_name
from manyturn.schema import Schema
from manyturn.schema.lexicalization import Lexicalizer, Source

# The columns that can fill a placeholder, where it is not simply the one of its name.
_COLUMNS = {
    "price": ("price", "entrancefee", "pricerange"),
    "day": ("day", "bookday"),
    "car": ("car", "type"),
    "booktime": ("booktime", "leaveat", "arriveby"),
    "place": ("destination", "departure"),
}
# How the corpus's replies point to a slot, besides by its name.
CUE_WORDS = {
    "address": ("located",),
    "area": ("located", "side"),
    "arriveby": ("arrives", "time"),
    "departure": ("from", "leaves"),
    "destination": ("to", "goes", "headed", "arrives"),
    "duration": ("trip", "takes"),
    "food": ("serves", "type", "cuisine"),
    "leaveat": ("leaves", "departs", "time"),
}
_PROPER_NOUNS = ("name", "address", "departure", "destination", "day", "bookday")


class MultiwozLexicalizer(Lexicalizer):
    """The leaderboard has several placeholders for one slot, and the database is all in lower case."""

    def __init__(self) -> None:
        super().__init__(Schema({}), service=None)

    def slot_of(self, placeholder: str) -> str | None:
        return placeholder_slot(placeholder)[1] if placeholder in PLACEHOLDER_CLASSES else None

    def names_a_row(self, placeholder: str) -> bool:
        return placeholder.endswith(("name", "id"))

    def value_in(self, source: Source, slot: str) -> str:
        for column in _COLUMNS.get(slot, (slot,)):
            if value := super().value_in(source, column):
                if slot in _PROPER_NOUNS:
                    return string.capwords(value)
                return value.upper() if slot == "postcode" else value
        return ""


def lexicalize(
    text: str, venues: Sequence[Source] = (), values: Source | None = None, missing: str | None = None
) -> str:
    """Fill placeholders of either style.

    Args:
        text: A delexicalised reply.
        venues: The rows that it speaks of. A repeated placeholder moves on to the next one.
        values: What no venue says, such as the state's slots and a booking's `ref`.
        missing: What a placeholder without a value becomes. With None it stays.

    >>> lexicalize("[value_choice] found: [value_name] or [value_name]", [{"name": "ruby"}, {"name": "opal"}])
    '2 found: Ruby or Opal'
    """
    # Read as a train's slots, since "day" would be another domain's "bookday", and the placeholder takes either.
    known = {slot_name("train", slot): value for slot, value in (values or {}).items()}
    # Corpus responses often split one address into several placeholders.
    text = re.sub(r"(\[\w*address\])(?:,? (?:in |on |at )?\1)+", r"\1", text)
    return MultiwozLexicalizer().fill(text, venues, known, missing)
