"""Several valid replies as labels that the stock `Trainer` can gather, which pads only a tensor's second axis."""

import torch

NO_LABEL = -100


def split_answers(answers: torch.Tensor) -> dict[str, torch.Tensor]:
    """[batch, turns, answers] as `labels`, the first at each turn, and `other_answers`."""
    return {"labels": answers[..., 0], "other_answers": answers[..., 1:]}


def join_answers(labels: torch.Tensor, other_answers: torch.Tensor | None) -> torch.Tensor:
    """[batch, turns, answers], which undoes `split_answers`.

    Args:
        labels: [batch, turns], the first answer at each turn.
        other_answers: [batch, turns, answers - 1], if there are any.
    """
    return labels[..., None] if other_answers is None else torch.cat([labels[..., None], other_answers], dim=-1)
