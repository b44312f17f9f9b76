"""DialogBERT's two objectives besides generation. Contexts are [batch, utterances, ...], the newest first."""

import torch

_MASKED, _REPLACED = 0.8, 0.1
_HIDDEN = -1e4


def mask_one(vectors: torch.Tensor, present: torch.Tensor, mask_vector: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """In each context one utterance is masked, replaced by another of the batch, or kept. Returns which one too."""
    place = torch.rand(present.shape, device=present.device).masked_fill(~present, -1).argmax(dim=1)
    chosen = torch.nn.functional.one_hot(place, present.shape[1]).bool()
    pool, draw = vectors[present], torch.rand(len(vectors), 1, device=vectors.device)
    strangers = pool[torch.randint(len(pool), (len(vectors),), device=vectors.device)]
    stand_ins = torch.where(draw < _MASKED + _REPLACED, strangers, vectors[chosen])
    return vectors.index_put((chosen,), torch.where(draw < _MASKED, mask_vector, stand_ins)), chosen


def regression_loss(predicted: torch.Tensor, true_vectors: torch.Tensor) -> torch.Tensor:
    """With a gradient through the target, the encoder would learn to give every utterance the same vector."""
    return torch.nn.functional.mse_loss(predicted.float(), true_vectors.detach().float())


def shuffle_some(present: torch.Tensor, share: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Each place's true age, and which contexts were chosen. A lone utterance has no order to lose."""
    chosen = (torch.rand(len(present), device=present.device) < share) & (present.sum(dim=1) > 1)
    ages = torch.arange(present.shape[1], device=present.device)
    return torch.where(
        chosen[:, None] & present, torch.rand(present.shape, device=ages.device), 1 + ages
    ).argsort(), chosen


def ranking_loss(projected: torch.Tensor, ages: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    """Utterance i scores the mean over j of their product; the scores' softmax is matched to that of the true order."""
    projected, counts = projected.float() * present[..., None], present.sum(dim=1, keepdim=True)
    scores = (projected * projected.sum(dim=1, keepdim=True)).sum(dim=-1) / counts
    predicted, true = (one.masked_fill(~present, _HIDDEN).log_softmax(dim=1) for one in (scores, 1 - ages / counts))
    return torch.nn.functional.kl_div(predicted, true, reduction="sum", log_target=True) / max(len(scores), 1)
