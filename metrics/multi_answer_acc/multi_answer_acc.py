"""The `evaluate` module of `multi_answer_acc`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer


class MultiAnswerAcc(ScorerModule):
    """What `evaluate.load("multi_answer_acc")` gives."""

    scorer = MultiAnswerScorer
