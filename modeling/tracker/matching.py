"""Matching a dialogue's tokens with a service's descriptions. Nothing here looks beyond one exchange.

A *thread* is one service in one dialogue. A *segment* is one utterance: twice its turn, plus its speaker.
The matches are similarities, which mean the same for descriptions that training never saw.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.queries import FLAGS, IS_INTENT, IS_SERVICE, IS_SLOT

IMPOSSIBLE = -1e4
MENTION_BITS = 3  # a token is inside, starts, or ends a mention of a known value
MATCH_CHANNELS = 12
POINTER_WIDTH = 128

_SIMILARITY_WIDTH = 128
_PROBES, _PROBE_WIDTH = 4, 32
_WORD_SIMILARITIES, _CHOICE_SIMILARITIES = 3, 2
_SPREAD_HEADS = 3
_MIX_WIDTH = 32
_LOG_FLOOR = 8.0


class Encoded(NamedTuple):
    """Texts after the encoder: [..., tokens, size], but for the mask."""

    states: torch.Tensor
    embeddings: torch.Tensor  # before any context
    mask: torch.Tensor


class Described(NamedTuple):
    """Encoded services. Each field is [services, ...]."""

    queries: torch.Tensor  # [queries, width]
    flags: torch.Tensor  # [queries, FLAGS]
    needs: torch.Tensor  # [queries, queries, 2]
    probes: torch.Tensor  # [queries, probes, probe width]
    word_embeddings: torch.Tensor  # [queries, tokens, size], unit vectors like the next
    word_states: torch.Tensor
    word_weights: torch.Tensor  # [queries, tokens]
    choices: torch.Tensor  # [choices, width]
    choice_embeddings: torch.Tensor
    choice_states: torch.Tensor
    choice_owners: torch.Tensor  # [queries, choices]: whether the choice is a value of the query's slot

    def of(self, services: torch.Tensor) -> "Described":
        """The entries of the services with these numbers."""
        return Described(*(field.index_select(0, services) for field in self))


class Matches(NamedTuple):
    """What is kept of each token for later turns."""

    tokens: torch.Tensor  # [dialogs, tokens, size]: its attention key and value, and its pointer keys
    by_query: torch.Tensor  # [threads, queries, tokens, MATCH_CHANNELS]
    by_choice: torch.Tensor  # [threads, choices, tokens, 2]
    owners: torch.Tensor  # [threads, queries, tokens]: log-probability that it is the slot's value, or (query 0) none's
    relevance: torch.Tensor  # [threads, tokens]: logit that it brings up the service


class Matcher(nn.Module):
    """Describes services, and matches tokens with them.

    Args:
        config: The tracker's sizes.
        state_size: The size of the encoder's output.
    """

    def __init__(self, config: TrackerConfig, state_size: int) -> None:
        super().__init__()
        width = config.width
        self.dropout = nn.Dropout(config.head_dropout)
        self.description = nn.Sequential(nn.Linear(state_size, width), nn.LayerNorm(width))
        self.choice = nn.Sequential(nn.Linear(state_size, width), nn.LayerNorm(width))
        self.surroundings = nn.Linear(2 * width + FLAGS, width)
        self.word_weight = nn.Linear(state_size + 1, 1)
        self.similar = nn.Linear(state_size, _SIMILARITY_WIDTH, bias=False)
        self.query_probes = nn.Linear(width, _PROBES * _PROBE_WIDTH)

        self.token = nn.Sequential(nn.Linear(state_size, width), nn.LayerNorm(width))
        self.speakers = nn.Embedding(2, width)
        self.token_probes = nn.Linear(width, _PROBES * _PROBE_WIDTH)
        self.spread = nn.Linear(width, 2 * _SPREAD_HEADS * _PROBE_WIDTH)
        self.kept = nn.Linear(width, 2 * width + 2 * POINTER_WIDTH)

        features = _WORD_SIMILARITIES * (1 + _SPREAD_HEADS) + _CHOICE_SIMILARITIES + _PROBES + MENTION_BITS
        self.mix_own = nn.Linear(features, _MIX_WIDTH)
        self.mix_rivals = nn.Linear(features, _MIX_WIDTH, bias=False)
        self.mix_token = nn.Linear(width, 2 * _MIX_WIDTH)
        self.mix_query = nn.Linear(width, 2 * _MIX_WIDTH)
        self.mixed = nn.Linear(_MIX_WIDTH, MATCH_CHANNELS - MENTION_BITS - 1)
        self.no_owner = nn.Linear(width, 1)
        self.relevance_of_matches = nn.Linear(_MIX_WIDTH, _MIX_WIDTH)
        self.relevance = nn.Linear(_MIX_WIDTH, 1)

    def described_shapes(self, embedding_size: int) -> dict[str, tuple[str, *tuple[int, ...]]]:
        """For each field of `Described`, the names of the axes that vary, then the sizes of the others."""
        width = self.surroundings.out_features
        return {
            "queries": ("services queries", width),
            "flags": ("services queries", FLAGS),
            "needs": ("services queries queries", 2),
            "probes": ("services queries", _PROBES, _PROBE_WIDTH),
            "word_embeddings": ("services queries query_tokens", embedding_size),
            "word_states": ("services queries query_tokens", _SIMILARITY_WIDTH),
            "word_weights": ("services queries query_tokens",),
            "choices": ("services choices", width),
            "choice_embeddings": ("services choices", embedding_size),
            "choice_states": ("services choices", _SIMILARITY_WIDTH),
            "choice_owners": ("services queries choices",),
        }

    def describe(
        self,
        texts: Encoded,  # [services, queries, tokens, size]
        rarities: torch.Tensor,  # [services, queries, tokens]: 1 over how many of the service's texts have the token
        flags: torch.Tensor,
        needs: torch.Tensor,
        choices: Encoded,  # [services, choices, tokens, size]
        choice_queries: torch.Tensor,  # [services, choices], or -1
    ) -> Described:
        """Turn the encoded descriptions and listed values of services into queries."""
        own = self.description(self.dropout(_mean(texts.states, texts.mask)))
        choice_states = _mean(choices.states, choices.mask)
        choice_vectors = self.choice(choice_states)
        owners = choice_queries[:, None] == torch.arange(flags.shape[1], device=flags.device)[:, None]
        usual_choice = F.normalize(owners.to(choice_vectors.dtype), p=1, dim=-1) @ choice_vectors
        service = own[:, :1].expand_as(own)
        queries = own + self.surroundings(torch.cat([service, usual_choice, flags.to(own.dtype)], dim=-1))
        weights = self.word_weight(torch.cat([texts.states, 4 * rarities[..., None]], dim=-1))[..., 0].sigmoid()
        return Described(
            queries=queries,
            flags=flags,
            needs=needs,
            probes=self.query_probes(self.dropout(queries)).unflatten(-1, (_PROBES, -1)),
            word_embeddings=_unit(texts.embeddings),
            word_states=_unit(self.similar(texts.states)),
            word_weights=weights * texts.mask,
            choices=choice_vectors,
            choice_embeddings=_unit(_mean(choices.embeddings, choices.mask)),
            choice_states=_unit(self.similar(choice_states)),
            choice_owners=owners,
        )

    def forward(
        self,
        said: Encoded,  # [dialogs, tokens, size]
        segments: torch.Tensor,  # [dialogs, tokens], or -1
        dialogs: torch.Tensor | None,  # [threads]; None where there is one dialogue
        services: Described,  # [threads, ...]
        mentions: torch.Tensor,  # [threads, queries, tokens]: MENTION_BITS
    ) -> Matches:
        """Match every token of each thread's dialogue with every query of its service."""

        def per_thread(by_dialog: torch.Tensor) -> torch.Tensor:
            return by_dialog if dialogs is None else by_dialog[dialogs]  # one dialogue is broadcast, not copied

        tokens = self.token(self.dropout(said.states)) + self.speakers(segments % 2)
        embeddings, states = per_thread(_unit(said.embeddings)), per_thread(_unit(self.similar(said.states)))

        by_word = self._word_similarities(services, embeddings, states)  # [threads, queries, 3, tokens]
        # A value is often far from the word that names its slot, as in "How many rooms?" "Two."
        attention = per_thread(self._attention_within_exchanges(tokens, segments))  # [threads, heads * tokens, tokens]
        spread = (by_word.flatten(1, 2) @ attention.mT).view(*by_word.shape[:2], -1, by_word.shape[-1])
        by_choice = torch.stack([services.choice_embeddings @ embeddings.mT, services.choice_states @ states.mT], 2)
        # The eighth powers make this sum over a slot's choices nearly their maximum.
        any_choice = services.choice_owners.to(by_choice.dtype) @ by_choice.flatten(2).clamp(min=0) ** 8
        token_probes = per_thread(self.token_probes(tokens).unflatten(-1, (_PROBES, -1)))
        probed = services.probes.transpose(1, 2) @ token_probes.permute(0, 2, 3, 1)
        probed = probed.transpose(1, 2) / _PROBE_WIDTH**0.5  # [threads, queries, probes, tokens]
        bits = torch.stack([mentions.long() // 2**bit % 2 for bit in range(MENTION_BITS)], dim=2).to(probed.dtype)
        similarities = [3 * by_word, 3 * spread, any_choice.unflatten(-1, (_CHOICE_SIMILARITIES, -1)).clamp(max=2)]
        features = torch.cat([*(one.to(probed.dtype) for one in similarities), probed, bits], dim=2).mT

        is_slot = services.flags[..., IS_SLOT, None] > 0  # [threads, queries, 1]
        is_query = services.flags[..., [IS_SERVICE, IS_INTENT, IS_SLOT]].sum(dim=-1, keepdim=True) > 0
        best_rival = features.masked_fill(~is_query[..., None], IMPOSSIBLE).amax(dim=1)
        token_mix, token_relevance = per_thread(self.mix_token(tokens)).chunk(2, dim=-1)
        query_mix, query_relevance = self.mix_query(self.dropout(services.queries)).chunk(2, dim=-1)
        rivals = self.mix_rivals(best_rival)
        mixed = self.mixed(F.relu(self.mix_own(features) + (rivals + token_mix)[:, None] + query_mix[:, :, None]))

        # Slots compete for a token, which is easier to get right for new slots than a threshold for each.
        claims = (2 * mixed[..., 0] + probed[:, :, 0]).float().masked_fill(~is_slot, IMPOSSIBLE)
        unclaimed = (per_thread(self.no_owner(tokens)).mT.float() + _LOG_FLOOR / 2).expand_as(claims[:, :1])
        owners = torch.cat([unclaimed, claims[:, 1:]], dim=1).log_softmax(dim=1)
        ownership = torch.stack([2 * owners.exp(), 1 + owners.clamp(min=-_LOG_FLOOR) / _LOG_FLOOR], dim=-1)
        by_query = torch.cat([ownership.to(mixed.dtype), mixed[..., 1:], bits.mT], dim=-1)

        evidence = self.relevance_of_matches(rivals) + token_relevance + query_relevance[:, :1]
        relevance = self.relevance(F.relu(evidence))[..., 0] + probed[:, 0, 0]
        return Matches(self.kept(tokens), by_query, by_choice.mT, owners, relevance)

    def _word_similarities(self, services: Described, embeddings: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """How like the description's best word each token is: as a word, as that very word, and in its context."""
        weights, shape = services.word_weights[..., None], services.word_weights.shape[1:]
        as_word = (services.word_embeddings.flatten(1, 2) @ embeddings.mT).unflatten(1, shape)
        in_context = (services.word_states.flatten(1, 2) @ states.mT).unflatten(1, shape)
        alike, best = (as_word * weights).max(dim=2)
        same = alike * as_word.gather(2, best[:, :, None])[:, :, 0].square()
        return torch.stack([alike, same, (in_context * weights).max(dim=2).values], dim=2)

    def _attention_within_exchanges(self, tokens: torch.Tensor, segments: torch.Tensor) -> torch.Tensor:
        queries, keys = self.spread(tokens).unflatten(-1, (2, _SPREAD_HEADS, -1)).permute(2, 0, 3, 1, 4)
        turns = segments // 2
        apart = turns[:, None, :, None] != turns[:, None, None]
        scores = (queries @ keys.mT / _PROBE_WIDTH**0.5).masked_fill(apart, IMPOSSIBLE)
        return scores.softmax(dim=-1).to(queries.dtype).flatten(1, 2)


def exchange_maxima(relevance: torch.Tensor, segments: torch.Tensor, turns: int) -> torch.Tensor:
    """[threads, tokens] to [threads, turns]: the highest value in each exchange."""
    outside = segments[:, None] // 2 != torch.arange(turns, device=segments.device)[:, None]
    return relevance[:, None].float().masked_fill(outside, IMPOSSIBLE).amax(dim=-1)


def _mean(vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (vectors * mask[..., None]).sum(dim=-2) / mask.sum(dim=-1, keepdim=True).clamp(min=1)


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return F.normalize(vectors, dim=-1).to(vectors.dtype)
