"""Evaluation through an endpoint, against a loopback server that answers with MultiWOZ's gold states.

Usage: endpoint.py speed [DIALOGUES]   16 calls at a time against one, with replies that take 100 ms
       endpoint.py gold [SPLIT]        the gold state's score in each spelling
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import datasets

from manyturn import multiwoz
from manyturn.modeling.prompted import evaluate_chat
from manyturn.modeling.prompted.state_prompts import transcript

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback_chat import ChatServer

REPLY_SECONDS = 0.1
EMPTY_SLOTS = dict.fromkeys(multiwoz.load_schema(tables=False).state_slots)
SPELLINGS = {
    "as annotated": lambda state: state,
    "center": lambda state: {slot: "center" if value == "centre" else value for slot, value in state.items()},
    "null for empty slots": lambda state: EMPTY_SLOTS | state,
    "wrapped": lambda state: {"state": state},
}


def speed(server: ChatServer, dialogs: str = "60") -> None:
    """Each time is a whole `evaluate_chat` with an empty cache, from loading the prepared dataset to the scores."""
    evaluate_chat("gold", "multiwoz", endpoint=server.url, limit=1, cache=False)  # imports, and prepares the dataset
    server.answer = lambda _: time.sleep(REPLY_SECONDS) or "{}"
    seconds = {}
    for concurrency in (1, 16):
        with tempfile.TemporaryDirectory() as cache:
            started, started_cpu = time.perf_counter(), time.process_time()
            settings = {"limit": int(dialogs), "cache": cache, "concurrency": concurrency}
            replies = evaluate_chat("gold", "multiwoz", endpoint=server.url, **settings)["replies"]
            seconds[concurrency], cpu = time.perf_counter() - started, time.process_time() - started_cpu
        print(f"{concurrency} at a time: {replies} replies in {seconds[concurrency]:.2f} s, {cpu:.2f} s on the CPU")
    print(f"{seconds[1] / seconds[16]:.1f} times as fast")


def gold(server: ChatServer, split: str = "test") -> None:
    """Dialogues that open with the same words share one reply, which is wrong where their annotations differ."""
    states: dict[str, list[dict[str, str]]] = {}
    for row in datasets.load_dataset("multiwoz", split=split).select_columns(["user", "system", "state"]):
        for turn, entries in enumerate(row["state"]):
            state = {entry["slot"]: entry["values"][0] for entry in entries}
            states.setdefault(transcript(row, turn), []).append(state)
    at_odds = sum(state != alike[0] for alike in states.values() for state in alike)
    print(f"{at_odds} turns have the transcript of an earlier one and another state")
    for name, spell in SPELLINGS.items():
        server.answer = lambda request, spell=spell: json.dumps(
            spell(states[request["messages"][-1]["content"].rpartition("\n\n")[2]][0])
        )
        scores = evaluate_chat("gold", "multiwoz", endpoint=server.url, split=split, cache=False)
        server.requests.clear()
        wrong = round((1 - scores["joint_goal_accuracy"]) * scores["replies"])
        print(f"{name}: {100 * scores['joint_goal_accuracy']:.2f}, with {wrong} of {scores['replies']} turns wrong")


with ChatServer() as loopback:
    {"speed": speed, "gold": gold}[sys.argv[1]](loopback, *sys.argv[2:])
