"""Starting a single-intent head from the mean vector of each intent's rows, and finding where its scope ends."""

import math
from typing import TypeVar

import torch
from torch.nn import functional as F

from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.modeling.utterances.sentence_vectors import sentence_vectors
from manyturn.nlu.utterances import Utterance

T = TypeVar("T")

_ROWS_FOR_EACH = 50  # more would hardly move a mean
_ROWS_TO_CALIBRATE = 2000
_REJECTED_SHARE = 0.04  # before tuning, which draws most of those rows in
# On average, a telling name is nearer to its own intent than to this share of the others. One that is not gets half.
_TELLING_NAMES = 0.75
_LOWEST_SCOPE = 0.15


class Prototypes:
    """Where the intents lie among the vectors that an encoder gives now.

    Args:
        checkpoint: Has the encoder, and the intents in its configuration.
        rows: Utterances with at most one intent each.

    Attributes:
        counts: How many rows each intent has, and last how many have none.
        phrases: `(intent, phrase)` pairs that are worth learning from. Names such as "17" are not.
        sample: Some rows of each intent.
    """

    def __init__(self, checkpoint: Checkpoint, rows: list[Utterance]) -> None:
        config = checkpoint.model.config
        self.names = config.intent_names
        self._number_of = {name: number for number, name in enumerate(self.names)}
        by_number: list[list[Utterance]] = [[] for _ in range(len(self.names) + 1)]
        for row in rows:
            by_number[self.number(row)].append(row)
        self.counts = torch.tensor(list(map(len, by_number)))
        self.sample = [row for own in by_number for row in _spread(own, _ROWS_FOR_EACH)]
        self._numbers = torch.tensor(list(map(self.number, self.sample)))
        self._vectors = _vectors(checkpoint, [row["text"] for row in self.sample])
        self._sums = torch.zeros(len(by_number), self._vectors.shape[1]).index_add(0, self._numbers, self._vectors)

        are_telling = self._are_names_telling(checkpoint)
        self.phrases: list[tuple[str, str]] = []
        for name, own in zip(self.names, by_number):
            entry, from_name = config.intents[name], label_phrases(name)
            phrases = label_phrases(name, entry.get("description", ""), entry.get("keywords", ()))
            uses_name = are_telling or (not own and phrases == from_name)
            self.phrases += [(name, phrase) for phrase in phrases if uses_name or phrase not in from_name]
        if self.phrases:
            owners = torch.tensor([self._number_of[name] for name, _ in self.phrases])
            self._sums.index_add_(0, owners, _vectors(checkpoint, [phrase for _, phrase in self.phrases]))
        self.phrases = [(name, phrase) for name, phrase in self.phrases if any(map(str.isalpha, phrase))]

    def number(self, row: Utterance) -> int:
        """The place of a `row`'s intent among the directions."""
        return self._number_of[row["intents"][0]] if row["intents"] else len(self.names)

    def directions(self) -> torch.Tensor:
        """[intents + 1, width]: the unit mean of each intent's rows and phrases, and of the rows without one."""
        return F.normalize(self._sums, dim=-1)

    def scope_similarity(self) -> float:
        """The cosine with the nearest intent that all but a few rows reach, each left out of its own intent's mean."""
        in_scope = _spread(torch.nonzero(self._numbers < len(self.names))[:, 0].tolist(), _ROWS_TO_CALIBRATE)
        if not in_scope:
            return _LOWEST_SCOPE
        vectors, numbers = self._vectors[in_scope], self._numbers[in_scope]
        others = self._sums[numbers] - vectors
        own = (vectors * F.normalize(others, dim=-1)).sum(dim=1, keepdim=True)
        nearest = (vectors @ self.directions()[:-1].T).scatter(1, numbers[:, None], own).amax(dim=1)
        return round(max(float(nearest.quantile(_REJECTED_SHARE)), _LOWEST_SCOPE), 4)

    def _are_names_telling(self, checkpoint: Checkpoint) -> bool:
        with_rows = _spread(torch.nonzero(self.counts[:-1])[:, 0].tolist(), _ROWS_TO_CALIBRATE)
        names = [label_phrases(self.names[number])[0] for number in with_rows]
        if not any(character.isalpha() for name in names for character in name):
            return False
        if len(names) == 1:
            return True
        similarities = _vectors(checkpoint, names) @ self.directions()[with_rows].T
        beaten = (similarities < similarities.diagonal()[:, None]).sum(dim=1) / (len(names) - 1)
        return float(beaten.mean()) >= _TELLING_NAMES


def _vectors(checkpoint: Checkpoint, texts: list[str]) -> torch.Tensor:
    return sentence_vectors(checkpoint, texts).cpu()


def _spread(items: list[T], most: int) -> list[T]:
    """At most so many, from all over the list."""
    return items[:: max(1, math.ceil(len(items) / most))]
