"""The n-grams of many sentences, numbered so that they can be counted with array operations."""

import itertools
from typing import NamedTuple

import numpy as np


class Grams(NamedTuple):
    """One item for each occurrence of an n-gram of one order.

    Attributes:
        owners: The sentence that it is in.
        numbers: The same for equal n-grams, and counted from 0.
        prefixes: The number of the n-gram without its last token.
    """

    owners: np.ndarray
    numbers: np.ndarray
    prefixes: np.ndarray


def number_tokens(sentences: list[list[str]]) -> Grams:
    """The unigrams of the concatenated `sentences`."""
    tokens = list(itertools.chain.from_iterable(sentences))
    number_of = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    owners = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    numbers = np.fromiter(map(number_of.__getitem__, tokens), np.int64, len(tokens))
    return Grams(owners, numbers, np.zeros_like(numbers))


def number_grams(unigrams: Grams, orders: int) -> list[Grams]:
    """The n-grams from `unigrams` up to the length `orders`. None crosses from one sentence to the next."""
    owners, tokens = unigrams.owners, unigrams.numbers
    ends = np.arange(len(tokens))  # where each n-gram of the latest order has its last token
    continues = np.append(owners[1:] == owners[:-1], False)
    found = [unigrams]
    for _ in range(orders - 1):
        can_grow = continues[ends]
        prefixes, ends = found[-1].numbers[can_grow], ends[can_grow] + 1
        _, numbers = np.unique(prefixes * len(tokens) + tokens[ends], return_inverse=True)
        found.append(Grams(owners[ends], numbers, prefixes))
    return found
