"""Every loader, metric, pipeline and subcommand, on a small and a large input.

Usage: interfaces.py DIALOGBERT_RUN [loaders metrics pipelines commands], from the repository's root.
"""

import functools
import itertools
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import evaluate
from timing import seconds
from transformers import pipeline

from manyturn.modeling.dialogs.turns import gold_turns
from manyturn.multiwoz import Database

WORK = tempfile.TemporaryDirectory()
Timings = Iterator[tuple[str, str, float]]


def rows(name: str, count: int, split: str = "validation", **options: Any) -> list[dict[str, Any]]:
    return list(itertools.islice(itertools.cycle(datasets.load_dataset(name, split=split, **options).to_list()), count))


def write(name: str, content: Any, lines: bool = True) -> Path:
    path = Path(WORK.name, name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, content if lines else [content])))
    return path


def aihub_folders(count: int) -> dict[str, Path]:
    texts = [row["utterances"] for row in rows("korean_chatbot", count, "train")]
    talks = [{"id": {"talk-id": n}, "content": dict(zip(("HS01", "SS01"), said))} for n, said in enumerate(texts)]
    header = {"dialogueInfo": {"dialogueID": "d", "topic": "t"}}
    bodies = [[{"participantID": f"P{n % 2}", "utterance": one} for n, one in enumerate(said * 4)] for said in texts]
    contents = {
        "aihub_emotion": [{"profile": {"emotion": {"type": "E10"}}, "talk": talk} for talk in talks],
        "aihub_sns": {"data": [{"header": header, "body": body} for body in bodies]},
    }
    return {name: write(f"{name}{count}/all.json", content, lines=False).parent for name, content in contents.items()}


def loaders() -> Timings:
    names = ("permuted_babi", "dialog_babi", "nlupp", "multiwoz", "dailydialog", "korean_chatbot")
    folders = [pair for count in (100, 50_000) for pair in aihub_folders(count).items()]
    for name, folder in [*((name, None) for name in names), *folders]:
        load = functools.partial(datasets.load_dataset, name, data_dir=folder and str(folder), cache_dir=WORK.name)
        first, size = seconds(load), sum(load().num_rows.values())
        yield name, f"{size:,} rows, first load", first
        yield name, "cached", seconds(load, 3)


def metric_inputs(count: int) -> dict[str, tuple[list[Any], Any]]:
    babi, nlu = rows("permuted_babi", count), rows("nlupp", count, "test")
    woz, daily = rows("multiwoz", count), rows("dailydialog", count, "train")
    domains = Database.load().domains
    turns = [[{"response": turn.response, "state": turn.state} for turn in gold_turns(row, domains)] for row in woz]
    return {
        "multi_answer_acc": ([[valid[-1] for valid in row["answers"]] for row in babi], babi),
        "multilabel_f1": ([row["intents"][1:] for row in nlu], nlu),
        "slot_f1": ([row["slots"][1:] for row in nlu], nlu),
        "joint_goal_accuracy": (turns, woz),
        "inform_success_bleu": (turns, woz),
        "response_quality": ([row["utterances"][:-1] for row in daily], daily),
        "ssa": ([[{"sensible": n % 3 > 0, "specific": n % 2 > 0}] * 3 for n in range(count)], None),
    }


def metrics() -> Timings:
    for count in (10, 5000):
        for name, (predictions, references) in metric_inputs(count).items():
            compute = functools.partial(evaluate.load(name).compute, predictions=predictions, references=references)
            yield name, f"{count:,} rows", seconds(compute, 3 if count == 10 else 1)


def chats(name: str, count: int) -> list[list[dict[str, str]]]:
    """Conversations that await their fourth reply."""
    found = []
    for row in rows(name, 2 * count):
        replies = row.get("system") or [valid[0] for valid in row.get("answers", ())]
        said = row.get("utterances") or [text for pair in zip(row["user"], replies) for text in pair]
        found += [[{"role": ("user", "assistant")[n % 2], "content": said[n]} for n in range(7)]] if said[6:] else []
    return found[:count]


def pipelines() -> Timings:
    corpora = {"babi-pointer": "permuted_babi", "babi-mask-memn2n": "permuted_babi", "damd": "multiwoz"}
    models = {f"model_cards/{name}": corpus for name, corpus in {**corpora, "simpletod": "multiwoz"}.items()}
    for folder, corpus in {**models, sys.argv[1]: "dailydialog", "model_cards/nlupp-banking": None}.items():
        inputs = chats(corpus, 202) if corpus else [row["text"] for row in rows("nlupp", 202, "test")]
        model, name = pipeline("dialog-response" if corpus else "multi-label-nlu", model=folder), Path(folder).name
        for what, given in (
            ("first call", inputs[0]),
            ("1 input", inputs[1]),
            (f"{len(inputs[2:])} inputs", inputs[2:]),
        ):
            yield name, what, seconds(functools.partial(model, given))


def commands() -> Timings:
    manyturn, model = [sys.executable, "-m", "manyturn.scripts"], "model_cards/babi-pointer"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for count in (50, 1000):
        babi, daily = rows("permuted_babi", count), rows("dailydialog", count)
        gold, answers = write("gold.jsonl", babi), [[valid[0] for valid in row["answers"]] for row in babi]
        ours = write("ours.jsonl", [{"id": row["dialog_id"], "prediction": one} for row, one in zip(babi, answers)])
        replies = write(
            "replies.jsonl", [{"id": row["dialog_id"], "prediction": row["utterances"][1:]} for row in daily]
        )
        asked = write("asked.jsonl", [{"messages": chat} for chat in chats("permuted_babi", count)])
        out = f"{WORK.name}/{count}"
        lines = [
            f"train babi-pointer train_limit={count} max_steps={count // 16} eval_limit={count} --output-dir {out}run",
            f"evaluate {model} --split validation --limit {count}",
            f"predict {model} {asked}",
            f"score multi_answer_acc {ours} --references {gold}",
            f"compare multi_answer_acc {ours} {ours} --references {gold}",
            f"sheet {replies} {out}.csv --split validation --limit {count}",
            f"export permuted_babi {out}copy num_dialogs={count} --config generated",
            f"publish {out}copy owner/name --dry-run",
            f"chat {model}",
        ]
        typed = b"hello\n/reset\n" * count
        for line in lines:
            run = functools.partial(subprocess.run, [*manyturn, *line.split()], check=True, input=typed, **quiet)
            yield line.split()[0], f"{count:,} dialogues", seconds(run)
    with subprocess.Popen([*manyturn, "demo", model, "--port", "7991"], **quiet) as demo:
        yield "demo", "until it serves", seconds(functools.partial(wait_for, demo, "http://127.0.0.1:7991"))
        demo.terminate()


def wait_for(server: subprocess.Popen, address: str) -> None:
    while server.poll() is None:
        try:
            return urllib.request.urlopen(address).close()
        except OSError:
            time.sleep(0.1)
    raise SystemExit("the demo stopped")


datasets.disable_progress_bars()
for part in (loaders, metrics, pipelines, commands):
    for name, what, taken in part() if part.__name__ in (sys.argv[2:] or [part.__name__]) else ():
        print(f"{part.__name__}: {name}, {what}: {taken:.3f} s", flush=True)
