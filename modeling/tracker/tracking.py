"""Tracking conversations turn by turn. A turn costs one short encoding, however long the conversation is."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from manyturn.modeling.inference.fast_products import FastProducts
from manyturn.modeling.tracker.belief import Belief
from manyturn.modeling.tracker.deciding import Frame, Outcome, read_decisions
from manyturn.modeling.tracker.inputs import (
    PADDING,
    EntryWriter,
    entry_array,
    id_rows,
    mention_marks,
    segments_of,
    service_inputs,
    stack,
    token_offsets,
)
from manyturn.modeling.tracker.matching import Encoded, exchange_maxima
from manyturn.modeling.tracker.modeling_tracker import TrackerModel
from manyturn.modeling.tracker.queries import Queries
from manyturn.modeling.tracker.turns import TrackedTurn, tracked_turn
from manyturn.modeling.tracker.updating import Window
from manyturn.modeling.tracker.words import NO_EDGE, USER, Exchange, ExchangeReader
from manyturn.schema import Schema

_EXCHANGES_AT_ONCE = 8  # of one conversation; matching them is quadratic in their tokens
_FRAMES_AT_ONCE = 32
_LARGE_BATCH = 8
_LEAST_RELEVANCE = -2.0  # a logit; a service below it is left as it is, unless the last turn was about it


class Heard(NamedTuple):
    """An exchange after the encoder. The last three have one item for each of the conversation's services."""

    exchange: Exchange
    tokens: torch.Tensor
    by_query: torch.Tensor
    by_choice: torch.Tensor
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
        model: The model, in evaluation mode. If its weights change, make a new `Tracker`.
        reader: Its tokenizer.
        schema: The services to track.
    """

    @torch.inference_mode()
    def __init__(self, model: TrackerModel, reader: ExchangeReader, schema: Schema) -> None:
        self.model, self.reader, self.schema = model, reader, schema
        self.services = [Queries.of(service) for service in schema.services.values()]
        self.numbers = {name: number for number, name in enumerate(schema.services)}
        inputs = service_inputs(self.services, reader)
        self.described = model.describe(**{name: self._tensor(array) for name, array in inputs.items()})

    def start(self, services: Sequence[str] | None = None) -> Conversation:
        """A conversation with no turns yet, about the named services or any."""
        return Conversation(tuple(self.numbers[name] for name in services or self.numbers))

    @torch.inference_mode()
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
        is_large = sum(map(len, exchanges)) >= _LARGE_BATCH
        with FastProducts() if is_large else contextlib.nullcontext():
            return self._track(list(conversations), exchanges)

    def _track(
        self, conversations: list[Conversation], exchanges: Sequence[Sequence[tuple[str, str]]]
    ) -> tuple[list[Conversation], list[list[TrackedTurn]]]:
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
        ids, speakers = id_rows(one.ids for one in exchanges), stack([one.speakers for one in exchanges])
        encoded = self.model.encode(self._tensor(ids), self._tensor(speakers))
        heard, first = {}, 0
        for number, own in texts.items():
            rows = slice(first, first + len(own))
            said = Encoded(*(part[rows][encoded.mask[rows]][None] for part in encoded))
            heard[number] = self._match(conversations[number].services, exchanges[rows], said)
            first = rows.stop
        return heard

    def _match(self, services: tuple[int, ...], exchanges: list[Exchange], said: Encoded) -> list[Heard]:
        offsets, segments = token_offsets(exchanges), self._tensor(segments_of(exchanges))[None]
        marks = np.zeros((len(services), self.described.queries.shape[1], offsets[-1]), dtype=np.uint8)
        for own, queries in zip(marks, (self.services[number] for number in services)):
            own[: len(queries.names)] = mention_marks(queries, map(queries.known.mentions, exchanges), offsets)
        is_whole_schema = services == tuple(self.numbers.values())
        described = self.described if is_whole_schema else self.described.of(self._tensor(np.array(services)))
        matches = self.model.matcher(said, segments, segments.new_zeros(len(services)), described, self._tensor(marks))
        relevance = exchange_maxima(matches.relevance, segments, len(exchanges)).T.tolist()
        sizes = [len(exchange.ids) for exchange in exchanges]
        parts = (matches.tokens[0].split(sizes), matches.by_query.split(sizes, 2), matches.by_choice.split(sizes, 2))
        return list(map(Heard, exchanges, *parts, relevance))

    def _advance(self, conversations: list[Conversation], heard: list[Heard]) -> list[tuple[Conversation, TrackedTurn]]:
        size = self.model.config.window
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
        window = self._window(threads)
        decisions = self.model.updater(
            window,
            self.described,
            self._tensor(np.array([conversation.services[place] for conversation, place in threads])),
            self._tensor(np.array([[len(frame.exchanges) - 1] for frame in frames])),
            self._tensor(entry_array([frame.entries for frame in frames])[:, None]),
            self.model.value_vectors(self._tensor(writer.value_ids(self.reader))),
        )
        return read_decisions(self.model.updater, window, decisions, frames, writer.values)

    def _window(self, threads: list[tuple[Conversation, int]]) -> Window:
        tokens, by_query, by_choice, segments, starts, ends = [], [], [], [], [], []
        for conversation, place in threads:
            exchanges = [heard.exchange for heard in conversation.window]
            tokens.append(torch.cat([heard.tokens for heard in conversation.window]))
            by_query.append(torch.cat([heard.by_query[place] for heard in conversation.window], dim=1).transpose(0, 1))
            by_choice.append(
                torch.cat([heard.by_choice[place] for heard in conversation.window], dim=1).transpose(0, 1)
            )
            segments.append(segments_of(exchanges))
            starts.append(np.concatenate([exchange.starts for exchange in exchanges]) != NO_EDGE)
            ends.append(np.concatenate([exchange.ends for exchange in exchanges]) != NO_EDGE)
        return Window(
            pad_sequence(tokens, batch_first=True),
            pad_sequence(by_query, batch_first=True).transpose(1, 2),
            pad_sequence(by_choice, batch_first=True).transpose(1, 2),
            self._tensor(stack(segments, PADDING)),
            self._tensor(stack(starts)),
            self._tensor(stack(ends)),
        )

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.model.speakers.weight.device)
