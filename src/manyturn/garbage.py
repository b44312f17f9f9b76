"""Keeping Python's cycle collector out of work that makes millions of objects and no garbage."""

import atexit
import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    """Turn the collector off inside the block, and leave it as it was afterwards."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def collect_rarely() -> None:
    """For a process of our own. Importing torch and transformers, and exiting, each spend a second collecting."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
