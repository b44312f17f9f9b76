"""Working in several processes, under `torchrun` or `accelerate launch`. With one, each of these is a plain call."""

import atexit
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.hardware import best_device

T = TypeVar("T")
U = TypeVar("U")


def join_processes() -> int:
    """How many there are. On first use it meets the others, and takes this one's GPU."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        from accelerate import PartialState

        PartialState(cpu=best_device().type == "cpu")
        atexit.register(dist.destroy_process_group)  # its threads would otherwise abort the process as it ends
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def once(run: Callable[[], T]) -> T:
    """Run in the first process when all have arrived, and give each its result.

    Args:
        run: The work. What it returns must be picklable.
    """
    if join_processes() == 1:
        return run()
    dist.barrier()
    return _gather(run if dist.get_rank() == 0 else lambda: None)[0]


def shared_out(run: Callable[[list[T]], list[U]], items: list[T]) -> list[U]:
    """Each item goes to exactly one process, and every process gets all the results, in order.

    Args:
        run: Gives one result for each of some items.
        items: The same in every process.
    """
    if (count := join_processes()) == 1:
        return run(items)
    own = items[dist.get_rank() :: count]
    shares = _gather(lambda: run(own) if own else [])
    return [shares[index % count][index // count] for index in range(len(items))]


def _gather(run: Callable[[], Any]) -> list[Any]:
    """One process's bad input stops them all, instead of leaving the others waiting."""
    try:
        outcome = run()
    except (ManyturnError, OSError) as error:
        outcome = error
    outcomes: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(outcomes, outcome)
    for one in outcomes:
        if isinstance(one, Exception):
            raise one
    return outcomes
