"""The n-grams of many sentences, numbered so that they can be counted with array operations."""

from typing import NamedTuple

import numpy as np

from manyturn.metrics.bleu import number_tokens


class Grams(NamedTuple):
    """One item for each occurrence of an n-gram of one order."""

    owners: np.ndarray  # the sentence that it is in
    numbers: np.ndarray  # the same for equal n-grams
    prefixes: np.ndarray  # the number of the n-gram without its last token


def number_grams(sentences: list[list[str]], orders: int) -> list[Grams]:
    tokens, owners = number_tokens(sentences)
    ends = np.arange(len(tokens))
    found = [Grams(owners, tokens, np.zeros_like(tokens))]
    continues = np.append(owners[1:] == owners[:-1], False)
    for _ in range(orders - 1):
        prefixes, ends = found[-1].numbers[continues[ends]], ends[continues[ends]] + 1
        numbers = np.unique(prefixes * len(tokens) + tokens[ends], return_inverse=True)[1]
        found.append(Grams(owners[ends], numbers, prefixes))
    return found
