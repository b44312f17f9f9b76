"""The state tracking scores of Schema-Guided Dialogue (Rastogi et al., 2020)."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import fuzz

from manyturn.errors import ManyturnError
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import (
    ALLOW_PARTIAL,
    Scorer,
    Settings,
    Tally,
    each_turn,
    missing_parts,
    option,
    predicted_turns,
)
from manyturn.metrics.sgd_accuracy.frames import Frame, PredictedTurn, gold_frames, predicted_turn
from manyturn.states import Slot, StateReader

_PER_TURN = ("state", "frames", "intents", "requested")
_PER_DIALOG = ("domains", "categorical_slots", "unseen_domains")


class _Counts(NamedTuple):
    """Sums over frames."""

    frames: float
    filled_frames: float  # those whose gold has a value
    joint_goal: float
    average_goal: float
    active_intent: float
    requested_f1: float


class _GoldDialog(NamedTuple):
    turns: list[dict[str, Frame]]
    services: set[str]
    categorical: set[Slot]
    unseen: set[str]


@dataclass(frozen=True)
class SgdScorer(Scorer):
    """Joint and average goal accuracy, active intent accuracy and requested-slot F1, for seen and unseen services.

    Args:
        allow_partial: Score the dialogues and leading turns that are present, and count the rest.
    """

    name = "sgd_accuracy"
    columns = (*_PER_TURN, *_PER_DIALOG, "incomplete")
    benchmark = "sgd"

    allow_partial: bool = option(False, ALLOW_PARTIAL)

    def protocol(self) -> Settings:
        return {"match": "token_sort", "partial": self.allow_partial}

    def count(self, pairs: Pairs) -> Tally:
        if lacking := [name for name in (*_PER_TURN, *_PER_DIALOG) if name not in pairs.columns]:
            raise ManyturnError(f"sgd_accuracy needs the dataset's rows as references; these lack {', '.join(lacking)}")
        reader = StateReader()
        gold = self.each_row(pairs, functools.partial(_read_gold, reader))
        predicted = self._read_predictions(pairs, gold, reader)
        given = _parts_given(pairs, predicted)

        counts = np.zeros((len(gold), 2, len(_Counts._fields)))  # [dialogues, seen and unseen, counts]
        by_service: dict[str, list[_Counts]] = defaultdict(list)
        for row, (dialog, turns) in enumerate(zip(gold, predicted)):
            for frames, turn in zip(dialog.turns, turns):
                for service, frame in frames.items():
                    scored = _score_frame(turn.frames.get(service) or Frame(), frame, dialog.categorical)
                    counts[row, int(service in dialog.unseen)] += scored
                    by_service[service].append(scored)
        if not by_service:
            raise ManyturnError("there is nothing to score")

        per_service = {
            service: {**_means(np.sum(frames, axis=0), given), "frames": len(frames)}
            for service, frames in sorted(by_service.items())
        }
        details = {"per_service": per_service, "unknown_services": _unknown_services(gold, predicted)}
        turn_counts = [len(turns) for turns in predicted]
        if self.allow_partial:
            details |= missing_parts(turn_counts, [len(dialog.turns) for dialog in gold])
        incomplete = pairs.distinct("incomplete")
        return Tally(
            counts.reshape(len(gold), -1),
            functools.partial(_figures, given),
            details | incomplete,
            {"data": "incomplete"} if incomplete else {},
            turn_counts,
        )

    def _read_predictions(
        self, pairs: Pairs, gold: list[_GoldDialog], reader: StateReader
    ) -> list[list[PredictedTurn]]:
        frames = (frame for dialog in gold for turn in dialog.turns for frame in turn.values())
        literal_none = {slot for frame in frames for slot, values in frame.values.items() if "none" in values}
        read_turn = functools.partial(predicted_turn, reader, literal_none=literal_none)

        def read_dialog(prediction: Any, dialog: _GoldDialog) -> list[PredictedTurn]:
            return each_turn(read_turn, predicted_turns(prediction, len(dialog.turns), self.allow_partial))

        return pairs.each(read_dialog, pairs.predictions, gold)


def _read_gold(reader: StateReader, _prediction: Any, *columns: Any) -> _GoldDialog:
    row = {name: as_list(value, f"{name} to be a list") for name, value in zip((*_PER_TURN, *_PER_DIALOG), columns)}
    if len({len(row[name]) for name in _PER_TURN}) > 1:
        raise ManyturnError(f"its columns {', '.join(_PER_TURN)} need one item for each turn")
    return _GoldDialog(
        services={reader.learn_domain(name) for name in row["domains"]},
        categorical={reader.learn_slot("", name) for name in row["categorical_slots"]},
        unseen={reader.domain(name) for name in row["unseen_domains"]},
        turns=each_turn(functools.partial(gold_frames, reader), *(row[name] for name in _PER_TURN)),
    )


def _parts_given(pairs: Pairs, dialogs: list[list[PredictedTurn]]) -> frozenset[str]:
    """Which of `intent` and `requested` the predictions have. Either every turn has one, or none does."""
    given = frozenset(part for turns in dialogs for turn in turns for part in turn.given)

    def check(turn: PredictedTurn) -> None:
        if turn.given != given:
            raise ManyturnError(f"it has no {min(given - turn.given)!r}; either every turn has it or none does")

    pairs.each(functools.partial(each_turn, check), dialogs)
    return given


def _unknown_services(gold: list[_GoldDialog], predicted: list[list[PredictedTurn]]) -> dict[str, int]:
    """In how many turns each service is predicted that no reference has. No frame scores those."""
    known = {service for dialog in gold for service in dialog.services}
    named = Counter(service for turns in predicted for turn in turns for service in turn.frames)
    if named and known.isdisjoint(named):
        raise ManyturnError(f"no predicted service, such as {min(named)!r}, is in the references")
    return {service: turns for service, turns in named.most_common() if service not in known}


def _score_frame(predicted: Frame, gold: Frame, categorical: Collection[Slot]) -> _Counts:
    filled = [
        _score_value(predicted.values[slot][0], spellings, slot in categorical) if slot in predicted.values else 0.0
        for slot, spellings in gold.values.items()
    ]
    has_extra_slot = not predicted.values.keys() <= gold.values.keys()
    requests = len(predicted.requested) + len(gold.requested)
    return _Counts(
        frames=1,
        filled_frames=bool(filled),
        joint_goal=0.0 if has_extra_slot else math.prod(filled),
        average_goal=sum(filled) / len(filled) if filled else 0.0,
        active_intent=predicted.intent == gold.intent,
        requested_f1=2 * len(predicted.requested & gold.requested) / requests if requests else 1.0,
    )


def _score_value(value: str, spellings: list[str], is_categorical: bool) -> float:
    if value in spellings:
        return 1.0
    return 0.0 if is_categorical else max(_token_sort_ratio(value, spelling) for spelling in spellings)


@functools.lru_cache(2**16)
def _token_sort_ratio(first: str, second: str) -> float:
    return round(fuzz.token_sort_ratio(re.sub(r"\W", " ", first), re.sub(r"\W", " ", second))) / 100


def _means(sums: np.ndarray, given: Collection[str]) -> dict[str, float]:
    """The figures that these frames define: none without frames, and no average goal accuracy without a value."""
    total = _Counts(*sums.tolist())
    shares = {
        "joint_goal_accuracy": (total.joint_goal, total.frames),
        "average_goal_accuracy": (total.average_goal, total.filled_frames),
    }
    if "intent" in given:
        shares["active_intent_accuracy"] = (total.active_intent, total.frames)
    if "requested" in given:
        shares["requested_slots_f1"] = (total.requested_f1, total.frames)
    return {name: part / whole for name, (part, whole) in shares.items() if whole}


def _figures(given: Collection[str], sums: np.ndarray) -> dict[str, float]:
    seen, unseen = sums.reshape(2, -1)
    groups = {"": seen + unseen, "seen_": seen, "unseen_": unseen}
    return {prefix + name: mean for prefix, group in groups.items() for name, mean in _means(group, given).items()}
