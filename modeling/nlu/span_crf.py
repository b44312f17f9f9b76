"""A semi-Markov CRF over spans that do not overlap. Tokens outside any span score zero.

Scores are indexed [..., last token, length - 1, slot].
"""

import torch

IMPOSSIBLE = -1e4


def by_span(per_token: torch.Tensor, width: int, fill: float) -> torch.Tensor:
    """The value at each span's first token, as [batch, last token, length - 1, ...].

    Args:
        per_token: [batch, tokens, ...]
        width: The most tokens that a span has.
        fill: The value for spans that would begin before the text.
    """
    padding = per_token.new_full((len(per_token), width - 1, *per_token.shape[2:]), fill)
    return torch.cat([padding, per_token], dim=1).unfold(1, width, 1).flip(-1).movedim(-1, 2)


def log_partition(scores: torch.Tensor) -> torch.Tensor:
    """The log of the summed weight of every way to place spans, for each row of `scores`."""
    endings = scores.logsumexp(dim=-1)
    width = endings.shape[2]
    recent = torch.zeros_like(endings[:, 0])  # the totals for the last `width` prefixes, newest first
    for ending in endings.unbind(dim=1):
        total = torch.cat([recent[:, :1], recent + ending], dim=1).logsumexp(dim=1, keepdim=True)
        recent = torch.cat([total, recent[:, : width - 1]], dim=1)
    return recent[:, 0]
