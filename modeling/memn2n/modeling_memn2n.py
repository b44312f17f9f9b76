"""The end-to-end memory network (Bordes et al., 2017) and Mask-memN2N (Rajendran et al., 2018)."""

from dataclasses import dataclass

import torch
from torch import nn
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput

from manyturn.modeling.babi.labels import NO_LABEL, join_answers
from manyturn.modeling.babi.lines import BOT, SPEAKERS
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig

_HIDDEN = -1e4
_RIGHT_REWARD, _WRONG_REWARD = 5.0, -0.5


@dataclass
class MemN2NOutput(ModelOutput):
    """The score of every candidate at every turn."""

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None  # [batch, turns, candidates]; left out in training


class MemN2NModel(PreTrainedModel):
    """All turns of a dialogue share its encoded lines, and all dialogues of a batch the encoded candidates."""

    config: MemN2NConfig
    base_model_prefix = "memn2n"

    def __init__(self, config: MemN2NConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.words = nn.Embedding(config.vocab_size, width)
        self.speakers = nn.Embedding(len(SPEAKERS), width)
        self.ages = nn.Embedding(config.memory_size, width)  # the time features, of either kind
        self.state_map = nn.Linear(width, width, bias=False)
        if not config.tied_candidates:
            self.candidate_words = nn.Embedding(config.vocab_size, width)
        if config.match_types:
            self.type_scores = nn.Linear(width, len(config.match_types), bias=False)
        if config.mask:
            self.state_gate, self.answer_gate, self.policy_gate = (nn.Linear(width, width) for _ in range(3))
        self.post_init()

    def forward(
        self,
        input_ids: torch.Tensor,  # the words of all lines, end to end
        line_starts: torch.Tensor,  # [batch, lines]
        speakers: torch.Tensor,  # [batch, lines]
        query_lines: torch.Tensor,  # [batch, turns]: each turn's utterance, or -1
        candidate_ids: torch.Tensor,  # the words of all candidates, end to end
        candidate_starts: torch.Tensor,  # [candidates]
        matches: torch.Tensor,  # [batch, matches, 3]: candidate, type, and the line from which it holds, or -1
        labels: torch.Tensor | None = None,  # [batch, turns]: the first answer among the candidates, or NO_LABEL
        other_answers: torch.Tensor | None = None,  # [batch, turns, answers - 1]: likewise
        reinforce: bool = False,  # tune only the mask, by sampling replies
        flat: bool = False,  # give the logits as [all turns of the batch, candidates], which spares their padding
    ) -> MemN2NOutput:
        """Score every turn of a batch of dialogues at once, each from the lines before it."""
        dialogs, turns = (query_lines >= 0).nonzero(as_tuple=True)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not reinforce):
            lines = _bags(self.words, input_ids, line_starts.flatten()).view(*line_starts.shape, -1)
            states = self._read(lines, speakers, query_lines.clamp(min=0))[dialogs, turns]  # [all turns, width]
            table = self.words if self.config.tied_candidates else self.candidate_words
            candidates = _bags(table, candidate_ids, candidate_starts)
            shared_gate = self.state_gate(states) if self.config.mask else None
        answers = None if labels is None else join_answers(labels, other_answers)[dialogs, turns]

        mask_loss = 0.0
        if shared_gate is not None:
            mask = (shared_gate + self.policy_gate(states)).sigmoid()
            if self.training and answers is not None and not reinforce:
                informed_mask = (shared_gate + self.answer_gate(candidates[answers[:, 0]])).sigmoid()
                mask_loss = self.config.mask_fit_weight * (informed_mask - mask).square().sum(dim=-1).mean()
                # If every turn saw its answer, the state would learn too little to do without it.
                mask = torch.where(torch.rand_like(mask[:, :1]) < self.config.informed_share, informed_mask, mask)
            states = states * mask

        logits = states @ candidates.T  # [all turns, candidates]
        if self.config.match_types:
            weight = self.type_scores.weight.detach() if reinforce else self.type_scores.weight
            marked, types, since = matches[dialogs].unbind(dim=-1)
            holds = (since >= 0) & (since <= query_lines[dialogs, turns, None])
            bonus = (states @ weight.T).gather(1, types.clamp(min=0)) * holds
            logits = logits.scatter_add_(1, marked.clamp(min=0), bonus.to(logits.dtype))

        loss = None
        if answers is not None:
            objective = self._reinforce if reinforce else self._supervise
            loss = objective(logits.float().log_softmax(dim=-1), answers) + mask_loss
        if flat:
            return MemN2NOutput(loss=loss, logits=logits)
        if self.training and loss is not None:
            return MemN2NOutput(loss=loss)
        by_dialog = logits.new_zeros(*query_lines.shape, len(candidates)).index_put((dialogs, turns), logits)
        return MemN2NOutput(loss=loss, logits=by_dialog)

    def _read(self, lines: torch.Tensor, speakers: torch.Tensor, query_lines: torch.Tensor) -> torch.Tensor:
        """A memory is its line plus its time. The two are scored apart, so no turn needs its own copy of the lines."""
        memories = lines + self.speakers(speakers)  # [batch, lines, width]
        ages = query_lines[..., None] - 1 - torch.arange(lines.shape[1], device=lines.device)  # [batch, turns, lines]
        time_vectors = self.ages.weight[: lines.shape[1]]
        visible = (ages >= 0) & (ages < len(time_vectors))
        times = ages
        if self.config.time_features == "position":
            line_numbers = (speakers != BOT).cumsum(dim=1) - 1  # as in the files, a reply shares its question's
            times = line_numbers[:, None].expand_as(ages)
        times = times.clamp(0, len(time_vectors) - 1)
        states = lines.gather(1, query_lines[..., None].expand(-1, -1, lines.shape[-1]))
        for _ in range(self.config.hops):
            by_time = states @ time_vectors.T
            weights = (states @ memories.mT + by_time.gather(2, times)).masked_fill(~visible, _HIDDEN).softmax(dim=-1)
            weights = weights * visible
            time_weights = weights.new_zeros(by_time.shape).scatter_add(2, times, weights)
            states = self.state_map(states) + weights @ memories + time_weights @ time_vectors
        return states

    def _supervise(self, log_probabilities: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
        answers = answers if self.config.all_answers else answers[:, :1]
        return -log_probabilities.gather(1, answers.clamp(min=0))[answers != NO_LABEL].mean()

    def _reinforce(self, log_probabilities: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
        """REINFORCE, with the expected reward as its baseline, and an entropy bonus."""
        probabilities = log_probabilities.exp()
        with torch.no_grad():
            cumulative = probabilities.cumsum(dim=-1)
            drawn = torch.searchsorted(cumulative, torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:])
            chance = (probabilities.gather(1, answers.clamp(min=0)) * (answers != NO_LABEL)).sum(dim=-1)
            advantage = (_RIGHT_REWARD - _WRONG_REWARD) * ((drawn == answers).any(dim=-1).float() - chance)
        entropy = -(probabilities * log_probabilities).sum(dim=-1)
        return -(advantage * log_probabilities.gather(1, drawn)[:, 0] + self.config.entropy_weight * entropy).mean()


def _bags(table: nn.Embedding, ids: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
    return nn.functional.embedding_bag(ids, table.weight, starts, mode="sum")


AutoModel.register(MemN2NConfig, MemN2NModel)
