"""The `evaluate` module of `multilabel_f1`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer


class MultilabelF1(ScorerModule):
    """What `evaluate.load("multilabel_f1")` gives."""

    scorer = MultiLabelScorer
