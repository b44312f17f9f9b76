"""Attention for a row that holds the pending tokens of many dialogues, each of which sees only its own cache."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from manyturn.errors import ManyturnError

_ATTENTION = "manyturn_streams"
_CACHE_BLOCK = 128
# What a model may pass to its attention that plain scaled dot products would ignore.
_UNSUPPORTED = {"s_aux": "attention sinks", "softcap": "soft-capped attention", "position_bias": "a position bias"}


class Piece(NamedTuple):
    """One dialogue's part of the row: `new` tokens, which follow the `cached` ones in the cache's `lane`.

    A new token sees all before it, bar the `hidden` pairs of its number among the new and a place in the lane.
    """

    lane: int
    cached: int
    new: int
    hidden: Sequence[tuple[int, int]] = ()


class StreamCache(Protocol):
    """The keys and values of every live dialogue. A lane belongs to one dialogue at a time."""

    def start_step(self, pieces: list[Piece], device: torch.device) -> None:
        """Say whose tokens the next row holds, in their order."""

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        """Store a layer's keys and values, each [1, heads, tokens, head size], and return [1, tokens, heads, size]."""


class SeparateCaches:
    """For a CPU, which is bound by arithmetic and memory: each dialogue is attended to alone, so nothing is padded."""

    def __init__(self) -> None:
        self._stored: dict[tuple[tuple[int, str], int], torch.Tensor] = {}  # each [1, heads, room, head size]

    def start_step(self, pieces: list[Piece], device: torch.device) -> None:
        """Make each dialogue's mask, which all layers share."""
        self._pieces = pieces
        self._masks = [_additive_mask(piece, device) for piece in pieces]

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        """Attend to one dialogue after another."""
        sizes = [piece.new for piece in self._pieces]
        parts = zip(*(tensor.split_with_sizes(sizes, dim=2) for tensor in (query, key, value)))
        outputs = []
        for piece, mask, (own_query, own_key, own_value) in zip(self._pieces, self._masks, parts):
            keys, values = (
                self._store((layer, "keys"), piece, own_key),
                self._store((layer, "values"), piece, own_value),
            )
            mask = mask if mask is None else mask.to(query.dtype)
            outputs.append(scaled_dot_product_attention(own_query, keys, values, mask, scale=scale, enable_gqa=True))
        return torch.cat(outputs, dim=2).transpose(1, 2)

    def _store(self, kind: tuple[int, str], piece: Piece, entry: torch.Tensor) -> torch.Tensor:
        end = piece.cached + piece.new
        stored = self._stored.get((kind, piece.lane))
        if stored is None or stored.shape[2] < end:
            grown = entry.new_empty(1, entry.shape[1], 2 * end + _CACHE_BLOCK, entry.shape[3])
            if stored is not None:
                grown[:, :, : piece.cached] = stored[:, :, : piece.cached]
            stored = self._stored[kind, piece.lane] = grown
        stored.narrow(2, piece.cached, piece.new).copy_(entry)
        return stored.narrow(2, 0, end)


def _additive_mask(piece: Piece, device: torch.device) -> torch.Tensor | None:
    if piece.new == 1 and not piece.hidden:
        return None
    mask = torch.full((piece.new, piece.cached + piece.new), -torch.inf, device=device).triu_(piece.cached + 1)
    if piece.hidden:
        queries, keys = torch.from_numpy(np.array(piece.hidden)).T
        mask[queries, keys] = -torch.inf
    return mask


@dataclass
class _Batch:
    lanes: torch.Tensor  # [dialogues]
    tokens: torch.Tensor  # [dialogues, queries]: places in the row; padding repeats a dialogue's last
    visible: torch.Tensor  # [dialogues, 1, queries, keys]
    targets: torch.Tensor  # like `tokens`, but padding points past the row's end


class BatchedCache:
    """For an accelerator, which is bound by the number of operations: that does not grow with the dialogues.

    Dialogues with one pending token are one padded batch, and those with a prompt or a draft to read are another.
    """

    def __init__(self) -> None:
        self._stored: dict[int, torch.Tensor] = {}  # by layer: [lanes, room, heads, key and value]

    def start_step(self, pieces: list[Piece], device: torch.device) -> None:
        """Work out where each token is stored, and the two batches, which all layers share."""
        lanes, cached, new = torch.tensor([(piece.lane, piece.cached, piece.new) for piece in pieces]).T
        starts, total = new.cumsum(0) - new, int(new.sum())
        self._needed = (int(lanes.max()) + 1, int((cached + new).max()))
        self._token_lanes = lanes.repeat_interleave(new).to(device)
        self._positions = (torch.arange(total) + (cached - starts).repeat_interleave(new)).to(device)
        self._batches = []
        for members in (new == 1, new > 1):
            if not members.any():
                continue
            steps, last = torch.arange(int(new[members].max())), new[members, None] - 1
            tokens = starts[members, None] + steps.minimum(last)
            targets = tokens.masked_fill(steps > last, total).to(device)
            tokens = tokens.to(device)
            keys = torch.arange(int((cached + new)[members].max()), device=device)
            visible = keys <= self._positions[tokens][:, None, :, None]
            chosen = itertools.compress(pieces, members.tolist())
            if hidden := [(row, *pair) for row, piece in enumerate(chosen) for pair in piece.hidden]:
                rows, hidden_from, hidden_keys = torch.from_numpy(np.array(hidden)).to(device).T
                visible[rows, 0, hidden_from, hidden_keys] = False
            self._batches.append(_Batch(lanes[members].to(device), tokens, visible, targets))

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        """Store all the tokens at once, and attend to each batch."""
        entries, queries = torch.cat([key, value], dim=3)[0].transpose(0, 1), query[0].transpose(0, 1)
        stored = self._with_room(layer, entries)
        stored[self._token_lanes, self._positions] = entries
        outputs = query.new_empty(len(queries) + 1, query.shape[1], value.shape[3])
        for batch in self._batches:
            seen = stored[batch.lanes, : batch.visible.shape[3]].transpose(1, 2)
            keys, values = seen.split_with_sizes([key.shape[3], value.shape[3]], dim=3)
            read = scaled_dot_product_attention(
                queries[batch.tokens].transpose(1, 2),
                keys,
                values,
                batch.visible,
                scale=scale,
                enable_gqa=query.shape[1] != key.shape[1],
            )
            outputs[batch.targets] = read.transpose(1, 2).to(outputs.dtype)
        return outputs[None, :-1]

    def _with_room(self, layer: int, entries: torch.Tensor) -> torch.Tensor:
        # Zeros, since a masked NaN would still spoil the sum.
        stored = self._stored.get(layer, entries.new_zeros(0, 0, *entries.shape[1:]))
        lanes, room = stored.shape[:2]
        if lanes < self._needed[0] or room < self._needed[1]:
            grown = entries.new_zeros(
                max(lanes, self._needed[0]), max(room, self._needed[1] + _CACHE_BLOCK), *entries.shape[1:]
            )
            grown[:lanes, :room] = stored
            stored = self._stored[layer] = grown
        return stored


def refuse_special_attention(options: dict[str, Any]) -> None:
    """Raise if the keyword arguments of a model's attention call ask for more than plain attention."""
    for name, meaning in _UNSUPPORTED.items():
        if options.get(name) is not None:
            raise ManyturnError(f"it uses {meaning}, which decoding many dialogues at once does not support")


def streaming_twin(model: PreTrainedModel) -> PreTrainedModel:
    """A model on the same weights that attends through the `StreamCache` passed to it as `streams=`.

    The caller's model is left as it is, so other threads may go on using it.
    """
    shared = {id(tensor): tensor for tensor in itertools.chain(model.parameters(), model.buffers())}
    twin = copy.deepcopy(model, shared)
    twin.set_attn_implementation(_ATTENTION)
    return twin.eval()


def _stream_attention(
    module: torch.nn.Module, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    refuse_special_attention(options)
    if "streams" not in options:
        raise ManyturnError("it does not pass its keyword arguments on to its attention")
    return options["streams"].attend(module.layer_idx, query, key, value, options.get("scaling")), None


AttentionInterface.register(_ATTENTION, _stream_attention)
