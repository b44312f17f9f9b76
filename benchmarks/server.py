"""`manyturn serve` under concurrent clients on loopback, against the same model called in process.

Usage: server.py [MODEL] [--seconds 60] [--clients 32]. MODEL is an NLU checkpoint or bundle, and the texts are the test
utterances of NLU++ hotels. Each client sends one text, awaits the answer, and sends the next. It exits with 1 if a
request fails or an answer is not the one that the model gives to that text alone.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import math
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import psutil

from manyturn.loaders.splits import load_split
from manyturn.modeling.inference.opening import open_model

NOW = "2027-03-10T09:00"
TOLERANCE = 1e-4  # the order of a sum depends on the shape of its batch


@dataclass
class Load:
    """What the clients saw. `responses` counts each distinct `(text, status, body)`."""

    latencies: list[float] = field(default_factory=list)
    responses: Counter[tuple[str, int, bytes]] = field(default_factory=Counter)
    megabytes: list[float] = field(default_factory=list)


def rates(run: Callable[[], object], count: int, seconds: float) -> tuple[float, float]:
    """Texts a second and CPU seconds a text, over as many runs of `count` texts as begin within `seconds`."""
    started, cpu, done = time.perf_counter(), time.process_time(), 0
    while time.perf_counter() - started < seconds:
        run()
        done += count
    return done / (time.perf_counter() - started), (time.process_time() - cpu) / done


@contextlib.contextmanager
def served(model: str) -> Iterator[tuple[psutil.Process, int]]:
    command = [sys.executable, "-m", "manyturn.scripts", "serve", model, "--port", "0", "--reference-time", NOW]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith(("Serving", "manyturn serve")))
            yield psutil.Process(server.pid), int(re.findall(r"127\.0\.0\.1:(\d+)", line)[0])
        finally:
            server.terminate()


async def client(port: int, texts: list[str], until: float, load: Load) -> None:
    """Speaks HTTP itself, since a client library would take more of the processor than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    for text in itertools.cycle(texts):
        if (started := time.perf_counter()) > until:
            break
        body = json.dumps({"text": text}).encode()
        writer.write(head % len(body) + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", headers)[0]))
        load.latencies.append(time.perf_counter() - started)
        load.responses[text, int(headers.split()[1]), answer] += 1
    writer.close()


async def put_under_load(server: psutil.Process, port: int, texts: list[str], clients: int, seconds: float) -> Load:
    load, until = Load(), time.perf_counter() + seconds

    async def watch_memory() -> None:
        for _ in range(6):
            await asyncio.sleep(seconds / 6)
            load.megabytes.append(server.memory_info().rss / 2**20)

    orders = [random.Random(seed).sample(texts, len(texts)) for seed in range(clients)]
    await asyncio.gather(watch_memory(), *(client(port, order, until, load) for order in orders))
    return load


def is_same(ours: object, serial: object) -> bool:
    if isinstance(ours, dict) and isinstance(serial, dict):
        return ours.keys() == serial.keys() and all(is_same(ours[key], serial[key]) for key in ours)
    if isinstance(ours, list) and isinstance(serial, list):
        return len(ours) == len(serial) and all(map(is_same, ours, serial))
    return math.isclose(ours, serial, abs_tol=TOLERANCE) if isinstance(ours, float) else ours == serial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="model_cards/nlupp-hotels")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--texts", type=int, default=512, help="how many different ones are sent")
    args = parser.parse_args()
    texts = random.Random(0).sample(list(load_split("nlupp", "hotels", "test")["text"]), args.texts)
    model = open_model(args.model, reference_time=NOW)
    serial = {text: model(text) for text in texts}
    in_process = {
        f"batches of {args.clients}": rates(lambda: model(texts, args.clients), len(texts), args.seconds / 8),
        f"one list of {len(texts)}": rates(lambda: model(texts), len(texts), args.seconds / 8),
    }
    with served(args.model) as (server, port):
        started, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        load = asyncio.run(put_under_load(server, port, texts, args.clients, args.seconds))
        count = len(load.latencies)
        rate, cost = count / (time.perf_counter() - started), (sum(server.cpu_times()[:2]) - cpu) / count

    failed = sum(times for (_, status, _), times in load.responses.items() if status != 200)
    wrong = sum(
        times
        for (text, status, body), times in load.responses.items()
        if status == 200 and not is_same(json.loads(body), serial[text])
    )
    percentiles = statistics.quantiles(load.latencies, n=100)
    print(f"{count:,} requests from {args.clients} clients: {failed} failed, {wrong} differ from the serial answer")
    print(f"server: {rate:.0f} a second, {1000 * cost:.2f} ms of CPU each")
    for name, (own_rate, own_cost) in in_process.items():
        print(
            f"in process, {name}: {own_rate:.0f} a second, {1000 * own_cost:.2f} ms of CPU each; "
            f"the server has {rate / own_rate:.0%} of that throughput"
        )
    print(f"latency: median {1000 * percentiles[49]:.0f} ms, 99th percentile {1000 * percentiles[98]:.0f} ms")
    print(f"memory after each sixth of the run: {', '.join(f'{size:.0f}' for size in load.megabytes)} MB")
    return int(bool(failed or wrong))


if __name__ == "__main__":
    sys.exit(main())
