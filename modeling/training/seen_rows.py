"""The hashes that a checkpoint keeps of its training rows, so that no score counts one of them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manyturn.errors import ManyturnError
from manyturn.ids import ID, normalize_id
from manyturn.modeling.training.corpus import Corpus, Split
from manyturn.modeling.training.provenance import benchmark_of

SEEN_ROWS = "seen_rows.npy"
_RECORD = np.dtype([("wording", "<u8"), ("benchmark", "<u2"), ("place", "<u2")])
_OWN_DATA = 0


class _Hashes(NamedTuple):
    """Of one row. The short ones only tell apart rows whose wording is already known to be the same."""

    wording: int
    benchmark: int
    place: int


@dataclass
class Overlap:
    """Where a split meets the training rows, by position in the split.

    Attributes:
        seen: The rows that were trained on.
        repeated: Rows of a benchmark that are worded like another of its rows, which was trained on. The
            benchmark's protocol scores these, so leaving them out would spoil every comparison with published figures.
    """

    seen: set[int]
    repeated: set[int]


class SeenRows:
    """Twelve bytes for each row that a model was trained on, and none of its text.

    Attributes:
        certain: False where these are only the best guess, for a checkpoint that kept no hashes.
    """

    def __init__(self, hashes: Iterable[_Hashes] = (), certain: bool = True) -> None:
        self._hashes = set(hashes)
        self.certain = certain

    @classmethod
    def of(cls, corpus: Corpus, split: Split) -> "SeenRows":
        """Hash training rows.

        Args:
            corpus: Says what a row's wording is.
            split: The rows.
        """
        return cls(_hashes(corpus, split))

    @classmethod
    def load(cls, path: str | Path) -> "SeenRows":
        """Read what `save` wrote.

        Args:
            path: The file.
        """
        try:
            records = np.load(path, allow_pickle=False)
        except (ValueError, EOFError):
            records = None
        if records is None or records.dtype != _RECORD:
            raise ManyturnError(f"{path} is damaged: it does not hold the hashes of training rows")
        return cls(map(_Hashes._make, records.tolist()))

    def save(self, folder: Path) -> None:
        """Write the hashes, sorted, so that not even the rows' order is kept.

        Args:
            folder: The checkpoint's folder.
        """
        np.save(folder / SEEN_ROWS, np.array(sorted(self._hashes), _RECORD))

    def __or__(self, other: "SeenRows") -> "SeenRows":
        return SeenRows(self._hashes | other._hashes, self.certain and other.certain)

    @property
    def has_own_data(self) -> bool:
        """Whether any row came from a user's own files."""
        return any(row.benchmark == _OWN_DATA for row in self._hashes)

    def overlap(self, corpus: Corpus, split: Split) -> Overlap:
        """Compare rows with these, by their wording, whatever their labels.

        Args:
            corpus: Says what a row's wording is.
            split: The rows that are to be scored.
        """
        benchmarks: dict[int, set[int]] = {}
        for row in self._hashes:
            benchmarks.setdefault(row.wording, set()).add(row.benchmark)
        overlap = Overlap(set(), set())
        for position, row in enumerate(_hashes(corpus, split)):
            if row.wording not in benchmarks:
                continue
            within_one_benchmark = row.benchmark != _OWN_DATA and benchmarks[row.wording] == {row.benchmark}
            if within_one_benchmark and row not in self._hashes:
                overlap.repeated.add(position)
            else:
                overlap.seen.add(position)
        return overlap


def _hashes(corpus: Corpus, split: Split) -> list[_Hashes]:
    dataset = benchmark_of(split.source)
    if dataset is None:
        return [_Hashes(_hash(corpus.row_key(row), 8), _OWN_DATA, 0) for row in split.rows]
    benchmark = max(_hash(dataset, 2), _OWN_DATA + 1)
    # NLU++ has no ids, but its folds are made of whole files.
    places = [normalize_id(row.get(ID, row.get("file"))) for row in split.rows]
    return [
        _Hashes(_hash(corpus.row_key(row), 8), benchmark, _hash(place, 2)) for row, place in zip(split.rows, places)
    ]


def _hash(text: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=size).digest(), "little")
