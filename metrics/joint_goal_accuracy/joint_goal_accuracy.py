"""The `evaluate` module of `joint_goal_accuracy`."""

from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.metrics.module import ScorerModule


class JointGoalAccuracy(ScorerModule):
    """What `evaluate.load("joint_goal_accuracy")` gives."""

    scorer = JointGoalScorer
