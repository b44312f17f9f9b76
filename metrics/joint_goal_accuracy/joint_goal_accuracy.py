"""The `evaluate` module of `joint_goal_accuracy`."""

from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.metrics.module import ScorerModule


class JointGoalAccuracy(ScorerModule):
    scorer = JointGoalScorer
