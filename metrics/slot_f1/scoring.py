"""F1 over slots, by exact span or by canonical value."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from manyturn.errors import unknown, wrong_type
from manyturn.metrics.labelled import LabelledRow, tally_labels
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Scorer, Tally, option


@dataclass(frozen=True)
class SlotScorer(Scorer):
    """A slot is right when its name and its span, or on request its canonical value, are exactly the gold's."""

    name = "slot_f1"
    columns = ("slots",)
    benchmark = "nlupp"

    match: str = option("span", "span (the default) or value")

    def protocol(self) -> dict[str, Any]:
        return {"match": self.match}

    def count(self, pairs: Pairs) -> Tally:
        if self.match not in ("span", "value"):
            raise unknown("match", self.match, ("span", "value"))
        return tally_labels(self.each_row(pairs, self._compare), None, "per_slot", {})

    def _compare(self, prediction: Any, reference: Any) -> LabelledRow:
        if isinstance(prediction, Mapping) and "slots" in prediction:
            prediction = prediction["slots"]
        predicted, gold = (
            list(map(self._checked, as_list(side, "a list of slots"))) for side in (prediction, reference)
        )
        # A gold slot without a value can only be matched by its span.
        by_span = {_span(slot) for slot in gold if self.match == "span" or slot.get("value") is None}
        keys = [
            Counter(_span(slot) if self.match == "span" or _span(slot) in by_span else _value(slot) for slot in side)
            for side in (predicted, gold)
        ]
        return LabelledRow(*([key[0] for key in side.elements()] for side in (keys[0] & keys[1], *keys)))

    def _checked(self, slot: Any) -> Mapping[str, Any]:
        if not isinstance(slot, Mapping) or not isinstance(slot.get("slot"), str):
            raise wrong_type("a mapping with slot, start and end", slot)
        if self.match == "span" or slot.get("value") is None:
            _, start, end = _span(slot)
            if not (isinstance(start, Integral) and isinstance(end, Integral) and 0 <= int(start) < int(end)):
                raise wrong_type(f"slot {slot['slot']!r} to have a whole-number start before its end", (start, end))
        return slot


def _span(slot: Mapping[str, Any]) -> tuple[Any, ...]:
    return slot["slot"], slot.get("start"), slot.get("end")


def _value(slot: Mapping[str, Any]) -> tuple[Any, ...]:
    """The dataset holds a value as JSON and the pipeline as an object; both get the same key."""
    value = slot.get("value")
    try:
        value = json.loads(value if isinstance(value, str) else json.dumps(value), parse_int=float)
        # Text such as "12" is stored as a JSON string, and must equal the pipeline's plain "12".
        value = json.loads(value, parse_int=float) if isinstance(value, str) else value
    except json.JSONDecodeError:
        pass
    except TypeError:
        raise wrong_type("a value that JSON can hold", value) from None
    return slot["slot"], json.dumps(value.strip().lower() if isinstance(value, str) else value, sort_keys=True)
