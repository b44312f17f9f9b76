"""The form in which all three NLU models answer."""

import sys
from abc import ABC, abstractmethod
from datetime import datetime
from typing import ClassVar

from manyturn.errors import wrong_type
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.utterances.labels import FilledSlot, Found, NluAnswer, ScoredIntent, Span, unknown_labels_remark
from manyturn.nlu.lexicon import wording_key
from manyturn.nlu.utterances import Utterance
from manyturn.nlu.values import SlotSpan, canonical_value, read_moment, resolve_slots

TOKENS_PER_BATCH = 1024


class UtteranceResponder(Responder, ABC):
    """Turns what a model finds into intents above the threshold, and slots with their values."""

    finds_slots: ClassVar[bool] = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.network = checkpoint.network()

    @abstractmethod
    def find(self, texts: list[str]) -> list[Found]:
        """What the model finds in each of `texts`."""

    def predict(self, rows: list[Utterance], reference_time: datetime | str | None = None) -> list[NluAnswer]:
        """The answers to `rows` that are to be scored, with values as at `reference_time`."""
        if remark := unknown_labels_remark(rows, self.model.config, self.finds_slots):
            print(remark, file=sys.stderr)
        return self.answer([row["text"] for row in rows], reference_time)

    def answer(  # type: ignore[override]
        self, inputs: list[str], reference_time: datetime | str | None = None, threshold: float | None = None
    ) -> list[NluAnswer]:
        """The intents and slots of each utterance.

        Args:
            inputs: The utterances.
            reference_time: When they were said, which gives "tomorrow" its date. By default, now.
            threshold: The probability from which an intent is given. By default, the checkpoint's.
        """
        config, now = self.model.config, read_moment(reference_time)
        if threshold is None:
            threshold = config.threshold
        if not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
            raise wrong_type("threshold to be from 0 to 1", threshold)
        names, answers = config.intent_names, []
        for text, found in zip(inputs, self.find(inputs) if inputs else []):
            scored = zip(names, found.probabilities) if text.strip() else []
            intents = [ScoredIntent(label=name, score=score) for name, score in scored if score >= threshold]
            intents.sort(key=lambda intent: intent["score"], reverse=True)
            answers.append(NluAnswer(intents=intents, slots=self._filled(text, found.spans, now)))
        return answers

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
