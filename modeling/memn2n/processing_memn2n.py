"""Dialogues and candidate replies as bags of words."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from manyturn.errors import ManyturnError
from manyturn.modeling.babi.labels import NO_LABEL, split_answers
from manyturn.modeling.babi.lines import FACT, USER, BabiRow, dialog_lines, plain
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch
from manyturn.modeling.memn2n.candidates import Benchmark
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig

NAME_TYPE = "name"
_PADDING = {"speakers": 0, "query_lines": -1, "matches": -1, "answers": NO_LABEL}


def word_types(facts: Iterable[str]) -> dict[str, str]:
    """Each word's knowledge-base type.

    >>> word_types(["the_inn R_cuisine thai"])
    {'the_inn': 'name', 'thai': 'r_cuisine'}
    """
    types: dict[str, str] = {}
    for fact in facts:
        words = list(map(plain, fact.split()))
        if len(words) >= 3:
            name, relation, *values = words
            types[name] = NAME_TYPE
            types.update(dict.fromkeys(values, relation))
    return types


@dataclass
class Encoded:
    """One dialogue, before padding."""

    words: np.ndarray  # of all lines, end to end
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
        tokenizer: PreTrainedTokenizerBase,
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

    def __call__(self, rows: list[Any]) -> Batch:
        return self.collate([self.encode(row) for row in rows])

    def encode(self, row: BabiRow, with_labels: bool = True) -> Encoded:
        """A dialogue as bags of words.

        Args:
            row: The dialogue.
            with_labels: Whether to find its answers among the candidates, which only a loss needs.
        """
        lines = [(line.speaker, list(map(plain, line.words))) for line in dialog_lines(row)]
        speakers = np.array([speaker for speaker, _ in lines])
        inputs = {
            "speakers": speakers,
            "query_lines": np.flatnonzero(speakers == USER),
            "matches": self._matches(lines),
        }
        if with_labels:
            answers = [[self._position(answer) for answer in dict.fromkeys(valid)] for valid in row["answers"]]
            inputs["answers"] = pad(answers, NO_LABEL).numpy()
        bags = [words for _, words in lines]
        return Encoded(self._ids(bags), np.array(list(map(len, bags))), inputs)

    def collate(self, examples: list[Encoded]) -> Batch:
        """Pad encoded dialogues into one batch, with the candidates."""
        lengths = pad([example.line_lengths for example in examples])
        batch = {name: pad([one.inputs[name] for one in examples], _PADDING[name]) for name in examples[0].inputs}
        if "answers" in batch:
            batch |= split_answers(batch.pop("answers"))
        batch["input_ids"] = torch.from_numpy(np.concatenate([example.words for example in examples]))
        batch["line_starts"] = lengths.flatten().cumsum(dim=0).view_as(lengths) - lengths
        return batch | self.candidate_inputs

    def _position(self, answer: str) -> int:
        if answer not in self.positions:
            raise ManyturnError(f"the answer {answer!r} is not among the processor's candidates")
        return self.positions[answer]

    def _ids(self, bags: list[list[str]]) -> np.ndarray:
        return np.array([self.vocabulary.get(word, self.unknown) for words in bags for word in words], dtype=np.int64)

    def _matches(self, lines: list[tuple[int, list[str]]]) -> np.ndarray:
        """A candidate gains a type at the first line with which it shares a word of that type.

        Returns:
            [matches, 3]: the candidate, the type and that line.
        """
        if not self.type_ids:
            return np.empty((0, 3), dtype=np.int64)
        first_lines: dict[tuple[int, int], int] = {}
        matched = set()
        for number, (speaker, words) in enumerate(lines):
            own_types = word_types([" ".join(words)]) if speaker == FACT else {}
            for word in words:
                kind = self.type_ids.get(own_types.get(word) or self.types.get(word, ""))
                if kind is not None and word not in matched:
                    matched.add(word)
                    for candidate in self.candidates_with.get(word, ()):
                        first_lines.setdefault((candidate, kind), number)
        return np.array([(*match, number) for match, number in first_lines.items()], dtype=np.int64).reshape(-1, 3)
