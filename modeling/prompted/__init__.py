"""Scoring any chat model on the benchmarks, by prompting it."""

from manyturn.modeling.prompted.evaluation import evaluate_chat

__all__ = ["evaluate_chat"]
