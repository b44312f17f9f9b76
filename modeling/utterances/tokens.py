"""Tokenising utterances, with offsets into the caller's own string."""

import reprlib
import unicodedata
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from manyturn.modeling.inference.arrays import Arrays, padded
from manyturn.modeling.inference.network import Input
from manyturn.nlu.slots import is_at_digits, is_inside_word
from manyturn.nlu.utterances import MAX_CHARACTERS, UnreadableTextError
from manyturn.writing import describe_surrogate

# Few distinct shapes let the CPU's bf16 kernels be reused.
PAD_MULTIPLE = 4
# Emoji, their skin tones, and those that are newer than Python's tables.
_PICTURE_CATEGORIES = ("So", "Sk", "Cn")


class FastTokenizer(Protocol):
    """What is used of a tokenizer of `transformers`, which is all that a bundle's has."""

    backend_tokenizer: Tokenizer
    pad_token_id: int
    unk_token_id: int | None


@dataclass
class Tokens:
    """A tokenised text.

    Attributes:
        text: The caller's string.
        ids: Its tokens, with the special ones.
        offsets: Each token's characters in `text`; empty for a token that is not part of it.
        read_as: What was tokenised: the text, or one of the same length with some emoji blanked.
    """

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    read_as: str

    def __len__(self) -> int:
        return len(self.ids)

    def covering(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and last token of the characters from `start` to `end`, or None if they make no token."""
        inside = [index for index, (first, last) in enumerate(self.offsets) if max(first, start) < min(last, end)]
        return (inside[0], inside[-1]) if inside else None

    def characters(self, first: int, last: int) -> tuple[int, int]:
        """The start and end, in the text, of the tokens from `first` to `last`."""
        start, end = self.offsets[first][0], self.offsets[last][1]
        while start < end - 1 and self.text[start].isspace():
            start += 1
        # A tokenizer that strips accents leaves a final combining mark outside its token.
        while end < len(self.text) and unicodedata.category(self.text[end]) == "Mn":
            end += 1
        return start, end

    def word_starts(self, at_digits: bool) -> list[bool]:
        """Whether each token starts a word. With `at_digits`, "ref4821" is two words."""
        return [start < end and self._is_edge(start, at_digits) for start, end in self.offsets]

    def word_ends(self, at_digits: bool) -> list[bool]:
        """Whether each token ends a word. With `at_digits`, "ref4821" is two words."""
        return [start < end and self._is_edge(end, at_digits) for start, end in self.offsets]

    def _is_edge(self, position: int, at_digits: bool) -> bool:
        return not is_inside_word(self.text, position) or (at_digits and is_at_digits(self.text, position))


def tokenize(tokenizer: FastTokenizer, texts: list[str], max_tokens: int) -> list[Tokens]:
    """Tokenise whole texts.

    Args:
        tokenizer: The encoder's.
        texts: The utterances.
        max_tokens: The most that the model reads.

    Raises:
        UnreadableTextError: For a text that is longer than that, or is not valid Unicode.
    """
    if not texts:
        return []
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            raise too_long(text, f"{len(text):,} characters", max_tokens)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise UnreadableTextError(describe_surrogate(error), text) from None
    tokenized = _tokenize(tokenizer, texts, texts)
    unknown = tokenizer.unk_token_id
    for index, tokens in enumerate(tokenized):
        if unknown in tokens.ids and (legible := _without_stuck_pictures(tokens, unknown)) != tokens.text:
            (tokenized[index],) = _tokenize(tokenizer, [tokens.text], [legible])
        if len(tokenized[index]) > max_tokens:
            raise too_long(tokens.text, f"{len(tokenized[index]):,} tokens", max_tokens)
    return tokenized


def _without_stuck_pictures(tokens: Tokens, unknown_id: int | None) -> str:
    """The text with spaces in place of the emoji that turn a word into an unknown token, as in "tomorrow🙏".

    Args:
        tokens: The text as it is first tokenised. Its offsets hold for the result too.
        unknown_id: The tokenizer's token for what it has no other for.
    """
    characters = list(tokens.text)
    for token, (start, end) in zip(tokens.ids, tokens.offsets):
        if token == unknown_id and any(map(str.isalnum, characters[start:end])):
            for position in range(start, end):
                if unicodedata.category(characters[position]) in _PICTURE_CATEGORIES:
                    characters[position] = " "
    return "".join(characters)


def encoder_inputs(batch: list[Tokens], pad_id: int) -> Arrays:
    """The `input_ids` and `attention_mask` of a batch, padded with `pad_id`."""
    return {
        "input_ids": padded([tokens.ids for tokens in batch], pad_id, PAD_MULTIPLE),
        "attention_mask": padded([[1] * len(tokens) for tokens in batch], 0, PAD_MULTIPLE),
    }


def graph_inputs(*flags: str) -> dict[str, Input]:
    """The inputs of a graph that takes `encoder_inputs`, and a boolean for each token under each name of `flags`."""
    is_token = padded([[True] * 7, [True] * 5], False, PAD_MULTIPLE)
    examples = {"input_ids": is_token.astype(np.int64), "attention_mask": is_token.astype(np.int64)}
    return {name: Input(array, "batch tokens") for name, array in (examples | dict.fromkeys(flags, is_token)).items()}


def encodings(tokenizer: FastTokenizer, texts: list[str] | list[tuple[str, str]]) -> list[Encoding]:
    """Each of `texts`, or each pair, whole and unpadded, whatever `tokenizer` was saved or last called with."""
    backend = tokenizer.backend_tokenizer
    if backend.truncation or backend.padding:
        backend.no_truncation()
        backend.no_padding()
    return backend.encode_batch(texts)


def too_long(text: str, size: str, max_tokens: int) -> UnreadableTextError:
    """The error for a `text` whose `size`, a phrase, is past `max_tokens`."""
    message = f"{reprlib.repr(text)} has {size}, and this model reads {max_tokens} tokens; split it up"
    return UnreadableTextError(message, text)


def _tokenize(tokenizer: FastTokenizer, texts: list[str], read_as: list[str]) -> list[Tokens]:
    encoded = encodings(tokenizer, read_as)
    return [Tokens(text, one.ids, one.offsets, legible) for text, one, legible in zip(texts, encoded, read_as)]
