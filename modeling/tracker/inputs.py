"""Services, exchanges and beliefs as the model's arrays. Training and tracking both make them here."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays, padded
from manyturn.modeling.tracker.belief import DONTCARE, Belief
from manyturn.modeling.tracker.known_values import Mention, yes_or_no
from manyturn.modeling.tracker.queries import SERVICE_QUERY, Queries
from manyturn.modeling.tracker.words import NO_EDGE, Exchange, ExchangeReader

PADDING = -1
IGNORED = -100
# What a slot can do at any turn.
KEEP, CLEAR, NO_PREFERENCE = range(3)
FIXED_OPTIONS = 3
# What an entry of the previous state can hold, other than a value.
ACTIVE, CONCERNED, ANY_VALUE = range(3)
FIRST_VALUE = 3
OLDEST_AGE = 8
MAX_DESCRIPTION_TOKENS = 64
_MAX_VALUE_TOKENS = 16
_INSIDE, _STARTS, _ENDS = 1, 2, 4


class Entry(NamedTuple):
    """One thing that the previous state holds: a slot's value, an active intent, or that a service was concerned."""

    service: int
    query: int
    value: int
    age: int


def stack(arrays: Sequence[np.ndarray], fill: int = 0) -> np.ndarray:
    """Stack arrays of one rank, padding each axis at its end, to at least one item."""
    return padded(arrays, fill, least=1)


def id_rows(rows: Iterable[Sequence[int] | np.ndarray]) -> np.ndarray:
    """[rows, tokens], padded with `PADDING`."""
    return stack([np.array(row, dtype=np.int64) for row in rows] or [np.array([PADDING])], PADDING)


def service_inputs(services: Sequence[Queries], reader: ExchangeReader) -> Arrays:
    """The arguments of `TrackerModel.describe`."""
    query_ids, rarities, choice_ids = [], [], []
    for service in services:
        texts = [reader.ids(text, MAX_DESCRIPTION_TOKENS) for text in service.texts]
        texts_with = Counter(token for ids in texts for token in set(ids))
        query_ids.append(id_rows(texts))
        rarities.append(stack([1 / np.array([texts_with[token] for token in ids], np.float32) for ids in texts]))
        choice_ids.append(id_rows(value_tokens(value, reader) for _, value in service.choices))
    choice_queries = [np.array([query for query, _ in service.choices], dtype=np.int64) for service in services]
    return {
        "query_ids": stack(query_ids, PADDING),
        "rarities": stack(rarities),
        "flags": stack([service.flags for service in services]),
        "needs": stack([service.needs for service in services]),
        "choice_ids": stack(choice_ids, PADDING),
        "choice_queries": stack(choice_queries, PADDING),
    }


def segments_of(exchanges: Sequence[Exchange]) -> np.ndarray:
    """For each token of consecutive exchanges, twice its turn plus its speaker."""
    return np.concatenate([2 * turn + exchange.speakers for turn, exchange in enumerate(exchanges)])


def word_edges(exchanges: Sequence[Exchange]) -> tuple[np.ndarray, np.ndarray]:
    """For each token of consecutive exchanges, whether it starts a word, and whether it ends one."""
    starts, ends = zip(*((exchange.starts, exchange.ends) for exchange in exchanges))
    return np.concatenate(starts) != NO_EDGE, np.concatenate(ends) != NO_EDGE


def token_offsets(exchanges: Sequence[Exchange]) -> list[int]:
    """Where each exchange starts among the tokens of all, and then how many there are."""
    return [0, *np.cumsum([len(exchange.ids) for exchange in exchanges]).tolist()]


def mention_marks(service: Queries, mentions: Iterable[Iterable[Mention]], offsets: list[int]) -> np.ndarray:
    """[queries, tokens]: bits for being inside, at the start and at the end of a mention of a slot's known value."""
    marks = np.zeros((len(service.names), offsets[-1]), dtype=np.uint8)
    for offset, own in zip(offsets, mentions):
        for slot, _, (first, last) in own:
            row = marks[service.slots[slot], offset:]
            row[first : last + 1] |= _INSIDE
            row[first] |= _STARTS
            row[last] |= _ENDS
    return marks


class EntryWriter:
    """Writes beliefs as entries, and numbers their values.

    Args:
        services: The services that entries refer to by number.
    """

    def __init__(self, services: Sequence[Queries]) -> None:
        self.services = services
        self.service_numbers = {service.service: number for number, service in enumerate(services)}
        self.values = ["", "", DONTCARE]
        self.value_numbers = {DONTCARE: ANY_VALUE}

    def entries(self, belief: Belief, turn: int) -> list[Entry]:
        """`belief` as seen from `turn`, which follows it."""

        def entry(service: str, query: int, value: int, since: int) -> Entry:
            return Entry(self.service_numbers[service], query, value, min(turn - 1 - since, OLDEST_AGE))

        entries = [entry(name, SERVICE_QUERY, CONCERNED, since) for name, since in belief.last_concerned.items()]
        for name, (intent, since) in belief.intents.items():
            entries.append(entry(name, self._queries(name).intents[intent], ACTIVE, since))
        for (name, slot), (value, since) in belief.values.items():
            entries.append(entry(name, self._queries(name).slots[slot], self._number(value), since))
        return entries

    def value_ids(self, reader: ExchangeReader) -> np.ndarray:
        """[values, tokens], for every value written so far."""
        return id_rows(value_tokens(value, reader) for value in self.values)

    def _queries(self, service: str) -> Queries:
        return self.services[self.service_numbers[service]]

    def _number(self, value: str) -> int:
        if value not in self.value_numbers:
            self.value_numbers[value] = len(self.values)
            self.values.append(value)
        return self.value_numbers[value]


def entry_array(turns: Sequence[Sequence[Entry]]) -> np.ndarray:
    """[turns, entries, 4], padded with `PADDING`."""
    return stack([np.array(entries, dtype=np.int64).reshape(-1, len(Entry._fields)) for entries in turns], PADDING)


def value_tokens(value: str, reader: ExchangeReader) -> list[int]:
    """The tokens by which the model knows a value."""
    return reader.ids(yes_or_no(value) or value, _MAX_VALUE_TOKENS)
