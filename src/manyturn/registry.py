"""Every public name and where it lives. Entries are strings, so nothing loads until it is used."""

import pkgutil
from typing import Any

from manyturn.errors import unknown

# `manyturn.loaders.<name>.<name>` holds the builder.
DATASETS = (
    "permuted_babi",
    "dialog_babi",
    "nlupp",
    "multiwoz",
    "sgd",
    "dailydialog",
    "korean_chatbot",
    "aihub_emotion",
    "aihub_sns",
)

# `manyturn.metrics.<name>.<name>` holds the `evaluate` module; the entry names its scorer.
METRICS = {
    "multi_answer_acc": "manyturn.metrics.multi_answer_acc.scoring:MultiAnswerScorer",
    "multilabel_f1": "manyturn.metrics.multilabel_f1.scoring:MultiLabelScorer",
    "slot_f1": "manyturn.metrics.slot_f1.scoring:SlotScorer",
    "joint_goal_accuracy": "manyturn.metrics.joint_goal_accuracy.scoring:JointGoalScorer",
    "sgd_accuracy": "manyturn.metrics.sgd_accuracy.scoring:SgdScorer",
    "inform_success_bleu": "manyturn.metrics.inform_success_bleu.scoring:InformSuccessBleuScorer",
    "response_quality": "manyturn.metrics.response_quality.scoring:ResponseQualityScorer",
    "ssa": "manyturn.metrics.ssa.scoring:SsaScorer",
}

# The `family.py` of each sits beside the `configuration_*.py` that registers it with the Auto classes.
FAMILIES: dict[str, Any] = {
    "pointer": "manyturn.modeling.pointer.family:FAMILY",
    "memn2n": "manyturn.modeling.memn2n.family:FAMILY",
    "nlu": "manyturn.modeling.nlu.family:FAMILY",
    "nlu_mlp": "manyturn.modeling.nlu_mlp.family:FAMILY",
    "nlu_qa": "manyturn.modeling.nlu_qa.family:FAMILY",
    "simpletod": "manyturn.modeling.simpletod.family:FAMILY",
    "damd": "manyturn.modeling.damd.family:FAMILY",
    "dialogbert": "manyturn.modeling.dialogbert.family:FAMILY",
}


def scorer_class(name: str) -> Any:
    return _resolve("metric", name, METRICS)


def family(name: object) -> Any:
    """The `Family` record of this name."""
    return _resolve("model family", name, FAMILIES)


def _resolve(kind: str, name: object, entries: dict[str, str]) -> Any:
    if not isinstance(name, str) or name not in entries:
        raise unknown(kind, name, entries)
    return pkgutil.resolve_name(entries[name])
