"""The pointer model: choose a reply template, and fill each gap by pointing at a mention in the dialogue."""

from dataclasses import dataclass

import torch
from torch import nn
from transformers import AutoModel
from transformers.utils import ModelOutput

from manyturn.modeling.babi.labels import NO_LABEL, join_answers
from manyturn.modeling.babi.lines import SPEAKERS
from manyturn.modeling.babi.tokenization import PAD
from manyturn.modeling.inference.small_network import SmallNetwork
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.processing_pointer import FEATURE_COUNT

IMPOSSIBLE = -1e4
_SPEAKER_COUNT = len(SPEAKERS)
_FEATURE_GAIN = 4  # lets recency settle a choice within few steps


@dataclass
class PointerOutput(ModelOutput):
    """The scores of every turn's templates, and of the mentions for every gap of every template."""

    loss: torch.Tensor | None = None
    template_logits: torch.Tensor | None = None  # [batch, turns, templates]
    pointer_logits: torch.Tensor | None = None  # [batch, turns, gaps, mentions]
    pointers: torch.Tensor | None = None  # [batch, turns, gaps]: the best mention; left out in training


class PointerModel(SmallNetwork):
    """A convolution reads each line, and a GRU the turns. `PointerProcessor` makes the inputs."""

    config: PointerConfig
    base_model_prefix = "pointer"

    def __init__(self, config: PointerConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.gap_ranges = config.gap_ranges
        self.gap_count = max(1, sum(map(len, self.gap_ranges)))
        self.words = nn.Embedding(config.vocab_size, width)
        self.speakers = nn.Embedding(_SPEAKER_COUNT, width)
        self.context = nn.Conv1d(width, 2 * width, kernel_size=5, padding=2)
        self.mention_key = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, width))
        self.history = nn.GRU(_SPEAKER_COUNT * 2 * width, 2 * width, batch_first=True)
        self.template_head = nn.Linear(2 * width, max(1, len(self.gap_ranges)))
        self.gap_queries = nn.Linear(2 * width, self.gap_count * (width + FEATURE_COUNT))
        self.post_init()

    def forward(
        self,
        input_ids: torch.Tensor,  # [batch, lines, words]
        line_turns: torch.Tensor,  # [batch, lines]
        line_speakers: torch.Tensor,  # [batch, lines]
        mention_places: torch.Tensor,  # [batch, mentions, 2]: line and word
        mention_features: torch.Tensor,  # [batch, turns, mentions, features]; the first says whether it is visible
        labels: torch.Tensor | None = None,  # [batch, turns]: the first answer's template, or NO_LABEL
        other_answers: torch.Tensor | None = None,  # [batch, turns, answers - 1]: likewise
        gap_targets: torch.Tensor | None = None,  # [batch, turns, answers, gaps of a template, mentions]
    ) -> PointerOutput:
        """Score every turn of a batch of dialogues at once, each from what was said before it."""
        words, is_word, line_ids = self._read_lines(input_ids, line_speakers)
        turn_count = mention_features.shape[1]
        line_parts = line_turns * _SPEAKER_COUNT + line_speakers  # each speaker's share of each turn has a number
        states = self._read_turns(words, is_word, line_ids, line_parts, turn_count)

        mention_lines, mention_words = mention_places.unbind(dim=-1)
        keys = self.mention_key(words)[line_ids.gather(1, mention_lines), mention_words]  # [batch, mentions, width]
        by_gap = self.gap_queries(states).unflatten(-1, (self.gap_count, -1))
        queries, feature_weights = by_gap.split([keys.shape[-1], FEATURE_COUNT], dim=-1)
        by_meaning = torch.einsum("btgw,bmw->btgm", queries, keys)
        by_recency = _FEATURE_GAIN * feature_weights @ mention_features.to(states.dtype).mT
        visible = mention_features[..., 0] > 0  # [batch, turns, mentions]
        pointer_logits = (by_meaning + by_recency).masked_fill(~visible[:, :, None], IMPOSSIBLE)

        has_gaps = torch.tensor([len(gaps) > 0 for gaps in self.gap_ranges], device=states.device)
        unfillable = has_gaps & ~visible.any(dim=-1, keepdim=True)
        template_logits = self.template_head(states).masked_fill(unfillable, IMPOSSIBLE)
        loss = None
        if labels is not None:
            loss = self._loss(template_logits, pointer_logits, join_answers(labels, other_answers), gap_targets)
        pointers = None if self.training and loss is not None else _best_mentions(pointer_logits)
        return PointerOutput(
            loss=loss, template_logits=template_logits, pointer_logits=pointer_logits, pointers=pointers
        )

    def _read_lines(self, input_ids: torch.Tensor, speakers: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """With entities anonymous, few lines differ, so each distinct one is encoded once.

        Returns:
            The words' vectors, [distinct, words, 2 * width]; which of them are no padding, [distinct, words, 1]; and
            which distinct line each line is, [batch, lines].
        """
        lines = torch.cat([speakers[..., None], input_ids], dim=-1).flatten(0, 1)
        distinct, line_ids = lines.unique(dim=0, return_inverse=True)
        speaker_ids, word_ids = distinct[:, :1], distinct[:, 1:]
        is_word = (word_ids != PAD)[..., None]
        embedded = (self.words(word_ids) + self.speakers(speaker_ids)) * is_word
        return self.context(embedded.mT).mT.relu() * is_word, is_word, line_ids.view_as(speakers)

    def _read_turns(
        self, words: torch.Tensor, is_word: torch.Tensor, line_ids: torch.Tensor, parts: torch.Tensor, turn_count: int
    ) -> torch.Tensor:
        """[batch, turns, 2 * width]. A turn has three parts, each the mean of its lines: user, last reply and facts."""
        batch = len(line_ids)
        membership = words.new_zeros(batch, turn_count * _SPEAKER_COUNT, len(words))
        membership[torch.arange(batch, device=parts.device)[:, None], parts, line_ids] = 1
        is_line = is_word.any(dim=1)[:, 0]
        part_vectors = nn.functional.normalize(membership * is_line, p=1, dim=-1) @ words.amax(dim=1)
        return self.history(part_vectors.view(batch, turn_count, -1))[0]

    def _loss(
        self, template_logits: torch.Tensor, pointer_logits: torch.Tensor, labels: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        """Minus the log of the summed probability of a turn's valid replies."""
        replies = template_logits.float().log_softmax(-1).gather(-1, labels.clamp(min=0))  # [batch, turns, answers]
        # A reply's log-probability is its template's, plus for each gap that of pointing at any right mention.
        row, turn, answer, gap = targets.any(dim=-1).nonzero(as_tuple=True)
        first_gaps = torch.tensor([gaps.start for gaps in self.gap_ranges], device=labels.device)
        pointers = pointer_logits[row, turn, first_gaps[labels[row, turn, answer]] + gap].float().log_softmax(-1)
        filled = pointers.masked_fill(~targets[row, turn, answer, gap], IMPOSSIBLE).logsumexp(-1)
        replies = replies.index_put((row, turn, answer), filled, accumulate=True)
        known = labels != NO_LABEL
        return -replies.masked_fill(~known, IMPOSSIBLE).logsumexp(-1)[known.any(-1)].mean()


def _best_mentions(pointer_logits: torch.Tensor) -> torch.Tensor:
    if pointer_logits.shape[-1] == 0:  # with no mention, no template that has a gap can win
        return pointer_logits.new_zeros(pointer_logits.shape[:-1], dtype=torch.long)
    return pointer_logits.argmax(dim=-1)


AutoModel.register(PointerConfig, PointerModel)
