"""Decoding many dialogues at once with any causal language model.

Each step sends the pending tokens of every live dialogue through the model as one row, with no padding. Attention
alone is per dialogue, over a cache that lasts from turn to turn.
"""

import itertools
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, TemperatureLogitsWarper, TopPLogitsWarper

T = TypeVar("T")
_ATTENTION = "manyturn_streams"
_CACHE_BLOCK = 128
_RETRIED_DRAFT_TOKENS = 12


@dataclass
class Sampling:
    top_p: float
    temperature: float
    generator: torch.Generator

    def draw(self, logits: torch.Tensor) -> int:
        scores = TopPLogitsWarper(self.top_p)(
            None, TemperatureLogitsWarper(self.temperature)(None, logits[None].float())
        )
        return int(torch.multinomial(scores.softmax(dim=-1).cpu(), 1, generator=self.generator))


@dataclass
class Request:
    """Continue `prompt` until a token in `stops`. `draft` is a guess that saves steps and never changes the result."""

    prompt: list[int]
    stops: frozenset[int]
    max_new_tokens: int
    draft: list[int] = field(default_factory=list)
    sampling: Sampling | None = None
    bonus: tuple[list[int], float] | None = None  # tokens, and what is added to their logits


Conversation = Generator[Request, list[int], T]  # is sent each request's new tokens, and returns its result


class _Stream:
    def __init__(self, number: int, conversation: Conversation[Any]) -> None:
        self.number, self.conversation = number, conversation
        self.caches: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self.tokens: list[int] = []
        self.cached = 0  # how many of `tokens` the caches hold
        self.guess: list[int] = []

    def advance(self, generated: list[int] | None) -> None:
        """Take the conversation's next request. Raises StopIteration, with its result, when it has none."""
        self.request = self.conversation.send(generated)  # type: ignore[arg-type]
        prompt, limit = self.request.prompt, min(self.cached, len(self.request.prompt) - 1)
        self.cached = next((index for index in range(limit) if prompt[index] != self.tokens[index]), limit)
        self.tokens = list(prompt)
        self.guess = self.request.draft[: self.request.max_new_tokens - 1]

    def accept(self, chosen: list[int]) -> list[int] | None:
        """`chosen` follows the last token and each guessed one. Returns the new tokens once the request is met."""
        request, start = self.request, len(self.request.prompt)
        for token, guessed in zip(chosen, [*self.guess, None]):
            self.tokens.append(token)
            self.cached = len(self.tokens) - 1
            if token in request.stops or len(self.tokens) - start >= request.max_new_tokens:
                return self.tokens[start:]
            if token != guessed:
                break
        self.guess = self._resume_draft()[: request.max_new_tokens - 1 - (len(self.tokens) - start)]
        return None

    def _resume_draft(self) -> list[int]:
        """After a change, the draft is picked up again where it has the last token."""
        draft = self.request.draft
        if draft.count(self.tokens[-1]) != 1:
            return []
        start = draft.index(self.tokens[-1]) + 1
        return draft[start : start + _RETRIED_DRAFT_TOKENS]

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: Any
    ) -> torch.Tensor:
        new = query.shape[2]  # each is [1, heads, new tokens, head size]
        end = self.cached + new
        if layer not in self.caches or self.caches[layer][0].shape[2] < end:
            grown = tuple(
                part.new_empty(1, part.shape[1], 2 * end + _CACHE_BLOCK, part.shape[3]) for part in (key, value)
            )
            for target, old in zip(grown, self.caches.get(layer, ())):
                target[:, :, : self.cached] = old[:, :, : self.cached]
            self.caches[layer] = grown
        keys, values = self.caches[layer]
        keys.narrow(2, self.cached, new).copy_(key)
        values.narrow(2, self.cached, new).copy_(value)
        mask = None if new == 1 else torch.ones(new, end, dtype=torch.bool, device=key.device).tril_(self.cached)
        return scaled_dot_product_attention(
            query, keys.narrow(2, 0, end), values.narrow(2, 0, end), mask, scale=scale, enable_gqa=True
        )


def _stream_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    streams, sizes = options["streams"]
    parts = zip(streams, *(tensor.split(sizes, dim=2) for tensor in (query, key, value)))
    outputs = [stream.attend(module.layer_idx, *own, options.get("scaling")) for stream, *own in parts]
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _stream_attention)


def can_stream(model: Any) -> bool:
    """Only attention may mix tokens, or the dialogues that share a row would leak into each other."""
    kinds = set(getattr(model.config, "layer_types", None) or ())
    is_plain = kinds <= {"full_attention", "sliding_attention"} and not getattr(model, "_is_stateful", False)
    return is_plain and model._supports_attention_backend and not model.config.is_encoder_decoder


def attention_window(config: Any, wanted: int) -> int:
    """At most `wanted` tokens, and no more than every layer sees at once."""
    return min(
        [wanted, *filter(None, (getattr(config, name, None) for name in ("max_position_embeddings", "sliding_window")))]
    )


def decode(model: Any, conversations: Iterable[Conversation[T]], batch_size: int) -> Iterator[tuple[int, T]]:
    """Yield each conversation's number and result as it ends. A new one then takes its place in the batch."""
    waiting = (_Stream(*numbered) for numbered in enumerate(conversations))
    live: list[_Stream] = []
    answered: list[tuple[_Stream, list[int] | None]] = []
    with _attending_per_stream(model):
        while True:
            while len(live) + len(answered) < batch_size and (stream := next(waiting, None)):
                answered.append((stream, None))
            if not live and not answered:
                return
            for stream, generated in answered:
                try:
                    stream.advance(generated)
                    live.append(stream)
                except StopIteration as end:
                    yield stream.number, end.value
            outcomes = [(stream, stream.accept(chosen)) for stream, chosen in zip(live, _step(model, live))]
            live = [stream for stream, generated in outcomes if generated is None]
            answered = [(stream, generated) for stream, generated in outcomes if generated is not None]


@torch.inference_mode()
def _step(model: Any, streams: list[_Stream]) -> list[list[int]]:
    if not streams:
        return []
    ids: list[int] = []
    positions: list[int] = []
    kept: list[int] = []
    sizes = []
    for stream in streams:
        pending = stream.tokens[stream.cached :] + stream.guess
        ids += pending
        positions += range(stream.cached, stream.cached + len(pending))
        kept += range(len(ids) - 1 - len(stream.guess), len(ids))
        sizes.append(len(pending))
    logits = model(
        input_ids=torch.tensor([ids], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        logits_to_keep=torch.tensor(kept, device=model.device),
        use_cache=False,
        streams=(streams, sizes),
    ).logits[0]
    spans = list(itertools.pairwise([0, *itertools.accumulate(1 + len(stream.guess) for stream in streams)]))
    for stream, (start, end) in zip(streams, spans):
        if bonus := stream.request.bonus:
            logits[start:end, bonus[0]] += bonus[1]
    best = logits.argmax(dim=-1).tolist()
    return [
        [stream.request.sampling.draw(logits[start])] if stream.request.sampling else best[start:end]
        for stream, (start, end) in zip(streams, spans)
    ]


@contextmanager
def _attending_per_stream(model: Any) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.set_attn_implementation(_ATTENTION)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)
