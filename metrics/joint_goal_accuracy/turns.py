"""Reading gold and predicted states into one form, and finding where they differ."""

import functools
from collections.abc import Collection
from typing import NamedTuple

from manyturn.metrics.joint_goal_accuracy.matching import MATCHES, is_absent_when_normalized
from manyturn.multiwoz.ontology import TABLES
from manyturn.multiwoz.state import state_reader
from manyturn.states import ABSENT, Slot, clean_value, flat_name

# A gold slot's values are alternatives. A predicted slot has several only if it contradicts itself, and is then wrong.
Values = dict[Slot, tuple[str, ...]]


class Turn(NamedTuple):
    """One turn's two states, and the slots that either fills, by whether they agree."""

    predicted: Values
    gold: Values
    right: set[Slot]
    wrong: set[Slot]


class TurnJudge:
    """Reads and compares the states of one call. It learns names from the gold, which must therefore be read first.

    Args:
        match: A key of `MATCHES`.
        default_cleaning: Whether to map values through TRADE's table of misspellings.
    """

    def __init__(self, match: str, default_cleaning: bool) -> None:
        self.reader = state_reader()
        self._same = MATCHES[match]
        self._is_normalized = match == "normalized"
        self._corrections = TABLES["default_cleaning"] if default_cleaning else None
        self._cleaned = functools.cache(self._clean)
        self._alternatives = functools.cache(self._split_and_clean)

    def gold(self, state: object) -> Values:
        """A reference's filled slots, each with its alternatives."""
        gold: Values = {}
        for slot, written in self.reader.learn(state):
            for text in written:
                if values := self._alternatives(slot, text):
                    gold[slot] = gold[slot] + values if slot in gold else values
        return gold

    def predicted(self, turn: object) -> Values:
        """A prediction's filled slots. Where the dataset's own form lists alternatives, the first is taken."""
        predicted: Values = {}
        for slot, written in self.reader.entries(turn, one_value=True):
            if written and (values := self._cleaned(slot, written[0])):
                if slot not in predicted:
                    predicted[slot] = values
                elif not self.overlap(slot, predicted[slot], values):
                    predicted[slot] += values
        return predicted

    def judge(self, predicted: Values, gold: Values) -> Turn:
        """Sort the slots of the `predicted` and the `gold` state into right and wrong."""
        right = {
            slot
            for slot, values in predicted.items()
            if slot in gold and len(values) == 1 and (values[0] in gold[slot] or self.overlap(slot, gold[slot], values))
        }
        return Turn(predicted, gold, right, (predicted.keys() | gold.keys()) - right)

    def overlap(self, slot: Slot, first: Collection[str], second: Collection[str]) -> bool:
        """Whether one of a slot's `first` values matches one of its `second`."""
        return any(one == other or self._same(slot[1], one, other) for one in first for other in second)

    def _split_and_clean(self, slot: Slot, text: str) -> tuple[str, ...]:
        return tuple(value for alternative in text.split("|") for value in self._cleaned(slot, alternative))

    def _clean(self, slot: Slot, text: str) -> tuple[str, ...]:
        """The value, or nothing if it stands for an empty slot."""
        value = clean_value(text)
        if self._corrections:
            value = self._corrections["any_slot"].get(value, value)
            value = self._corrections["by_slot"].get(flat_name(slot), {}).get(value, value)
        if value in ABSENT or (self._is_normalized and is_absent_when_normalized(value)):
            return ()
        return (value,)
