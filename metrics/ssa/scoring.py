"""Sensibleness and specificity average (Adiwardana et al., 2020), from people's ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Scorer, Settings, Tally, ratio
from manyturn.metrics.ssa.sheets import QUESTIONS, holds_sheets, read_sheets


@dataclass(frozen=True)
class SsaScorer(Scorer):
    """The mean of the shares of replies that most raters find sensible, and specific."""

    name = "ssa"
    columns = ()

    def protocol(self) -> Settings:
        return {"vote": "majority"}

    def read_own_format(self, path: str) -> dict[str, Any] | None:
        return read_sheets(Path(path)) if holds_sheets(Path(path)) else None

    def count(self, pairs: Pairs) -> Tally:
        raters, *votes = np.array(self.each_row(pairs, _count_votes)).T
        agreement = {name: _agreement(yes[raters > 1], raters[raters > 1]) for name, yes in zip(QUESTIONS, votes)}
        return Tally(
            np.column_stack([np.ones_like(raters), *(2 * yes > raters for yes in votes)]),
            _figures,
            {"replies": len(raters), **({"agreement": agreement} if raters.max() > 1 else {})},
            {"raters": "-".join(map(str, sorted({raters.min(), raters.max()})))},
        )


def _count_votes(ratings: object) -> tuple[int, int, int]:
    """How many rated the reply, found it sensible, and found it specific as well."""
    ratings = as_list(ratings, "a list with each rater's {'sensible': ..., 'specific': ...}")
    if not ratings:
        raise ManyturnError("nobody rated it")
    sensible = specific = 0
    for index, rating in enumerate(ratings):
        is_sensible, is_specific = map(rating.get, QUESTIONS) if isinstance(rating, Mapping) else (None, None)
        may_skip_second = is_sensible == 0 and is_specific is None
        if is_sensible not in (0, 1) or not (is_specific in (0, 1) or may_skip_second):
            raise ManyturnError(f"rating {index}: {wrong_type('sensible and specific, each True or False', rating)}")
        sensible += bool(is_sensible)
        specific += bool(is_sensible and is_specific)
    return len(ratings), sensible, specific


def _agreement(yes: np.ndarray, raters: np.ndarray) -> dict[str, float | None]:
    """The share of rater pairs that agree, and Krippendorff's alpha, which is None if every answer is the same."""
    split_pairs, total = yes * (raters - yes), raters.sum()
    by_chance = yes.sum() * (total - yes.sum()) / (total - 1)
    return {
        "pairs": 1 - ratio(2 * split_pairs.sum(), (raters * (raters - 1)).sum()),
        "alpha": 1 - ratio((split_pairs / (raters - 1)).sum(), by_chance) if by_chance else None,
    }


def _figures(sums: np.ndarray) -> dict[str, float]:
    replies, sensible, specific = sums
    sensibleness, specificity = ratio(sensible, replies), ratio(specific, replies)
    return {"ssa": (sensibleness + specificity) / 2, "sensibleness": sensibleness, "specificity": specificity}
