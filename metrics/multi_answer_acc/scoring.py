"""Accuracy where a turn has several valid replies."""

from dataclasses import dataclass

import numpy as np

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Scorer, Settings, Tally, predicted_turns, ratio


def count_correct(prediction: object, answers: object) -> tuple[int, int]:
    """How many of a dialogue's replies are valid, and how many turns it has.

    Args:
        prediction: One reply for each turn.
        answers: Each turn's valid replies.

    >>> count_correct(["hi", "where to"], [["hi"], ["when", "for how many"]])
    (1, 2)
    """
    answers = as_list(answers, "the reference to be a list of turns")
    if not answers:
        raise ManyturnError("the reference has no turns")
    replies = predicted_turns(prediction, len(answers))
    correct = turn = 0
    try:
        for reply, valid in zip(replies, answers):
            if type(valid) is not list:
                valid = as_list(valid, "a list of valid replies")
            if not isinstance(reply, str):
                raise wrong_type("the reply to be a string", reply)
            if not valid:
                raise ManyturnError("the reference has no valid reply")
            for answer in valid:
                if not isinstance(answer, str):
                    raise wrong_type("each valid reply to be a string", answer)
            correct += reply in valid
            turn += 1
    except ManyturnError as error:
        raise ManyturnError(f"turn {turn}: {error}") from None
    return correct, len(answers)


@dataclass(frozen=True)
class MultiAnswerScorer(Scorer):
    """A turn is right when the reply is any of its valid replies, and a dialogue when all its turns are."""

    name = "multi_answer_acc"
    columns = ("answers",)
    benchmark = "permuted_babi"

    def protocol(self) -> Settings:
        return {"match": "exact"}

    def count(self, pairs: Pairs) -> Tally:
        correct, turns = np.array(self.each_row(pairs, count_correct)).T
        return Tally(np.column_stack([correct, turns, correct == turns, np.ones_like(turns)]), _figures)


def _figures(sums: np.ndarray) -> dict[str, float]:
    right_turns, turns, right_dialogs, dialogs = sums
    return {"per_turn": ratio(right_turns, turns), "per_dialog": ratio(right_dialogs, dialogs)}
