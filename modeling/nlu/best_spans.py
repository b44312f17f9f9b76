"""Decoding the CRF of `span_crf.py`, whose scores are indexed [last token, length - 1, slot]."""

from typing import NamedTuple

import numpy as np


class _Placement(NamedTuple):
    last_token: int
    total: float
    spans: list[tuple[int, int, int]]


def best_spans(scores: np.ndarray) -> list[tuple[int, int, int]]:
    """The first token, last token and slot of each span in the best placement for one row's `scores`."""
    best = scores.max(axis=-1)
    placements = [_Placement(last_token=-1, total=0.0, spans=[])]  # each is better, and ends later, than the one before
    # Only spans that beat leaving their tokens out can be part of it, and there are few.
    for last, extra in np.argwhere(best > 0).tolist():
        first = last - extra
        before = next(placement for placement in reversed(placements) if placement.last_token < first)
        total = before.total + best[last, extra]
        if total > placements[-1].total:
            slot = int(scores[last, extra].argmax())
            placements.append(_Placement(last, total, [*before.spans, (first, last, slot)]))
    return placements[-1].spans
