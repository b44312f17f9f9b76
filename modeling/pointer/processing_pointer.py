"""Turning dialogues into the pointer model's inputs, and its outputs into replies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from manyturn.modeling.babi.labels import NO_LABEL, split_answers
from manyturn.modeling.babi.lines import BOT, USER, BabiRow, bare, dialog_lines, plain
from manyturn.modeling.babi.tokenization import ENTITY, PAD
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.templates import gap_words

FEATURE_COUNT = 7  # of a mention; `_features` lists them
_TURNS_PER_UNIT = 4


@dataclass
class Encoded:
    """One dialogue, before padding."""

    inputs: dict[str, np.ndarray]
    mentions: list[str]  # the word that each mention would copy


class PointerProcessor(Processor):
    """A *mention* is one occurrence of a word outside the vocabulary. The model never sees which word it is."""

    def __init__(self, config: PointerConfig, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(config, tokenizer)
        self.templates = config.templates or []
        self.gap_ranges = config.gap_ranges
        self.vocabulary = tokenizer.get_vocab()

    def __call__(self, rows: list[Any]) -> Batch:
        return self.collate([self.encode(row) for row in rows])

    def encode(self, row: BabiRow, with_labels: bool = True) -> Encoded:
        """Each turn sees the first answer of the turns before it, and nothing of its own or later answers.

        Args:
            row: A dialogue.
            with_labels: Whether to match its answers to the templates, which only a loss needs.
        """
        lines = dialog_lines(row)
        ids = [[self.vocabulary.get(plain(word), ENTITY) for word in line.words] for line in lines]
        ids = [line or [ENTITY] for line in ids]  # an empty line would be taken for padding
        places = [
            (number, position)
            for number, line in enumerate(lines)
            for position in range(len(line.words))
            if ids[number][position] == ENTITY
        ]
        mentions = [bare(lines[number].words[position]) for number, position in places]
        width = max(map(len, ids))
        inputs = {
            "input_ids": np.array([line + [PAD] * (width - len(line)) for line in ids]),
            "line_turns": np.array([line.turn for line in lines]),
            "line_speakers": np.array([line.speaker for line in lines]),
            "mention_places": np.array(places, dtype=np.int64).reshape(-1, 2),
        }
        names = np.array([plain(word) for word in mentions], dtype=object)
        inputs["mention_features"] = _features(len(row["user"]), names, inputs)
        if with_labels:
            inputs |= self._labels(row["answers"], names, inputs["mention_features"][..., 0] > 0)
        return Encoded(inputs, mentions)

    def collate(self, examples: list[Encoded]) -> Batch:
        """Pad encoded dialogues into one batch."""
        names = examples[0].inputs
        batch = {name: pad([one.inputs[name] for one in examples]) for name in names if name != "answers"}
        if "answers" in names:
            batch |= split_answers(pad([one.inputs["answers"] for one in examples], NO_LABEL))
        return batch

    def decode(self, example: Encoded, templates: list[int], pointers: list[list[int]]) -> list[str]:
        """The reply at each turn of a dialogue.

        Args:
            example: The encoded dialogue.
            templates: Each turn's best template. Those of the batch's padding are ignored.
            pointers: Each turn's best mention for every gap.
        """
        turn_count = len(example.inputs["mention_features"])
        replies = []
        for template, pointed in zip(templates[:turn_count], pointers):
            fillers = (example.mentions[pointed[gap]] for gap in self.gap_ranges[template])
            replies.append(" ".join(next(fillers) if word is None else word for word in self.templates[template]))
        return replies

    def _labels(self, answers: list[list[str]], names: np.ndarray, visible: np.ndarray) -> dict[str, np.ndarray]:
        """Each valid reply's template, and for each of its gaps the mentions that fill it rightly."""
        shape = (len(answers), max(map(len, answers)))
        labels = np.full(shape, NO_LABEL)
        targets = np.zeros((*shape, max(map(len, self.gap_ranges)), len(names)), dtype=bool)
        for turn, valid in enumerate(answers):
            for choice, answer in enumerate(dict.fromkeys(valid)):
                words = answer.split()
                for index, template in enumerate(self.templates):
                    if len(template) != len(words) or (fillers := gap_words(template, words)) is None:
                        continue
                    gaps = [(names == plain(word)) & visible[turn] for word in fillers]
                    if all(gap.any() for gap in gaps):
                        labels[turn, choice] = index
                        targets[turn, choice, : len(gaps)] = np.array(gaps).reshape(len(gaps), len(names))
                        break
        return {"answers": labels, "gap_targets": targets}


def _features(turn_count: int, names: np.ndarray, inputs: dict[str, np.ndarray]) -> np.ndarray:
    """[turns, mentions, FEATURE_COUNT]: when things were said, and nothing about what they mean."""
    lines = inputs["mention_places"][:, 0]
    turns, speakers = inputs["line_turns"][lines], inputs["line_speakers"][lines]
    now = np.arange(turn_count)[:, None]
    _, words = np.unique(names, return_inverse=True)

    def last_said(speaker: int) -> np.ndarray:
        """[turns, mentions]: the latest turn so far at which the speaker said the mention's word, or -1."""
        latest = np.full((turn_count, len(names)), -1)
        own = speakers == speaker
        latest[turns[own], words[own]] = turns[own]
        return np.maximum.accumulate(latest)[:, words]

    def for_whole_line(latest: np.ndarray) -> np.ndarray:
        """Gives each mention the latest turn of any mention in its line."""
        _, starts, inverse = np.unique(lines, return_index=True, return_inverse=True)
        return np.maximum.reduceat(latest, starts, axis=1)[:, inverse] if len(names) else latest

    def age(latest: np.ndarray) -> np.ndarray:
        return np.where(latest >= 0, (now - latest) / _TURNS_PER_UNIT, 0)

    by_bot, by_user = last_said(BOT), last_said(USER)
    line_by_bot, line_by_user = for_whole_line(by_bot), for_whole_line(by_user)
    visible = turns <= now
    features = [visible, age(turns), by_bot >= 0, line_by_bot >= 0, age(line_by_bot), by_user >= 0, line_by_user >= 0]
    return (np.stack(features, axis=-1) * visible[..., None]).astype(np.float32)
