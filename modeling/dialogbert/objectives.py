"""DialogBERT's two objectives besides generation. Contexts are [batch, utterances, ...], the newest first.

Each works on altered copies of some contexts, so generation learns from every reply whichever objectives are on.
"""

from typing import NamedTuple

import torch
from torch.nn import functional

from manyturn.modeling.dialogbert.hierarchy import HIDDEN

_MASKED_SHARE, _REPLACED_SHARE = 0.8, 0.1
# As in the original: a shorter context leaves too little to tell the missing utterance from.
_FEWEST_UTTERANCES_TO_MASK = 3


class MaskedContexts(NamedTuple):
    """Copies of contexts, each with one utterance to be recovered.

    Attributes:
        vectors: [copies, utterances, hidden].
        present: [copies, utterances].
        places: [copies], where that utterance stands.
        targets: [copies, hidden], its true vector.
    """

    vectors: torch.Tensor
    present: torch.Tensor
    places: torch.Tensor
    targets: torch.Tensor


class ShuffledContexts(NamedTuple):
    """Copies of contexts, with their utterances in a random order.

    Attributes:
        vectors: [copies, utterances, hidden].
        present: [copies, utterances].
        ages: [copies, utterances], the place that each utterance really had.
    """

    vectors: torch.Tensor
    present: torch.Tensor
    ages: torch.Tensor


def mask_one(vectors: torch.Tensor, present: torch.Tensor, mask_vector: torch.Tensor) -> MaskedContexts:
    """Copy each context of three or more utterances, with one masked (80%), replaced (10%) or kept (10%).

    Args:
        vectors: [batch, utterances, hidden].
        present: [batch, utterances].
        mask_vector: [hidden], the encoding of an utterance that is only the mask token.
    """
    device = vectors.device
    (rows,) = (present.sum(dim=1) >= _FEWEST_UTTERANCES_TO_MASK).nonzero(as_tuple=True)
    places = torch.rand(len(rows), present.shape[1], device=device).masked_fill(~present[rows], -1).argmax(dim=1)
    targets = vectors[rows, places]
    strangers = vectors[torch.randint(len(vectors), (len(rows),), device=device), 0]
    draws = torch.rand(len(rows), 1, device=device)
    stand_ins = torch.where(draws < _MASKED_SHARE + _REPLACED_SHARE, strangers, targets)
    stand_ins = torch.where(draws < _MASKED_SHARE, mask_vector, stand_ins)
    copies = vectors[rows].index_put((torch.arange(len(rows), device=device), places), stand_ins)
    return MaskedContexts(copies, present[rows], places, targets)


def regression_loss(predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The mean squared error, or 0 if no context was masked.

    Args:
        predicted: [copies, hidden].
        targets: [copies, hidden]. They get no gradient, or the encoder would give every utterance the same vector.
    """
    errors = functional.mse_loss(predicted.float(), targets.detach().float(), reduction="sum")
    return errors / max(predicted.numel(), 1)


def shuffle_some(vectors: torch.Tensor, present: torch.Tensor, share: float) -> ShuffledContexts:
    """Copy a share of the contexts, shuffled. A lone utterance has no order to lose, and is never chosen.

    Args:
        vectors: [batch, utterances, hidden].
        present: [batch, utterances].
        share: Each context's chance of being chosen.
    """
    device = vectors.device
    chosen = (torch.rand(len(present), device=device) < share) & (present.sum(dim=1) > 1)
    (rows,) = chosen.nonzero(as_tuple=True)
    sort_keys = torch.rand(len(rows), present.shape[1], device=device).masked_fill(~present[rows], torch.inf)
    ages = sort_keys.argsort(dim=1)  # the empty places stay last
    return ShuffledContexts(vectors[rows[:, None], ages], present[rows], ages)


def ranking_loss(projected: torch.Tensor, ages: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    """How far the softmax of the utterances' scores is from that of their true order, or 0 if none was shuffled.

    Args:
        projected: [copies, utterances, hidden]. An utterance scores the mean of its products with all of them.
        ages: [copies, utterances], their true places.
        present: [copies, utterances].
    """
    counts = present.sum(dim=1, keepdim=True)
    projected = projected.float() * present[..., None]
    scores = (projected * projected.sum(dim=1, keepdim=True)).sum(dim=-1) / counts
    true_scores = 1 - ages / counts
    predicted = scores.masked_fill(~present, HIDDEN).log_softmax(dim=1)
    true = true_scores.masked_fill(~present, HIDDEN).log_softmax(dim=1)
    return functional.kl_div(predicted, true, reduction="sum", log_target=True) / max(len(scores), 1)
