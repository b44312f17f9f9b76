"""Padding and batching with NumPy alone, for code that also runs in a bundle. `batching` has the same for torch."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")

Arrays = dict[str, np.ndarray]
"""The inputs or the outputs of a network, by name."""


def padded(arrays: Sequence[Any], value: int = 0, multiple: int = 1, least: int = 0) -> np.ndarray:
    """Stack arrays of one rank, padding every axis at its end.

    Args:
        arrays: Arrays or nested lists.
        value: What to pad with.
        multiple: The arrays' first axis is padded to a multiple of this.
        least: Every axis is padded to at least this size.
    """
    arrays = [np.asarray(array) for array in arrays]
    shape = [max(*sizes, least) for sizes in zip(*(array.shape for array in arrays), strict=True)]
    shape[0] = multiple * math.ceil(shape[0] / multiple)
    stacked = np.full((len(arrays), *shape), value, dtype=arrays[0].dtype)
    for target, array in zip(stacked, arrays):
        target[tuple(map(slice, array.shape))] = array
    return stacked


def in_batches(
    run: Callable[[list[T]], list[U]],
    items: list[T],
    size: Callable[[T], int],
    budget: int,
    most_padding: float = math.inf,
) -> list[U]:
    """Run items of like size together.

    Args:
        run: Gives one result for each item of a batch.
        items: All the items.
        size: An item's length.
        budget: The most that a batch may hold, counting its padding. A larger item is a batch of its own.
        most_padding: The most padding that a batch may have in all.

    Returns:
        The results, in the order of `items`.
    """
    batches: list[list[int]] = []
    filled = 0
    for index in sorted(range(len(items)), key=lambda index: size(items[index])):
        length, count = size(items[index]), len(batches[-1]) if batches else 0
        if not batches or (count + 1) * length > budget or count * length - filled > most_padding:
            batches.append([])
            filled = 0
        batches[-1].append(index)
        filled += length
    results: dict[int, U] = {}
    for batch in _with_progress(batches):
        results.update(zip(batch, run([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Probabilities from `logits` of any size, without overflow.

    >>> sigmoid(np.array([-1e4, 0.0, 1e4])).tolist()
    [0.0, 0.5, 1.0]
    """
    return np.exp(-np.logaddexp(0, -logits))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities that sum to one over the last axis of `logits`.

    >>> softmax(np.array([1e4, 1e4])).tolist()
    [0.5, 0.5]
    """
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _with_progress(batches: list[T]) -> Iterable[T]:
    if len(batches) <= 1:  # making a bar takes longer than a short reply
        return batches
    from tqdm.auto import tqdm

    return tqdm(batches, "Predicting", leave=False, delay=2, disable=None)
