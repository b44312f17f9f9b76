"""Decoding many dialogues at once with any causal language model.

Each step sends the pending tokens of every live dialogue through the model as one row, with no padding. Each dialogue
attends to its own cache, which lasts from turn to turn.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.sampling import Sampler
from manyturn.modeling.inference.stream_attention import (
    BatchedCache,
    Piece,
    SeparateCaches,
    StreamCache,
    streaming_twin,
)
from manyturn.modeling.inference.streams import Conversation, Request, SampledWriter, Stream, Writer

T = TypeVar("T")
_DIALOGS_ON_A_CPU = 64
_MOST_DIALOGS = 512
_ACCELERATOR_CACHE_BYTES = 4 * 2**30
_TYPICAL_LONGEST_DIALOG = 768  # tokens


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
    live: list[Stream[T]] = []
    answered: list[tuple[Stream[T], list[int] | None]] = []
    while True:
        for number, conversation in itertools.islice(waiting, len(free_lanes)):
            answered.append((Stream(number, free_lanes.pop(), conversation), None))
        if not live and not answered:
            return
        for stream, generated in answered:
            try:
                stream.advance(generated)
                live.append(stream)
            except StopIteration as end:
                free_lanes.append(stream.lane)
                yield stream.number, end.value
        chosen = _choose(_logits(twin, live, cache), [stream.writer for stream in live]) if live else []
        outcomes = [(stream, stream.writer.accept(tokens)) for stream, tokens in zip(live, chosen)]
        live = [stream for stream, generated in outcomes if generated is None]
        answered = [(stream, generated) for stream, generated in outcomes if generated is not None]


def can_stream(model: PreTrainedModel) -> bool:
    """Whether `check_streamable` accepts the model."""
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
        streams.append(Stream(lane, lane, _asking(Request(prompt, frozenset(), 1))))
        streams[-1].advance(None)
    streamed = _logits(streaming_twin(model), streams, SeparateCaches())[-1]
    was_training = model.training
    with torch.inference_mode():
        alone = model.eval()(input_ids=torch.tensor(prompts[-1:], device=model.device)).logits[0, -1]
    model.train(was_training)
    rounding = max(1e-3, 8 * torch.finfo(model.dtype).eps)
    if (streamed - alone).abs().max() > rounding * alone.abs().max():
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
def _logits(model: PreTrainedModel, streams: list[Stream[T]], cache: StreamCache) -> torch.Tensor:
    """[rows, vocabulary]: the rows that each stream's writer asks for, in turn."""
    ids: list[int] = []
    positions: list[int] = []
    kept: list[int] = []
    pieces = []
    for stream in streams:
        pending = stream.writer.pending()
        ids += pending.ids
        positions += pending.positions
        kept += range(len(ids) - stream.writer.rows, len(ids))
        pieces.append(Piece(stream.lane, pending.cached, len(pending.ids), pending.hidden))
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
def _choose(logits: torch.Tensor, writers: list[Writer]) -> list[list[int]]:
    """Each writer's next tokens: the likeliest of each of its rows, or one for each of its unfinished samples."""
    ends = itertools.accumulate(writer.rows for writer in writers)
    spans = list(itertools.pairwise([0, *ends]))
    biases = [
        (row, token, bias)
        for writer, (start, end) in zip(writers, spans)
        for token, bias in writer.request.bias.items()
        for row in range(start, end)
    ]
    if biases:
        biased_rows, tokens, amounts = zip(*biases)
        logits[list(biased_rows), list(tokens)] += logits.new_tensor(amounts)
    best = logits.argmax(dim=-1).tolist()
    chosen = [best[start:end] for start, end in spans]

    # Each sampler runs once, on the `(writer, row, random number)` triples of all its writers.
    draws: dict[Sampler, list[tuple[int, int, float]]] = defaultdict(list)
    for number, writer in enumerate(writers):
        if isinstance(writer, SampledWriter):
            chosen[number] = []
            first_row = spans[number][0]
            draws[writer.sampling.sampler] += [(number, first_row + row, uniform) for row, uniform in writer.draws()]
    for sampler, own in draws.items():
        numbers, rows, uniforms = zip(*own)
        for number, token in zip(numbers, sampler.draw(logits[list(rows)], list(uniforms)).tolist()):
            chosen[number].append(token)
    return chosen
