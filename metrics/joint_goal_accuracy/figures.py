"""From judged turns to counts, figures and breakdowns."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from manyturn.metrics.joint_goal_accuracy.turns import Turn, TurnJudge
from manyturn.metrics.scorer import f1_figures, ratio
from manyturn.states import Slot, flat_name


class Counts(NamedTuple):
    """Sums over turns."""

    turns: float
    right_turns: float
    filled_turns: float  # those whose gold has a value
    slot_accuracy: float
    average_goal: float
    relative_slot: float
    flexible_goal: float
    right_slots: float
    predicted_slots: float
    gold_slots: float


class Failure(TypedDict):
    """One slot's error, from the turn where it began."""

    turn: int
    slot: str
    predicted: str | None
    gold: str | None
    lasts: int


def count_dialog(turns: list[Turn], slot_count: int, judge: TurnJudge, decay: float) -> Counts:
    """Sum one dialogue's turns.

    Args:
        turns: In order.
        slot_count: How many slots there are, for slot accuracy.
        judge: Says whether a value has changed.
        decay: The lambda of flexible goal accuracy.
    """
    with_right = [turn for turn in turns if turn.right]
    return Counts(
        turns=len(turns),
        right_turns=sum(not turn.wrong for turn in turns),
        filled_turns=sum(bool(turn.gold) for turn in turns),
        slot_accuracy=sum(max(0, 1 - len(turn.wrong) / slot_count) for turn in turns),
        average_goal=sum(len(turn.right) / len(turn.gold) for turn in with_right),
        relative_slot=sum(len(turn.right) / (len(turn.right) + len(turn.wrong)) for turn in with_right),
        flexible_goal=sum(_flexible_scores(turns, judge, decay)),
        right_slots=sum(len(turn.right) for turn in with_right),
        predicted_slots=sum(len(turn.predicted) for turn in turns),
        gold_slots=sum(len(turn.gold) for turn in turns),
    )


def _flexible_scores(turns: list[Turn], judge: TurnJudge, decay: float) -> Iterator[float]:
    """Flexible goal accuracy (Dey et al., 2022): an inherited error is forgiven more with each turn."""
    last_own_error = 0
    for index, turn in enumerate(turns):
        before = turns[index - 1] if index else None
        if not turn.wrong:
            yield 1.0
        elif (
            before is None or not before.wrong or any(_has_new_value(slot, before, turn, judge) for slot in turn.wrong)
        ):
            last_own_error = index
            yield 0.0
        else:
            yield 1 - math.exp(-decay * (index - last_own_error))


def _has_new_value(slot: Slot, before: Turn, now: Turn, judge: TurnJudge) -> bool:
    for earlier, state in ((before.predicted, now.predicted), (before.gold, now.gold)):
        old, new = earlier.get(slot, ()), state.get(slot)
        if new and new != old and not judge.overlap(slot, old, new):
            return True
    return False


def figures(sums: np.ndarray, has_dialogs: bool) -> dict[str, float]:
    """The metric's figures, by name.

    Args:
        sums: The fields of `Counts`, each summed over the rows.
        has_dialogs: Whether the rows are whole dialogues, which flexible goal accuracy needs.
    """
    total = Counts(*sums.tolist())
    slots = f1_figures(total.right_slots, total.predicted_slots, total.gold_slots)
    result = {
        "joint_goal_accuracy": ratio(total.right_turns, total.turns),
        "slot_accuracy": ratio(total.slot_accuracy, total.turns),
        **{f"slot_{name}": figure for name, figure in slots.items()},
        "average_goal_accuracy": ratio(total.average_goal, total.filled_turns),
        "relative_slot_accuracy": ratio(total.relative_slot, total.turns),
    }
    if has_dialogs:
        result["flexible_goal_accuracy"] = ratio(total.flexible_goal, total.turns)
    return result


def per_domain(turns: list[Turn]) -> dict[str, dict[str, float]]:
    """Joint goal accuracy on each domain's slots, over the turns where either side has the domain."""
    mentioned = Counter(domain for turn in turns for domain in {slot[0] for slot in (*turn.right, *turn.wrong)})
    wrong = Counter(domain for turn in turns if turn.wrong for domain in {slot[0] for slot in turn.wrong})
    return {
        domain: {"joint_goal_accuracy": (count - wrong[domain]) / count, "turns": count}
        for domain, count in sorted(mentioned.items())
    }


def per_slot(turns: list[Turn]) -> dict[str, dict[str, float]]:
    """Each slot's accuracy over all turns, the F1 of its values, and how many turns' gold fills it."""
    right = Counter(slot for turn in turns for slot in turn.right)
    wrong = Counter(slot for turn in turns for slot in turn.wrong)
    wrongly_filled = Counter(slot for turn in turns for slot in turn.wrong if slot in turn.predicted)
    missed = Counter(slot for turn in turns for slot in turn.wrong if slot in turn.gold)
    return {
        flat_name(slot): {
            "accuracy": 1 - wrong[slot] / len(turns),
            **f1_figures(right[slot], right[slot] + wrongly_filled[slot], right[slot] + missed[slot]),
            "support": right[slot] + missed[slot],
        }
        for slot in sorted(right.keys() | wrong.keys())
    }


def failures(turns: list[Turn]) -> list[Failure]:
    """A dialogue's errors. One lasts while its slot stays wrong with the same two values."""
    found: list[Failure] = []
    current: dict[Slot, Failure] = {}
    for index, turn in enumerate(turns):
        earlier, current = current, {}
        for slot in sorted(turn.wrong):
            predicted, gold = ("|".join(side.get(slot, ())) or None for side in (turn.predicted, turn.gold))
            failure = earlier.get(slot)
            if failure is None or (failure["predicted"], failure["gold"]) != (predicted, gold):
                failure = Failure(turn=index, slot=flat_name(slot), predicted=predicted, gold=gold, lasts=0)
                found.append(failure)
            failure["lasts"] += 1
            current[slot] = failure
    return found
