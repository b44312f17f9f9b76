"""Seconds for each command as a process of its own, on a small input and a large one, in fp32.

Usage: every_command.py [FUNCTION...], from the repository's root.
"""

import itertools
import os
import shlex
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from samples import BIKE_TALK, BIKES, WORK, chats, print_row, queries, rows, write_lines
from timing import seconds

MANYTURN = [sys.executable, "-m", "manyturn.scripts"]
POINTER, NLU = "model_cards/babi-pointer", "model_cards/nlupp-banking"
FP32 = "bf16=false bf16_eval=false"
PORT = 7991
_names = itertools.count()


def new_path(suffix: str = "") -> Path:
    return Path(WORK.name, f"output{next(_names)}{suffix}")


def timed(line: str, typed: str = "", **environment: str) -> float:
    def run() -> None:
        command = [*MANYTURN, *shlex.split(line)]
        done = subprocess.run(command, input=typed, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise SystemExit(done.stderr)

    return seconds(run)


def report(what: str, sizes: str, *lines: str) -> None:
    print_row(what, sizes, *map(timed, lines))


def train_pointer() -> None:
    lines = [
        f"train babi-pointer train_limit={n} max_steps={n // 16} eval_limit={n} {FP32} --output-dir {new_path()}"
        for n in (50, 1000)
    ]
    report("`train babi-pointer`, about one pass", "50; 1,000 dialogues", *lines)


def train_nlu() -> None:
    files = [write_lines(f"train{size}.jsonl", queries(size, intents)) for size, intents in ((100, 10), (1500, 50))]
    lines = [f"train nlu train_file={file} {FP32} --output-dir {new_path()}" for file in files]
    report("`train nlu`", "100; 1,500 queries", *lines)


def evaluate() -> None:
    for name in ("babi-pointer", "damd", "simpletod", "tracker-multiwoz", "dialogbert-dailydialog"):
        lines = [f"evaluate model_cards/{name} --limit {size} bf16_eval=false" for size in (10, 500)]
        report(f"`evaluate`, `{name}`", "10; 500 dialogues", *lines)


def predict() -> None:
    files = [write_lines(f"texts{n}.jsonl", [{"text": one["text"]} for one in queries(n)]) for n in (10, 5000)]
    report("`predict`, `nlupp-banking`", "10; 5,000 queries", *(f"predict {NLU} {file}" for file in files))
    files = [write_lines(f"chats{n}.jsonl", [{"messages": one} for one in chats("multiwoz", n)]) for n in (10, 500)]
    report("`predict`, `cambridge`", "10; 500 chats", *(f"predict model_cards/cambridge {file}" for file in files))


def chat() -> None:
    said = [text.format(riders=2) for text in BIKE_TALK]
    times = [timed(f"chat tracker-base --schema {BIKES}", "\n".join(said * repeats)) for repeats in (1, 40)]
    print_row("`chat`, an assistant", "5; 200 turns", *times)


def simulate() -> None:
    timed("simulate model_cards/cambridge --goals 1")  # which caches the users' sentences
    lines = [f"simulate model_cards/cambridge --goals {goals}" for goals in (10, 300)]
    report("`simulate`, `cambridge`", "10; 300 goals", *lines)


def annotate() -> None:
    rows("multiwoz", 1)  # so that preparing the dataset is not counted
    lines = [f"annotate {new_path('.jsonl')} {FP32} {limit}" for limit in ("--limit 50", "")]
    times = [timed(line, HF_ASSETS_CACHE=str(new_path())) for line in lines]
    print_row("`annotate`, training its two taggers", "50; 7,810 dialogues", *times)


def bundle() -> None:
    lines = [f"bundle {model} {new_path()}" for model in (NLU, f"tracker-base --schema {BIKES}")]
    report("`bundle`", "`nlupp-banking`; `tracker-base`", *lines)


def score_and_compare() -> None:
    pairs = []
    for size in (50, 5000):
        dialogs = [{**row, "dialog_id": str(number)} for number, row in enumerate(rows("permuted_babi", size))]
        ours = [{"id": row["dialog_id"], "prediction": [valid[0] for valid in row["answers"]]} for row in dialogs]
        pairs.append((write_lines(f"ours{size}.jsonl", ours), write_lines(f"gold{size}.jsonl", dialogs)))
    for command, systems in (("score", 1), ("compare", 2)):
        lines = [f"{command} multi_answer_acc {f'{ours} ' * systems} --references {gold}" for ours, gold in pairs]
        report(f"`{command}`", "50; 5,000 dialogues", *lines)


def sheet() -> None:
    lines = []
    for size in (50, 1000):
        replies = [{"id": row["dialog_id"], "prediction": row["utterances"][1:]} for row in rows("dailydialog", size)]
        file = write_lines(f"replies{size}.jsonl", replies)
        lines.append(f"sheet {file} {new_path('.csv')} --split validation --limit {size}")
    report("`sheet`", "50; 1,000 dialogues", *lines)


def export_and_publish() -> None:
    folders = {size: new_path() for size in (50, 1000)}
    lines = [f"export permuted_babi {folder} num_dialogs={n} --config generated" for n, folder in folders.items()]
    report("`export`", "50; 1,000 dialogues a split", *lines)
    report("`publish --dry-run`", "The same", *(f"publish {one} owner/name --dry-run" for one in folders.values()))


def until_it_serves(line: str, path: str) -> float:
    started, command = time.perf_counter(), [*MANYTURN, *shlex.split(line), "--port", str(PORT)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        while server.poll() is None:
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{PORT}{path}").close()
            except OSError:
                time.sleep(0.05)
            else:
                server.terminate()
                return time.perf_counter() - started
    raise SystemExit(f"manyturn {line} stopped")


def serve_and_demo() -> None:
    for command, path in (("serve", "/health"), ("demo", "/")):
        times = [until_it_serves(f"{command} {model}", path) for model in ("model_cards/cambridge", NLU)]
        print_row(f"`{command}`, until it answers", "`cambridge`; `nlupp-banking`", *times)


PARTS = (train_pointer, train_nlu, evaluate, predict, chat, simulate, annotate, bundle, score_and_compare, sheet)
for part in (*PARTS, export_and_publish, serve_and_demo):
    if part.__name__ in (sys.argv[1:] or [part.__name__]):
        part()
