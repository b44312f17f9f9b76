"""Dialogue state tracking scores."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import ID, normalize_id
from manyturn.metrics.joint_goal_accuracy.corrections import type2_corrections
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import (
    ALLOW_PARTIAL,
    Scorer,
    Tally,
    f1_figures,
    missing_parts,
    option,
    predicted_turns,
    ratio,
)
from manyturn.multiwoz.ontology import ABSENT, SLOTS, TABLES, slot_name
from manyturn.multiwoz.state import clean_value, state_entries

Slot = tuple[str, str]  # domain and name
Gold = dict[Slot, frozenset[str]]
Predicted = dict[Slot, str]

_LEFT_OUT = {"hospital", "police", "bus"}
_MULTIWOZ_SLOTS = {(domain, slot) for domain, slots in SLOTS.items() for slot in slots}


@dataclass(frozen=True)
class JointGoalScorer(Scorer):
    """A turn is right when the predicted state equals the gold one. There is no fuzzy matching."""

    name = "joint_goal_accuracy"
    columns = ("state", "version", ID)
    benchmark = "multiwoz"

    default_cleaning: bool = option(False, "map both sides through TRADE's table of misspellings")
    type2_cleaning: bool = option(False, "also accept SimpleTOD's corrections of 81 turns")
    allow_partial: bool = option(False, ALLOW_PARTIAL)
    data_dir: str | None = None

    def protocol(self) -> dict[str, Any]:
        cleanings = [name for name in ("default", "type2") if getattr(self, f"{name}_cleaning")]
        return {"cleaning": "+".join(cleanings) or "none", "partial": self.allow_partial}

    def count(self, pairs: Pairs) -> Tally:
        if self.type2_cleaning and ID not in pairs.columns:
            raise ManyturnError("type2_cleaning needs dialogue ids: pass the dataset's rows as references")
        corrections = type2_corrections(self.data_dir) if self.type2_cleaning else {}
        dialogs = self.each_row(pairs, functools.partial(self._read_dialog, corrections))
        gold_slots = {slot for turns in dialogs for _, gold in turns for slot in gold}
        slot_count = len(_MULTIWOZ_SLOTS if gold_slots <= _MULTIWOZ_SLOTS else gold_slots)
        counts = np.zeros((len(dialogs), 6))
        domain_turns: dict[str, Counter[bool]] = defaultdict(Counter)
        for index, turns in enumerate(dialogs):
            rows = []
            for predicted, gold in turns:
                right = {slot for slot, value in predicted.items() if value in gold.get(slot, ())}
                mentioned = predicted.keys() | gold.keys()
                wrong = mentioned - right
                rows.append((not wrong, 1, max(0, 1 - len(wrong) / slot_count), len(right), len(predicted), len(gold)))
                wrong_domains = {domain for domain, _ in wrong}
                for domain in {domain for domain, _ in mentioned}:
                    domain_turns[domain][domain not in wrong_domains] += 1
            counts[index] = np.sum(rows, axis=0)
        details = {
            "per_domain": {
                domain: {"joint_goal_accuracy": turns[True] / turns.total(), "turns": turns.total()}
                for domain, turns in sorted(domain_turns.items())
            }
        }
        if self.allow_partial:
            details |= missing_parts(map(len, dialogs), map(len, pairs.columns["state"]))
        return Tally(counts, _figures, details, {"slots": slot_count, **pairs.distinct("version")})

    def _read_dialog(
        self, corrections: dict[tuple[str, int], list[str]], prediction: Any, states: Any, _: Any, dialog_id: Any
    ) -> list[tuple[Predicted, Gold]]:
        states = as_list(states, "the reference to be a list of states")
        if isinstance(prediction, Mapping):  # as the original SimpleTOD saves a dialogue
            prediction = prediction.get("generated_turn_belief", prediction)
        turns: list[tuple[Predicted, Gold]] = []
        for index, turn in enumerate(predicted_turns(prediction, len(states), self.allow_partial)):
            try:
                predicted, gold = self._predicted(turn), self._gold(states[index])
            except ManyturnError as error:
                raise ManyturnError(f"turn {index}: {error}") from None
            if corrections and (added := corrections.get((normalize_id(dialog_id), index))):
                corrected = gold | self._gold(added)
                if predicted.keys() == corrected.keys() and all(predicted[s] in corrected[s] for s in corrected):
                    gold = corrected
            turns.append((predicted, gold))
        return turns

    def _predicted(self, turn: Any) -> Predicted:
        if isinstance(turn, Mapping) and ("response" in turn or "state" in turn):
            if turn.get("state") is None:
                raise ManyturnError("it has no state")
            turn = turn["state"]
        predicted: Predicted = {}
        for domain, name, value in state_entries(turn):
            if not isinstance(value, str):
                # The dataset's own form may list alternatives; a system's mapping must commit to one.
                if len(value) > 1 and isinstance(turn, Mapping):
                    raise wrong_type(f"one value for {domain}-{name}", value)
                value = next(iter(value), "")
            slot, value = _cleaned(domain, name, value, self.default_cleaning)
            if value and predicted.setdefault(slot, value) != value:
                predicted[slot] += f"|{value}"  # two different values for one slot are never right
        return predicted

    def _gold(self, state: Any) -> Gold:
        gold: Gold = {}
        for domain, name, values in state_entries(state):
            for alternative in values.split("|") if isinstance(values, str) else values:
                slot, value = _cleaned(domain, name, alternative, self.default_cleaning)
                if value:
                    gold[slot] = gold.get(slot, frozenset()) | {value}
        return gold


@functools.lru_cache(2**16)
def _cleaned(domain: str, name: str, value: str, use_tables: bool) -> tuple[Slot, str | None]:
    name, value = slot_name(domain, name), clean_value(value)
    if use_tables:
        tables = TABLES["default_cleaning"]
        value = tables["any_slot"].get(value, value)
        value = tables["by_slot"].get(f"{domain}-{name}", {}).get(value, value)
    return (domain, name), None if value in ABSENT or domain in _LEFT_OUT else value


def _figures(sums: np.ndarray) -> dict[str, float]:
    return {
        "joint_goal_accuracy": ratio(sums[0], sums[1]),
        "slot_accuracy": ratio(sums[2], sums[1]),
        "slot_f1": f1_figures(*sums[3:])["f1"],
    }
