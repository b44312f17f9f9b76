"""Padding and batching."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm.auto import tqdm

T = TypeVar("T")
U = TypeVar("U")


@dataclass
class LazyExamples:
    """Examples that are made, each from its item and its place in the order, only when they are asked for."""

    items: list[Any]
    make: Callable[[Any, int], Any]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Any:
        return self.make(self.items[index], index)


def pad(arrays: Sequence[Any], value: int = 0, multiple: int = 1) -> torch.Tensor:
    """Stack arrays of one rank, padding every axis at its end.

    Args:
        arrays: Arrays or nested lists.
        value: What to pad with.
        multiple: The arrays' first axis is padded to a multiple of this.
    """
    arrays = [np.asarray(array) for array in arrays]
    shape = np.max([array.shape for array in arrays], axis=0)
    shape[0] = multiple * math.ceil(shape[0] / multiple)
    stacked = np.full((len(arrays), *shape), value, dtype=arrays[0].dtype)
    for target, array in zip(stacked, arrays):
        target[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stacked)


def to_device(batch: dict[str, torch.Tensor], device: torch.device) -> dict[str, torch.Tensor]:
    """The batch with every tensor on `device`."""
    return {name: tensor.to(device) for name, tensor in batch.items()}


def shuffled_passes(items: list[T], passes: float, seed: int) -> list[T]:
    """The items `passes` times over, in a new order each time. A fraction ends part of the way through one."""
    rng = random.Random(seed)
    order = [item for _ in range(math.ceil(passes)) for item in rng.sample(items, len(items))]
    return order[: math.ceil(passes * len(items))]


def in_length_groups(items: list[T], size: Callable[[T], int], batch_size: int, seed: int, pool: int = 6) -> list[T]:
    """Reorder shuffled items so that each batch, cut from a pool of a few, needs little padding.

    Args:
        items: The shuffled items.
        size: An item's length.
        batch_size: Items in a batch.
        seed: For the order of a pool's batches.
        pool: How many batches are sorted together.
    """
    rng, grouped = random.Random(seed), []
    for start in range(0, len(items), pool * batch_size):
        ranked = sorted(items[start : start + pool * batch_size], key=size)
        batches = [ranked[first : first + batch_size] for first in range(0, len(ranked), batch_size)]
        grouped += [item for batch in rng.sample(batches, len(batches)) for item in batch]
    return grouped


def map_batches(run: Callable[[list[T]], list[U]], items: list[T], size: Callable[[T], int], budget: int) -> list[U]:
    """Run items of like size together, without gradients.

    Args:
        run: Gives one result for each item of a batch.
        items: All the items.
        size: An item's length.
        budget: The most that a batch may hold, counting its padding. A larger item is a batch of its own.

    Returns:
        The results, in the order of `items`.
    """
    batches: list[list[int]] = []
    for index in sorted(range(len(items)), key=lambda index: size(items[index])):
        if not batches or (len(batches[-1]) + 1) * size(items[index]) > budget:
            batches.append([])
        batches[-1].append(index)
    results: dict[int, U] = {}
    with torch.inference_mode():
        # Making a bar takes longer than a short reply, so a single batch has none.
        shown = tqdm(batches, "Predicting", leave=False, delay=2, disable=None) if len(batches) > 1 else batches
        for batch in shown:
            results.update(zip(batch, run([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]
