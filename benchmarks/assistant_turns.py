"""What an assistant's reply costs early and late in a conversation, with a small table and a large one.

python benchmarks/assistant_turns.py [TRACKER]
"""

import statistics
import sys
import time
from pathlib import Path

from transformers import pipeline

from manyturn import Schema
from manyturn.bundled import BASE_TRACKER

SAID = ["I need a road bike in the north", "another one", "book it for Friday", "{riders} of us", "yes"]
TURNS, CONVERSATIONS, ROWS = 52, 5, 100_000


def timed(assistant, messages):
    """A reply, and the milliseconds that it took."""
    start = time.perf_counter()
    reply = assistant(messages)
    return reply, 1000 * (time.perf_counter() - start)


def measure(model, schema):
    """Print the median cost of turns 2 and 52, which say the same, and the cost of a history that is new."""
    assistant = pipeline("dialog-response", model, schema=schema)
    costs = {}
    for number in range(CONVERSATIONS):
        messages = []
        for turn in range(1, TURNS + 1):
            text = SAID[(turn - 1) % len(SAID)].format(riders=number + 2)
            messages.append({"role": "user", "content": text + "!" * number})
            reply, cost = timed(assistant, messages)
            costs.setdefault(turn, []).append(cost)
            messages.append({"role": "assistant", "content": reply["response"]})
    messages[0] = {"role": "user", "content": f"Hello. {SAID[0]}"}
    early, late = (statistics.median(costs[turn]) for turn in (2, TURNS))
    slowest = max(map(statistics.median, costs.values()))
    print(
        f"{len(schema.services['bikes'].table):,} rows: turn 2 {early:.0f} ms, turn {TURNS} {late:.0f} ms, "
        f"slowest turn {slowest:.0f} ms, {TURNS} unseen turns {timed(assistant, messages[:-1])[1]:.0f} ms"
    )


if __name__ == "__main__":
    tracker = sys.argv[1] if len(sys.argv) > 1 else str(BASE_TRACKER)
    bikes = Schema.load(Path(__file__).parents[1] / "docs/examples/bikes.yaml")
    rows = [
        {"shop": f"Shop {n}", "area": ("north", "south")[n % 2], "kind": "road", "phone": n, "price": n % 90}
        for n in range(ROWS)
    ]
    measure(tracker, bikes)
    measure(tracker, bikes.with_tables({"bikes": rows}))
