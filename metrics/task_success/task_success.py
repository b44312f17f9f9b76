"""The `evaluate` module of `task_success`."""

from manyturn.metrics.module import ScorerModule
from manyturn.metrics.task_success.scoring import TaskSuccessScorer


class TaskSuccess(ScorerModule):
    """What `evaluate.load("task_success")` gives."""

    scorer = TaskSuccessScorer
