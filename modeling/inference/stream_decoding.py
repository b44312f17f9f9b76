"""Decoding many dialogues at once with any causal language model.

Each step sends the pending tokens of every live dialogue through the model as one row, with no padding. Each dialogue
attends to its own cache, which lasts from turn to turn.
"""

import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import torch
from transformers import PreTrainedConfig, PreTrainedModel, TemperatureLogitsWarper, TopPLogitsWarper

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.stream_attention import (
    BatchedCache,
    Piece,
    SeparateCaches,
    StreamCache,
    streaming_twin,
)

T = TypeVar("T")
_RETRIED_DRAFT_TOKENS = 12
_DIALOGS_ON_A_CPU = 64
_MOST_DIALOGS = 512
_ACCELERATOR_CACHE_BYTES = 4 * 2**30
_TYPICAL_LONGEST_DIALOG = 768  # tokens


@dataclass
class Sampling:
    """Nucleus sampling, with a generator of the dialogue's own so that its batch does not change its text."""

    top_p: float
    temperature: float
    generator: torch.Generator

    def draw(self, logits: torch.Tensor) -> int:
        """One token, from the logits of one position."""
        scores = TemperatureLogitsWarper(self.temperature)(None, logits[None].float())
        scores = TopPLogitsWarper(self.top_p)(None, scores)
        return int(torch.multinomial(scores.softmax(dim=-1).cpu(), 1, generator=self.generator))


@dataclass
class Request:
    """A prompt to continue.

    Args:
        prompt: The tokens so far. Whatever they share with the dialogue's last request is not read again.
        stops: Tokens that end the continuation, and are its last.
        max_new_tokens: The most tokens to write.
        draft: A guess at a greedy continuation, which saves steps and never changes the result.
        sampling: How to draw tokens; None is greedy.
        bias: What to add to the logits of some tokens.
    """

    prompt: list[int]
    stops: frozenset[int]
    max_new_tokens: int
    draft: list[int] = field(default_factory=list)
    sampling: Sampling | None = None
    bias: Mapping[int, float] = field(default_factory=dict)


Conversation = Generator[Request, list[int], T]  # is sent each request's new tokens, and returns its result


class _Stream(Generic[T]):
    def __init__(self, number: int, lane: int, conversation: Conversation[T]) -> None:
        self.number, self.lane, self.conversation = number, lane, conversation
        self.tokens: list[int] = []
        self.cached = 0  # how many of `tokens` the cache holds
        self.guess: list[int] = []

    def advance(self, generated: list[int] | None) -> None:
        """Take the conversation's next request. Raises StopIteration, with its result, when it has none."""
        self.request = next(self.conversation) if generated is None else self.conversation.send(generated)
        prompt = self.request.prompt
        reusable = min(self.cached, len(prompt) - 1)  # the last token is always read, for its logits
        self.cached = next((index for index in range(reusable) if prompt[index] != self.tokens[index]), reusable)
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
        tokens_left = request.max_new_tokens - (len(self.tokens) - start)
        self.guess = self._resume_draft()[: tokens_left - 1]
        return None

    def _resume_draft(self) -> list[int]:
        """After a change, the draft is picked up again where it has the last token."""
        draft = self.request.draft
        if draft.count(self.tokens[-1]) != 1:
            return []
        start = draft.index(self.tokens[-1]) + 1
        return draft[start : start + _RETRIED_DRAFT_TOKENS]


def decode(
    model: PreTrainedModel,
    conversations: Iterable[Conversation[T]],
    batch_size: int | None = None,
    cache: StreamCache | None = None,
) -> Iterator[tuple[int, T]]:
    """Run conversations side by side; when one ends, the next takes its place. Any number of threads may share `model`.

    Args:
        model: A causal language model that `check_streamable` accepts.
        conversations: Generators that yield requests and are sent the tokens written for each.
        batch_size: How many are live at once. By default, as many as suit the model and its device.
        cache: An empty cache. By default, the kind that suits the device.

    Yields:
        Each conversation's number and result, as it ends.
    """
    twin = streaming_twin(model)
    cache = cache or (SeparateCaches() if model.device.type == "cpu" else BatchedCache())
    free_lanes = list(reversed(range(batch_size or _batch_size(model))))
    waiting = enumerate(conversations)
    live: list[_Stream[T]] = []
    answered: list[tuple[_Stream[T], list[int] | None]] = []
    while True:
        for number, conversation in itertools.islice(waiting, len(free_lanes)):
            answered.append((_Stream(number, free_lanes.pop(), conversation), None))
        if not live and not answered:
            return
        for stream, generated in answered:
            try:
                stream.advance(generated)
                live.append(stream)
            except StopIteration as end:
                free_lanes.append(stream.lane)
                yield stream.number, end.value
        chosen = _choose(_logits(twin, live, cache), live) if live else []
        outcomes = [(stream, stream.accept(tokens)) for stream, tokens in zip(live, chosen)]
        live = [stream for stream, generated in outcomes if generated is None]
        answered = [(stream, generated) for stream, generated in outcomes if generated is not None]


def can_stream(model: PreTrainedModel) -> bool:
    try:
        check_streamable(model)
    except ManyturnError:
        return False
    return True


def check_streamable(model: PreTrainedModel) -> None:
    """Raise, with the reason, unless `decode` would give the text that the model's own `generate` gives."""
    config = model.config
    if config.is_encoder_decoder or config.get_text_config() is not config:
        raise ManyturnError("it has more parts than a language model; choose a text-only one")
    # Only attention may mix tokens, or the dialogues that share a row would leak into each other.
    if other_layers := set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise ManyturnError(f"it has {min(other_layers)} layers, not only plain attention")
    if not model.is_backend_compatible():
        raise ManyturnError("it does not use transformers' attention interface")
    _compare_with_own_attention(model)


def attention_window(config: PreTrainedConfig, wanted: int) -> int:
    """At most `wanted` tokens, and no more than every layer sees at once and positions in one way."""
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [getattr(config, name, None) for name in ("max_position_embeddings", "sliding_window")]
    limits.append(rope.get("original_max_position_embeddings"))
    return min([wanted, *(limit for limit in limits if limit)])


def _compare_with_own_attention(model: PreTrainedModel) -> None:
    """A trial finds what no setting declares: the second of two prompts in a row must read as it does alone."""
    prompts = [[5, 4, 3], [1, 2, 3, 4, 5]]
    streams = []
    for lane, prompt in enumerate(prompts):
        streams.append(_Stream(lane, lane, _asking(Request(prompt, frozenset(), 1))))
        streams[-1].advance(None)
    streamed = _logits(streaming_twin(model), streams, SeparateCaches())[-1]
    was_training = model.training
    with torch.inference_mode():
        alone = model.eval()(input_ids=torch.tensor(prompts[-1:], device=model.device)).logits[0, -1]
    model.train(was_training)
    if (streamed - alone).abs().max() > 1e-3 * alone.abs().max():
        raise ManyturnError("its layers mix tokens in other ways than by plain causal attention")


def _asking(request: Request) -> Conversation[list[int]]:
    return (yield request)


def _batch_size(model: PreTrainedModel) -> int:
    if model.device.type == "cpu":
        return _DIALOGS_ON_A_CPU
    token_bytes = 2 * model.config.num_hidden_layers * model.config.hidden_size * model.dtype.itemsize
    fitting = _ACCELERATOR_CACHE_BYTES // (token_bytes * _TYPICAL_LONGEST_DIALOG)
    return min(max(fitting, 1), _MOST_DIALOGS)


@torch.inference_mode()
def _logits(model: PreTrainedModel, streams: list[_Stream[T]], cache: StreamCache) -> torch.Tensor:
    """[positions, vocabulary]: for each stream in turn, what follows its last token and each token of its guess."""
    ids: list[int] = []
    positions: list[int] = []
    kept: list[int] = []
    pieces = []
    for stream in streams:
        pending = stream.tokens[stream.cached :] + stream.guess
        ids += pending
        positions += range(stream.cached, stream.cached + len(pending))
        kept += range(len(ids) - 1 - len(stream.guess), len(ids))
        pieces.append(Piece(stream.lane, stream.cached, len(pending)))
    device = model.device
    cache.start_step(pieces, device)
    return model(
        input_ids=torch.tensor([ids], device=device),
        position_ids=torch.tensor([positions], device=device),
        logits_to_keep=torch.tensor(kept, device=device),
        use_cache=False,
        streams=cache,
    ).logits[0]


@torch.inference_mode()
def _choose(logits: torch.Tensor, streams: list[_Stream[T]]) -> list[list[int]]:
    ends = itertools.accumulate(1 + len(stream.guess) for stream in streams)
    spans = list(itertools.pairwise([0, *ends]))
    biases = [
        (row, token, bias)
        for stream, (start, end) in zip(streams, spans)
        for token, bias in stream.request.bias.items()
        for row in range(start, end)
    ]
    if biases:
        rows, tokens, amounts = zip(*biases)
        logits[list(rows), list(tokens)] += logits.new_tensor(amounts)
    best = logits.argmax(dim=-1).tolist()
    return [
        [stream.request.sampling.draw(logits[start])] if stream.request.sampling else best[start:end]
        for stream, (start, end) in zip(streams, spans)
    ]
