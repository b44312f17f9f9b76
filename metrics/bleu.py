"""sacrebleu's default corpus BLEU, as counts per sentence and from array operations."""

import functools
import itertools
from typing import Any

import numpy as np

ORDER = 4


@functools.lru_cache(2**17)
def _tokens(word: str) -> list[str]:
    # No rule of the 13a tokeniser looks past a space, so each distinct word is tokenised once.
    return [word] if word.isalnum() else _tokenizer()(word).split()


@functools.cache
def _tokenizer() -> Any:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()


def tokenize(text: str) -> list[str]:
    return [token for word in text.split() for token in _tokens(word)]


def number_tokens(sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """For the concatenated sentences: each token's number, and the sentence that it belongs to."""
    tokens = list(itertools.chain.from_iterable(sentences))
    numbers = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    owners = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    return np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens)), owners


def sentence_counts(hypotheses: list[str], references: list[str]) -> np.ndarray:
    """[sentences, 10]: both lengths, then the matched and the total n-grams of each order."""
    return token_counts(list(map(tokenize, hypotheses)), [[tokenize(text)] for text in references])


def token_counts(hypotheses: list[list[str]], references: list[list[list[str]]]) -> np.ndarray:
    """The same from tokens, with one reference or several for each sentence."""
    if any(len(several) > 1 for several in references):
        from sacrebleu.metrics import BLEU

        score = BLEU(tokenize="none", effective_order=True).sentence_score
        scores = [score(" ".join(own), [*map(" ".join, several)]) for own, several in zip(hypotheses, references)]
        return np.array([(one.sys_len, one.ref_len, *one.counts, *one.totals) for one in scores])
    size = len(hypotheses)
    tokens, owners = number_tokens([*hypotheses, *(only for (only,) in references)])
    lengths = np.bincount(owners, minlength=2 * size).reshape(2, size)
    counts = np.zeros((size, 2 + 2 * ORDER), dtype=np.int64)
    counts[:, :2] = lengths.T
    # Only n-grams that both sides share can start a longer match, so each order looks at fewer places.
    starts, grams = np.arange(len(tokens)), owners % max(size, 1)
    for order in range(ORDER):
        whole = owners[np.minimum(starts + order, len(tokens) - 1)] == owners[starts]
        whole &= starts + order < len(tokens)
        starts = starts[whole]
        distinct, grams = np.unique(grams[whole] * len(tokens) + tokens[starts + order], return_inverse=True)
        in_hypothesis = owners[starts] < size
        matched = np.minimum(
            *(np.bincount(grams[side], minlength=len(distinct)) for side in (in_hypothesis, ~in_hypothesis))
        )
        sentence_of = np.zeros(len(distinct), dtype=np.int64)
        sentence_of[grams] = owners[starts] % max(size, 1)
        counts[:, 2 + order] = np.bincount(sentence_of, matched, minlength=size)
        counts[:, 2 + ORDER + order] = np.maximum(lengths[0] - order, 0)
        starts, grams = starts[matched[grams] > 0], grams[matched[grams] > 0]
    return counts


def corpus_bleu(sums: np.ndarray) -> float:
    from sacrebleu.metrics import BLEU

    length, reference_length, *grams = map(int, sums)
    return BLEU.compute_bleu(grams[:ORDER], grams[ORDER:], length, reference_length, smooth_method="exp").score
