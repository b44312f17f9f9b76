"""The `evaluate` module of `inform_success_bleu`."""

from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.module import ScorerModule


class InformSuccessBleu(ScorerModule):
    """What `evaluate.load("inform_success_bleu")` gives."""

    scorer = InformSuccessBleuScorer
