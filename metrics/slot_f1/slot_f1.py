"""The `evaluate` module of `slot_f1`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.slot_f1.scoring import SlotScorer


class SlotF1(ScorerModule):
    """What `evaluate.load("slot_f1")` gives."""

    scorer = SlotScorer
