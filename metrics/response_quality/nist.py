"""NIST (Doddington, 2002) as NLTK computes it, but as counts per sentence, which the bootstrap needs."""

import math
from collections import Counter

import numpy as np

from manyturn.metrics.scorer import ratio

ORDER = 5
_LENGTH_WEIGHT = math.log(0.5) / math.log(1.5) ** 2  # two thirds of the length halves the score


def sentence_counts(hypotheses: list[list[str]], references: list[list[list[str]]]) -> np.ndarray:
    """[sentences, 12]: both lengths, then the information matched and the number of n-grams, for each order."""
    reference_grams = [[_grams(reference) for reference in several] for several in references]
    seen: Counter[tuple[str, ...]] = Counter({(): sum(len(one) for several in references for one in several)})
    for several in reference_grams:
        for grams in several:
            seen.update(grams)
    counts = []
    for words, several, several_grams in zip(hypotheses, references, reference_grams):
        own, matched = Counter(_grams(words)), [[0.0] * ORDER for _ in several]
        for information, grams in zip(matched, several_grams):
            for gram, count in Counter(gram for gram in grams if gram in own).items():
                information[len(gram) - 1] += min(count, own[gram]) * math.log2(seen[gram[:-1]] / seen[gram])
        # Each order takes its best reference, and the longest of equals.
        best = [max(zip(informations, map(len, several))) for informations in zip(*matched)]
        lengths = [ORDER * len(words), sum(length for _, length in best)]
        counts.append([*lengths, *(one for one, _ in best), *(max(len(words) - n, 0) for n in range(ORDER))])
    return np.array(counts)


def corpus_nist(sums: np.ndarray) -> float:
    """An order with no n-grams adds nothing, where NLTK would divide by zero."""
    length = min(ratio(sums[0], sums[1]), 1.0)
    penalty = math.exp(_LENGTH_WEIGHT * math.log(length) ** 2) if length else 0.0
    return penalty * sum(map(ratio, sums[2 : 2 + ORDER], sums[2 + ORDER :]))


def _grams(words: list[str]) -> list[tuple[str, ...]]:
    return [gram for order in range(1, ORDER + 1) for gram in zip(*(words[start:] for start in range(order)))]
