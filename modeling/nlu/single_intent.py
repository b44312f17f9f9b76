"""The head of a model that finds at most one intent: each intent is a direction, and the nearest wins."""

import math

import torch
from torch import nn
from torch.nn import functional as F

_TRAINING_SCALE = 10.0  # a gentle softmax keeps drawing rows together after they are told apart
_SCOPE_SCALE = 12.0


class SingleIntentHead(nn.Module):
    """Scores an utterance's unit vector by its cosine with each intent's direction.

    Args:
        intents: How many there are.
        width: The size of the encoder's vectors.
        learns_out_of_scope: Whether rows without an intent have a direction too.

    Attributes:
        directions: [intents, width], and one more row, the last, for out-of-scope text if that is learnt.
        priors: Added to each intent's logit in training alone, so that it need not learn how common it is.
        kept: Which directions do not learn, since no row has their intent.
    """

    def __init__(self, intents: int, width: int, learns_out_of_scope: bool) -> None:
        super().__init__()
        self.intents = intents
        self.directions = nn.Parameter(torch.randn(intents + learns_out_of_scope, width))
        self.priors: torch.Tensor | None = None
        self.kept: torch.Tensor | None = None

    def similarities(self, vectors: torch.Tensor) -> torch.Tensor:
        """[batch, directions] from unit `vectors` of [batch, width]."""
        directions: torch.Tensor = self.directions
        if self.training and self.kept is not None:
            directions = torch.where(self.kept.to(vectors.device)[:, None], directions.detach(), directions)
        return vectors @ F.normalize(directions, dim=-1).T

    def logits(self, similarities: torch.Tensor, scope_similarity: float) -> torch.Tensor:
        """The logit of each intent's score.

        The nearest intent's score says how likely the text is to be in scope at all. A softmax could not, since it is
        sure of whatever is least far. Each other score is lower by the odds of that intent against the nearest.

        Args:
            similarities: [batch, directions]
            scope_similarity: The cosine at which the nearest intent scores one half.

        Returns:
            [batch, intents]
        """
        of_intents = similarities[:, : self.intents]
        nearest = of_intents.amax(dim=1, keepdim=True)
        in_scope = _SCOPE_SCALE * (nearest - self._rival(similarities, scope_similarity))
        # The more intents there are, the closer they lie, and the more a small lead means.
        log_odds = (_TRAINING_SCALE + 2 * math.log(self.intents)) * (of_intents - nearest)
        # This is the logit of sigmoid(in_scope) * exp(log_odds).
        return log_odds - torch.log((1 - log_odds.exp()) + (-in_scope).exp())

    def loss(self, similarities: torch.Tensor, labels: torch.Tensor, scope_similarity: float) -> torch.Tensor:
        """The summed cross-entropy of a choice among the intents and none.

        Args:
            similarities: [batch, directions]
            labels: [batch, intents]: 1 for an utterance's intent, if it has one.
            scope_similarity: The cosine that an utterance's own intent must pass, and any other stay below.
        """
        logits = _TRAINING_SCALE * similarities
        of_intents = logits[:, : self.intents] + (0 if self.priors is None else self.priors.to(logits.device))
        floor = torch.full_like(logits[:, :1], _TRAINING_SCALE * scope_similarity)
        of_none = torch.cat([logits[:, self.intents :], floor], dim=1).logsumexp(dim=1, keepdim=True)
        targets = torch.where(labels.any(dim=1), labels.argmax(dim=1), self.intents)
        return F.cross_entropy(torch.cat([of_intents, of_none], dim=1), targets, reduction="sum")

    def _rival(self, similarities: torch.Tensor, scope_similarity: float) -> torch.Tensor | float:
        if len(self.directions) == self.intents:
            return scope_similarity
        return similarities[:, self.intents :].clamp(min=scope_similarity)
