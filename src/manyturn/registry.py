"""Every public name and where it lives. Entries are strings, so nothing loads until it is used.

Another package adds a name with `register_family`, `register_dataset` or `register_metric`. For the commands to see
it, it declares the same entry in the entry-point group `manyturn.families`, `manyturn.datasets` or `manyturn.metrics`.
"""

import pkgutil
from typing import Any

from manyturn.errors import ManyturnError, unknown

# `manyturn.loaders.<name>.<name>` holds the builder.
_OWN_DATASETS = (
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
_OWN_METRICS = {
    "multi_answer_acc": "manyturn.metrics.multi_answer_acc.scoring:MultiAnswerScorer",
    "multilabel_f1": "manyturn.metrics.multilabel_f1.scoring:MultiLabelScorer",
    "slot_f1": "manyturn.metrics.slot_f1.scoring:SlotScorer",
    "joint_goal_accuracy": "manyturn.metrics.joint_goal_accuracy.scoring:JointGoalScorer",
    "sgd_accuracy": "manyturn.metrics.sgd_accuracy.scoring:SgdScorer",
    "call_f1": "manyturn.metrics.call_f1.scoring:CallScorer",
    "inform_success_bleu": "manyturn.metrics.inform_success_bleu.scoring:InformSuccessBleuScorer",
    "response_quality": "manyturn.metrics.response_quality.scoring:ResponseQualityScorer",
    "ssa": "manyturn.metrics.ssa.scoring:SsaScorer",
    "task_success": "manyturn.metrics.task_success.scoring:TaskSuccessScorer",
}

# The `family.py` of each sits beside the `configuration_*.py` that registers it with the Auto classes.
_OWN_FAMILIES = {
    "pointer": "manyturn.modeling.pointer.family:FAMILY",
    "memn2n": "manyturn.modeling.memn2n.family:FAMILY",
    "nlu": "manyturn.modeling.nlu.family:FAMILY",
    "nlu_mlp": "manyturn.modeling.nlu_mlp.family:FAMILY",
    "nlu_qa": "manyturn.modeling.nlu_qa.family:FAMILY",
    "simpletod": "manyturn.modeling.simpletod.family:FAMILY",
    "damd": "manyturn.modeling.damd.family:FAMILY",
    "dialogbert": "manyturn.modeling.dialogbert.family:FAMILY",
    "tracker": "manyturn.modeling.tracker.family:FAMILY",
    "assistant": "manyturn.modeling.assistant.family:FAMILY",
}


class Registry(dict[str, Any]):
    """Entries by name. Installed packages are searched only for a name that is not there, since that is slow.

    Args:
        kind: What messages call an entry.
        group: The entry-point group in which other packages declare theirs.
        entries: Our own.
    """

    def __init__(self, kind: str, group: str, entries: dict[str, str]) -> None:
        super().__init__(entries)
        self.kind, self.group = kind, group
        self._has_searched = False

    def __contains__(self, name: object) -> bool:
        if not super().__contains__(name) and not self._has_searched:
            from importlib.metadata import entry_points

            for point in entry_points(group=self.group):
                self.setdefault(point.name, point.value)
            self._has_searched = True
        return super().__contains__(name)

    def entry(self, name: object) -> Any:
        """The entry of this name, or an error that suggests others."""
        if not isinstance(name, str) or name not in self:
            raise unknown(self.kind, name, self)
        return self[name]

    def add(self, name: str, entry: object) -> None:
        """Add an entry. No name can be taken from another."""
        if self.setdefault(name, entry) != entry:
            raise ManyturnError(f"there is already a {self.kind} named {name!r}")


DATASETS = Registry("dataset", "manyturn.datasets", {name: f"manyturn.loaders.{name}.{name}" for name in _OWN_DATASETS})
METRICS = Registry("metric", "manyturn.metrics", _OWN_METRICS)
FAMILIES = Registry("model family", "manyturn.families", _OWN_FAMILIES)


def register_dataset(name: str, module: str) -> None:
    """Make `load_dataset(name)` and the commands find a benchmark.

    Args:
        name: Its name.
        module: The importable module that holds its `datasets` builder.
    """
    DATASETS.add(name, module)


def register_metric(name: str, scorer: str) -> None:
    """Make `evaluate.load(name)` and `manyturn score` find a metric.

    Args:
        name: Its name.
        scorer: Its `Scorer`, as `"package.module:Class"`. That package also holds the card, `README.md`, and a module
            called `name` with the `ScorerModule`.
    """
    METRICS.add(name, scorer)


def register_family(name: str, record: object) -> None:
    """Make recipes, checkpoints and the pipelines find a model family.

    Args:
        name: The `family` in its recipes and its config.
        record: Its `Family`, or where that is, as `"module:NAME"`. Importing that module must register the config
            with `AutoConfig`.
    """
    FAMILIES.add(name, record)


def scorer_class(name: str) -> Any:
    """The `Scorer` subclass of the metric of this name."""
    return pkgutil.resolve_name(METRICS.entry(name))


def family(name: object) -> Any:
    """The `Family` record of this name."""
    entry = FAMILIES.entry(name)
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
