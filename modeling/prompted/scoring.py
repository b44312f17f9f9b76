"""The scorers of each prompted task, with the options that a user gave."""

import dataclasses
from collections.abc import Mapping
from typing import Any, cast, get_type_hints

from pydantic import TypeAdapter

from manyturn.errors import unknown
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.metrics.scorer import Scorer
from manyturn.metrics.sgd_accuracy.scoring import SgdScorer
from manyturn.modeling.dialogs.scores import with_end_to_end
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.prompted.setting import Setting
from manyturn.modeling.training.corpus import Scores
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.nlu.utterances import Utterance

_SCORERS: dict[str, tuple[type[Scorer], ...]] = {
    "permuted_babi": (MultiAnswerScorer,),
    "dialog_babi": (MultiAnswerScorer,),
    "nlupp": (),  # `intent_and_slot_scores` has its own
    "multiwoz": (JointGoalScorer,),
    "sgd": (SgdScorer,),
}


class Scoring:
    """Scores a task's predictions. It is made first, so that a mistyped option costs no call.

    Args:
        setting: Names the task, and where its files are.
        options: Each goes to the scorers that have it. One that is typed on a command line is text.
    """

    def __init__(self, setting: Setting, options: Mapping[str, object]) -> None:
        self.dataset = setting.dataset
        kinds = _SCORERS[setting.dataset]
        if setting.task == "end_to_end":
            kinds = (*kinds, InformSuccessBleuScorer)
        known = {name for kind in kinds for name in kind.option_names()}
        for name in sorted(options.keys() - known):
            raise unknown("setting", name, known | Setting.model_fields.keys())
        # A model that writes no placeholder has earned its low score.
        given = {"data_dir": setting.data_dir, "db_dir": setting.db_dir, "require_placeholders": False, **options}
        if setting.split == "test":
            given.setdefault("domains", setting.leave_out)
        self.scorers = [_scorer(kind, given) for kind in kinds]
        self.gold_states = any(getattr(scorer, "gold_states", False) for scorer in self.scorers)
        if self.gold_states:
            self.scorers = self.scorers[1:]

    def check(self, rows: list[Row]) -> None:
        """Raise now, before any call is paid for, if `domains` names one that the `rows` lack."""
        for scorer in self.scorers:
            if isinstance(scorer, JointGoalScorer) and scorer.domains is not None:
                scorer.score([[{}] * len(row["state"]) for row in rows], rows)

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        """The figures of all the scorers, for one of the `predictions` for each of the `rows`."""
        if self.dataset == "nlupp":
            return intent_and_slot_scores(predictions, cast(list[Utterance], rows))
        results = [scorer.score(predictions, rows) for scorer in self.scorers]
        return with_end_to_end(*results) if len(results) > 1 else results[0]


def _scorer(kind: type[Scorer], given: Mapping[str, object]) -> Scorer:
    options = {}
    for field in dataclasses.fields(kind):
        if field.name in given:
            value = given[field.name]
            if isinstance(value, str):
                value = validated(TypeAdapter(get_type_hints(kind)[field.name]).validate_python, value, field.name)
            options[field.name] = value
    return kind.with_options(options)
