"""The `evaluate` module of `response_quality`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.response_quality.scoring import ResponseQualityScorer


class ResponseQuality(ScorerModule):
    """What `evaluate.load("response_quality")` gives."""

    scorer = ResponseQualityScorer
