"""Dialogues and candidate replies as bags of words."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from manyturn.modeling.babi.lines import FACT, USER, dialog_lines, plain
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.memn2n.candidates import Benchmark
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig


def word_types(facts: Iterable[str]) -> dict[str, str]:
    """Each word's knowledge-base type.

    >>> word_types(["the_inn R_cuisine thai"])
    {'the_inn': 'name', 'thai': 'r_cuisine'}
    """
    types: dict[str, str] = {}
    for words in (list(map(plain, fact.split())) for fact in facts):
        if len(words) >= 3:
            types |= {words[0]: "name", **dict.fromkeys(words[2:], words[1])}
    return types


@dataclass
class Encoded:
    words: np.ndarray
    line_lengths: np.ndarray
    inputs: dict[str, np.ndarray]


class MemN2NProcessor(Processor):
    """Encodes dialogues, and the replies to choose among.

    Args:
        config: The model's configuration.
        tokenizer: The model's tokenizer.
        candidates: The replies; by default all of the benchmark's.
        benchmark: Its knowledge base gives words their types; by default the one that the model was trained on.
    """

    def __init__(
        self,
        config: MemN2NConfig,
        tokenizer: Any,
        candidates: list[str] | None = None,
        benchmark: Benchmark | None = None,
    ) -> None:
        super().__init__(config, tokenizer)
        benchmark = benchmark or Benchmark.of_model(config)
        candidates = list(candidates or benchmark.all_candidates)
        self.vocabulary, self.unknown = tokenizer.get_vocab(), tokenizer.unk_token_id
        self.candidates = candidates
        self.positions = {candidate: position for position, candidate in enumerate(candidates)}
        self.type_ids = {name: number for number, name in enumerate(config.match_types or ())}
        self.types = word_types(benchmark.facts if self.type_ids else ())
        bags = [list(map(plain, candidate.split())) for candidate in candidates]
        self.candidates_with: dict[str, list[int]] = defaultdict(list)
        for position, words in enumerate(bags):
            for word in words:
                self.candidates_with[word].append(position)
        self.candidate_inputs = {
            "candidate_ids": torch.from_numpy(self._ids(bags)),
            "candidate_starts": torch.tensor([0, *itertools.accumulate(map(len, bags[:-1]))]),
        }

    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([self.encode(row) for row in rows])

    def encode(self, row: Row, with_labels: bool = True) -> Encoded:
        lines = [(speaker, list(map(plain, words))) for _, speaker, words in dialog_lines(row)]
        speakers = np.array([speaker for speaker, _ in lines])
        inputs = {
            "speakers": speakers,
            "query_lines": np.flatnonzero(speakers == USER),
            "matches": self._matches(lines),
        }
        if with_labels:
            answers = [[self.positions[answer] for answer in dict.fromkeys(valid)] for valid in row["answers"]]
            inputs["labels"] = pad(answers, -1).numpy()
        bags = [words for _, words in lines]
        return Encoded(self._ids(bags), np.array(list(map(len, bags))), inputs)

    def collate(self, examples: list[Encoded]) -> dict[str, Any]:
        lengths = pad([example.line_lengths for example in examples])
        return {
            "input_ids": torch.from_numpy(np.concatenate([example.words for example in examples])),
            "line_starts": lengths.flatten().cumsum(dim=0).view_as(lengths) - lengths,
            **{name: pad([one.inputs[name] for one in examples], -(name != "speakers")) for name in examples[0].inputs},
            **self.candidate_inputs,
        }

    def _ids(self, bags: list[list[str]]) -> np.ndarray:
        return np.array([self.vocabulary.get(word, self.unknown) for words in bags for word in words], dtype=np.int64)

    def _matches(self, lines: list[tuple[int, list[str]]]) -> np.ndarray:
        """A candidate gains a type at the first line with which it shares a word of that type."""
        first_lines: dict[tuple[int, int], int] = {}
        matched = set()
        for number, (speaker, words) in enumerate(lines if self.type_ids else ()):
            own_types = word_types([" ".join(words)] if speaker == FACT else [])
            for word in words:
                kind = self.type_ids.get(own_types.get(word) or self.types.get(word, ""))
                if kind is not None and word not in matched:
                    matched.add(word)
                    for candidate in self.candidates_with.get(word, ()):
                        first_lines.setdefault((candidate, kind), number)
        return np.array([(*match, number) for match, number in first_lines.items()], dtype=np.int64).reshape(-1, 3)
