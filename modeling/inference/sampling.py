"""The one sampler. Each row brings its own random numbers, so what is drawn for it never depends on its batch."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch


def row_generator(seed: int, content: object) -> np.random.Generator:
    """A row's own source of random numbers, the same in every process.

    Args:
        seed: The user's seed.
        content: What the row holds, such as its tokens or its text. Only its `repr` counts.
    """
    return np.random.default_rng(zlib.crc32(repr((seed, content)).encode()))


@dataclass(frozen=True)
class Sampler:
    """Draws from the likeliest tokens.

    Args:
        temperature: Divides the logits. Below 1 favours likely tokens further.
        top_k: Keep only this many tokens; None keeps all.
        top_p: Of those, keep the fewest whose chances add up to this.
    """

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0

    def draw(self, logits: torch.Tensor, uniforms: torch.Tensor | np.ndarray | list[float]) -> torch.Tensor:
        """One token for each row.

        Args:
            logits: [rows, vocabulary]; log-probabilities will do.
            uniforms: [rows], each in [0, 1) and from its row's `row_generator`.
        """
        best, tokens = logits.float().topk(min(self.top_k or logits.shape[1], logits.shape[1]))
        chances = (best / self.temperature).softmax(dim=-1)
        in_nucleus = chances.cumsum(dim=-1) - chances < self.top_p
        cumulative = (chances * in_nucleus).cumsum(dim=-1)
        points = torch.as_tensor(uniforms, dtype=torch.float32, device=logits.device)[:, None] * cumulative[:, -1:]
        ranks = (cumulative < points).sum(dim=-1, keepdim=True)
        return tokens.gather(1, ranks)[:, 0]
