"""NIST (Doddington, 2002) as NLTK computes it, but as counts per sentence, which the bootstrap needs."""

import math

import numpy as np

from manyturn.metrics.response_quality.ngrams import Grams
from manyturn.metrics.scorer import ratio

ORDER = 5
_LENGTH_WEIGHT = math.log(0.5) / math.log(1.5) ** 2  # two thirds of the length halves the score


def sentence_counts(orders: list[Grams], sentence_of: np.ndarray, size: int) -> np.ndarray:
    """[sentences, 12]: both lengths, then the information matched and the number of n-grams, for each order.

    The n-grams are those of `size` hypotheses and then of the references. `sentence_of` pairs the two.
    """
    lengths = np.bincount(orders[0].owners, minlength=size + len(sentence_of))
    width, last_references = max(lengths.sum(), 1), np.bincount(sentence_of).cumsum() - 1
    counts, seen = np.zeros((size, 2 + 2 * ORDER)), lengths[size:].sum(keepdims=True)
    counts[:, 0] = ORDER * lengths[:size]
    for order, (owners, numbers, prefixes) in enumerate(orders):
        prefix_seen, seen = seen, np.bincount(numbers[owners >= size], minlength=width)
        keys, first, repeats = np.unique(owners * width + numbers, return_index=True, return_counts=True)
        theirs = np.flatnonzero(keys >= size * width)
        references = owners[first[theirs]] - size
        wanted = sentence_of[references] * width + numbers[first[theirs]]
        ours = keys.searchsorted(wanted)
        matches = np.minimum(repeats[ours], repeats[theirs]) * (keys[ours] == wanted)
        weights = np.log2(prefix_seen[prefixes[first[theirs]]] / seen[numbers[first[theirs]]])
        information = np.bincount(references, matches * weights, minlength=len(sentence_of))
        # Each order takes its best reference, and the longest of equals.
        best = np.lexsort((lengths[size:], information.round(9), sentence_of))[last_references]
        counts[:, 1] += lengths[size + best]
        counts[:, 2 + order] = information[best]
        counts[:, 2 + ORDER + order] = np.maximum(lengths[:size] - order, 0)
    return counts


def corpus_nist(sums: np.ndarray) -> float:
    """An order with no n-grams adds nothing, where NLTK would divide by zero."""
    length = min(ratio(sums[0], sums[1]), 1.0)
    penalty = math.exp(_LENGTH_WEIGHT * math.log(length) ** 2) if length else 0.0
    return penalty * sum(map(ratio, sums[2 : 2 + ORDER], sums[2 + ORDER :]))
