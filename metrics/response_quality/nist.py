"""NIST (Doddington, 2002) as NLTK computes it, but as counts per sentence, which the bootstrap needs."""

import math

import numpy as np

from manyturn.metrics.ngrams import Grams
from manyturn.metrics.scorer import ratio

ORDER = 5
_LENGTH_WEIGHT = math.log(0.5) / math.log(1.5) ** 2  # two thirds of the length halves the score


def sentence_counts(orders: list[Grams], sentence_of: np.ndarray, size: int) -> np.ndarray:
    """[sentences, 12]: both lengths, then the information matched and the number of n-grams, for each order.

    Args:
        orders: The n-grams of the hypotheses and then of the references, for each order.
        sentence_of: For each reference, its hypothesis.
        size: How many hypotheses there are.
    """
    lengths = np.bincount(orders[0].owners, minlength=size + len(sentence_of))
    own_lengths, reference_lengths = lengths[:size], lengths[size:]
    width = max(lengths.sum(), 1)  # above every n-gram's number, so a sentence and an n-gram pack into one key
    last_references = np.bincount(sentence_of).cumsum() - 1
    counts = np.zeros((size, 2 + 2 * ORDER))
    counts[:, 0] = ORDER * own_lengths
    seen = reference_lengths.sum(keepdims=True)  # how often the references have each n-gram; at first, the empty one
    for order, (owners, numbers, prefixes) in enumerate(orders):
        prefix_seen, seen = seen, np.bincount(numbers[owners >= size], minlength=width)
        keys, first, repeats = np.unique(owners * width + numbers, return_index=True, return_counts=True)
        # For each distinct n-gram of each reference, look for the same one in its hypothesis.
        theirs = np.flatnonzero(keys >= size * width)
        places = first[theirs]
        references = owners[places] - size
        wanted = sentence_of[references] * width + numbers[places]
        ours = keys.searchsorted(wanted)
        matches = np.where(keys[ours] == wanted, np.minimum(repeats[ours], repeats[theirs]), 0)
        weights = np.log2(prefix_seen[prefixes[places]] / seen[numbers[places]])
        information = np.bincount(references, matches * weights, minlength=len(sentence_of))
        # Each order takes its best reference, and the longest of equals.
        best = np.lexsort((reference_lengths, information.round(9), sentence_of))[last_references]
        counts[:, 1] += reference_lengths[best]
        counts[:, 2 + order] = information[best]
        counts[:, 2 + ORDER + order] = np.maximum(own_lengths - order, 0)
    return counts


def corpus_nist(sums: np.ndarray) -> float:
    """NIST from the `sums` of `sentence_counts`. An order with no n-grams adds nothing, where NLTK would fail."""
    length = min(ratio(sums[0], sums[1]), 1.0)
    penalty = math.exp(_LENGTH_WEIGHT * math.log(length) ** 2) if length else 0.0
    return penalty * sum(map(ratio, sums[2 : 2 + ORDER], sums[2 + ORDER :]))
