"""Filling placeholders from a database result."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from manyturn.multiwoz.ontology import DONTCARE, PLACEHOLDER_CLASSES, placeholder_slot, slot_name

_COLUMNS = {
    "price": ("price", "entrancefee", "pricerange"),
    "day": ("day", "bookday"),
    "car": ("car", "type"),
    "booktime": ("booktime", "leaveat", "arriveby"),
    "place": ("destination", "departure"),
}


def lexicalize(
    text: str,
    venues: Sequence[Mapping[str, Any]] = (),
    values: Mapping[str, Any] | None = None,
    missing: str | None = None,
) -> str:
    """Fill placeholders of either style from `venues`, then from `values`, such as a state's slots and `ref`.

    A repeated placeholder moves on to the next venue. One without a value becomes `missing`, or stays if that is None.

    >>> lexicalize("[value_choice] found: [value_name] or [value_name]", [{"name": "ruby"}, {"name": "opal"}])
    '2 found: Ruby or Opal'
    """
    known = {slot_name("train", slot): value for slot, value in (values or {}).items()}
    known.setdefault("choice", len(venues))
    uses: Counter[str] = Counter()
    names = len(re.findall(r"\[\w*(?:name|id)\]", text))

    def fill(match: re.Match[str]) -> str:
        if match[1] not in PLACEHOLDER_CLASSES:
            return match[0]
        slot = placeholder_slot(match[1])[1]
        options = [value for venue in venues[: names or None] if (value := _value(venue, slot))]
        # With no venue named, a repeated placeholder lists the choices: "italian, indian or thai".
        options = (options if names else list(dict.fromkeys(options))) or [_value(known, slot)]
        value = options[uses[slot] % len(options)]
        uses[slot] += 1
        return _styled(slot, value) if value else match[0] if missing is None else missing

    # Corpus responses often split one address into several placeholders.
    text = re.sub(r"(\[\w*address\])(?:,? (?:in |on |at )?\1)+", r"\1", text)
    return re.sub(r"\[(\w+)\]", fill, text)


def _value(source: Mapping[str, Any], slot: str) -> str:
    values = (source.get(column) for column in _COLUMNS.get(slot, (slot,)))
    return next((str(value) for value in values if isinstance(value, str | int) and value not in ("?", *DONTCARE)), "")


def _styled(slot: str, value: str) -> str:
    if slot in ("name", "address", "departure", "destination", "day", "bookday"):
        return string.capwords(value)
    return value.upper() if slot == "postcode" else value
