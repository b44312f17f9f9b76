"""The `evaluate` module of `ssa`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.ssa.scoring import SsaScorer


class Ssa(ScorerModule):
    """What `evaluate.load("ssa")` gives."""

    scorer = SsaScorer
