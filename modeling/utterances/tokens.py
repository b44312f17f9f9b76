"""Tokenising utterances, with offsets into the caller's own string."""

import reprlib
import unicodedata
from dataclasses import dataclass
from typing import Any

import torch

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.batching import pad
from manyturn.nlu.utterances import MAX_CHARACTERS

# Few distinct shapes let the CPU's bf16 kernels be reused.
PAD_MULTIPLE = 4


@dataclass
class Tokens:
    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]  # empty for a token that is not part of the text

    def __len__(self) -> int:
        return len(self.ids)

    def covering(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and last token of a span of characters."""
        inside = [index for index, (first, last) in enumerate(self.offsets) if max(first, start) < min(last, end)]
        return (inside[0], inside[-1]) if inside else None

    def characters(self, first: int, last: int) -> tuple[int, int]:
        start, end = self.offsets[first][0], self.offsets[last][1]
        while start < end - 1 and self.text[start].isspace():
            start += 1
        # A tokenizer that strips accents leaves a final combining mark outside its token.
        while end < len(self.text) and unicodedata.category(self.text[end]) == "Mn":
            end += 1
        return start, end

    def word_edges(self, side: int) -> list[bool]:
        """Whether each token starts (side 0) or ends (side 1) a word."""
        return [span[0] < span[1] and not _inside_word(self.text, span[side]) for span in self.offsets]


def tokenize(tokenizer: Any, texts: list[str], max_tokens: int) -> list[Tokens]:
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            raise _too_long(text, f"{len(text):,} characters", max_tokens)
    encoded = tokenizer(texts, return_offsets_mapping=True, return_attention_mask=False, verbose=False)
    tokenized = list(map(Tokens, texts, encoded["input_ids"], encoded["offset_mapping"]))
    for tokens in tokenized:
        if len(tokens) > max_tokens:
            raise _too_long(tokens.text, f"{len(tokens):,} tokens", max_tokens)
    return tokenized


def encoder_inputs(batch: list[Tokens], pad_id: int) -> dict[str, torch.Tensor]:
    return {
        "input_ids": pad([tokens.ids for tokens in batch], pad_id, PAD_MULTIPLE),
        "attention_mask": pad([[1] * len(tokens) for tokens in batch], 0, PAD_MULTIPLE),
    }


def _too_long(text: str, size: str, max_tokens: int) -> ManyturnError:
    return ManyturnError(f"{reprlib.repr(text)} has {size}, and this model reads {max_tokens} tokens; split it up")


def _inside_word(text: str, position: int) -> bool:
    # Scripts beyond Cyrillic may not put spaces around a value, so there any token edge will do.
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0530"
