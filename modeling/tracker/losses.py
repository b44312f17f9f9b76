"""The tracker's objectives. A value is right by any way that gives it, so the ways' probabilities are summed."""

from typing import NamedTuple

import torch
from torch.nn import functional as F

from manyturn.modeling.tracker.inputs import FIXED_OPTIONS, IGNORED, KEEP
from manyturn.modeling.tracker.matching import IMPOSSIBLE
from manyturn.modeling.tracker.updating import Decisions

_RESTATED_WEIGHT = 0.3  # keeping an unchanged value is safer than finding it again
_OWNER_WEIGHT, _ACT_WEIGHT, _RELEVANCE_WEIGHT = 0.3, 0.5, 0.3
_SMALLEST_CHANCE = 1e-30


class Targets(NamedTuple):
    """What is right, with `IGNORED` for what is not annotated. Lists of ways start with thread, turn and query."""

    kept: torch.Tensor  # [threads, turns, queries]: whether a slot's value stays
    ways: torch.Tensor  # [ways, 5]: then which of the fixed options, choices and entries; and the place among them
    spans: torch.Tensor  # [spans, 5]: then the first token, and the length less one
    intents: torch.Tensor  # [threads, turns]: a query
    concerned: torch.Tensor  # [threads, turns]
    service_acts: torch.Tensor  # [threads, turns, SERVICE_ACTS]
    slot_acts: torch.Tensor  # [threads, turns, queries, SLOT_ACTS]
    owners: torch.Tensor  # [threads, queries, tokens]: whose value a token may be; all false where unknown


def right_values(
    decisions: Decisions, span_lengths: torch.Tensor, targets: Targets, choices: int, entries: int
) -> torch.Tensor:
    """[threads, turns, queries]: the log-probability of each slot's gold value, or 0 where it has no target.

    Args:
        decisions: The model's.
        span_lengths: Its log-probabilities for the lengths of the spans in `targets`.
        targets: What is right.
        choices: How many of the options are choices.
        entries: How many are entries.
    """
    options = decisions.options.float().log_softmax(dim=-1)
    first_options = targets.ways.new_tensor([0, FIXED_OPTIONS, FIXED_OPTIONS + choices])
    way_options = first_options[targets.ways[:, 3]] + targets.ways[:, 4]
    span_options = FIXED_OPTIONS + choices + entries + targets.spans[:, 3]
    threads, turns, queries = torch.cat([targets.ways[:, :3], targets.spans[:, :3]]).unbind(dim=1)
    slots = (threads * options.shape[1] + turns) * options.shape[2] + queries
    chosen = options.flatten().index_select(0, slots * options.shape[3] + torch.cat([way_options, span_options]))
    lengths = F.pad(span_lengths.gather(1, targets.spans[:, 4:])[:, 0], (len(targets.ways), 0))
    found = options.new_zeros(targets.kept.numel()).index_add(0, slots, (chosen + lengths).exp()).view_as(targets.kept)
    chances = torch.where(targets.kept == 1, options[..., KEEP].exp() + _RESTATED_WEIGHT * found, found)
    return chances.clamp(min=_SMALLEST_CHANCE).log() * (targets.kept != IGNORED)


def other_losses(decisions: Decisions, owners: torch.Tensor, relevance: torch.Tensor, targets: Targets) -> torch.Tensor:
    """The summed losses of everything but the values.

    Args:
        decisions: The model's.
        owners: Its log-probabilities for the slot of each token.
        relevance: [threads, turns]: its logits that an exchange brings up a service.
        targets: What is right.
    """
    intents = F.cross_entropy(decisions.intents.flatten(0, 1), targets.intents.flatten(), reduction="sum")
    right_owner = owners.masked_fill(~targets.owners, IMPOSSIBLE).logsumexp(dim=1) * targets.owners.any(dim=1)
    acts = _binary(decisions.service_acts, targets.service_acts) + _binary(decisions.slot_acts, targets.slot_acts)
    return (
        intents
        + _binary(decisions.concerned, targets.concerned)
        + _RELEVANCE_WEIGHT * _binary(relevance, targets.concerned)
        + _ACT_WEIGHT * acts
        - _OWNER_WEIGHT * right_owner.sum()
    )


def _binary(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    known = (labels != IGNORED).float()
    return F.binary_cross_entropy_with_logits(logits.float(), labels.clamp(min=0).float(), known, reduction="sum")
