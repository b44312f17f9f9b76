"""Inputs of any size for the `every_*.py` scripts, and the way that they print a table."""

import itertools
import json
import os
import random
import tempfile
from pathlib import Path
from typing import Any

import datasets

import manyturn  # noqa: F401

WORK = tempfile.TemporaryDirectory()
BIKES = "docs/examples/bikes.yaml"
BIKE_TALK = ["I need a road bike in the north", "another one", "book it for Friday", "{riders} of us", "yes"]
Chat = list[dict[str, str]]

datasets.disable_progress_bars()


def print_row(*cells: object) -> None:
    """A row of a Markdown table. Seconds get two significant figures."""
    shown = [f"{float(f'{cell:.2g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(shown)} |", flush=True)


def rows(name: str, count: int, split: str = "validation") -> list[dict[str, Any]]:
    """A benchmark's first rows, repeated if it has too few."""
    found = datasets.load_dataset(name, split=f"{split}[:{count}]").to_list()
    return list(itertools.islice(itertools.cycle(found), count))


def write_lines(name: str, records: list[Any]) -> Path:
    path = Path(WORK.name, name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def chats(name: str, count: int) -> list[Chat]:
    """A benchmark's conversations, cut where they await their fourth reply."""
    found = []
    for row in rows(name, 2 * count):
        replies = row.get("system") or [valid[0] for valid in row.get("answers", ())]
        said = row.get("utterances") or [text for pair in zip(row["user"], replies) for text in pair]
        if len(said) >= 7:
            found.append([{"role": ("user", "assistant")[n % 2], "content": said[n]} for n in range(7)])
    return found[:count]


def queries(count: int, intents: int = 150) -> list[dict[str, str]]:
    """Shuffled queries of CLINC150, from its first `intents` intents."""
    data = json.loads(Path(os.environ["MANYTURN_DATA"], "clinc150", "data_full.json").read_text())["train"]
    kept = list(dict.fromkeys(intent for _, intent in data))[:intents]
    labelled = [{"text": text, "intent": intent} for text, intent in data if intent in kept]
    return random.Random(0).sample(labelled, count)
