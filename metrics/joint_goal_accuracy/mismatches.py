"""Noticing that predictions and references write their states differently, which would pass for a poor score."""

import difflib
import itertools
from collections.abc import Iterator

from manyturn.errors import ManyturnError
from manyturn.metrics.joint_goal_accuracy.turns import Turn, Values
from manyturn.states import flat_name

_ALIKE = 0.75  # as "aera" is to "area"
_MOST_COMPARED = 50  # slots that only one side has


def check_both_name_domains(turns: list[Turn]) -> None:
    """If one side writes `area` and the other `bikes-area`, every slot is wrong for that reason alone."""
    if any(turn.right for turn in turns):
        return
    predicted = {slot for turn in turns for slot in turn.predicted}
    gold = {slot for turn in turns for slot in turn.gold}
    for bare, full in ((predicted, gold), (gold, predicted)):
        for slot in sorted(full):
            if slot[0] and ("", slot[1]) in bare - full:
                raise ManyturnError(
                    f"one side has the slot {slot[1]!r} and the other {flat_name(slot)!r}; name it alike"
                )


def remarks(dialogs: list[list[Turn]]) -> Iterator[str]:
    """What a person should check in the files behind these `dialogs`."""
    predicted = [[turn.predicted for turn in dialog] for dialog in dialogs]
    gold = [[turn.gold for turn in dialog] for dialog in dialogs]
    yield from _on_names(_slot_names(predicted), _slot_names(gold))
    for side, own, other in (("predictions", predicted, gold), ("references", gold, predicted)):
        if _drops_every_slot(own) and _carried_over(other):
            yield f"the {side} never keep a slot from one turn to the next; a state holds all the slots filled so far"


def _slot_names(dialogs: list[list[Values]]) -> set[str]:
    return set(map(flat_name, set().union(*itertools.chain.from_iterable(dialogs))))


def _on_names(predicted: set[str], gold: set[str]) -> Iterator[str]:
    if predicted and gold and predicted.isdisjoint(gold):
        yield f"no slot is named as in the references; it has {min(predicted)!r}, and they have {min(gold)!r}"
        return
    for side, own, other in (("predictions", predicted, gold), ("references", gold, predicted)):
        for name in sorted(own - other)[:_MOST_COMPARED]:
            for meant in sorted(one for one in other if _looks_like(name, one))[:1]:
                yield f"only the {side} have {name!r}, which may be a slip for {meant!r}"


def _looks_like(name: str, other: str) -> bool:
    """Domain and slot are compared apart, or a long domain would make any two of its slots alike."""
    parts = zip(name.rpartition("-"), other.rpartition("-"))
    return all(difflib.SequenceMatcher(None, own, theirs).ratio() >= _ALIKE for own, theirs in parts)


def _carried_over(dialogs: list[list[Values]]) -> bool:
    pairs = (pair for states in dialogs for pair in itertools.pairwise(states))
    return any(before[slot] == after.get(slot) for before, after in pairs for slot in before)


def _drops_every_slot(dialogs: list[list[Values]]) -> bool:
    return any(state for states in dialogs for state in states[:-1]) and not _carried_over(dialogs)
