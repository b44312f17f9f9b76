"""Utterances as questions and contexts, and the model's answers as intents and spans."""

from typing import Any, NamedTuple

import numpy as np
import torch

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.utterances.label_phrases import name_forms
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs

_CHOICES = "yes. no. "
YES, NO = (0, 3), (5, 7)


class Question(NamedTuple):
    text: str
    label: str
    is_slot: bool


class QaProcessor(Processor):
    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([(question, row) for row in rows for question in questions_of(self.config)])

    def tokenize(self, pairs: list[tuple[Question, str]]) -> list[Tokens]:
        contexts = [_CHOICES + text for _, text in pairs]
        encoded = self.tokenizer(
            [question.text for question, _ in pairs], contexts, return_attention_mask=False, verbose=False
        )
        if (longest := max(map(len, encoded["input_ids"]))) > (limit := self.config.max_tokens):
            raise ManyturnError(f"an utterance and its question have {longest} tokens, and this model reads {limit}")
        return [
            Tokens(
                context, one.ids, [span if part == 1 else (0, 0) for span, part in zip(one.offsets, one.sequence_ids)]
            )
            for context, one in zip(contexts, encoded.encodings)
        ]

    def collate(self, pairs: list[tuple[Question, Row]]) -> dict[str, torch.Tensor]:
        batch = self.tokenize([(question, row["text"]) for question, row in pairs])
        answers = [tokens.covering(*(answer_span(*pair) or (0, 0))) or (0, 0) for pair, tokens in zip(pairs, batch)]
        starts, ends = torch.tensor(answers).T
        return {
            **encoder_inputs(batch, self.tokenizer.pad_token_id),
            "start_positions": starts,
            "end_positions": ends,
        }


def questions_of(config: Any) -> list[Question]:
    kinds = [(config.intents, "is the intent {}?", False), (config.slots, "what is the {} mentioned?", True)]
    return [
        Question(entries[name].get("description") or default.format(name_forms(name)[0]), name, is_slot)
        for entries, default, is_slot in kinds
        for name in sorted(entries)
    ]


def answer_span(question: Question, row: Row) -> tuple[int, int] | None:
    if not question.is_slot:
        return YES if question.label in row["intents"] else NO
    slots = (slot for slot in row["slots"] if slot["slot"] == question.label)
    return next(((slot["start"] + len(_CHOICES), slot["end"] + len(_CHOICES)) for slot in slots), None)


def read_answer(question: Question, tokens: Tokens, starts: np.ndarray, ends: np.ndarray, max_span: int) -> Any:
    """An intent's probability, or a slot's name and characters."""
    if not question.is_slot:
        first = next(index for index, span in enumerate(tokens.offsets) if span[1])
        no = next(index for index in range(first, len(tokens)) if tokens.offsets[index][1] > NO[0])
        return float(1 + np.tanh((starts[first] + ends[first] - starts[no] - ends[no]) / 4)) / 2
    inside = np.flatnonzero([end > len(_CHOICES) for _, end in tokens.offsets])
    scores = starts[inside, None] + ends[inside]
    scores[~np.triu(np.tri(len(inside), k=max_span - 1, dtype=bool))] = -np.inf
    if not len(inside) or scores.max() <= starts[0] + ends[0]:
        return None
    start, end = tokens.characters(*inside[list(np.unravel_index(scores.argmax(), scores.shape))])
    return question.label, max(start - len(_CHOICES), 0), end - len(_CHOICES)
