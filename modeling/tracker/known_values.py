"""A service's listed and tabled values: where an exchange mentions them, and which one a span of words names."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from manyturn.modeling.tracker.words import WORD, Exchange, Place, value_key, word_key
from manyturn.schema import Service

_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_PREFIX_LENGTH = 4
_MOST_WORDS = 12
_SHORTEST_MISSPELLING = 6


class Mention(NamedTuple):
    """Words at `place` that are a known `value` of `slot`."""

    slot: str
    value: str
    place: Place


def yes_or_no(value: str) -> str | None:
    """One spelling for the values of a yes-or-no slot, and None for any other value."""
    return _YES_OR_NO.get(value.lower())


class KnownValues:
    """An index of values by their words.

    Args:
        wordings: For each slot, pairs of a wording and the value that it stands for.
    """

    def __init__(self, wordings: Mapping[str, Iterable[tuple[str, str]]]) -> None:
        self.by_key: dict[str, dict[str, str]] = {}  # key, slot, value
        self.by_word: dict[str, dict[str, set[str]]] = {}  # slot, word key, values
        shortened = []
        for slot, pairs in wordings.items():
            for wording, value in pairs:
                if yes_or_no(wording):  # a "yes" in a sentence says nothing about which slot is meant
                    continue
                keys = list(map(word_key, WORD.findall(wording)))
                self.by_key.setdefault("".join(keys), {}).setdefault(slot, value)
                if keys[:1] == ["the"]:
                    shortened.append(("".join(keys[1:]), slot, value))
                for key in keys:
                    self.by_word.setdefault(slot, {}).setdefault(key, set()).add(value)
        for key, slot, value in shortened:
            self.by_key.setdefault(key, {}).setdefault(slot, value)
        self.prefixes = {key[:length] for key in self.by_key for length in range(1, _PREFIX_LENGTH + 1)}

    @staticmethod
    def wordings_of(service: Service) -> dict[str, list[tuple[str, str]]]:
        """The values that a service lists or has in its table, and their synonyms, as `__init__` takes them."""
        return {name: list(_wordings(service, name)) for name in service.state_slots}

    def mentions(self, exchange: Exchange) -> Iterator[Mention]:
        """Every run of one speaker's words that is a known value."""
        for number, first in enumerate(exchange.words):
            key = ""
            for last in exchange.words[number : number + _MOST_WORDS]:
                key += last.key
                if last.speaker != first.speaker or key[:_PREFIX_LENGTH] not in self.prefixes:
                    break
                if key in self.by_key:
                    for slot, value in self.by_key[key].items():
                        yield Mention(slot, value, Place(first.first_token, last.last_token))

    def named_by(self, slot: str, words: str) -> str | None:
        """The known value that `words` spell out, or the only one that they are a part of.

        A long word may have one letter too many, too few or out of order. A value that is merely similar is never
        returned: "the Ritz" is not "the Rice", and "Hampton" is not "Hamston".
        """
        keys = list(map(word_key, WORD.findall(words)))
        return self._spelt_by(slot, keys) or self._spelt_by(slot, [self._corrected(slot, key) for key in keys])

    def _spelt_by(self, slot: str, keys: list[str]) -> str | None:
        bare = keys[1:] if keys[:1] == ["the"] else keys
        for key in ("".join(keys), "".join(bare)):
            if slot in self.by_key.get(key, ()):
                return self.by_key[key][slot]
        if not bare or any(key[:1].isdigit() for key in bare):
            return None
        having_all = set.intersection(*(self.by_word.get(slot, {}).get(key, set()) for key in bare))
        whole = [value for value in having_all if "".join(bare) in value_key(value)] if len(having_all) == 1 else []
        return whole[0] if whole else None

    def _corrected(self, slot: str, key: str) -> str:
        known = self.by_word.get(slot, {})
        if key in known or len(key) < _SHORTEST_MISSPELLING or not key.isalpha():
            return key
        close = process.extract(key, known.keys(), scorer=OSA.distance, score_cutoff=1, limit=None)
        slips = [word for word, _, _ in close if len(word) != len(key) or sorted(word) == sorted(key)]
        return slips[0] if len(slips) == 1 else key


def _wordings(service: Service, slot: str) -> Iterator[tuple[str, str]]:
    for value in service.known_values(slot):
        yield value, value
    for value, others in service.slots[slot].synonyms.items():
        for wording in (value, *others):
            yield wording, value
