"""Labels as the NLU models learn and find them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, cast

import numpy as np

from manyturn.modeling.inference.rows import Row
from manyturn.nlu.label_rules import LabelRules
from manyturn.nlu.labels import label_key
from manyturn.nlu.utterances import Utterance

if TYPE_CHECKING:
    from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class Span(NamedTuple):
    """A slot's name, and the offsets of its characters."""

    slot: str
    start: int
    end: int


class Found(NamedTuple):
    """What a model finds in one text: the probability of each of its `intent_names`, and the slots."""

    probabilities: list[float]
    spans: list[Span]


class ScoredIntent(TypedDict):
    """An intent in an answer, with its probability."""

    label: str
    score: float


class FilledSlot(TypedDict):
    """A slot in an answer. The form of its `value` depends on its type, and is None for words that cannot be read."""

    slot: str
    text: str
    start: int
    end: int
    value: Any


class NluAnswer(TypedDict):
    """The pipeline's output for one utterance. The likeliest intent is first, and the slots are in the text's order."""

    intents: list[ScoredIntent]
    slots: list[FilledSlot]


class Prediction(dict[str, Any]):
    """An `NluAnswer`, which is all that is saved of it, and what scores and reports need to know besides.

    Args:
        answer: The pipeline's output.
        candidates: The likeliest intents, best first, whether or not they reach the threshold.
        config: The model's.
    """

    def __init__(self, answer: NluAnswer, candidates: list[ScoredIntent], config: "UtteranceConfig") -> None:
        super().__init__(answer)
        self.candidates = candidates
        self.threshold, self.single_intent = config.threshold, config.single_intent
        self.has_intents, self._labels = bool(config.intents), (config.intents, config.out_of_scope)

    def label_rules(self) -> LabelRules:
        """How references are read for the model."""
        return LabelRules.of_model(*self._labels)

    def intents_at(self, threshold: float) -> set[str]:
        """The intents that another `threshold` would give."""
        allowed = self.candidates[:1] if self.single_intent else self.candidates
        return {intent["label"] for intent in allowed if intent["score"] >= threshold}


def without_intents(rows: Iterable[Utterance], names: Iterable[str]) -> list[Utterance]:
    """Copies of `rows` that have none of the intents with these `names`, however they are spelt."""
    keys = set(map(label_key, names))
    return [{**row, "intents": [name for name in row["intents"] if label_key(name) not in keys]} for row in rows]


def as_utterances(rows: list[Row]) -> list[Utterance]:
    """The rows of an `UtteranceCorpus`, under their own type."""
    return cast(list[Utterance], rows)


def multi_hot(rows: Sequence[Utterance], intents: list[str]) -> np.ndarray:
    """[rows, intents]: 1 where a row has an intent."""
    return np.array([[intent in row["intents"] for intent in intents] for row in rows], dtype=np.float32)


def unknown_labels_remark(rows: Iterable[Utterance], config: "UtteranceConfig", with_slots: bool) -> str | None:
    """A sentence on the labels of `rows` that the model does not have, if there are any.

    Args:
        rows: The rows that are to be scored.
        config: The model's configuration.
        with_slots: Whether slots are scored too.
    """
    intents, slots = set(map(label_key, config.intent_names)), set(map(label_key, config.slot_names))
    unknown: list[str] = []
    for row in LabelRules.of_model(config.intents, config.out_of_scope).applied(rows):
        unknown += [f"intent {name!r}" for name in row["intents"] if label_key(name) not in intents]
        if with_slots:
            unknown += [f"slot {one['slot']!r}" for one in row.get("slots", ()) if label_key(one["slot"]) not in slots]
    if not unknown:
        return None
    names = ", ".join(dict.fromkeys(unknown))
    return f"The rows to score have labels that training never saw, which count as missed ({len(unknown)}): {names}"
