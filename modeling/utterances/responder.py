"""The form in which all three NLU models answer."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import ClassVar

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.utterances.expected_slot import with_expected_slot
from manyturn.modeling.utterances.labels import (
    FilledSlot,
    Found,
    NluAnswer,
    Prediction,
    ScoredIntent,
    Span,
    unknown_labels_remark,
)
from manyturn.nlu.labels import label_key
from manyturn.nlu.lexicon import wording_key
from manyturn.nlu.utterances import Utterance
from manyturn.nlu.values import SlotSpan, canonical_value, read_moment, resolve_slots

TOKENS_PER_BATCH = 1024
_SCORES_AT_ONCE = 1_000_000
_LIKELY, _RUNNERS_UP = 0.1, 5  # a prediction's candidates are the intents from this score, and so many more
_SURE = 0.8  # the score from which an intent is believed over an expected slot of free text


class UtteranceResponder(Responder, ABC):
    """Turns what a model finds into intents above the threshold, and slots with their values."""

    finds_slots: ClassVar[bool] = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.network = checkpoint.network()

    @abstractmethod
    def find(self, texts: list[str]) -> list[Found]:
        """What the model finds in each of `texts`."""

    def predict(self, rows: list[Utterance], reference_time: datetime | str | None = None) -> list[Prediction]:
        """The answers to `rows` that are to be scored, with values as at `reference_time`."""
        config, now = self.model.config, read_moment(reference_time)
        if remark := unknown_labels_remark(rows, config, self.finds_slots):
            print(remark, file=sys.stderr)
        names, predictions = config.intent_names, []
        for text, found in self._each_found([row["text"] for row in rows]):
            intents = _best_intents(names, found, config.threshold, 1 if config.single_intent else None)
            answer = NluAnswer(intents=intents, slots=self._filled(text, found.spans, now))
            likely = sum(score >= min(config.threshold, _LIKELY) for score in found.probabilities)
            predictions.append(Prediction(answer, _best_intents(names, found, 0, likely + _RUNNERS_UP), config))
        return predictions

    def answer(  # type: ignore[override]
        self,
        inputs: list[str],
        reference_time: datetime | str | None = None,
        threshold: float | None = None,
        top_k: int | str | None = None,
        expected_slot: str | None = None,
    ) -> list[NluAnswer]:
        """The intents and slots of each utterance.

        Args:
            inputs: The utterances.
            reference_time: When they were said, which gives "tomorrow" its date. By default, now.
            threshold: The score from which an intent is given. By default, the checkpoint's. 0 gives every intent.
            top_k: Give this many of the likeliest intents. Their scores do not matter, unless `threshold` is given too.
            expected_slot: The slot that the user was just asked for, which a bare value such as "7" then fills.
        """
        config, now = self.model.config, read_moment(reference_time)
        most = _checked_top_k(top_k)
        if threshold is None:
            threshold = config.threshold if most is None else 0
        if not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
            raise wrong_type("threshold to be from 0 to 1", threshold)
        if most is None and config.single_intent and threshold > 0:
            most = 1
        slot = None if expected_slot is None else self._slot_named(expected_slot)
        names, answers = config.intent_names, []
        for text, found in self._each_found(inputs):
            spans = found.spans if slot is None else self._spans_expecting(slot, text, found)
            intents = _best_intents(names, found, threshold, most)
            answers.append(NluAnswer(intents=intents, slots=self._filled(text, spans, now)))
        return answers

    def _each_found(self, texts: list[str]) -> Iterator[tuple[str, Found]]:
        """`(text, found)` pairs. Only a part of them is held at once, as each has a score for every intent."""
        size = max(1, _SCORES_AT_ONCE // max(1, len(self.model.config.intents or ())))
        for first in range(0, len(texts), size):
            part = texts[first : first + size]
            for text, found in zip(part, self.find(part)):
                yield text, found if text.strip() else Found([], [])

    def _slot_named(self, name: object) -> str:
        if not isinstance(name, str):
            raise wrong_type("expected_slot to be the name of a slot", name)
        slots = {label_key(slot): slot for slot in self.model.config.slot_names}
        if not slots:
            raise ManyturnError("expected_slot does not apply: this model has no slots")
        if label_key(name) not in slots:
            raise unknown("expected_slot", name, slots.values())
        return slots[label_key(name)]

    def _spans_expecting(self, slot: str, text: str, found: Found) -> list[Span]:
        config = self.model.config
        entry = config.slots[slot]
        # Whatever the model makes of a number or a listed name on its own, it is the answer.
        if not any(map(str.isalpha, text)) or wording_key(text.strip(" .!")) in entry.get("synonyms", ()):
            return with_expected_slot(text, found.spans, slot, entry["type"], means_otherwise=False)
        typed = [(span, config.slots[span.slot]["type"]) for span in found.spans]
        typed = [(span, kind) for span, kind in typed if not text[span.start : span.end].isdecimal()]
        has_value = any(
            kind != "text" and canonical_value(text[span.start : span.end], kind) is not None for span, kind in typed
        )
        has_intent = max(found.probabilities, default=0) >= max(config.threshold, _SURE)
        return with_expected_slot(text, found.spans, slot, entry["type"], has_intent or has_value)

    def _filled(self, text: str, spans: list[Span], now: datetime) -> list[FilledSlot]:
        """The slots of an utterance are read together, so that the ends of a range agree."""
        if not spans:
            return []
        entries = self.model.config.slots
        typed = [SlotSpan(slot, entries[slot]["type"], start, end) for slot, start, end in spans]
        filled = []
        for (slot, start, end), value in zip(spans, resolve_slots(text, typed, now)):
            words, entry = text[start:end], entries[slot]
            # Words that the grammar has read keep their value, which their neighbours may have settled.
            if "synonyms" in entry and (value is None or entry["type"] == "text"):
                meant = entry["synonyms"].get(wording_key(words))
                value = value if meant is None else canonical_value(meant, entry["type"], now)
            filled.append(FilledSlot(slot=slot, text=words, start=start, end=end, value=value))
        return filled


def _best_intents(names: list[str], found: Found, threshold: float, most: int | None) -> list[ScoredIntent]:
    scores = np.asarray(found.probabilities)
    reached = np.flatnonzero(scores >= threshold)
    best_first = reached[np.argsort(-scores[reached], kind="stable")]
    return [ScoredIntent(label=names[index], score=float(scores[index])) for index in best_first[:most]]


def _checked_top_k(top_k: object) -> int | None:
    if top_k is None:
        return None
    if not str(top_k).isdecimal() or int(str(top_k)) == 0:
        raise wrong_type("top_k to be a whole number above zero", top_k)
    return int(str(top_k))
