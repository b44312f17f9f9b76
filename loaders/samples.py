"""Few-shot samples and leave-one-domain-out splits of the dialogues that have states."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.states import name_key

Row = dict[str, Any]


@dataclass
class Sampling:
    """Which dialogues of each split to keep.

    Attributes:
        train_sample: How much of the training split: a number of dialogues, or a share such as 0.01.
        sample_seed: Seeds that sample. With one seed, a larger sample holds every smaller one.
        leave_out: A domain or service that only the test split keeps, and that all of its dialogues then have.
    """

    train_sample: int | float | None = None
    sample_seed: int = 0
    leave_out: str | None = None

    def check_sampling(self) -> None:
        """Read a size that was typed on a command line, and raise for a setting that is out of range."""
        if isinstance(typed := self.train_sample, str) and re.fullmatch(r"\d*\.?\d+", typed):
            self.train_sample = float(typed) if "." in typed else int(typed)
        size = self.train_sample
        if not (size is None or (type(size) is int and size > 0) or (isinstance(size, float) and 0 < size <= 1)):
            raise wrong_type("train_sample to be a number of dialogues, or a share such as 0.01", size)
        if type(self.sample_seed) is not int:
            raise wrong_type("sample_seed to be a whole number", self.sample_seed)
        if not isinstance(self.leave_out, str | None):
            raise wrong_type("leave_out to be the name of one domain", self.leave_out)

    def is_selective(self, split: str) -> bool:
        """Whether `choose` may leave out any row of a `split`."""
        return self.leave_out is not None or (self.train_sample is not None and split == "train")

    def choose(self, split: str, rows: Iterable[Row], test_domains: Callable[[], Iterable[str]] = set) -> Iterable[Row]:
        """The rows that are kept, in their order.

        Args:
            split: The name of their split.
            rows: All of its dialogues.
            test_domains: Gives the test split's domains, for a corpus in which training lacks some of those.
        """
        if self.leave_out is not None:
            rows = list(rows)
            if split == "train":
                _check_known(self.leave_out, rows, test_domains)
            rows = self._leave_out(self.leave_out, split, rows)
        if self.train_sample is not None and split == "train":
            rows = self._sample(self.train_sample, list(rows))
        return rows

    def _leave_out(self, domain: str, split: str, rows: list[Row]) -> list[Row]:
        if split == "test":
            if tested := [row for row in rows if _is_among(domain, row["domains"])]:
                return tested
            raise ManyturnError(
                f"no test dialogue is about {domain!r}, so leave_out leaves none to score; "
                f"the test split has {', '.join(sorted(_domains(rows)))}"
            )
        kept = [row for row in rows if not touches(row, domain)]
        if rows and not kept:
            raise ManyturnError(f"every dialogue of the {split} split has {domain}, so leave_out leaves none")
        return kept

    def _sample(self, size: int | float, rows: list[Row]) -> list[Row]:
        count = max(1, round(size * len(rows))) if isinstance(size, float) else size
        if count > len(rows):
            raise ManyturnError(f"train_sample is {count:,}, and the training split has {len(rows):,} dialogues")

        def draw(position: int) -> bytes:
            """By id, so that neither the files' order nor the version of Python changes a sample."""
            return hashlib.sha256(f"{self.sample_seed}/{rows[position]['dialog_id']}".encode()).digest()

        drawn = sorted(range(len(rows)), key=draw)[:count]
        return [rows[position] for position in sorted(drawn)]


def touches(row: Row, domain: str) -> bool:
    """Whether `domain` is among those of the dialogue `row`, or in any of its states, as it may be outside the goal."""
    in_states = {entry["slot"].partition("-")[0] for state in row["state"] for entry in state}
    return _is_among(domain, in_states.union(row["domains"]))


def _domains(rows: list[Row]) -> set[str]:
    return {name for row in rows for name in row["domains"]}


def _check_known(domain: str, training: list[Row], test_domains: Callable[[], Iterable[str]]) -> None:
    if not any(touches(row, domain) for row in training):
        known = _domains(training).union(test_domains())
        if not _is_among(domain, known):
            with located("leave_out"):
                raise unknown("domain", domain, known)


def _is_among(domain: str, services: Iterable[str]) -> bool:
    """`Hotels` stands for `Hotels_1`, `Hotels_2` and so on."""
    return any(name_key(domain) in (name_key(name), name_key(re.sub(r"_\d+$", "", name))) for name in services)
