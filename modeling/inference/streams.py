"""What one dialogue asks a language model for, and how far it has got. `stream_decoding` runs many at once."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from manyturn.modeling.inference.sampling import Sampler

T = TypeVar("T")
_RETRIED_DRAFT_TOKENS = 12


@dataclass
class Sampling:
    """Draws one or several continuations, and keeps one.

    Args:
        sampler: Shapes each distribution.
        uniforms: [samples, steps], the request's own random numbers.
        choose: Given the samples, returns the number of the one to keep. Without it, the first is kept.
    """

    sampler: Sampler
    uniforms: np.ndarray
    choose: Callable[[list[list[int]]], int] | None = None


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


class Pending(NamedTuple):
    """The tokens that the model must read next, after the `cached` ones. `hidden` is as in a `Piece`."""

    cached: int
    ids: list[int]
    positions: Sequence[int]
    hidden: Sequence[tuple[int, int]] = ()


class GreedyWriter:
    """Writes the likeliest tokens, and checks a guess at the next ones in the same step.

    Args:
        request: What to write.
        cached: How many of its prompt's tokens the cache holds.
    """

    def __init__(self, request: Request, cached: int) -> None:
        self.request, self.cached = request, cached
        self.tokens = list(request.prompt)
        self._guess = request.draft[: request.max_new_tokens - 1]

    @property
    def rows(self) -> int:
        """How many of the last pending tokens need logits."""
        return 1 + len(self._guess)

    def pending(self) -> Pending:
        """What is not yet in the cache, and then the guess."""
        ids = self.tokens[self.cached :] + self._guess
        return Pending(self.cached, ids, range(self.cached, self.cached + len(ids)))

    def accept(self, chosen: list[int]) -> list[int] | None:
        """`chosen` follows the last token and each guessed one. Returns the new tokens once the request is met."""
        request, start = self.request, len(self.request.prompt)
        for token, guessed in zip(chosen, [*self._guess, None]):
            self.tokens.append(token)
            self.cached = len(self.tokens) - 1
            if token in request.stops or len(self.tokens) - start >= request.max_new_tokens:
                return self.tokens[start:]
            if token != guessed:
                break
        tokens_left = request.max_new_tokens - (len(self.tokens) - start)
        self._guess = self._resume_draft()[: tokens_left - 1]
        return None

    def _resume_draft(self) -> list[int]:
        """After a change, the draft is picked up again where it has the last token."""
        draft = self.request.draft
        if draft.count(self.tokens[-1]) != 1:
            return []
        start = draft.index(self.tokens[-1]) + 1
        return draft[start : start + _RETRIED_DRAFT_TOKENS]


class SampledWriter:
    """Writes several samples as a tree, so that a beginning which they share is read once.

    A node of the tree is such a beginning. Its last token is cached after the prompt, and sees only its ancestors.

    Args:
        request: What to write.
        cached: How many of its prompt's tokens the cache holds.
        sampling: The request's own.
    """

    def __init__(self, request: Request, cached: int, sampling: Sampling) -> None:
        self.request, self.cached, self.sampling = request, cached, sampling
        self.tokens = request.prompt
        self._samples: list[tuple[int, ...]] = [()] * len(sampling.uniforms)
        self._unfinished = list(range(len(self._samples)))
        self._depth = 0
        self._cached_nodes: list[tuple[int, ...]] = []
        self._leaves: list[tuple[int, ...]] = [()]

    @property
    def rows(self) -> int:
        """How many of the last pending tokens need logits."""
        return len(self._leaves)

    def pending(self) -> Pending:
        """The rest of the prompt at first, and from then on the last token of each leaf."""
        size = len(self.tokens)
        if not self._depth:
            return Pending(self.cached, self.tokens[self.cached :], range(self.cached, size))
        hidden = [
            (number, size + place)
            for number, leaf in enumerate(self._leaves)
            for place, node in enumerate([*self._cached_nodes, *self._leaves[:number]])
            if leaf[: len(node)] != node
        ]
        positions = [size + self._depth - 1] * len(self._leaves)
        return Pending(size + len(self._cached_nodes), [leaf[-1] for leaf in self._leaves], positions, hidden)

    def draws(self) -> list[tuple[int, float]]:
        """For each unfinished sample, the row of logits to draw from and the random number to draw with."""
        uniforms = self.sampling.uniforms[:, self._depth].tolist()
        return [(self._leaves.index(self._samples[sample]), uniforms[sample]) for sample in self._unfinished]

    def accept(self, chosen: list[int]) -> list[int] | None:
        """`chosen` has a token for each of the `draws`. Returns the sample that is kept once all have ended."""
        if self._depth:
            self._cached_nodes += self._leaves
        self.cached = len(self.tokens)
        self._depth += 1
        for sample, token in zip(self._unfinished, chosen):
            self._samples[sample] += (token,)
        stops = self.request.stops
        self._unfinished = [sample for sample in self._unfinished if self._samples[sample][-1] not in stops]
        self._leaves = list(dict.fromkeys(self._samples[sample] for sample in self._unfinished))
        if self._unfinished and self._depth < self.request.max_new_tokens:
            return None
        samples = [list(sample) for sample in self._samples]
        return samples[self.sampling.choose(samples) if self.sampling.choose else 0]


Writer = GreedyWriter | SampledWriter


class Stream(Generic[T]):
    """A live conversation.

    Args:
        number: Its place among all the conversations.
        lane: Its place in the cache.
        conversation: The generator of its requests.
    """

    writer: Writer

    def __init__(self, number: int, lane: int, conversation: Conversation[T]) -> None:
        self.number, self.lane, self.conversation = number, lane, conversation

    def advance(self, generated: list[int] | None) -> None:
        """Answer the last request, if any, and take the next. Raises StopIteration, with the result, at the end."""
        if generated is None:
            request, cached = next(self.conversation), 0
        else:
            request = self.conversation.send(generated)
            cached = self._shared_with(request.prompt)
        sampling = request.sampling
        self.writer = SampledWriter(request, cached, sampling) if sampling else GreedyWriter(request, cached)

    def _shared_with(self, prompt: list[int]) -> int:
        most = min(self.writer.cached, len(prompt) - 1)  # the last token is always read, for its logits
        tokens = self.writer.tokens
        return next((index for index in range(most) if prompt[index] != tokens[index]), most)
