"""An NLU bundle against its pipeline and SetFit on one encoder, and its start and memory in a new process.

Usage: bundle_speed.py [RUN]. By default it trains all-MiniLM-L6-v2 on NLU++ first. It needs the `benchmarks` extra and
Linux. Every system has as many threads as OMP_NUM_THREADS, by default one.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import datasets
import setfit
from timing import seconds
from transformers import pipeline

import manyturn
from manyturn.modeling.bundling.making import make_bundle
from manyturn.scripts.main import main

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
NEW_PROCESS = """
import re, sys, time, manyturn
nlu = manyturn.load(sys.argv[1])
nlu("Two rooms from next Monday")
print(time.time(), time.process_time())
texts = sys.stdin.read().splitlines()
for text in texts:
    nlu(text)
nlu(texts)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""

work = tempfile.TemporaryDirectory()
run = sys.argv[1] if sys.argv[1:] else f"{work.name}/run"
if not sys.argv[1:]:
    main(["train", "nlupp", f"backbone={BACKBONE}", "regime=low", "eval_limit=10", "--output-dir", run, "--json"])
folders = {"bundle": Path(work.name, "auto"), "fp32 bundle": Path(work.name, "fp32")}
print("precision:", make_bundle(run, folders["bundle"])["precision"])
make_bundle(run, folders["fp32 bundle"], precision="fp32")

rows = datasets.load_dataset("nlupp", "banking", split="test").to_list()[:200]
texts = [row["text"] for row in rows]
ours = pipeline("multi-label-nlu", run, device="cpu")
# How long SetFit takes does not depend on its encoder's weights, so only its head is fitted: its fastest, single-label.
peer = setfit.SetFitModel.from_pretrained(ours.model.config.backbone, device="cpu")
peer.fit(texts, [[*row["intents"], "none"][0] for row in rows], num_epochs=1)
systems = {name: manyturn.load(folder) for name, folder in folders.items()} | {"pipeline": ours, "SetFit": peer.predict}

# The systems take turns, so that a busy spell of the machine's slows them all alike.
times: dict[str, list[float]] = {name: [] for name in systems}
for first in range(0, len(texts), 20):
    for name, system in systems.items():
        times[name] += [seconds(lambda s=system, t=text: s([t])) for text in texts[first : first + 20]]
alone = {name: statistics.median(own) for name, own in times.items()}
for name, system in systems.items():
    line = f"{name}: {1000 * alone[name]:.2f} ms an utterance"
    if name in folders:
        for other in ("pipeline", "SetFit"):
            line += f", {alone[other] / alone[name]:.1f} times as fast as {other}"
    print(f"{line}; {len(texts) / seconds(lambda s=system: s(texts), 3):,.0f} a second in a list")

for name, folder in folders.items():
    started = time.time()
    command = [sys.executable, "-c", NEW_PROCESS, folder]
    printed = subprocess.run(command, input="\n".join(texts), capture_output=True, text=True, check=True).stdout
    answered, processor, kibibytes = map(float, printed.split())
    print(
        f"{name}: first answer after {answered - started:.2f} s ({processor:.2f} s of processor time), "
        f"and {kibibytes * 1024 / 1e6:.0f} MB at most"
    )
