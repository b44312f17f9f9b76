"""A semi-Markov CRF over spans that do not overlap. Tokens outside any span score zero.

Scores are indexed [..., last token, length - 1, slot].
"""

import numpy as np
import torch

IMPOSSIBLE = -1e4


def by_span(per_token: torch.Tensor, width: int, fill: float) -> torch.Tensor:
    """[batch, tokens, ...] to [batch, last token, length - 1, ...]: the value at each span's first token."""
    padding = per_token.new_full((len(per_token), width - 1, *per_token.shape[2:]), fill)
    return torch.cat([padding, per_token], dim=1).unfold(1, width, 1).flip(-1).movedim(-1, 2)


def log_partition(scores: torch.Tensor) -> torch.Tensor:
    """The log of the summed weight of every way to place spans, for each row."""
    endings = scores.logsumexp(dim=-1)
    width = endings.shape[2]
    recent = torch.zeros_like(endings[:, 0])  # the totals for the last `width` prefixes, newest first
    for ending in endings.unbind(dim=1):
        total = torch.cat([recent[:, :1], recent + ending], dim=1).logsumexp(dim=1, keepdim=True)
        recent = torch.cat([total, recent[:, : width - 1]], dim=1)
    return recent[:, 0]


def best_spans(scores: np.ndarray) -> list[tuple[int, int, int]]:
    """The first token, last token and slot of each span in one row's best placement."""
    best = scores.max(axis=-1)
    # Only spans that beat leaving their tokens out can be part of it, and there are few.
    placements: list[tuple[int, float, list[tuple[int, int, int]]]] = [(-1, 0.0, [])]
    for last, extra in np.argwhere(best > 0).tolist():
        _, total, spans = next(one for one in reversed(placements) if one[0] < last - extra)
        if (total := total + best[last, extra]) > placements[-1][1]:
            placements.append((last, total, [*spans, (last - extra, last, int(scores[last, extra].argmax()))]))
    return placements[-1][2]
