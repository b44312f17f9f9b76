"""`manyturn train assistant`, from the base tracker."""

import json
import shutil

import pytest
import torch
from support import ROOT, write_bike_dialogs
from transformers import pipeline

from manyturn.modeling.assistant.freezing import fold_lowest
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.modeling.training.run import train
from manyturn.scripts.train import RECIPES

BIKES = ROOT / "docs/examples/bikes.yaml"
QUESTION = [{"role": "user", "content": "Find me a cargo bike in the centre"}]


def recipe(name="assistant", **settings):
    return make_recipe(read_settings(RECIPES[name]) | {"simulated_turns": 40, "goals": 2, "bf16": False} | settings)


@pytest.fixture(scope="module")
def trained(data_root, tmp_path_factory):
    """A run folder, whose schema and table are gone."""
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("run")
    for name in ("bikes.yaml", "bikes.csv"):
        shutil.copy(BIKES.with_name(name), source)
    train(recipe(schema=str(source / "bikes.yaml")), folder)
    shutil.rmtree(source)
    return folder


def test_the_run_folder_serves_both_tasks_on_its_own(trained):
    assert "Freewheel" in pipeline("dialog-response", model=str(trained))(QUESTION)["response"]
    state = pipeline("dialog-state", model=str(trained))(QUESTION)["state"]
    assert state == {"bikes": {"kind": "cargo", "area": "centre"}}


def test_a_table_can_be_edited_without_training_again(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    tables = folder / "tables.json"
    tables.write_text(tables.read_text("utf-8").replace("Freewheel", "Dynamo"), "utf-8")
    assert "Dynamo" in pipeline("dialog-response", model=str(folder))(QUESTION)["response"]


def test_the_card_says_that_its_data_and_its_users_were_simulated(trained):
    scores = json.loads((trained / "results.json").read_text())["scores"]
    assert list(scores) == ["simulated_users"]
    assert scores["simulated_users"]["rows"] == 2
    card = (trained / "README.md").read_text("utf-8")
    assert "were simulated from the schema" in card
    assert "simulated from `bikes.yaml`" in card and "2 goals" in card and "own data" not in card.lower()
    assert 'pipeline("dialog-response"' in card


def test_only_the_layers_above_the_frozen_ones_learn(trained):
    base, tuned = (load_checkpoint(name).model.state_dict() for name in ("tracker-base", trained))
    changed = {name for name in base if "lora" in name and not base[name].equal(tuned[name])}
    assert {name.split(".")[3] for name in changed} == {"4", "5"}


def test_folding_the_frozen_layers_changes_no_output(data_root):
    builder = make_builder(recipe(schema=str(BIKES)))
    model, ids = builder.start([]).model.train(), torch.arange(2000, 2080).view(2, 40)
    before = model.encode(ids).states
    fold_lowest(model, 4, torch.float32)
    torch.testing.assert_close(model.encode(ids).states, before, atol=1e-4, rtol=1e-4)


def test_own_dialogues_join_the_simulated_ones_and_only_they_are_scored(tmp_path):
    corpus = make_builder(recipe(schema=str(BIKES), train_file=str(write_bike_dialogs(tmp_path / "own.jsonl")))).corpus
    training, test = corpus.load_training()[0].rows, corpus.load_split("test").rows
    own = [row for row in training if "simulated" not in row]
    assert (len(own), len(test)) == (5, 1)
    assert len(training) > len(own)
    assert "simulated" not in test[0]


def test_cambridge_keeps_no_copy_of_the_database(data_root, town, tmp_path):
    train(recipe("cambridge", db_dir=str(town / "db"), goals=0, max_steps=1), tmp_path)
    assert not (tmp_path / "tables.json").exists()
    assistant = pipeline("dialog-response", model=str(tmp_path), db_dir=str(town / "db"))
    assert "north star diner" in assistant([{"role": "user", "content": "Find me a greek restaurant"}])["response"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ([], "name yours with schema=FILE"),
        (["schema=missing.yaml"], "missing.yaml"),
        (["schema=plain.yaml"], "plain.yaml: an assistant needs 'intents'"),
        (["schema=plain.yaml", "dataset=sgd"], "for a benchmark, train a tracker"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(settings, complaint, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.yaml").write_text("shop:\n  slots: {area: part of town}\n")
    assert complaint in run("train", "assistant", *settings).complaint
    assert not (tmp_path / "runs/assistant").exists()
