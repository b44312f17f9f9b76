"""Exchanges as tokens and words, and finding a value among those words however it is spaced or spelt."""

import functools
import itertools
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from manyturn.errors import ManyturnError
from manyturn.writing import describe_surrogate

SYSTEM, USER = 0, 1
NO_EDGE = -1
MAX_CHARACTERS = 20_000

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)

_DIGITS = {word: str(number) for number, word in enumerate(NUMBER_WORDS)}
_UNSPACED = "\u2e80-\ud7ff"  # Chinese, Japanese and Korean, where a value may start or end at any character
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])"
_ACCENTS = re.compile("[\u0300-\u036f]")
_SIGNS = "$£€¥#@+%"
WORD = re.compile(rf"[$£€¥#@+]?(?:\d+(?:[:.,]\d+)+{_LETTER}*|{_LETTER}+)[+#%£€]*|[{_UNSPACED}]|&")


class Word(NamedTuple):
    """A word's speaker, its characters in that speaker's utterance, its tokens in the exchange, and its key."""

    speaker: int
    start: int
    end: int
    first_token: int
    last_token: int
    key: str


class Place(NamedTuple):
    """The first and last token of some words in an exchange."""

    first: int
    last: int


@functools.lru_cache(2**16)
def word_key(word: str) -> str:
    """The form in which words are compared.

    >>> [word_key(word) for word in ("Four", "09:30", "$20", "&", "Café")]
    ['4', '9:30', '20', 'and', 'cafe']
    """
    plain = "and" if word == "&" else _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold().strip(_SIGNS)))
    return _DIGITS.get(plain) or re.sub(r"^0(?=\d:)", "", plain)


@functools.lru_cache(2**16)
def value_key(value: str) -> str:
    """Equal for values that differ only in case, spacing, punctuation, or digits for number words."""
    return "".join(map(word_key, WORD.findall(value)))


@dataclass
class Exchange:
    """What the system said last, and the user's answer to it.

    Attributes:
        texts: The two utterances, indexed by `SYSTEM` and `USER`.
        ids: The encoder's tokens for both.
        speakers: Each token's speaker.
        starts: For each token that starts a word, where in its utterance; else `NO_EDGE`.
        ends: The same for tokens that end a word.
        words: The words of both utterances, in order.
    """

    texts: tuple[str, str]
    ids: np.ndarray
    speakers: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    words: list[Word]

    def text_at(self, place: Place) -> str:
        """The speaker's own characters at `place`."""
        return self.texts[self.speakers[place.first]][self.starts[place.first] : self.ends[place.last]]

    def find(self, key: str) -> list[Place]:
        """Every run of one speaker's whole words that has the value key `key`."""
        joined, word_at = self._joined_keys
        places = []
        start = joined.find(key) if key else -1
        while start >= 0:
            if start in word_at and start + len(key) in word_at:
                first, last = self.words[word_at[start]], self.words[word_at[start + len(key)] - 1]
                if first.speaker == last.speaker:
                    places.append(Place(first.first_token, last.last_token))
            start = joined.find(key, start + 1)
        return places

    @functools.cached_property
    def _joined_keys(self) -> tuple[str, dict[int, int]]:
        """All keys as one string, and the number of the word that starts at each offset of it."""
        keys = [word.key for word in self.words]
        offsets = itertools.accumulate(map(len, keys), initial=0)
        return "".join(keys), {offset: number for number, offset in enumerate(offsets)}


class ExchangeReader:
    """Tokenises exchanges, descriptions and values.

    Args:
        tokenizer: The encoder's tokenizer. It is copied, so that threads never share changing settings.
        max_tokens: The most that an exchange may have.
    """

    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a "[SEP]" that a user types stays text
        self.max_tokens = max_tokens

    def exchanges(self, pairs: Sequence[tuple[str, str]]) -> list[Exchange]:
        """Read pairs of the system's utterance, which may be empty, and the user's."""
        for pair in pairs:
            if (size := sum(map(len, pair))) > MAX_CHARACTERS:
                raise self._too_long(pair, f"{size:,} characters")
            try:
                " ".join(pair).encode()
            except UnicodeEncodeError as error:
                raise ManyturnError(describe_surrogate(error)) from None
        return list(map(self._exchange, pairs, self.tokenizer.encode_batch(list(pairs))))

    def ids(self, text: str, limit: int) -> list[int]:
        """The tokens of a description or a value, between the encoder's own marks, and at most `limit`."""
        ids = self.tokenizer.encode(text[:MAX_CHARACTERS]).ids
        return ids if len(ids) <= limit else [*ids[: limit - 1], ids[-1]]

    def _exchange(self, texts: tuple[str, str], encoding: Encoding) -> Exchange:
        if len(encoding) > self.max_tokens:
            raise self._too_long(texts, f"{len(encoding):,} tokens")
        # Marks that follow the user's first token count as the user's.
        speakers = np.maximum.accumulate([speaker or SYSTEM for speaker in encoding.sequence_ids])
        starts, ends = np.full((2, len(encoding)), NO_EDGE)
        words = []
        for speaker, text in enumerate(texts):
            for match in WORD.finditer(text):
                start, end = match.span()
                first = encoding.char_to_token(start, speaker)
                last = _last_token(encoding, speaker, start, end)
                if first is not None and last is not None:
                    starts[first], ends[last] = start, end
                    words.append(Word(speaker, start, end, first, last, word_key(match[0])))
        return Exchange(texts, np.array(encoding.ids), speakers, starts, ends, words)

    def _too_long(self, texts: tuple[str, str], size: str) -> ManyturnError:
        longer = reprlib.repr(max(texts, key=len))
        return ManyturnError(f"the exchange with {longer} has {size}, and the tracker reads {self.max_tokens} tokens")


def _last_token(encoding: Encoding, speaker: int, start: int, end: int) -> int | None:
    # A tokenizer that strips accents leaves a final combining mark outside every token.
    for position in range(end - 1, start - 1, -1):
        if (token := encoding.char_to_token(position, speaker)) is not None:
            return token
    return None
