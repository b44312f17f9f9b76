"""Where slot values stand in an utterance."""

import bisect
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from manyturn.text import KEY_WORD, WORD, lower_in_place, match_key

word_key = functools.lru_cache(2**16)(match_key)


class Span(NamedTuple):
    """Characters `start` up to `end` hold a value of `slot`."""

    start: int
    end: int
    slot: str
    domain: str | None = None

    def overlaps(self, other: "Span") -> bool:
        """Whether the two share a character."""
        return self.start < other.end and other.start < self.end


class Phrases:
    """Finds known values in text, whatever their case, spacing and punctuation.

    Args:
        entries: `(value, slot, domain)` triples. Of two readings of one value, the earlier wins.

    >>> list(Phrases([("Gear-Up", "shop", "bikes")]).find("Try gear up!"))
    [Span(start=4, end=11, slot='shop', domain='bikes')]
    """

    def __init__(self, entries: Iterable[tuple[str, str, str | None]]) -> None:
        self._readings: dict[str, tuple[str, str | None]] = {}
        for value, slot, domain in entries:
            self._readings.setdefault(match_key(value), (slot, domain))
        self._keys = sorted(self._readings)
        self._is_start = functools.lru_cache(2**16)(self._starts_a_key)

    def __contains__(self, value: str) -> bool:
        return word_key(value) in self._readings

    def find(self, text: str) -> Iterator[Span]:
        """The longest value that starts at each word. They may overlap."""
        if not self._keys:
            return
        keys = list(map(word_key, KEY_WORD.findall(text)))
        words: list[re.Match[str]] = []  # most texts hold no value, so the words' places are found only when needed
        for first in itertools.compress(itertools.count(), map(self._is_start, keys)):
            if longest := self._longest_from(keys, first):
                last, reading = longest
                words = words or list(KEY_WORD.finditer(text))
                yield Span(words[first].start(), words[last].end(), *reading)

    def _longest_from(self, keys: list[str], first: int) -> tuple[int, tuple[str, str | None]] | None:
        """The last word of the longest value that starts at word `first`, and its reading."""
        key, longest = "", None
        for last in range(first, len(keys)):
            key += keys[last]
            if not self._is_start(key):
                break
            if key in self._readings:
                longest = last, self._readings[key]
        return longest

    def _starts_a_key(self, start: str) -> bool:
        position = bisect.bisect_left(self._keys, start)
        return position < len(self._keys) and self._keys[position].startswith(start)


def replace_spans(text: str, spans: Iterable[Span], name_of: Callable[[Span], str | None]) -> str:
    """Put placeholders in place of the spans, and change nothing else.

    Args:
        text: The utterance.
        spans: Where its values stand. Of two that overlap, the earlier and then the longer is replaced.
        name_of: Gives a span's placeholder without its brackets, or None to leave it as it is.
    """
    pieces, position = [], 0
    for span in without_overlaps(filter(name_of, spans)):
        pieces += [text[position : span.start], f"[{name_of(span)}]"]
        position = span.end
    return "".join([*pieces, text[position:]])


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In order of start and longest first, so that nested spans give one placeholder."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def is_tokenized(utterances: Iterable[str]) -> bool:
    """Whether most of the punctuation in `utterances` stands apart from the word before it."""
    text = " ".join(utterances) + " "
    return len(re.findall(r" [.,?!] ", text)) >= len(re.findall(r"\w[.,?!] ", text))


def locate_words(text: str, first: int, last: int) -> tuple[int, int] | None:
    """The characters of words `first` to `last` of tokenised text."""
    words = list(itertools.islice(re.finditer(r"\S+", text), max(first, 0), max(last + 1, 0)))
    return (words[0].start(), words[-1].end()) if words else None


def locate_value(text: str, value: str, near_word: int) -> tuple[int, int] | None:
    """The occurrence of `value`, however it is spaced, nearest to a word index counted on tokenised text."""
    squeezed, wanted = "".join(lower_in_place(text).split()), "".join(lower_in_place(value).split())
    found, position = [], squeezed.find(wanted) if wanted else -1
    while position >= 0:
        start, end = _after_characters(text, position + 1) - 1, _after_characters(text, position + len(wanted))
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            found.append((start, end))
        position = squeezed.find(wanted, position + 1)
    if len(found) > 1:
        found.sort(key=lambda place: abs(len(WORD.findall(text, 0, place[0])) - near_word))
    return found[0] if found else None


def _after_characters(text: str, count: int) -> int:
    """The position just after `count` characters that are not white space."""
    match = re.match(rf"(?:\s*\S){{{count}}}", text)
    return match.end() if match else len(text)
