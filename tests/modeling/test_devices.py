"""Every family in two processes, and in bf16."""

import json
import math
import os
import socket
import subprocess
import sys

import pytest
import torch
from support import tiny_recipes, write_json

from manyturn import registry
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train

TRAIN_ALL = """
import json, sys
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.scripts.main import main

for name, settings in json.load(open("recipes.json")).items():
    train(make_recipe(settings | {"disable_tqdm": True, "logging_strategy": "no"}), name)
sys.exit(main(["evaluate", "pointer", "--limit", "1", "--json", "--predictions", "one.jsonl"]))
"""


def figures(scores):
    return {name: value for name, value in scores.items() if isinstance(value, int | float)}


@pytest.fixture(scope="module")
def recipes(tmp_path_factory, town, tiny_encoder):
    return tiny_recipes(tmp_path_factory.mktemp("recipes"), town, tiny_encoder)


@pytest.fixture(scope="module")
def two_processes(recipes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    write_json(folder / "recipes.json", recipes)
    (folder / "train_all.py").write_text(TRAIN_ALL)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port {port} train_all.py"
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, *launch.split()],
        cwd=folder,
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return folder, done.stdout


@pytest.mark.parametrize("family", registry.FAMILIES)
def test_two_processes_score_as_one_does(two_processes, family, run):
    folder = two_processes[0] / family
    results = json.loads((folder / "results.json").read_text())
    assert results["hardware"]["processes"] == 2
    alone = run("evaluate", folder, "--limit", 7, "--json").json
    assert figures(alone) == pytest.approx(figures(results["scores"]["test"]), rel=1e-4, abs=1e-6)


def test_results_are_printed_once_even_with_more_processes_than_rows(two_processes):
    folder, output = two_processes
    assert output.count('"rows": 1}') == len((folder / "one.jsonl").read_text().splitlines()) == 1


def test_accelerate_launch(tmp_path):
    train = "train babi-pointer config=generated max_steps=2 train_limit=50 eval_limit=5 eval_splits=test --json"
    launch = f"-m accelerate.commands.launch --num_processes 1 -m manyturn.scripts {train}"
    done = subprocess.run([sys.executable, *launch.split()], cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(done.stdout)["rows"] == 5


@pytest.mark.parametrize("family", registry.FAMILIES)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_training_and_decoding_in_bf16(recipes, family, device, tmp_path):
    if torch.cuda.is_available() != (device == "cuda"):
        pytest.skip("needs a GPU" if device == "cuda" else "runs on the GPU instead")
    results = train(make_recipe(recipes[family] | {"bf16": True, "bf16_eval": True}), tmp_path)
    assert (results["hardware"]["device"], results["hardware"]["bf16"]) == (device, True)
    assert all(map(math.isfinite, [*results["loss"].values(), *figures(results["scores"]["test"]).values()]))
    assert {"training.svg", "scores.svg"} <= set(results["files"])
