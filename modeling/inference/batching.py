"""Padding and batching for torch."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from manyturn.modeling.inference.arrays import Arrays, in_batches, padded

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
    """As `arrays.padded`, as a tensor."""
    return torch.from_numpy(padded(arrays, value, multiple))


def as_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    """Tensors that share the memory of `arrays`."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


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
    """As `arrays.in_batches`, without gradients."""
    with torch.inference_mode():
        return in_batches(run, items, size, budget)
