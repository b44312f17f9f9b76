"""DAMD (Zhang, Ou and Yu, 2020): a GRU encoder, and GRU decoders with attention and copying that run in turn."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn
from transformers import AutoModel
from transformers.utils import ModelOutput

from manyturn.modeling.damd.configuration_damd import DamdConfig
from manyturn.modeling.inference.small_network import SmallNetwork

PADDING = -1
IGNORED = -100  # pads `labels`, as the `Trainer` does when it joins batches
_HIDDEN = -1e4


class Encoding(NamedTuple):
    """A sequence that decoders attend to and copy from."""

    ids: torch.Tensor  # [turns, tokens]
    states: torch.Tensor  # [turns, tokens, hidden]

    def rows(self, rows: torch.Tensor) -> "Encoding":
        """The turns at `rows`, which may repeat."""
        return Encoding(self.ids.index_select(0, rows), self.states.index_select(0, rows))


@dataclass
class DamdOutput(ModelOutput):
    """What `DamdModel` returns.

    Args:
        loss: The sum of `losses`, for each token of the responses.
        log_probabilities: [dialogs, tokens], of each token of `labels`; 0 for an opening tag and for padding.
        losses: Each decoder's summed negative log-probability.
    """

    loss: torch.Tensor | None = None
    log_probabilities: torch.Tensor | None = None
    losses: dict[str, torch.Tensor] | None = None


class CopyDecoder(nn.Module):
    """Attention follows the GRU and does not feed it, so that training runs it over all steps at once.

    Args:
        config: The sizes.
        sources: How many sequences it attends to.
        reads_database: Whether each step sees the turn's situation.
    """

    def __init__(self, config: DamdConfig, sources: int, reads_database: bool) -> None:
        super().__init__()
        width, self.sources = config.hidden_size, sources
        self.start = nn.Linear(sources * width + config.situation_size, width)
        self.gru = nn.GRU(config.embedding_size, width, batch_first=True)
        self.queries = nn.Linear(width, sources * width, bias=False)
        self.mix = nn.Linear((sources + 1) * width, width)
        self.situation = nn.Linear(config.situation_size, width, bias=False) if reads_database else None
        self.word_query = nn.Linear(width, config.embedding_size)
        self.copy_query = nn.Linear(width, width)
        self.dropout = nn.Dropout(config.dropout)

    def first_state(self, sources: list[Encoding], situation: torch.Tensor) -> torch.Tensor:
        """[turns, hidden], from the mean of each source."""
        weights = [nn.functional.normalize((one.ids != PADDING).to(one.states.dtype), p=1) for one in sources]
        means = [(weight[:, None] @ one.states)[:, 0] for weight, one in zip(weights, sources)]
        return self.start(torch.cat([*means, situation], dim=-1)).tanh()

    def forward(
        self, words: torch.Tensor, state: torch.Tensor, sources: list[Encoding], situation: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For each step: the GRU's state, the query for generating a word, and the scores for copying one."""
        states = self.gru(words, state[None].to(words.dtype).contiguous())[0]  # [turns, steps, hidden]
        hidden = [torch.where(one.ids == PADDING, _HIDDEN, 0.0).to(one.states.dtype)[:, None] for one in sources]
        read = [
            torch.baddbmm(mask, query, one.states.mT).softmax(dim=-1) @ one.states
            for query, one, mask in zip(self.queries(states).chunk(self.sources, dim=-1), sources, hidden)
        ]
        mixed = self.mix(torch.cat([states, *read], dim=-1))
        if self.situation is not None:
            mixed = mixed + self.situation(situation)[:, None]
        mixed = self.dropout(nn.functional.gelu(mixed))
        query = self.copy_query(mixed)
        copy_scores = torch.cat([torch.baddbmm(mask, query, one.states.mT) for one, mask in zip(sources, hidden)], -1)
        return states, self.word_query(mixed), copy_scores


class DamdModel(SmallNetwork):
    """One encoder for the turn's inputs, and a `CopyDecoder` for each span that the ablation leaves.

    Args:
        config: The sizes.
    """

    config: DamdConfig
    base_model_prefix = "damd"
    main_input_name = "user"

    def __init__(self, config: DamdConfig) -> None:
        super().__init__(config)
        self.words = nn.Embedding(config.vocab_size, config.embedding_size)
        self.word_bias = nn.Embedding(config.vocab_size, 1)
        self.forward_gru, self.backward_gru = (
            nn.GRU(config.embedding_size, config.hidden_size // 2, batch_first=True) for _ in range(2)
        )
        # Every encoded token also holds its own word, which is what makes copying quick to learn.
        self.word_skip = nn.Linear(config.embedding_size, config.hidden_size, bias=False)
        self.decoders = nn.ModuleDict(
            {name: CopyDecoder(config, len(own), name != "belief") for name, own in config.decoders.items()}
        )
        self.dropout = nn.Dropout(config.dropout)
        self.post_init()

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        """[turns, tokens, embedding]. Padding gets any word's embedding, and is masked later."""
        return self.dropout(self.words(ids.clamp(min=0)))

    def encode(self, ids: torch.Tensor) -> Encoding:
        """Two plain GRUs over padded rows train faster on a CPU than one bidirectional GRU over packed ones."""
        places, lengths = torch.arange(ids.shape[1], device=ids.device), (ids != PADDING).sum(dim=1, keepdim=True)
        mirror = torch.where(places < lengths, lengths - 1 - places, places)
        words, backward = self.embed(ids), self.backward_gru(self.embed(ids.gather(1, mirror)))[0]
        both = [self.forward_gru(words)[0], backward.gather(1, mirror[..., None].expand_as(backward))]
        return Encoding(ids, torch.cat(both, dim=-1) + self.word_skip(words))

    def word_logits(self, queries: torch.Tensor) -> torch.Tensor:
        """The scores for generating each word, from the embeddings that the inputs share."""
        return nn.functional.linear(
            queries * self.config.embedding_size**-0.5, self.words.weight, self.word_bias.weight[:, 0]
        )

    def forward(
        self,
        user: torch.Tensor,  # [turns, tokens], like every other sequence; each starts with its tag
        previous_response: torch.Tensor,
        previous_belief: torch.Tensor,
        situation: torch.Tensor,  # [turns, situation_size]: the domain, its database matches and booking status
        belief: torch.Tensor,
        action: torch.Tensor,  # the tag alone where a turn has no annotated action
        response: torch.Tensor,
        labels: torch.Tensor,  # [dialogs, tokens]: the responses end to end, as `Trainer` keeps a row for a dialogue
        other_actions: torch.Tensor | None = None,
        other_action_turns: torch.Tensor | None = None,  # [other actions]
    ) -> DamdOutput:
        """Score a batch of turns from `DamdProcessor`, each decoder reading the gold spans before its own."""
        inputs = {"user": user, "previous_response": previous_response, "previous_belief": previous_belief}
        read = {source for sources in self.config.decoders.values() for source in sources}
        encodings = {name: self.encode(ids) for name, ids in inputs.items() if name in read}
        targets = {"belief": belief, "action": action, "response": response}
        likelihoods = {}
        for name, own in self.config.decoders.items():
            sources = [encodings[source] for source in own]
            # The database is asked only once there is a belief.
            known = situation * (name != "belief")
            encodings[name], likelihoods[name] = self._teach(name, targets[name], sources, known)
            if name == "action" and other_actions is not None and other_action_turns is not None:
                repeated = [source.rows(other_action_turns) for source in sources]
                likelihoods["other_actions"] = self._teach(name, other_actions, repeated, known[other_action_turns])[1]
        losses = {name: -likelihood.sum() for name, likelihood in likelihoods.items()}
        loss = sum(losses.values()) / (response[:, 1:] != PADDING).sum()
        by_token = likelihoods["response"][response != PADDING]
        by_dialog = by_token.new_zeros(labels.shape).masked_scatter(labels != IGNORED, by_token)
        return DamdOutput(loss=loss, log_probabilities=by_dialog, losses=losses)

    def _teach(
        self, name: str, target: torch.Tensor, sources: list[Encoding], situation: torch.Tensor
    ) -> tuple[Encoding, torch.Tensor]:
        """The target's encoding and each token's log-probability. Generating and copying share one softmax."""
        decoder = self.decoders[name]
        first = decoder.first_state(sources, situation)
        states, queries, copy_scores = decoder(self.embed(target), first, sources, situation)
        turns, steps = (target[:, 1:] != PADDING).nonzero(as_tuple=True)
        wanted = target[turns, steps + 1, None]
        generated, copied = self.word_logits(queries[turns, steps]).float(), copy_scores[turns, steps].float()
        own = generated.gather(1, wanted)
        # The library's fused loss gives the normaliser faster than `logsumexp`.
        all_generated = own + nn.functional.cross_entropy(generated, wanted[:, 0], reduction="none")[:, None]
        is_wanted = torch.cat([source.ids for source in sources], dim=1)[turns] == wanted
        right = torch.cat([own, copied.masked_fill(~is_wanted, _HIDDEN)], dim=1).logsumexp(dim=1)
        everything = torch.cat([all_generated, copied], dim=1).logsumexp(dim=1)
        likelihoods = right.new_zeros(target.shape).index_put((turns, steps + 1), right - everything)
        return Encoding(target, states), likelihoods


AutoModel.register(DamdConfig, DamdModel)
