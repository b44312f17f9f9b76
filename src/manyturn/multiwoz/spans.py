"""Where slot values stand in an utterance."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from manyturn.multiwoz.text import WORD, lower_in_place


class Span(NamedTuple):
    """Characters `start` up to `end` hold a value of `slot`."""

    start: int
    end: int
    slot: str
    domain: str | None = None


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In order of start and longest first, so that nested spans give one placeholder."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def is_tokenized(utterances: Iterable[str]) -> bool:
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
