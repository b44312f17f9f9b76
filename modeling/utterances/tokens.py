"""Tokenising utterances, with offsets into the caller's own string."""

import reprlib
import unicodedata
from dataclasses import dataclass

import torch
from transformers import PreTrainedTokenizerBase

from manyturn.modeling.inference.batching import pad
from manyturn.nlu.slots import is_at_digits, is_inside_word
from manyturn.nlu.utterances import MAX_CHARACTERS, UnreadableTextError
from manyturn.writing import describe_surrogate

# Few distinct shapes let the CPU's bf16 kernels be reused.
PAD_MULTIPLE = 4
# Emoji, their skin tones, and those that are newer than Python's tables.
_PICTURE_CATEGORIES = ("So", "Sk", "Cn")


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


def tokenize(tokenizer: PreTrainedTokenizerBase, texts: list[str], max_tokens: int) -> list[Tokens]:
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


def encoder_inputs(batch: list[Tokens], pad_id: int) -> dict[str, torch.Tensor]:
    """The `input_ids` and `attention_mask` of a batch, padded with `pad_id`."""
    return {
        "input_ids": pad([tokens.ids for tokens in batch], pad_id, PAD_MULTIPLE),
        "attention_mask": pad([[1] * len(tokens) for tokens in batch], 0, PAD_MULTIPLE),
    }


def too_long(text: str, size: str, max_tokens: int) -> UnreadableTextError:
    """The error for a `text` whose `size`, a phrase, is past `max_tokens`."""
    message = f"{reprlib.repr(text)} has {size}, and this model reads {max_tokens} tokens; split it up"
    return UnreadableTextError(message, text)


def _tokenize(tokenizer: PreTrainedTokenizerBase, texts: list[str], read_as: list[str]) -> list[Tokens]:
    encoded = tokenizer(read_as, return_offsets_mapping=True, return_attention_mask=False, verbose=False)
    return list(map(Tokens, texts, encoded["input_ids"], encoded["offset_mapping"], read_as))
