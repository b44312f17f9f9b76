"""Tracking conversations turn by turn. A turn costs one short encoding, however long the conversation is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.inference.network import Network
from manyturn.modeling.tracker.belief import Belief
from manyturn.modeling.tracker.deciding import Frame, Outcome, read_decisions
from manyturn.modeling.tracker.encoding import Encoder, Vectors
from manyturn.modeling.tracker.gaps import GapFiller
from manyturn.modeling.tracker.inputs import (
    PADDING,
    EntryWriter,
    entry_array,
    mention_marks,
    segments_of,
    stack,
    token_offsets,
    word_edges,
)
from manyturn.modeling.tracker.queries import Queries
from manyturn.modeling.tracker.turns import TrackedTurn, tracked_turn
from manyturn.modeling.tracker.words import USER, Exchange, ExchangeReader
from manyturn.schema import Schema

_EXCHANGES_AT_ONCE = 8  # of one conversation; matching them is quadratic in their tokens
_FRAMES_AT_ONCE = 32
_LEAST_RELEVANCE = -2.0  # a logit; a service below it is left as it is, unless the last turn was about it


class Heard(NamedTuple):
    """An exchange after the encoder. The last three have one item for each of the conversation's services."""

    exchange: Exchange
    tokens: np.ndarray
    by_query: np.ndarray
    by_choice: np.ndarray
    relevance: list[float]


@dataclass(frozen=True)
class Conversation:
    """A conversation so far. It never changes, so any number of threads can continue it.

    Attributes:
        services: The numbers of the services that it may be about.
        turns: How many exchanges it has had.
        window: The latest of them.
        belief: Its state.
        last_turn: The tracker's output for the latest.
    """

    services: tuple[int, ...]
    turns: int = 0
    window: tuple[Heard, ...] = ()
    belief: Belief = field(default_factory=Belief)
    last_turn: TrackedTurn | None = None


class Tracker:
    """A model with one schema encoded.

    Args:
        network: The model's. If its weights change, make a new `Tracker`.
        reader: Its tokenizer.
        schema: The services to track.
        fills_gaps: Whether to add the plain values that the model passes over; see `gaps`.
    """

    def __init__(self, network: Network, reader: ExchangeReader, schema: Schema, fills_gaps: bool = False) -> None:
        self.network, self.reader, self.schema = network, reader, schema
        self.encoder = Encoder(network, reader)
        self.services = [Queries.of(service) for service in schema.services.values()]
        self.numbers = {name: number for number, name in enumerate(schema.services)}
        self.fillers = {name: GapFiller(service) for name, service in schema.services.items()} if fills_gaps else {}
        self.described = self.encoder.services(self.services)

    def start(self, services: Sequence[str] | None = None) -> Conversation:
        """A conversation with no turns yet, about the named services or any."""
        return Conversation(tuple(self.numbers[name] for name in services or self.numbers))

    def track(
        self, conversations: Sequence[Conversation], exchanges: Sequence[Sequence[tuple[str, str]]]
    ) -> tuple[list[Conversation], list[list[TrackedTurn]]]:
        """Continue conversations, all together.

        Args:
            conversations: From `start`, or from an earlier call.
            exchanges: For each, its next pairs of what the system said and what the user answered.

        Returns:
            The conversations after those exchanges, and the output for each exchange.
        """
        conversations = list(conversations)
        outputs: list[list[TrackedTurn]] = [[] for _ in conversations]
        for first in range(0, max(map(len, exchanges), default=0), _EXCHANGES_AT_ONCE):
            coming = {number: own[first : first + _EXCHANGES_AT_ONCE] for number, own in enumerate(exchanges)}
            heard = self._hear(conversations, {number: own for number, own in coming.items() if own})
            for step in range(max(map(len, heard.values()))):
                live = [number for number, own in heard.items() if step < len(own)]
                advanced = self._advance(
                    [conversations[number] for number in live], [heard[number][step] for number in live]
                )
                for number, (conversation, output) in zip(live, advanced):
                    conversations[number] = conversation
                    outputs[number].append(output)
        return conversations, outputs

    def _hear(
        self, conversations: Sequence[Conversation], texts: dict[int, Sequence[tuple[str, str]]]
    ) -> dict[int, list[Heard]]:
        exchanges = self.reader.exchanges([pair for own in texts.values() for pair in own])
        encoded = self.encoder.texts([one.ids for one in exchanges], [one.speakers for one in exchanges])
        heard, first = {}, 0
        for number, own in texts.items():
            rows = slice(first, first + len(own))
            heard[number] = self._match(conversations[number].services, exchanges[rows], encoded[rows])
            first = rows.stop
        return heard

    def _match(self, services: tuple[int, ...], exchanges: list[Exchange], encoded: list[Vectors]) -> list[Heard]:
        offsets, described = token_offsets(exchanges), self.described
        marks = np.zeros((len(services), described["queries"].shape[1], offsets[-1]), dtype=np.uint8)
        for own, queries in zip(marks, (self.services[number] for number in services)):
            own[: len(queries.names)] = mention_marks(queries, map(queries.known.mentions, exchanges), offsets)
        if services != tuple(self.numbers.values()):
            described = {name: array[list(services)] for name, array in described.items()}
        states, embeddings = map(np.concatenate, zip(*encoded))
        matches = self.network.run(
            "match", states=states, embeddings=embeddings, segments=segments_of(exchanges), mentions=marks, **described
        )
        return [
            Heard(
                exchange,
                matches["kept"][start:end],
                matches["query_matches"][:, :, start:end],
                matches["choice_matches"][:, :, start:end],
                matches["relevance"][:, start:end].max(axis=1).tolist(),
            )
            for exchange, start, end in zip(exchanges, offsets, offsets[1:])
        ]

    def _advance(self, conversations: list[Conversation], heard: list[Heard]) -> list[tuple[Conversation, TrackedTurn]]:
        size = self.network.config.window
        conversations = [replace(one, window=(*one.window, new)[-size:]) for one, new in zip(conversations, heard)]
        frames = [
            (number, place) for number, one in enumerate(conversations) for place in self._services_to_update(one)
        ]
        outcomes: dict[int, list[Outcome]] = defaultdict(list)
        for first in range(0, len(frames), _FRAMES_AT_ONCE):
            batch = frames[first : first + _FRAMES_AT_ONCE]
            decided = self._decide([(conversations[number], place) for number, place in batch])
            for (number, _), outcome in zip(batch, decided):
                outcomes[number].append(outcome)
        advanced = []
        for number, conversation in enumerate(conversations):
            if self.fillers and outcomes[number]:
                *others, main = sorted(outcomes[number], key=lambda outcome: outcome.concerned)
                self.fillers[main.service].fill(main, others, conversation.belief, heard[number].exchange)
            belief, output = tracked_turn(conversation.belief, outcomes[number], conversation.turns)
            advanced.append(
                (replace(conversation, turns=conversation.turns + 1, belief=belief, last_turn=output), output)
            )
        return advanced

    def _services_to_update(self, conversation: Conversation) -> list[int]:
        """Their places among the conversation's services. A message with no words changes none."""
        if not any(word.speaker == USER for word in conversation.window[-1].exchange.words):
            return []
        relevance, last_concerned = conversation.window[-1].relevance, conversation.belief.last_concerned
        latest, best = max(last_concerned.values(), default=-1), max(relevance)
        return [
            place
            for place, number in enumerate(conversation.services)
            if relevance[place] >= min(_LEAST_RELEVANCE, best)
            or last_concerned.get(self.services[number].service) == latest
        ]

    def _decide(self, threads: list[tuple[Conversation, int]]) -> list[Outcome]:
        writer = EntryWriter(self.services)
        frames = [
            Frame(
                self.services[conversation.services[place]],
                conversation.belief,
                writer.entries(conversation.belief, conversation.turns),
                [heard.exchange for heard in conversation.window],
            )
            for conversation, place in threads
        ]
        window = _window(threads)
        decisions = self.network.run(
            "update",
            services=np.array([conversation.services[place] for conversation, place in threads]),
            turns=np.array([len(frame.exchanges) - 1 for frame in frames]),
            entries=entry_array([frame.entries for frame in frames]),
            values=self.encoder.values(writer.values),
            **window,
            **self.described,
        )
        return read_decisions(self.network, window, decisions, frames, writer.values)


def _window(threads: list[tuple[Conversation, int]]) -> Arrays:
    """The fields of `updating.Window`, for conversations and the place of a service among each one's."""
    exchanges = [[heard.exchange for heard in conversation.window] for conversation, _ in threads]
    segments = stack(list(map(segments_of, exchanges)), PADDING)
    word_starts, word_ends = map(stack, zip(*map(word_edges, exchanges)))
    (count, length), example = segments.shape, threads[0][0].window[0]
    tokens = np.zeros((count, length, example.tokens.shape[-1]), dtype=np.float32)
    by_query, by_choice = (
        np.zeros((count, matches.shape[1], length, matches.shape[3]), dtype=np.float32)
        for matches in (example.by_query, example.by_choice)
    )
    for row, (conversation, place) in enumerate(threads):
        end = 0
        for heard in conversation.window:
            start, end = end, end + len(heard.tokens)
            tokens[row, start:end] = heard.tokens
            by_query[row, :, start:end] = heard.by_query[place]
            by_choice[row, :, start:end] = heard.by_choice[place]
    return {
        "tokens": tokens,
        "by_query": by_query,
        "by_choice": by_choice,
        "segments": segments,
        "word_starts": word_starts,
        "word_ends": word_ends,
    }
