"""F1 over slots, by exact span or by canonical value."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from manyturn.errors import wrong_type
from manyturn.metrics.labelled import LabelledRow, LabelScorer, one_spelling, tally_labels
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Settings, Tally, option


class _Slot(NamedTuple):
    name: str
    span: tuple[Any, Any]  # start and end; they may be None where the value is compared
    value: str | None  # None where only the span can be compared


@dataclass(frozen=True)
class SlotScorer(LabelScorer):
    """A slot is right when its name and its span, or on request its canonical value, are exactly the gold's.

    Args:
        match: `span` or `value`.
    """

    name = "slot_f1"
    columns = ("slots",)
    benchmark = "nlupp"
    answer_key = "slots"

    match: str = option("span", "span (the default) or value", ("span", "value"))

    def protocol(self) -> Settings:
        return {"match": self.match}

    def count_present(self, pairs: Pairs) -> Tally:
        predicted, gold = pairs.each(self._slots, pairs.predictions), pairs.each(self._slots, pairs.columns["slots"])
        spelt = one_spelling(slot.name for row in gold for slot in row)

        def compare(found: list[_Slot], wanted: list[_Slot]) -> LabelledRow:
            by_span = {(spelt(slot.name), slot.span) for slot in wanted if slot.value is None}

            def key(slot: _Slot) -> tuple[str, object]:
                name = spelt(slot.name)
                return name, slot.span if slot.value is None or (name, slot.span) in by_span else slot.value

            found_keys, wanted_keys = Counter(map(key, found)), Counter(map(key, wanted))
            sides = found_keys & wanted_keys, found_keys, wanted_keys
            return LabelledRow(*([name for name, _ in side.elements()] for side in sides))

        return tally_labels(list(map(compare, predicted, gold)), None, "per_slot", {})

    def _slots(self, row: object) -> list[_Slot]:
        if isinstance(row, Mapping) and "slots" in row:  # the pipeline's answer
            row = row["slots"]
        return list(map(self._slot, as_list(row, "a list of slots")))

    def _slot(self, slot: object) -> _Slot:
        if not isinstance(slot, Mapping) or not isinstance(slot.get("slot"), str):
            raise wrong_type("a mapping with slot, start and end", slot)
        start, end = span = slot.get("start"), slot.get("end")
        if self.match == "value" and slot.get("value") is not None:
            return _Slot(slot["slot"], span, _value_key(slot["value"]))
        if not (isinstance(start, Integral) and isinstance(end, Integral) and 0 <= int(start) < int(end)):
            raise wrong_type(f"slot {slot['slot']!r} to have a whole-number start before its end", span)
        return _Slot(slot["slot"], span, None)


def _value_key(value: object) -> str:
    """The dataset holds a value as JSON and the pipeline as an object; both get the same key."""
    try:
        value = json.loads(value if isinstance(value, str) else json.dumps(value), parse_int=float)
        # Text such as "12" is stored as a JSON string, and must equal the pipeline's plain "12".
        value = json.loads(value, parse_int=float) if isinstance(value, str) else value
    except json.JSONDecodeError:
        pass
    except TypeError:
        raise wrong_type("a value that JSON can hold", value) from None
    return json.dumps(value.strip().lower() if isinstance(value, str) else value, sort_keys=True)
