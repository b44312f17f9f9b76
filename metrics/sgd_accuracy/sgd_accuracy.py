"""The `evaluate` module of `sgd_accuracy`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.sgd_accuracy.scoring import SgdScorer


class SgdAccuracy(ScorerModule):
    """Schema-Guided Dialogue's own scores, for all, seen and unseen services."""

    scorer = SgdScorer
