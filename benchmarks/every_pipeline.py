"""Seconds for each released model to open, and to answer one input and 200, in fp32. Usage: every_pipeline.py [NAME...]

An input is a conversation that awaits its fourth reply and that the model has not met, or a query of CLINC150.
"""

import contextlib
import functools
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from samples import WORK, chats, print_row, queries
from timing import seconds
from transformers import pipeline

import manyturn
from manyturn.scripts.main import main

SINGLES, BATCH = 9, 200
MODELS = {  # the task, and the benchmark that gives the inputs
    "babi-pointer": ("dialog-response", "permuted_babi"),
    "babi-mask-memn2n": ("dialog-response", "permuted_babi"),
    "damd": ("dialog-response", "multiwoz"),
    "simpletod": ("dialog-response", "multiwoz"),
    "dialogbert-dailydialog": ("dialog-response", "dailydialog"),
    "cambridge": ("dialog-response", "multiwoz"),
    "tracker-multiwoz": ("dialog-state", "multiwoz"),
    "nlupp-banking": ("multi-label-nlu", None),
}
BUNDLED = ("cambridge", "tracker-multiwoz", "nlupp-banking")


def measure(name: str, open_model: Callable[[], Any], inputs: list[Any]) -> None:
    started = time.perf_counter()
    model = open_model()
    model(inputs[0])
    first = time.perf_counter() - started
    single = statistics.median(seconds(functools.partial(model, one)) for one in inputs[1 : SINGLES + 1])
    print_row(name, first, single, seconds(functools.partial(model, inputs[SINGLES + 1 :])))


for name in sys.argv[1:] or MODELS:
    (task, benchmark), folder, count = MODELS[name], f"model_cards/{name}", 1 + SINGLES + BATCH
    inputs = chats(benchmark, count) if benchmark else [query["text"] for query in queries(count)]
    measure(f"`{name}`", functools.partial(pipeline, task, model=folder), inputs)
    if name in BUNDLED:
        bundle = Path(WORK.name, name)
        with contextlib.redirect_stdout(sys.stderr):
            main(["bundle", folder, str(bundle), "--precision", "int8"])
        measure("As an int8 bundle", functools.partial(manyturn.load, bundle, task), inputs)
