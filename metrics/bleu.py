"""sacrebleu's default corpus BLEU, as counts per sentence and from array operations."""

import functools
from collections.abc import Callable

import numpy as np

from manyturn.metrics.ngrams import Grams, number_tokens

ORDER = 4
WIDTH = 2 + 2 * ORDER  # the counts of one sentence


@functools.lru_cache(2**17)
def _tokens(word: str) -> list[str]:
    # No rule of the 13a tokeniser looks past a space, so each distinct word is tokenised once.
    return [word] if word.isalnum() else _tokenizer()(word).split()


@functools.cache
def _tokenizer() -> Callable[[str], str]:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()


def tokenize(text: str) -> list[str]:
    """The tokens that sacrebleu's 13a tokeniser finds in `text`."""
    return [token for word in text.split() for token in _tokens(word)]


def sentence_counts(hypotheses: list[str], references: list[str]) -> np.ndarray:
    """[sentences, 10]: both lengths, then the matched and the total n-grams of each order.

    Args:
        hypotheses: The sentences to score.
        references: One for each.
    """
    unigrams = number_tokens([tokenize(text) for text in (*hypotheses, *references)])
    return counts_against_one(unigrams, len(hypotheses))


def counts_against_several(hypotheses: list[list[str]], references: list[list[list[str]]]) -> np.ndarray:
    """`sentence_counts` for tokenised `hypotheses`, each with a list of tokenised `references`."""
    from sacrebleu.metrics import BLEU

    score = BLEU(tokenize="none", effective_order=True).sentence_score
    scores = [score(" ".join(own), [*map(" ".join, several)]) for own, several in zip(hypotheses, references)]
    return np.array([(one.sys_len, one.ref_len, *one.counts, *one.totals) for one in scores])


def counts_against_one(unigrams: Grams, size: int) -> np.ndarray:
    """`sentence_counts` from the `unigrams` of `size` hypotheses followed by the one reference of each."""
    owners, tokens = unigrams.owners, unigrams.numbers
    lengths = np.bincount(owners, minlength=2 * size).reshape(2, size)
    pair_of = owners % max(size, 1)  # a hypothesis and its reference are one pair
    counts = np.zeros((size, WIDTH), dtype=np.int64)
    counts[:, :2] = lengths.T
    # An n-gram's number starts from its pair's, so equal numbers mean the same words in the same pair.
    starts, grams = np.arange(len(tokens)), pair_of
    for order in range(ORDER):
        ends = starts + order
        fits = (ends < len(tokens)) & (owners[np.minimum(ends, len(tokens) - 1)] == owners[starts])
        starts = starts[fits]
        distinct, grams = np.unique(grams[fits] * len(tokens) + tokens[ends[fits]], return_inverse=True)
        in_hypothesis = owners[starts] < size
        matched = np.minimum(
            np.bincount(grams[in_hypothesis], minlength=len(distinct)),
            np.bincount(grams[~in_hypothesis], minlength=len(distinct)),
        )
        pair_of_gram = np.zeros(len(distinct), dtype=np.int64)
        pair_of_gram[grams] = pair_of[starts]
        counts[:, 2 + order] = np.bincount(pair_of_gram, matched, minlength=size)
        counts[:, 2 + ORDER + order] = np.maximum(lengths[0] - order, 0)
        # Only n-grams that both sides share can start a longer match, so each order looks at fewer places.
        is_shared = matched[grams] > 0
        starts, grams = starts[is_shared], grams[is_shared]
    return counts


def corpus_bleu(sums: np.ndarray) -> float:
    """BLEU, from 0 to 100, from the `sums` of `sentence_counts`."""
    from sacrebleu.metrics import BLEU

    length, reference_length, *grams = map(int, sums)
    return BLEU.compute_bleu(grams[:ORDER], grams[ORDER:], length, reference_length, smooth_method="exp").score
