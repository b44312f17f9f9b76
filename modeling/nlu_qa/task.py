"""How the question-answering baseline is trained and run."""

import functools
import random
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.batching import in_length_groups, map_batches, to_device
from manyturn.modeling.nlu.processing_nlu import Found
from manyturn.modeling.nlu_qa.modeling_nlu_qa import QaModel
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData
from manyturn.modeling.utterances.data import UtteranceRecipe
from manyturn.modeling.utterances.label_phrases import name_forms
from manyturn.modeling.utterances.task import TOKENS_PER_BATCH, UtteranceTask
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize

_CHOICES = "yes. no. "
_YES, _NO = (0, 3), (5, 7)
_TEXTS_AT_ONCE = 128


class QaRecipe(UtteranceRecipe):
    positive_share: float = Field(0.25, gt=0, lt=1)


class Question(NamedTuple):
    text: str
    label: str
    is_slot: bool


class QaTask(UtteranceTask[QaRecipe]):
    """A baseline that treats intents and slots as questions about the utterance (Casanueva et al., 2022).

    For an intent it picks "yes" or "no", put before the utterance; for a slot, a span or nothing.
    """

    recipe_class = QaRecipe
    model_class = QaModel
    limits = "It needs one pass of the encoder per label, and finds each slot at most once in an utterance."

    def build(self, rows: list[Row]) -> Checkpoint:
        return self.new_checkpoint(rows, self.ontology(rows))

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        """Few questions have an answer, so those are drawn more often than their share."""
        pairs = [(question, row) for row in rows for question in _questions(checkpoint.model.config)]
        answered = [(question, row) for question, row in pairs if _answer(question, row) not in (None, _NO)]
        rng, (steps, size) = random.Random(self.recipe.seed), self.batch_plan(len(rows))
        drawn = [
            rng.choice(answered if rng.random() < self.recipe.positive_share else pairs) for _ in range(steps * size)
        ]
        grouped = in_length_groups(drawn, lambda pair: len(pair[0].text) + len(pair[1]["text"]), size, self.recipe.seed)
        return TrainingData(grouped, functools.partial(_collate, checkpoint), ordered=True)

    @classmethod
    def find(cls, checkpoint: Checkpoint, texts: list[str]) -> list[Found]:
        model, questions = checkpoint.model, _questions(checkpoint.model.config)
        tokenize(checkpoint.tokenizer, texts, model.config.max_tokens)

        def run(batch: list[tuple[Question, Tokens]]) -> list[Any]:
            inputs = encoder_inputs([tokens for _, tokens in batch], checkpoint.tokenizer.pad_token_id)
            output = model(**to_device(inputs, model.device))
            logits = zip(output.start_logits.float().cpu().numpy(), output.end_logits.float().cpu().numpy())
            return [_read(*asked, *scores, model.config.max_span_tokens) for asked, scores in zip(batch, logits)]

        found = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            pairs = [(question, text) for text in texts[first : first + _TEXTS_AT_ONCE] for question in questions]
            asked = [(question, tokens) for (question, _), tokens in zip(pairs, _tokenize(checkpoint, pairs))]
            answers = map_batches(run, asked, lambda one: len(one[1]), TOKENS_PER_BATCH)
            for start in range(0, len(answers), len(questions)):
                own, intents = answers[start : start + len(questions)], len(model.config.intents)
                found.append((own[:intents], sorted(filter(None, own[intents:]), key=lambda span: span[1])))
        return found


def _questions(config: Any) -> list[Question]:
    kinds = [(config.intents, "is the intent {}?", False), (config.slots, "what is the {} mentioned?", True)]
    return [
        Question(entries[name].get("description") or default.format(name_forms(name)[0]), name, is_slot)
        for entries, default, is_slot in kinds
        for name in sorted(entries)
    ]


def _answer(question: Question, row: Row) -> tuple[int, int] | None:
    if not question.is_slot:
        return _YES if question.label in row["intents"] else _NO
    slots = (slot for slot in row["slots"] if slot["slot"] == question.label)
    return next(((slot["start"] + len(_CHOICES), slot["end"] + len(_CHOICES)) for slot in slots), None)


def _tokenize(checkpoint: Checkpoint, pairs: list[tuple[Question, str]]) -> list[Tokens]:
    contexts = [_CHOICES + text for _, text in pairs]
    encoded = checkpoint.tokenizer(
        [question.text for question, _ in pairs], contexts, return_attention_mask=False, verbose=False
    )
    if (longest := max(map(len, encoded["input_ids"]))) > (limit := checkpoint.model.config.max_tokens):
        raise ManyturnError(f"an utterance and its question have {longest} tokens, and this model reads {limit}")
    return [
        Tokens(context, one.ids, [span if part == 1 else (0, 0) for span, part in zip(one.offsets, one.sequence_ids)])
        for context, one in zip(contexts, encoded.encodings)
    ]


def _collate(checkpoint: Checkpoint, pairs: list[tuple[Question, Row]]) -> dict[str, torch.Tensor]:
    batch = _tokenize(checkpoint, [(question, row["text"]) for question, row in pairs])
    answers = [tokens.covering(*(_answer(*pair) or (0, 0))) or (0, 0) for pair, tokens in zip(pairs, batch)]
    starts, ends = torch.tensor(answers).T
    return {
        **encoder_inputs(batch, checkpoint.tokenizer.pad_token_id),
        "start_positions": starts,
        "end_positions": ends,
    }


def _read(question: Question, tokens: Tokens, starts: np.ndarray, ends: np.ndarray, max_span: int) -> Any:
    """An intent's probability, or a slot's name and characters."""
    if not question.is_slot:
        first = next(index for index, span in enumerate(tokens.offsets) if span[1])
        no = next(index for index in range(first, len(tokens)) if tokens.offsets[index][1] > _NO[0])
        return float(1 + np.tanh((starts[first] + ends[first] - starts[no] - ends[no]) / 4)) / 2
    inside = np.flatnonzero([end > len(_CHOICES) for _, end in tokens.offsets])
    scores = starts[inside, None] + ends[inside]
    scores[~np.triu(np.tri(len(inside), k=max_span - 1, dtype=bool))] = -np.inf
    if not len(inside) or scores.max() <= starts[0] + ends[0]:
        return None
    start, end = tokens.characters(*inside[list(np.unravel_index(scores.argmax(), scores.shape))])
    return question.label, max(start - len(_CHOICES), 0), end - len(_CHOICES)
