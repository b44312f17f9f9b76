"""The form in which all three NLU models answer."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any

import torch

from manyturn.errors import wrong_type
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer, Row
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize
from manyturn.nlu.values import canonical_value

TOKENS_PER_BATCH = 1024


class UtteranceResponder(Responder, ABC):
    """Turns what a model finds into intents above the threshold, and slots with their values."""

    @abstractmethod
    def find(self, texts: list[str]) -> list[Found]:
        """For each text, every intent's probability and the spans of its slots."""

    def predict(self, rows: list[Row], reference_time: datetime | str | None = None) -> list[Answer]:
        return self.answer([row["text"] for row in rows], reference_time)

    def answer(
        self,
        inputs: list[str],
        reference_time: datetime | str | None = None,
        threshold: float | None = None,
    ) -> list[dict[str, Any]]:
        config, now = self.model.config, _moment(reference_time)
        cutoff, names = config.threshold if threshold is None else threshold, config.intent_names
        answers = []
        for text, (probabilities, spans) in zip(inputs, self.find(inputs)):
            scored = sorted(zip(names, probabilities), key=lambda pair: -pair[1]) if text.strip() else []
            slots = [
                {
                    "slot": slot,
                    "text": text[start:end],
                    "start": start,
                    "end": end,
                    "value": canonical_value(text[start:end], config.slots[slot]["type"], now),
                }
                for slot, start, end in spans
            ]
            answers.append(
                {"intents": [{"label": name, "score": p} for name, p in scored if p >= cutoff], "slots": slots}
            )
        return answers


def sentence_vectors(checkpoint: Checkpoint | Responder, texts: list[str]) -> torch.Tensor:
    model = checkpoint.model

    def run(batch: list[Tokens]) -> list[torch.Tensor]:
        return list(model.embed(**to_device(encoder_inputs(batch, checkpoint.tokenizer.pad_token_id), model.device)))

    return torch.stack(
        map_batches(run, tokenize(checkpoint.tokenizer, texts, model.config.max_tokens), len, TOKENS_PER_BATCH)
    )


def _moment(reference_time: datetime | str | None) -> datetime:
    if reference_time is None or isinstance(reference_time, datetime):
        return reference_time or datetime.now()
    try:
        return datetime.fromisoformat(str(reference_time))
    except ValueError:
        raise wrong_type("reference_time to be like 2022-03-15T09:00", reference_time) from None
