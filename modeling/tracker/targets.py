"""What the tracker should decide in one thread, that is, for one service through one dialogue."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from manyturn.modeling.tracker.acts import SERVICE_ACTS, SLOT_ACTS, SYSTEM_SLOT_ACTS, USER_SLOT_ACTS
from manyturn.modeling.tracker.annotation import Act, Turn
from manyturn.modeling.tracker.belief import DONTCARE, Belief
from manyturn.modeling.tracker.inputs import CLEAR, FIRST_VALUE, IGNORED, NO_PREFERENCE, Entry, token_offsets
from manyturn.modeling.tracker.known_values import yes_or_no
from manyturn.modeling.tracker.queries import IS_STATE, SERVICE_QUERY, Queries
from manyturn.modeling.tracker.words import SYSTEM, USER, Exchange, Place, value_key
from manyturn.nlu.values import clock_time

FIXED, CHOICE, ENTRY = range(3)  # the kinds of way, besides spans
_MOST_SPANS = 6
_LONGEST_GUESS = 5
_SIMILAR_ENOUGH = 80


@dataclass
class Lesson:
    """A dialogue as the model sees it in training.

    Attributes:
        turns: The annotation.
        exchanges: Each turn's tokens.
        beliefs: The belief before each turn, perhaps with mistakes to put right.
        entries: Those beliefs as entries.
    """

    turns: list[Turn]
    exchanges: list[Exchange]
    beliefs: list[Belief]
    entries: list[list[Entry]]

    def __post_init__(self) -> None:
        self.offsets = token_offsets(self.exchanges)
        self.places = functools.cache(self._places)

    def _places(self, key: str) -> list[tuple[int, Place]]:
        """Each turn and place with the value key `key`, the latest first."""
        return [(turn, place) for turn, one in enumerate(self.exchanges) for place in one.find(key)][::-1]


class ThreadTargets:
    """The arrays of `losses.Targets` for one thread, without their first dimension or column.

    Args:
        lesson: The dialogue.
        service: The service.
        values: The values that the lesson's entries refer to by number.
        window: How many exchanges the model sees.
        max_span_tokens: The longest span that it can take.
    """

    def __init__(self, lesson: Lesson, service: Queries, values: Sequence[str], window: int, max_span_tokens: int):
        self.lesson, self.service, self.values = lesson, service, values
        self.window, self.max_span_tokens = window, max_span_tokens
        turns, queries = len(lesson.turns), len(service.names)
        self.kept = np.tile(np.where(service.flags[:, IS_STATE], 1, IGNORED), (turns, 1))
        self.ways: list[tuple[int, int, int, int]] = []
        self.spans: list[tuple[int, int, int, int]] = []
        self.intents = np.full(turns, IGNORED)
        self.concerned = np.full(turns, IGNORED)
        self.service_acts = np.full((turns, len(SERVICE_ACTS)), IGNORED, dtype=np.int8)
        self.slot_acts = np.full((turns, queries, len(SLOT_ACTS)), IGNORED, dtype=np.int8)
        self.owners = np.zeros((queries, lesson.offsets[-1]), dtype=bool)
        self.choices = {(query, value_key(value)): number for number, (query, value) in enumerate(service.choices)}
        for number, turn in enumerate(lesson.turns):
            self._add_frame(number, turn)

    def _add_frame(self, number: int, turn: Turn) -> None:
        name, belief = self.service.service, self.lesson.beliefs[number]
        is_current = belief.last_concerned.get(name) == number - 1
        if turn.concerned is not None or not is_current:
            self.concerned[number] = name in (turn.concerned or ())
        self.intents[number] = self.service.intents.get(turn.intents.get(name, ""), SERVICE_QUERY)
        said = []
        for service, slot in dict.fromkeys([*turn.state, *belief.values]):
            if service == name:
                said += self._add_value(number, slot, turn.state.get((name, slot), []))
        if turn.user_acts is not None and turn.system_acts is not None:
            self._add_acts(number, turn.system_acts, turn.user_acts)
        elif self.concerned[number] == 1:
            self._add_owners(number, USER, said)

    def _add_value(self, number: int, slot: str, spellings: list[str]) -> list[tuple[int, Place]]:
        """Record every way to the slot's gold value. Returns the query and place of a new value in this exchange."""
        query, held = self.service.slots[slot], self.lesson.beliefs[number].values.get((self.service.service, slot))
        keys = list(dict.fromkeys(map(value_key, spellings)))
        is_kept = held is not None and value_key(held.value) in keys
        spans: list[tuple[int, Place]] = []
        if not spellings or DONTCARE in spellings:
            ways = [(FIXED, NO_PREFERENCE if spellings else CLEAR)]
        else:
            ways = [(CHOICE, self.choices[query, key]) for key in keys if (query, key) in self.choices]
            if not yes_or_no(spellings[0]):
                earliest = number if is_kept else number - self.window + 1
                spans = [one for key in keys for one in self.lesson.places(key) if earliest <= one[0] <= number]
                if not is_kept:
                    ways += [(ENTRY, place) for place in self._entries_holding(number, keys)]
                    spans = spans or ([] if ways else self._near_spans(number, slot, spellings[0]))
        spans = [
            (turn, place) for turn, place in spans[:_MOST_SPANS] if place.last - place.first < self.max_span_tokens
        ]
        self.kept[number, query] = is_kept if is_kept or ways or spans else IGNORED
        self.ways += [(number, query, *way) for way in ways]
        for turn, (first, last) in spans:
            self.spans.append((number, query, self.lesson.offsets[turn] + first, last - first))
        return [(query, place) for turn, place in spans if turn == number]

    def _entries_holding(self, number: int, keys: list[str]) -> Iterator[int]:
        for place, entry in enumerate(self.lesson.entries[number]):
            if entry.value >= FIRST_VALUE and value_key(self.values[entry.value]) in keys:
                yield place

    def _near_spans(self, number: int, slot: str, value: str) -> list[tuple[int, Place]]:
        """Where a value that nobody spelt out is meant: "5pm" for 17:00, part of a name, or a misspelling."""
        known, key = self.service.known, value_key(value)
        is_time = ":" in value and clock_time(value) is not None
        meant = known.named_by(slot, value)
        for turn in range(number, max(number - 2, -1), -1):
            exchange = self.lesson.exchanges[turn]
            runs = dict(_word_runs(exchange))
            if is_time:
                fitting = [run for run in runs if run[0].isdigit() and clock_time(exchange.text_at(runs[run])) == value]
            elif close := process.extractOne(key, list(runs), scorer=fuzz.ratio, score_cutoff=_SIMILAR_ENOUGH):
                fitting = [close[0]]
            else:
                parts = (run for run in runs if meant and len(run) > 3 and run in key)
                fitting = [run for run in parts if known.named_by(slot, exchange.text_at(runs[run])) == meant]
            if fitting:
                return [(turn, runs[max(fitting, key=len)])]
        return []

    def _add_acts(self, number: int, system_acts: list[Act], user_acts: list[Act]) -> None:
        name, slots, exchange = self.service.service, self.service.slots, self.lesson.exchanges[number]
        self.service_acts[number] = [any(act[:2] == (name, kind) for act in user_acts) for kind in SERVICE_ACTS]
        self.slot_acts[number, list(slots.values())] = 0
        columns = {
            USER: {kind: column for column, kind in enumerate(USER_SLOT_ACTS)},
            SYSTEM: {kind: column for column, kind in enumerate(SYSTEM_SLOT_ACTS, len(USER_SLOT_ACTS))},
        }
        for speaker, acts in ((SYSTEM, system_acts), (USER, user_acts)):
            own = [act for act in acts if act.service == name]
            said = []
            for act in (act for act in own if act.slot in slots):
                if act.act in columns[speaker]:
                    self.slot_acts[number, slots[act.slot], columns[speaker][act.act]] = 1
                if not yes_or_no(act.value):
                    said += [(slots[act.slot], place) for place in exchange.find(value_key(act.value))]
            if own:
                self._add_owners(number, speaker, said)

    def _add_owners(self, number: int, speaker: int, said: list[tuple[int, Place]]) -> None:
        """In one utterance, the tokens in `said` belong to their slots, and every other to none."""
        start, end = self.lesson.offsets[number : number + 2]
        owners, is_speakers = self.owners[:, start:end], self.lesson.exchanges[number].speakers == speaker
        for query, (first, last) in said:
            owners[query, first : last + 1] |= is_speakers[first]
        owners[SERVICE_QUERY] |= is_speakers & ~owners.any(axis=0)


def _word_runs(exchange: Exchange) -> Iterator[tuple[str, Place]]:
    """The key and place of every short run of one speaker's words."""
    for number, first in enumerate(exchange.words):
        key = ""
        for last in exchange.words[number : number + _LONGEST_GUESS]:
            if last.speaker == first.speaker and (key := key + last.key):
                yield key, Place(first.first_token, last.last_token)
