"""Seconds for each loader to prepare all its splits, and to find them in the cache. Usage: every_loader.py [NAME...]"""

import functools
import sys
from pathlib import Path

import datasets
from samples import WORK, print_row, rows, write_lines
from timing import seconds

PUBLIC = ("permuted_babi", "dialog_babi", "nlupp", "multiwoz", "sgd", "dailydialog", "korean_chatbot")
AIHUB = ("aihub_emotion", "aihub_sns")


def aihub_folder(name: str, count: int) -> Path:
    """AIHub's corpora need an account, so these files have their layout and another corpus's words."""
    texts = [row["utterances"] for row in rows("korean_chatbot", count, "train")]
    if name == "aihub_emotion":
        talks = [{"id": {"talk-id": n}, "content": dict(zip(("HS01", "SS01"), said))} for n, said in enumerate(texts)]
        content = [{"profile": {"emotion": {"type": "E10"}}, "talk": talk} for talk in talks]
    else:
        header = {"dialogueInfo": {"dialogueID": "d", "topic": "t"}}
        bodies = [[{"participantID": f"P{n % 2}", "utterance": one} for n, one in enumerate(s * 4)] for s in texts]
        content = {"data": [{"header": header, "body": body} for body in bodies]}
    return write_lines(f"{name}{count}/all.json", [content]).parent


def measure(name: str, folder: Path | None = None) -> None:
    load = functools.partial(datasets.load_dataset, name, data_dir=folder and str(folder), cache_dir=WORK.name)
    first = seconds(load)
    print_row(f"`{name}`", f"{sum(load().num_rows.values()):,}", first, seconds(load, 3))


for loader in sys.argv[1:] or (*PUBLIC, *AIHUB):
    if loader in AIHUB:
        for size in (100, 50_000):
            measure(loader, aihub_folder(loader, size))
    else:
        measure(loader)
