"""Lexical richness of normalised responses."""

import re

import numpy as np

from manyturn.metrics.ngrams import number_tokens

_DELETED = ("``", "''", "'", ".", ",", "?", "!", ")", "(", "%", "/", "-", "_", "SYM", ":", ";")
_WINDOW = 50


def richness(responses: list[str]) -> dict[str, float]:
    """The leaderboard's measures of variety, over all the normalised `responses` together."""
    text = "\n".join(responses)
    for string in _DELETED:
        text = text.replace(string, "")
    lines = re.sub("  +", " ", text).lower().split("\n")
    owners, tokens, _ = number_tokens([line.split(" ") for line in lines])
    total = len(tokens)
    unigrams = np.bincount(tokens)
    pairs = tokens[:-1] * len(unigrams) + tokens[1:]
    bigrams, bigram_counts = np.unique(pairs[owners[:-1] == owners[1:]], return_counts=True)
    trigrams = np.unique((pairs[:-1] * len(unigrams) + tokens[2:])[owners[:-2] == owners[2:]])
    windows = np.sort(tokens[: total - total % _WINDOW].reshape(-1, _WINDOW))
    types_per_window = 1 + (np.diff(windows) != 0).sum(axis=1)
    return {
        "avg_lengths": total / len(responses),
        "num_unigrams": len(unigrams),
        "num_bigrams": len(bigrams),
        "num_trigrams": len(trigrams),
        "entropy": float(unigrams @ np.log2(total / unigrams)) / total,
        "cond_entropy": float(bigram_counts @ np.log2(unigrams[bigrams // len(unigrams)] / bigram_counts)) / total,
        "msttr": float(types_per_window.mean() / _WINDOW) if len(windows) else len(unigrams) / total,
    }
