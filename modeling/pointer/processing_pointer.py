"""Turning dialogues into the pointer model's inputs, and its outputs into replies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from manyturn.modeling.babi.lines import BOT, ENTITY, USER, dialog_lines, plain
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.pointer.configuration_pointer import PointerConfig

FEATURES = 7
_TURNS_PER_UNIT = 4


@dataclass
class Encoded:
    inputs: dict[str, np.ndarray]
    mentions: list[str]  # the word that each mention would copy


class PointerProcessor(Processor):
    """A *mention* is one occurrence of a word outside the vocabulary. The model never sees which word it is."""

    def __init__(self, config: PointerConfig, tokenizer: Any) -> None:
        super().__init__(config, tokenizer)
        self.templates = config.templates or []
        self.gap_ranges = config.gap_ranges
        self.vocabulary = tokenizer.get_vocab()

    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([self.encode(row) for row in rows])

    def encode(self, row: dict[str, Any], with_labels: bool = True) -> Encoded:
        """Each turn sees the first answer of the turns before it, and nothing of its own or later answers."""
        lines = dialog_lines(row)
        ids = [[self.vocabulary.get(plain(word), ENTITY) for word in words] or [ENTITY] for _, _, words in lines]
        places = [(i, j) for i, (_, _, words) in enumerate(lines) for j in range(len(words)) if ids[i][j] == ENTITY]
        mentions = [lines[i][2][j].strip(".,!?;:") or lines[i][2][j] for i, j in places]
        inputs = {
            "input_ids": pad(ids).numpy(),
            "line_turns": np.array([turn for turn, _, _ in lines]),
            "line_speakers": np.array([speaker for _, speaker, _ in lines]),
            "mention_places": np.array(places, dtype=np.int64).reshape(-1, 2),
        }
        names = np.array([plain(word) for word in mentions], dtype=object)
        inputs["mention_features"] = _features(len(row["user"]), names, inputs)
        if with_labels:
            inputs |= self._labels(row["answers"], names, inputs["mention_features"][..., 0] > 0)
        return Encoded(inputs, mentions)

    def collate(self, examples: list[Encoded]) -> dict[str, torch.Tensor]:
        inputs = [example.inputs for example in examples]
        return {name: pad([one[name] for one in inputs], -1 if name == "labels" else 0) for name in inputs[0]}

    def decode(self, example: Encoded, templates: list[int], pointers: list[list[int]]) -> list[str]:
        """The reply at each turn, from its best template and each gap's best mention."""
        replies = []
        for template, pointed in zip(templates[: len(example.inputs["mention_features"])], pointers):
            fillers = (example.mentions[pointed[gap]] for gap in self.gap_ranges[template])
            replies.append(" ".join(word or next(fillers) for word in self.templates[template]))
        return replies

    def _labels(self, answers: list[list[str]], names: np.ndarray, visible: np.ndarray) -> dict[str, np.ndarray]:
        shape = (len(answers), max(map(len, answers)))
        labels = np.full(shape, -1)
        targets = np.zeros((*shape, max(map(len, self.gap_ranges)), len(names)), dtype=bool)
        for turn, valid in enumerate(answers):
            for choice, answer in enumerate(dict.fromkeys(valid)):
                words = answer.split()
                for index, template in enumerate(self.templates):
                    if len(template) != len(words) or any(a and a != b for a, b in zip(template, words)):
                        continue
                    gaps = [(names == plain(b)) & visible[turn] for a, b in zip(template, words) if a is None]
                    if all(gap.any() for gap in gaps):
                        labels[turn, choice] = index
                        targets[turn, choice, : len(gaps)] = np.array(gaps).reshape(len(gaps), len(names))
                        break
        return {"labels": labels, "gap_targets": targets}


def _features(turn_count: int, names: np.ndarray, inputs: dict[str, np.ndarray]) -> np.ndarray:
    """[turns, mentions, FEATURES]: when things were said, and nothing about what they mean."""
    lines = inputs["mention_places"][:, 0]
    turns, speakers = inputs["line_turns"][lines], inputs["line_speakers"][lines]
    now = np.arange(turn_count)[:, None]
    words = np.unique(names, return_inverse=True)[1]

    def last_said(speaker: int) -> np.ndarray:
        latest = np.full((turn_count, len(names)), -1)
        own = speakers == speaker
        latest[turns[own], words[own]] = turns[own]
        return np.maximum.accumulate(latest)[:, words]

    def for_whole_line(latest: np.ndarray) -> np.ndarray:
        starts, inverse = np.unique(lines, return_index=True, return_inverse=True)[1:]
        return np.maximum.reduceat(latest, starts, axis=1)[:, inverse] if len(names) else latest

    def age(latest: np.ndarray) -> np.ndarray:
        return np.where(latest >= 0, (now - latest) / _TURNS_PER_UNIT, 0)

    by_bot, by_user = last_said(BOT), last_said(USER)
    line_by_bot, line_by_user = for_whole_line(by_bot), for_whole_line(by_user)
    visible = turns <= now
    features = [visible, age(turns), by_bot >= 0, line_by_bot >= 0, age(line_by_bot), by_user >= 0, line_by_user >= 0]
    return (np.stack(features, axis=-1) * visible[..., None]).astype(np.float32)
