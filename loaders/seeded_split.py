"""The 90/5/5 split of a corpus that has no published one."""

import functools
import random

SPLITS = ("train", "validation", "test")
_BLOCK = 20


def split_of(position: int, seed: int) -> str:
    """Each block of twenty gives one to `validation` and one to `test`, so a stream can be split as it is read.

    >>> [split_of(position, seed=0) for position in range(40)].count("test")
    2
    """
    return _held_out(position // _BLOCK, seed).get(position % _BLOCK, "train")


@functools.lru_cache(64)
def _held_out(block: int, seed: int) -> dict[int, str]:
    return dict(zip(random.Random(f"{seed}/{block}").sample(range(_BLOCK), 2), SPLITS[1:]))
