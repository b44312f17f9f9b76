"""Choosing one of several sampled actions by its agreement with the rest (minimum Bayes risk decoding).

A model's belief in saying something is spread over every combination of acts that says it, while a lone question has
one spelling. So the likeliest action is more often a question than the model's own samples are.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from manyturn.modeling.dialogs.turns import TELLING_ACTS, Act
from manyturn.modeling.inference.sampling import Sampler, row_generator

SAMPLER = Sampler(top_k=20)


def spread_uniforms(seed: int, content: object, samples: int, steps: int) -> np.ndarray:
    """[samples, steps] random numbers, spread evenly at each step so that few samples cover a distribution.

    Args:
        seed: The user's seed.
        content: What is being continued, as for `row_generator`.
        samples: How many continuations are drawn.
        steps: The most tokens that one may have.
    """
    generator = row_generator(seed, content)
    strata = generator.permuted(np.tile(np.arange(samples)[:, None], steps), axis=0)
    return (strata + generator.random((samples, steps))) / samples


def most_agreed(actions: Sequence[Sequence[Act]]) -> int:
    """The number of the action whose acts have the highest mean F1 against every action's; the first, on a tie.

    >>> ask, name, area = Act("bikes", "request", "day"), Act("bikes", "inform", "shop"), Act("bikes", "inform", "area")
    >>> most_agreed([[ask], [ask], [name, area], [name], [name, ask], [name, area]])
    4
    """
    meanings = [frozenset(map(_meaning, action)) for action in actions]
    counts = Counter(meanings)
    agreement = {own: sum(count * _f1(own, other) for other, count in counts.items()) for own in counts}
    return meanings.index(max(agreement, key=agreement.__getitem__))


def _meaning(act: Act) -> Act:
    return act._replace(act="inform") if act.act in TELLING_ACTS else act


def _f1(first: frozenset[Act], second: frozenset[Act]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0
