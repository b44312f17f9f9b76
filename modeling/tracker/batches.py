"""Annotated dialogues as batches for training."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.tracker.annotation import Dialog, Turn
from manyturn.modeling.tracker.belief import Belief, Held
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.inputs import (
    IGNORED,
    PADDING,
    EntryWriter,
    entry_array,
    id_rows,
    mention_marks,
    segments_of,
    service_inputs,
    stack,
    word_edges,
)
from manyturn.modeling.tracker.known_values import Mention
from manyturn.modeling.tracker.queries import Queries
from manyturn.modeling.tracker.targets import Lesson, ThreadTargets
from manyturn.modeling.tracker.words import Exchange, ExchangeReader


class BatchMaker:
    """Makes the arguments of `TrackerModel.forward`. A subclass can vary what the model is shown.

    Args:
        config: The model's.
        reader: Its tokenizer.
    """

    def __init__(self, config: TrackerConfig, reader: ExchangeReader) -> None:
        self.reader, self.window, self.max_span_tokens = reader, config.window, config.max_span_tokens

    def batch(self, dialogs: Sequence[Dialog], services: Sequence[Queries]) -> dict[str, Any]:
        """One batch, from dialogues and every service that they may be about."""
        writer = EntryWriter(services)
        lessons = [self._lesson(dialog, writer) for dialog in dialogs]
        threads = [
            (number, writer.service_numbers[name]) for number, one in enumerate(dialogs) for name in one.services
        ]
        targets, mentions = [], []
        for number, service in threads:
            lesson, queries = lessons[number], services[service]
            targets.append(ThreadTargets(lesson, queries, writer.values, self.window, self.max_span_tokens))
            mentions.append(mention_marks(queries, self.mentions(queries, lesson.exchanges), lesson.offsets))
        arrays = {
            **_token_inputs(lessons),
            "entries": stack([entry_array(lesson.entries) for lesson in lessons], PADDING),
            "value_ids": writer.value_ids(self.reader),
            "threads": np.array(threads),
            "mentions": stack(mentions),
            "labels": stack([np.ones(len(dialog.turns), dtype=np.int64) for dialog in dialogs], IGNORED),
        }
        nested = {"services": service_inputs(services, self.reader), "targets": _target_arrays(targets)}
        return _tensors(arrays) | {name: _tensors(own) for name, own in nested.items()}

    def shown_belief(self, belief: Belief, turn: Turn) -> Belief:
        """The belief that the model is given before `turn`, when the right one is `belief`."""
        return belief

    def mentions(self, service: Queries, exchanges: Sequence[Exchange]) -> list[list[Mention]]:
        """The mentions of known values that the model is shown in each exchange."""
        return [list(service.known.mentions(exchange)) for exchange in exchanges]

    def _lesson(self, dialog: Dialog, writer: EntryWriter) -> Lesson:
        exchanges = self.reader.exchanges([(turn.system, turn.user) for turn in dialog.turns])
        beliefs = list(map(self.shown_belief, _beliefs_before(dialog.turns), dialog.turns))
        entries = [writer.entries(belief, number) for number, belief in enumerate(beliefs)]
        return Lesson(dialog.turns, exchanges, beliefs, entries)


def _beliefs_before(turns: Sequence[Turn]) -> Iterator[Belief]:
    belief = Belief()
    concerned: list[str] = []
    for number, turn in enumerate(turns):
        yield belief
        before, belief = belief, belief.copy()
        belief.values = {}
        for slot, spellings in turn.state.items():
            is_kept = slot in before.values and before.values[slot].value in spellings
            belief.values[slot] = before.values[slot] if is_kept else Held(spellings[0], number)
        concerned = turn.concerned or concerned
        for service in concerned:
            belief.last_concerned[service] = number
            belief.set_intent(service, turn.intents.get(service), number)


def _token_inputs(lessons: Sequence[Lesson]) -> Arrays:
    exchanges = [exchange for lesson in lessons for exchange in lesson.exchanges]
    input_ids = id_rows(exchange.ids for exchange in exchanges)
    real_places = np.flatnonzero(input_ids != PADDING)
    ends = np.cumsum([lesson.offsets[-1] for lesson in lessons])
    word_starts, word_ends = zip(*(word_edges(lesson.exchanges) for lesson in lessons))
    return {
        "segments": stack([segments_of(lesson.exchanges) for lesson in lessons], PADDING),
        "token_places": stack(np.split(real_places, ends[:-1])),
        "word_starts": stack(word_starts),
        "word_ends": stack(word_ends),
        "input_ids": input_ids,
        "speakers": stack([exchange.speakers for exchange in exchanges]),
    }


def _target_arrays(threads: Sequence[ThreadTargets]) -> Arrays:
    arrays = {"owners": stack([thread.owners for thread in threads])}
    for name in ("kept", "intents", "concerned", "service_acts", "slot_acts"):
        arrays[name] = stack([getattr(thread, name) for thread in threads], IGNORED)
    for name in ("ways", "spans"):
        rows = [(number, *row) for number, thread in enumerate(threads) for row in getattr(thread, name)]
        arrays[name] = np.array(rows, dtype=np.int64).reshape(-1, 5)
    return arrays


def _tensors(arrays: Arrays) -> dict[str, Any]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
