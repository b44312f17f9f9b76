"""Deciding, for one service at one turn, its intent, each slot's value and the user's acts.

Such a service and turn is a *frame*. Its queries attend to recent tokens, to each other and to the previous state.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from manyturn.modeling.tracker.acts import SERVICE_ACTS, SLOT_ACTS
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.inputs import ACTIVE, FIRST_VALUE, FIXED_OPTIONS, KEEP, OLDEST_AGE
from manyturn.modeling.tracker.matching import IMPOSSIBLE, MATCH_CHANNELS, POINTER_WIDTH, Described
from manyturn.modeling.tracker.queries import IS_INTENT, IS_SERVICE, IS_SLOT, IS_TRANSACTIONAL

_POOLED_SEGMENTS = 4  # the last two exchanges
_KEEP_PRIOR = 9.0  # at most turns, most slots keep their value


class Window(NamedTuple):
    """The tokens that frames can look at."""

    tokens: torch.Tensor  # [threads, tokens, size]
    by_query: torch.Tensor  # [threads, queries, tokens, MATCH_CHANNELS]
    by_choice: torch.Tensor  # [threads, choices, tokens, 2]
    segments: torch.Tensor  # [threads, tokens], or -1
    word_starts: torch.Tensor  # [threads, tokens]
    word_ends: torch.Tensor


class Decisions(NamedTuple):
    """Logits, each [threads, turns, ...]."""

    options: torch.Tensor  # [queries, options]: the fixed ones, then choices, entries to copy, and tokens to start at
    intents: torch.Tensor  # [queries]; the service's own query stands for no intent
    concerned: torch.Tensor  # whether the user's turn is about the service
    service_acts: torch.Tensor  # [SERVICE_ACTS]
    slot_acts: torch.Tensor  # [queries, SLOT_ACTS]
    states: torch.Tensor  # [queries, width], from which the ends of spans are found


class Layer(nn.Module):
    """Attention to the tokens, then to the frame's queries and the previous state, then a feed-forward step."""

    def __init__(self, config: TrackerConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.token_query, self.token_output = nn.Linear(width, width), nn.Linear(width, width)
        self.own, self.own_output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.dropout = nn.Dropout(config.head_dropout)

    def forward(
        self,
        queries: torch.Tensor,  # [threads, turns, queries, width]
        tokens: list[torch.Tensor],  # keys and values, [threads, heads, tokens, head size]
        token_bias: torch.Tensor,  # [threads, heads, turns * queries, tokens]
        entries: list[torch.Tensor],  # keys and values, [frames, heads, entries, head size]
        own_bias: torch.Tensor,  # [frames, heads, queries, queries + entries]
    ) -> torch.Tensor:
        """The queries after this layer."""
        asking = _by_head(self.token_query(self.norms[0](queries)).flatten(1, 2), self.heads)
        read = _attend(asking, tokens[0], tokens[1], token_bias)
        queries = queries + self.dropout(self.token_output(read.transpose(1, 2).reshape(queries.shape)))

        parts = self.own(self.norms[1](queries)).flatten(0, 1).chunk(3, dim=-1)
        asking, *own = (_by_head(part, self.heads) for part in parts)
        keys, values = (torch.cat(pair, dim=2) for pair in zip(own, entries))
        read = _attend(asking, keys, values, own_bias)
        queries = queries + self.dropout(self.own_output(read.transpose(1, 2).reshape(queries.shape)))
        return queries + self.dropout(self.feed(self.norms[2](queries)))


class Updater(nn.Module):
    """Makes the decisions of frames.

    Args:
        config: The tracker's sizes.
        embedding_size: The size of the encoder's word embeddings.
    """

    def __init__(self, config: TrackerConfig, embedding_size: int) -> None:
        super().__init__()
        width, heads, self.config = config.width, config.heads, config
        self.dropout = nn.Dropout(config.head_dropout)
        self.value = nn.Sequential(nn.LayerNorm(embedding_size), nn.Linear(embedding_size, width))
        self.marks = nn.Embedding(FIRST_VALUE + 1, width)
        self.ages = nn.Embedding(OLDEST_AGE + 1, width)
        self.is_own = nn.Embedding(2, width)
        self.entry = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width + POINTER_WIDTH))
        self.recent = nn.Linear(_POOLED_SEGMENTS * MATCH_CHANNELS, width)
        # The stages before and after the intent each have their own biases.
        self.match_bias = nn.Linear(MATCH_CHANNELS, 2 * heads)
        self.distance_bias = nn.Embedding(2 * config.window, 2 * heads)
        self.need_bias = nn.Linear(4, heads, bias=False)
        self.likeness = nn.Linear(width, POINTER_WIDTH, bias=False)
        self.likeness_bias = nn.Linear(1, heads)
        self.intent_layers = nn.ModuleList(Layer(config) for _ in range(config.intent_layers))
        self.value_layers = nn.ModuleList(Layer(config) for _ in range(config.value_layers))
        self.intent = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        self.intent_effects = nn.Linear(6, width)
        self.norm = nn.LayerNorm(width)
        self.output_sizes = {
            "fixed": FIXED_OPTIONS,
            "choice": width,
            "choice_matches": 2 * _POOLED_SEGMENTS,
            "copy": POINTER_WIDTH,
            "copy_likeness": 1,
            "start": POINTER_WIDTH,
            "start_matches": MATCH_CHANNELS,
            "start_distance": 2 * config.window,
            "slot_acts": len(SLOT_ACTS),
        }
        self.outputs = nn.Linear(width, sum(self.output_sizes.values()))
        self.service_outputs = nn.Linear(width, 1 + len(SERVICE_ACTS))
        self.end = nn.Linear(width + POINTER_WIDTH, POINTER_WIDTH + 2 * MATCH_CHANNELS + config.max_span_tokens)
        with torch.no_grad():
            for table in (self.marks, self.ages, self.is_own):
                table.weight.mul_(0.4)
            slopes = torch.linspace(0.1, 1.5, heads, device=self.distance_bias.weight.device).repeat(2)
            self.distance_bias.weight.copy_(-torch.arange(2 * config.window, device=slopes.device)[:, None] * slopes)

    def forward(
        self,
        window: Window,
        all_services: Described,
        services: torch.Tensor,  # [threads]: each one's number in `all_services`
        turns: torch.Tensor,  # [threads, turns]
        entries: torch.Tensor,  # [threads, turns, entries, 4]: the previous state's service, query, value and age
        values: torch.Tensor,  # [values, size]: the mean word embedding of each value in `entries`
    ) -> Decisions:
        """Decide every frame. A frame sees no token of a later turn."""
        config, heads = self.config, self.config.heads
        described, flags, needs = (field[services] for field in all_services[:3])
        sizes = [config.width, config.width, POINTER_WIDTH, POINTER_WIDTH]
        keys, token_values, start_keys, _ = window.tokens.split(sizes, dim=-1)
        tokens = [_by_head(keys, heads), _by_head(token_values, heads)]

        distances = 2 * turns[..., None] + 1 - window.segments[:, None]  # [threads, turns, tokens]
        unseen = (window.segments[:, None] < 0) | (distances < 0) | (distances >= 2 * config.window)
        distances = distances.clamp(0, 2 * config.window - 1)
        by_distance = self.distance_bias(distances).masked_fill(unseen[..., None], IMPOSSIBLE).to(keys.dtype)
        by_match = 2 * self.match_bias(window.by_query)
        # [threads, heads of both stages, turns, queries, tokens]
        token_biases = (
            by_distance.movedim(-1, 1)[:, :, :, None].contiguous() + by_match.movedim(-1, 1)[:, :, None].contiguous()
        )
        intent_bias, value_bias = token_biases.flatten(2, 3).unflatten(1, (2, -1)).unbind(dim=1)

        entry_services, entry_queries, entry_values, ages = entries.clamp(min=0).unbind(dim=-1)
        is_entry = entries[..., 0] >= 0
        is_own = (entry_services == services[:, None, None]) & is_entry
        held = self.marks(entry_values.clamp(max=FIRST_VALUE)) + self.ages(ages)
        held = held + F.embedding(entry_values, self.value(values)) * (entry_values >= FIRST_VALUE)[..., None]
        entry_places = entry_services * described.shape[1] + entry_queries
        entry_vectors = (
            F.embedding(entry_places, all_services.queries.flatten(0, 1)) + held + self.is_own(is_own.long())
        )
        entry_keys, entry_contents, copy_keys = self.entry(self.dropout(entry_vectors)).split(sizes[:3], dim=-1)
        memory = [_by_head(part.flatten(0, 1), heads) for part in (entry_keys, entry_contents)]
        numbers = torch.arange(described.shape[1], device=turns.device)
        holds = is_own[:, :, None] & (
            entry_queries[:, :, None] == numbers[:, None]
        )  # [threads, turns, queries, entries]
        alike = F.normalize(self.likeness(all_services.queries), dim=-1)
        likeness = alike[services][:, None] @ F.embedding(entry_places, alike.flatten(0, 1)).mT
        own_bias = self._own_bias(flags, needs, likeness, is_entry).to(keys.dtype)

        recent = self.recent(self._recent_maxima(window.by_query, window.segments, turns))
        queries = self.dropout(described[:, None] + holds.to(held.dtype) @ held) + recent
        for layer in self.intent_layers:
            queries = layer(queries, tokens, intent_bias, memory, own_bias)
        can_be_intent = flags[:, None, :, IS_SERVICE] + flags[:, None, :, IS_INTENT] > 0
        intents = self.intent(queries)[..., 0].float().masked_fill(~can_be_intent, IMPOSSIBLE)
        was_active = (holds & (entry_values == ACTIVE)[:, :, None]).any(dim=-1) * flags[:, None, :, IS_INTENT]
        queries = queries + self.intent_effects(_effects(intents.softmax(dim=-1), was_active, flags, needs))
        for layer in self.value_layers:
            queries = layer(queries, tokens, value_bias, memory, own_bias)

        states = self.norm(queries)
        output = dict(zip(self.output_sizes, self.outputs(states).split(list(self.output_sizes.values()), dim=-1)))
        fixed = output["fixed"] + _KEEP_PRIOR * (torch.arange(FIXED_OPTIONS, device=turns.device) == KEEP)
        choices = output["choice"] @ all_services.choices[services][:, None].mT / config.width**0.5
        recent_choices = self._recent_maxima(window.by_choice, window.segments, turns)
        choices = choices + 4 * output["choice_matches"] @ recent_choices.mT
        copies = output["copy"] @ copy_keys.mT / POINTER_WIDTH**0.5 + (4 + 4 * output["copy_likeness"]) * likeness
        starts = torch.einsum("ptqw,pnw->ptqn", output["start"] / POINTER_WIDTH**0.5, start_keys)
        starts = starts + torch.einsum("ptqc,pqnc->ptqn", output["start_matches"], window.by_query)
        is_at_distance = distances[:, :, None] == torch.arange(2 * config.window, device=turns.device)[:, None]
        starts = starts + output["start_distance"] @ is_at_distance.to(starts.dtype)
        options = [
            fixed.to(starts.dtype),
            choices.to(starts.dtype).masked_fill(~all_services.choice_owners[services][:, None], IMPOSSIBLE),
            copies.to(starts.dtype).masked_fill(holds | (entry_values < FIRST_VALUE)[:, :, None], IMPOSSIBLE),
            starts.masked_fill((unseen | ~window.word_starts[:, None])[:, :, None], IMPOSSIBLE),
        ]
        service = self.service_outputs(states[:, :, 0]).float()
        slot_acts = output["slot_acts"].float().masked_fill(flags[:, None, :, IS_SLOT, None] == 0, IMPOSSIBLE)
        return Decisions(torch.cat(options, dim=-1), intents, service[..., 0], service[..., 1:], slot_acts, states)

    def span_lengths(self, window: Window, states: torch.Tensor, spans: torch.Tensor) -> torch.Tensor:
        """[spans, max_span_tokens]: the log-probability of each length, less one.

        Args:
            window: As given to `forward`.
            states: Those of its result.
            spans: [spans, 4]: thread, turn, query and first token.
        """
        threads, turns, queries, firsts = spans.unbind(dim=1)
        limit, size = self.config.max_span_tokens, window.segments.shape[1]
        following = firsts[:, None] + torch.arange(limit + 1, device=spans.device)
        places, rows = following.clamp(max=size - 1), threads[:, None]
        pointer_keys = window.tokens[..., -2 * POINTER_WIDTH :].flatten(0, 1)
        start_keys, end_keys = pointer_keys.chunk(2, dim=-1)
        state = states[threads, turns, queries]
        asked = self.end(torch.cat([state, F.embedding(threads * size + firsts, start_keys)], dim=-1))
        query, match_weights, by_length = asked.split([POINTER_WIDTH, 2 * MATCH_CHANNELS, limit], dim=-1)
        match_places = (rows * window.by_query.shape[1] + queries[:, None]) * size + places
        matches = F.embedding(match_places, window.by_query.flatten(0, 2))
        # Both a token's own matches and the next one's tell whether a value ends there.
        evidence = [F.embedding(rows * size + places[:, :-1], end_keys), matches[:, :-1], matches[:, 1:]]
        weights = torch.cat([query / POINTER_WIDTH**0.5, match_weights], dim=-1)
        logits = (torch.cat(evidence, dim=-1) @ weights[..., None])[..., 0].float() + by_length
        segments = window.segments[rows, places]
        possible = window.word_ends[rows, places] & (segments == segments[:, :1]) & (following < size)
        return logits.masked_fill(~possible[:, :-1], IMPOSSIBLE).log_softmax(dim=-1)

    def _recent_maxima(self, matches: torch.Tensor, segments: torch.Tensor, turns: torch.Tensor) -> torch.Tensor:
        """[threads, rows, tokens, channels] to [threads, turns, rows, features]: each recent utterance's maximum."""
        # Place 0 takes the padding, and the next ones, which stay empty, stand for utterances before the first.
        places = torch.where(segments < 0, 0, segments + _POOLED_SEGMENTS)
        count = _POOLED_SEGMENTS + 2 * max(turns.shape[1], self.config.window)
        by_token = matches.transpose(1, 2).flatten(2)
        maxima = by_token.new_full((matches.shape[0], count, by_token.shape[2]), 2 * IMPOSSIBLE)
        maxima = maxima.scatter_reduce(1, places[..., None].expand_as(by_token), by_token, "amax")
        wanted = 2 * turns[..., None] + 2 + torch.arange(_POOLED_SEGMENTS, device=turns.device)
        picked = maxima.gather(1, wanted.flatten(1)[..., None].expand(-1, -1, maxima.shape[2]))
        picked = picked.masked_fill(picked < IMPOSSIBLE, 0).view(*wanted.shape, matches.shape[1], matches.shape[3])
        return picked.transpose(2, 3).flatten(3)

    def _own_bias(
        self, flags: torch.Tensor, needs: torch.Tensor, likeness: torch.Tensor, is_entry: torch.Tensor
    ) -> torch.Tensor:
        is_query = flags[..., [IS_SERVICE, IS_INTENT, IS_SLOT]].sum(dim=-1) > 0
        among_queries = 2 * self.need_bias(torch.cat([needs, needs.transpose(1, 2)], dim=-1))
        among_queries = among_queries.masked_fill(~is_query[:, None, :, None], IMPOSSIBLE)
        to_entries = (4 * self.likeness_bias(likeness[..., None])).masked_fill(
            ~is_entry[:, :, None, :, None], IMPOSSIBLE
        )
        both = torch.cat([among_queries[:, None].expand(-1, likeness.shape[1], -1, -1, -1), to_entries], dim=3)
        return both.flatten(0, 1).movedim(-1, 1).contiguous()


def _attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    # A CPU has no fused kernel for a bias that learns, and the library's fallback leaves bf16.
    if bias.requires_grad and bias.device.type == "cpu":
        return ((queries / queries.shape[-1] ** 0.5) @ keys.mT + bias).softmax(dim=-1) @ values
    return F.scaled_dot_product_attention(queries, keys, values, bias)


def _by_head(vectors: torch.Tensor, heads: int) -> torch.Tensor:
    return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)


def _effects(chances: torch.Tensor, was_active: torch.Tensor, flags: torch.Tensor, needs: torch.Tensor) -> torch.Tensor:
    """[threads, turns, queries, 6]: what the likely intent means for each slot, such as that it is newly required."""
    needed_now, needed_before = (torch.einsum("pti,piqn->ptqn", one, needs) for one in (chances, was_active))
    is_same = (chances * was_active).sum(dim=-1, keepdim=True)
    is_transactional = (chances * flags[:, None, :, IS_TRANSACTIONAL]).sum(dim=-1, keepdim=True)
    of_intent = torch.cat([is_same, is_transactional], dim=-1)[:, :, None].expand_as(needed_now)
    return 2 * torch.cat([needed_now, needed_before, of_intent.to(needed_now.dtype)], dim=-1)
