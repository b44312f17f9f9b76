"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable


def seconds(run: Callable[[], object], repeats: int = 1) -> float:
    """The median of `repeats` runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def side_by_side(what: str, ours: float, peer_name: str, peer: float) -> None:
    print(f"{what}: manyturn {ours:.3f} s, {peer_name} {peer:.3f} s, {peer / ours:.1f} times as fast", flush=True)
