"""The `evaluate` module of `slot_f1`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.slot_f1.scoring import SlotScorer


class SlotF1(ScorerModule):
    scorer = SlotScorer
