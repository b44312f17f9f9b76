"""The `evaluate` module of `call_f1`."""

from manyturn.metrics.call_f1.scoring import CallScorer
from manyturn.metrics.module import ScorerModule


class CallF1(ScorerModule):
    """Whether a system makes the transactions of recorded dialogues, for all, seen and unseen services."""

    scorer = CallScorer
