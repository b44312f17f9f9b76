"""Scoring any chat model on the benchmarks by prompting it, and the same prompts as examples to fine-tune on."""

from manyturn.modeling.prompted.evaluation import evaluate_chat
from manyturn.modeling.prompted.tool_calling import ToolCaller
from manyturn.modeling.prompted.turns import TurnView, drop_logits

__all__ = ["ToolCaller", "TurnView", "drop_logits", "evaluate_chat"]
