"""Confidence intervals and paired tests, by resampling rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manyturn.errors import ManyturnError
from manyturn.metrics.scorer import Tally

RESAMPLES = 1000


class Standing(NamedTuple):
    """One system's figure, and how it differs from the baseline's. For the baseline the last four are None.

    Attributes:
        value: The figure.
        interval: Its 95% interval.
        difference: The figure minus the baseline's.
        difference_interval: The 95% interval of that.
        p_value: Of the two-sided paired test.
        holm_p_value: The same, corrected for testing several systems on this figure.
    """

    value: float
    interval: list[float]
    difference: float | None = None
    difference_interval: list[float] | None = None
    p_value: float | None = None
    holm_p_value: float | None = None


Comparison = dict[str, list[Standing]]  # for each figure, the systems in order


def intervals(tally: Tally, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, list[float]]:
    """The 95% percentile interval of each figure.

    Args:
        tally: From `Scorer.tally`.
        resamples: How many times the rows are drawn.
        seed: Fixes the draws.
    """
    return {name: _interval(values) for name, values in _resample(tally, resamples, seed).items()}


def compare_all(tallies: Sequence[Tally], resamples: int = RESAMPLES, seed: int = 0) -> Comparison:
    """Test each system against the first, on each figure that they all have.

    Args:
        tallies: One for each system, of the same rows and turns.
        resamples: How many times the rows are drawn.
        seed: Fixes the draws.
    """
    for tally in tallies[1:]:
        if not np.array_equal(tally.scored_rows(), tallies[0].scored_rows()) or tally.turns != tallies[0].turns:
            raise ManyturnError("a paired test needs the systems to be scored on the same rows and turns")
    figures = [tally.figures(tally.counts.sum(axis=0)) for tally in tallies]
    # One seed draws the same rows for all, which is what pairs the tests.
    draws = [_resample(tally, resamples, seed) for tally in tallies]
    return {
        name: _standings([own[name] for own in figures], [own[name] for own in draws])
        for name in figures[0]
        if all(name in own for own in figures)
    }


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down correction of `p_values`, in their order.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    corrected = list(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected


def _standings(values: list[float], draws: list[np.ndarray]) -> list[Standing]:
    differences = [own - draws[0] for own in draws[1:]]
    p_values = list(map(_p_value, differences))
    others = [
        Standing(value, _interval(own), value - values[0], _interval(difference), p_value, corrected)
        for value, own, difference, p_value, corrected in zip(
            values[1:], draws[1:], differences, p_values, holm(p_values)
        )
    ]
    return [Standing(values[0], _interval(draws[0])), *others]


def _p_value(differences: np.ndarray) -> float:
    defined = differences[~np.isnan(differences)]
    against = min((defined <= 0).sum(), (defined >= 0).sum())
    return min(1.0, float(2 * (against + 1) / (len(defined) + 1)))


def _resample(tally: Tally, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Each figure in each draw. It is NaN in a draw that has none of the rows that it is about."""
    counts = tally.counts[tally.scored_rows()].astype(np.float64)
    rng, rows = np.random.default_rng(seed), counts.shape[0]
    draws = []
    for _ in range(resamples):
        times_drawn = np.bincount(rng.integers(rows, size=rows), minlength=rows)
        draws.append(tally.figures(times_drawn @ counts))
    return {name: np.array([draw.get(name, np.nan) for draw in draws]) for name in tally.figures(counts.sum(axis=0))}


def _interval(values: np.ndarray) -> list[float]:
    return np.nanpercentile(values, [2.5, 97.5]).tolist()
