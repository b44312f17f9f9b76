"""Confidence intervals and the paired test, by resampling rows."""

from typing import Any

import numpy as np

from manyturn.errors import ManyturnError
from manyturn.metrics.scorer import Tally

RESAMPLES = 1000


def intervals(tally: Tally, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, list[float]]:
    """The 95% percentile interval of each figure.

    Args:
        tally: From `Scorer.tally`.
        resamples: How many times the rows are drawn.
        seed: Fixes the draws.
    """
    return {name: _interval(values) for name, values in _resample(tally, resamples, seed).items()}


def compare(first: Tally, second: Tally, resamples: int = RESAMPLES, seed: int = 0) -> dict[str, dict[str, Any]]:
    """For each figure that both have, `second` minus `first` with its 95% interval and a two-sided p-value."""
    if not np.array_equal(first.scored_rows(), second.scored_rows()) or first.turns != second.turns:
        raise ManyturnError("a paired test needs both systems to be scored on the same rows and turns")
    a, b = (tally.figures(tally.counts.sum(axis=0)) for tally in (first, second))
    # One seed draws the same rows for both, which is what pairs the test.
    resampled_a, resampled_b = (_resample(tally, resamples, seed) for tally in (first, second))
    comparison = {}
    for name in filter(b.__contains__, a):
        differences = resampled_b[name] - resampled_a[name]
        differences = differences[~np.isnan(differences)]
        against = min((differences <= 0).sum(), (differences >= 0).sum())
        comparison[name] = {
            "a": a[name],
            "b": b[name],
            "difference": b[name] - a[name],
            "interval": _interval(differences),
            "p_value": min(1.0, float(2 * (against + 1) / (len(differences) + 1))),
        }
    return comparison


def _resample(tally: Tally, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Each figure in each draw. It is NaN in a draw that has none of the rows that it is about."""
    counts = tally.counts[tally.scored_rows()].astype(np.float64)
    rng, rows = np.random.default_rng(seed), counts.shape[0]
    draws = [
        tally.figures(np.bincount(rng.integers(rows, size=rows), minlength=rows) @ counts) for _ in range(resamples)
    ]
    names = tally.figures(counts.sum(axis=0))
    return {name: np.array([draw.get(name, np.nan) for draw in draws]) for name in names}


def _interval(values: np.ndarray) -> list[float]:
    return np.nanpercentile(values, [2.5, 97.5]).tolist()
