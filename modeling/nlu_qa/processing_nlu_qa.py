"""Utterances as questions and contexts, and the model's answers as intents and spans."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays, sigmoid
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.utterances.label_phrases import name_forms
from manyturn.modeling.utterances.labels import Span, as_utterances
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, encodings, too_long
from manyturn.nlu.slots import Slot
from manyturn.nlu.utterances import Utterance

if TYPE_CHECKING:
    from manyturn.modeling.nlu_qa.configuration_nlu_qa import QaConfig

_CHOICES = "yes. no. "  # put before each utterance
YES, NO = (0, 3), (5, 7)  # their characters
_NO_ANSWER = 0  # the token that stands for it
_CONTEXT = 1  # which of a pair of texts it is


class Question(NamedTuple):
    """What the model is asked in order to find one label."""

    text: str
    label: str
    is_slot: bool


class QaProcessor(UtteranceProcessor):
    """Pairs each utterance with a question for each label."""

    config: "QaConfig"

    def labelled(self, rows: list[Row]) -> Arrays:
        """One batch, with labels, of every question about each of `rows`: [rows, questions, ...]."""
        questions = questions_of(self.config)
        batch = self.collate([(question, row) for row in as_utterances(rows) for question in questions])
        return {name: array.reshape(len(rows), len(questions), -1) for name, array in batch.items()}

    def collate(self, pairs: list[tuple[Question, Utterance]]) -> Arrays:
        """One batch, with labels, from `(question, row)` pairs."""
        batch = self.with_questions([(question, row["text"]) for question, row in pairs])
        labels = []
        for (question, row), tokens in zip(pairs, batch):
            characters = answer_span(question, row)
            covering = tokens.covering(*characters) if characters else None
            labels.append(covering or (_NO_ANSWER, _NO_ANSWER))
        return {**encoder_inputs(batch, self.tokenizer.pad_token_id), "labels": np.array(labels)}

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        """The tokens of each of `texts` alone. It must also fit beside the longest question."""
        tokenized = super().tokenize(texts)
        if texts:
            questions = questions_of(self.config)
            sizes = list(map(len, encodings(self.tokenizer, [question.text for question in questions])))
            longest = questions[sizes.index(max(sizes))]
            self.with_questions([(longest, max(tokenized, key=len).text)])
        return tokenized

    def with_questions(self, pairs: list[tuple[Question, str]]) -> list[Tokens]:
        """The tokens of `(question, utterance)` pairs, whose text is the choices and the utterance."""
        texts = list(dict.fromkeys(text for _, text in pairs))
        legible = {tokens.text: tokens.read_as for tokens in super().tokenize(texts)}
        encoded = encodings(self.tokenizer, [(question.text, _CHOICES + legible[text]) for question, text in pairs])
        batch = []
        for (_, text), one in zip(pairs, encoded):
            if len(one.ids) > self.config.max_tokens:
                raise too_long(text, f"{len(one.ids)} tokens with its question", self.config.max_tokens)
            offsets = [span if part == _CONTEXT else (0, 0) for span, part in zip(one.offsets, one.sequence_ids)]
            batch.append(Tokens(_CHOICES + text, one.ids, offsets, _CHOICES + legible[text]))
        return batch

    def fault_of(self, slot: Slot, tokens: Tokens, earlier: list[Slot]) -> str | None:
        if any(one["slot"] == slot["slot"] for one in earlier):
            return "is the second of its name, and this model finds a slot once in an utterance"
        return super().fault_of(slot, tokens, earlier)


def questions_of(config: "QaConfig") -> list[Question]:
    """A question for each of the `intent_names` of `config`, and then for each of its `slot_names`."""
    questions = []
    for name, entry in sorted((config.intents or {}).items()):
        questions.append(Question(entry.get("description") or f"is the intent {name_forms(name)[0]}?", name, False))
    for name, entry in sorted((config.slots or {}).items()):
        text = entry.get("description") or f"what is the {name_forms(name)[0]} mentioned?"
        questions.append(Question(text, name, True))
    return questions


def answer_span(question: Question, row: Utterance) -> tuple[int, int] | None:
    """The characters of the context that answer `question` about `row`, or None for a slot that it lacks."""
    if not question.is_slot:
        return YES if question.label in row["intents"] else NO
    for slot in row["slots"]:
        if slot["slot"] == question.label:
            return slot["start"] + len(_CHOICES), slot["end"] + len(_CHOICES)
    return None


def read_intent(tokens: Tokens, starts: np.ndarray, ends: np.ndarray) -> float:
    """The probability of "yes", from each of the `tokens`' logits as the answer's start and as its end."""
    yes = next(index for index, (_, end) in enumerate(tokens.offsets) if end > YES[0])
    no = next(index for index, (_, end) in enumerate(tokens.offsets) if end > NO[0])
    margin = (starts[yes] + ends[yes]) - (starts[no] + ends[no])
    return float(sigmoid(margin / 2))


def read_slot(slot: str, tokens: Tokens, starts: np.ndarray, ends: np.ndarray, max_span: int) -> Span | None:
    """The best span of the utterance, unless no answer is likelier.

    Args:
        slot: The slot that was asked for.
        tokens: The question and its context.
        starts: Each token's logit as the answer's first.
        ends: Each token's logit as the answer's last.
        max_span: The most tokens that an answer has.
    """
    utterance = np.flatnonzero([end > len(_CHOICES) for _, end in tokens.offsets])
    lengths = utterance[None, :] - utterance[:, None] + 1  # [first, last]
    scores = np.where((lengths >= 1) & (lengths <= max_span), starts[utterance, None] + ends[utterance], -np.inf)
    if not len(utterance) or scores.max() <= starts[_NO_ANSWER] + ends[_NO_ANSWER]:
        return None
    first, last = divmod(int(scores.argmax()), len(utterance))
    start, end = tokens.characters(utterance[first], utterance[last])
    return Span(slot, max(start - len(_CHOICES), 0), end - len(_CHOICES))
