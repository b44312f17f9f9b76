"""The leaderboard's database query, with its fuzzy matching."""

import functools
import re

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from manyturn.multiwoz.database import Database
from manyturn.states import DONTCARE

_COLUMNS = {"arrive": "arriveby", "leave": "leaveat"}
_IGNORED_VALUES = DONTCARE | {"not mentioned"}
_IGNORED_COLUMNS = {
    "attraction": {"location", "openhours"},
    "hotel": {"location", "price", "takesbookings"},
    "restaurant": {"location", "introduction", "signature"},
    "train": set(),
}
_FUZZY_COLUMNS = {"name", "food", "departure", "destination"}
_CLOSE_ENOUGH = 90


def partial_ratio(stored: str, wanted: str) -> int:
    """The older partial ratio, from 0 to 100, which tries only the windows that a matching block anchors.

    Args:
        stored: The string that counts as the shorter on a tie.
        wanted: The other.
    """
    if stored == wanted:
        return 100
    if not stored or not wanted:
        return 0
    shorter, longer = (stored, wanted) if len(stored) <= len(wanted) else (wanted, stored)
    starts = {max(0, block.b - block.a) for block in Levenshtein.editops(shorter, longer).as_matching_blocks()}
    return round(100 * max(Indel.normalized_similarity(shorter, longer[at : at + len(shorter)]) for at in starts))


def _is_close(stored: str, wanted: str) -> bool:
    # Trying every window can only score higher, and is far quicker, so it rules most values out first.
    return bool(fuzz.partial_ratio(stored, wanted, score_cutoff=_CLOSE_ENOUGH - 1)) and (
        partial_ratio(stored, wanted) >= _CLOSE_ENOUGH
    )


class Search:
    """Queries `database` by domain and constraints. A result is a set of ids, held as the bits of an integer."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._ids = functools.lru_cache(2**15)(self._find_ids)
        self._rows = functools.lru_cache(2**13)(self._find_rows)

    def __call__(self, domain: str, constraints: dict[str, str]) -> int:
        return self._ids(domain, frozenset(constraints.items()))

    def _find_ids(self, domain: str, constraints: frozenset[tuple[str, str]]) -> int:
        ids, codes = self.database.index(domain, "trainid" if domain == "train" else "id")
        rows = np.ones(len(codes), dtype=bool)
        for slot, value in constraints:
            column = _COLUMNS.get(slot, slot)
            is_column = column in self.database.columns[domain] and column not in _IGNORED_COLUMNS[domain]
            if is_column and value not in _IGNORED_VALUES:
                rows &= self._rows(domain, column, value)
        found = np.zeros(len(ids), dtype=bool)
        found[codes[rows]] = True
        return int.from_bytes(np.packbits(found).tobytes())

    def _find_rows(self, domain: str, column: str, value: str) -> np.ndarray:
        if column in _COLUMNS.values():
            clock = re.match(r"(\d\d):(\d\d)", value)
            bound = int(clock[1]) * 60 + int(clock[2]) if clock else 0
            minutes = self.database.minutes(domain, column)
            return minutes <= bound if column == "arriveby" else minutes >= bound
        matches = _is_close if column in _FUZZY_COLUMNS else str.__eq__
        return self.database.rows_where(domain, column, lambda stored: stored == "?" or matches(stored, value))


search_for = functools.lru_cache(4)(Search)
