"""The pointer model: choose a reply template, and fill each gap by pointing at a mention in the dialogue."""

from dataclasses import dataclass

import torch
from torch import nn
from transformers import AutoModel
from transformers.utils import ModelOutput

from manyturn.modeling.babi.lines import PAD
from manyturn.modeling.inference.small_network import SmallNetwork
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.processing_pointer import FEATURES

IMPOSSIBLE = -1e4
_SPEAKERS = 3
_FEATURE_GAIN = 4  # lets recency settle a choice within few steps


@dataclass
class PointerOutput(ModelOutput):
    loss: torch.Tensor | None = None
    template_logits: torch.Tensor | None = None  # [batch, turns, templates]
    pointer_logits: torch.Tensor | None = None  # [batch, turns, gaps, mentions]


class PointerModel(SmallNetwork):
    config: PointerConfig
    base_model_prefix = "pointer"

    def __init__(self, config: PointerConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.gap_ranges = config.gap_ranges
        self.gap_count = max(1, sum(map(len, self.gap_ranges)))
        self.words = nn.Embedding(config.vocab_size, width)
        self.speakers = nn.Embedding(_SPEAKERS, width)
        self.context = nn.Conv1d(width, 2 * width, kernel_size=5, padding=2)
        self.mention_key = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, width))
        self.history = nn.GRU(_SPEAKERS * 2 * width, 2 * width, batch_first=True)
        self.template_head = nn.Linear(2 * width, max(1, len(self.gap_ranges)))
        self.gap_queries = nn.Linear(2 * width, self.gap_count * (width + FEATURES))
        self.post_init()

    def forward(
        self,
        input_ids: torch.Tensor,  # [batch, lines, words]
        line_turns: torch.Tensor,  # [batch, lines]
        line_speakers: torch.Tensor,  # [batch, lines]
        mention_places: torch.Tensor,  # [batch, mentions, 2]: line and word
        mention_features: torch.Tensor,  # [batch, turns, mentions, FEATURES]; the first says whether it is visible
        labels: torch.Tensor | None = None,  # [batch, turns, answers]: template, or -1
        gap_targets: torch.Tensor | None = None,  # [batch, turns, answers, gaps of a template, mentions]
    ) -> PointerOutput:
        batch, turns = mention_features.shape[:2]

        # With entities anonymous, few lines differ, so each distinct one is encoded once.
        lines = torch.cat([line_speakers[..., None], input_ids], dim=-1).flatten(0, 1)
        distinct, line_ids = lines.unique(dim=0, return_inverse=True)
        line_ids = line_ids.view(batch, -1)
        present = (distinct[:, 1:] != PAD)[..., None]
        embedded = (self.words(distinct[:, 1:]) + self.speakers(distinct[:, :1])) * present
        words = self.context(embedded.mT).mT.relu() * present  # [distinct, words, 2 * width]

        # Each turn reads the bot's last reply, the new facts and the user's utterance.
        line_vectors = words.amax(dim=1)
        slots = line_turns * _SPEAKERS + line_speakers
        membership = words.new_zeros(batch, turns * _SPEAKERS, len(distinct))
        membership[torch.arange(batch, device=slots.device)[:, None], slots, line_ids] = 1
        membership = membership * present.any(dim=1)[:, 0]
        turn_inputs = nn.functional.normalize(membership, p=1, dim=-1) @ line_vectors
        states, _ = self.history(turn_inputs.view(batch, turns, -1))  # [batch, turns, 2 * width]

        keys = self.mention_key(words)[line_ids.gather(1, mention_places[..., 0]), mention_places[..., 1]]
        queries, feature_weights = (
            self.gap_queries(states).view(batch, turns, self.gap_count, -1).split([keys.shape[-1], FEATURES], dim=-1)
        )
        pointer_logits = torch.einsum("btgw,bmw->btgm", queries, keys)
        pointer_logits = pointer_logits + _FEATURE_GAIN * feature_weights @ mention_features.to(states.dtype).mT
        visible = mention_features[..., 0] > 0
        pointer_logits = pointer_logits.masked_fill(~visible[:, :, None], IMPOSSIBLE)

        gap_counts = torch.tensor([len(gaps) for gaps in self.gap_ranges], device=states.device)
        unfillable = (gap_counts > 0) & ~visible.any(dim=-1, keepdim=True)
        template_logits = self.template_head(states).masked_fill(unfillable, IMPOSSIBLE)
        loss = None if labels is None else self._loss(template_logits, pointer_logits, labels, gap_targets)
        return PointerOutput(loss=loss, template_logits=template_logits, pointer_logits=pointer_logits)

    def _loss(
        self, template_logits: torch.Tensor, pointer_logits: torch.Tensor, labels: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        """Minus the log of the summed probability of a turn's valid replies."""
        replies = template_logits.float().log_softmax(-1).gather(-1, labels.clamp(min=0))
        row, turn, answer, gap = targets.any(dim=-1).nonzero(as_tuple=True)
        first_gaps = torch.tensor([gaps.start for gaps in self.gap_ranges], device=labels.device)
        pointers = pointer_logits[row, turn, first_gaps[labels[row, turn, answer]] + gap].float().log_softmax(-1)
        filled = pointers.masked_fill(~targets[row, turn, answer, gap], IMPOSSIBLE).logsumexp(-1)
        replies = replies.index_put((row, turn, answer), filled, accumulate=True)
        known = labels >= 0
        return -replies.masked_fill(~known, IMPOSSIBLE).logsumexp(-1)[known.any(-1)].mean()


AutoModel.register(PointerConfig, PointerModel)
