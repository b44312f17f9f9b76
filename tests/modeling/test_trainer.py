"""The recipes' settings for the Trainer, and the Trainer that they make."""

import json

import datasets
import pytest
import torch
from support import ROOT, python
from transformers import TrainingArguments, pipeline
from transformers.pipelines.pt_utils import KeyDataset

from manyturn import ManyturnError, registry
from manyturn.modeling import DialogTrainer, Processor, load_checkpoint
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.modeling.training.recipe_help import TRAINER_SETTINGS, help_text
from manyturn.modeling.training.run import train
from manyturn.scripts.train import RECIPES

POINTER = ROOT / "model_cards/babi-pointer"
SMALL = ["config=generated", "train_limit=32", "eval_limit=4", "eval_splits=test", "hidden_size=8"]


@pytest.fixture
def train_small(run, tmp_path):
    def train_small(recipe, *settings):
        outcome = run("train", recipe, *SMALL, *settings, "--output-dir", tmp_path / "run")
        return outcome, json.loads((tmp_path / "run/results.json").read_text()) if outcome.status == 0 else None

    return train_small


@pytest.mark.parametrize("family", registry.FAMILIES)
def test_every_setting_has_help(family):
    recipe_class = registry.family(family).recipe_class
    assert [name for name in recipe_class.model_fields if not help_text(recipe_class, name)] == []


@pytest.mark.parametrize("name", RECIPES)
def test_help_explains_each_setting_of_a_recipe(name, run):
    settings, shown = read_settings(RECIPES[name]), run("train", name, "--help").out
    fields = registry.family(settings["family"]).recipe_class.model_fields
    assert settings.keys() <= {*fields, *TRAINER_SETTINGS}
    assert [key for key in [*fields, *settings] if f"\n  {key}=" not in shown] == []


@pytest.mark.parametrize(("recipe", "steps"), [("babi-pointer", 3 * 2), ("babi-memn2n", 3 * 4)])
def test_num_train_epochs_replaces_the_recipes_own_length(train_small, recipe, steps):
    outcome, _ = train_small(recipe, "num_train_epochs=3")
    assert f"Trained {steps} steps" in outcome.err
    assert "{'loss'" not in outcome.err + outcome.out


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("babi-pointer", "num_train_epochs=3 max_steps=5", "give only one"),
        ("babi-memn2n", "num_train_epochs=3 max_steps=5", "give only one"),
        ("babi-memn2n", "num_train_epochs=3 passes=5", "give only one"),
        ("babi-pointer", "per_device_train_batch_size=0", "per_device_train_batch_size=0"),
        ("babi-pointer", "gradient_accumulation_steps=-1", "gradient_accumulation_steps=-1"),
        ("babi-pointer", "learning_rate=.nan", "learning_rate=nan"),
        ("babi-pointer", "eval_strategy=no load_best_model_at_end=true", "needs eval_strategy"),
        ("babi-pointer", "max_steps=2 metric_for_best_model=per_dialogue", "did you mean 'per_dialog'"),
        ("babi-pointer", "label_smoothing_factor=0.1", "computes its loss itself"),
        ("babi-pointer", "gradient_checkpointing=true", "cannot recompute"),
        ("babi-pointer", "output_dir=here", "pass --output-dir"),
        ("babi-memn2n", f"init_from={POINTER}", "is a pointer model"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(train_small, recipe, settings, message):
    outcome, _ = train_small(recipe, *settings.split())
    assert outcome.status == 1
    assert message in outcome.err.splitlines()[-1]


@pytest.mark.parametrize(("recipe", "steps"), [("babi-pointer", ["2", "4"]), ("babi-memn2n", ["4", "8"])])
def test_evaluating_each_epoch(train_small, recipe, steps):
    _, results = train_small(recipe, "num_train_epochs=2", "eval_strategy=epoch", "load_best_model_at_end=true")
    assert list(results["validation"]["history"]) == steps


def test_early_stopping_keeps_the_best_step(train_small):
    outcome, results = train_small("babi-pointer", "learning_rate=0", "eval_steps=1", "early_stopping_patience=2")
    assert (list(results["validation"]["history"]), results["validation"]["step"]) == (["1", "2", "3"], 1)
    assert "Stopped early, after 3 of 1,000 steps" in outcome.err


def test_evaluating_does_not_change_the_training(tmp_path):
    settings = {
        "family": "memn2n",
        "config": "generated",
        "train_limit": 32,
        "eval_limit": 4,
        "mask": True,
        "passes": 2,
    }
    for name, extra in {"plain": {}, "watched": {"eval_steps": 2}}.items():
        train(make_recipe(settings | extra), tmp_path / name)
    assert (tmp_path / "plain/model.safetensors").read_bytes() == (tmp_path / "watched/model.safetensors").read_bytes()


def test_a_saved_recipe_can_be_given_early_stopping():
    saved = make_recipe({"family": "pointer"}).model_dump()
    assert not make_recipe(saved).evaluates_in_training
    assert make_recipe(saved, {"early_stopping_patience": "2"}).evaluates_in_training


def test_init_from_says_what_it_keeps_and_what_it_cannot_learn(run, tmp_path):
    dialog = {"user": ["hi", "sing"], "answers": [["hello what can i help you with today"], ["la la"]]}
    (tmp_path / "own.jsonl").write_text(json.dumps(dialog))
    settings = [f"init_from={POINTER}", f"train_file={tmp_path / 'own.jsonl'}", "holdout=0", "max_steps=1"]
    outcome = run("train", "babi-pointer", *settings, "hidden_size=8", "--output-dir", tmp_path / "run")
    assert outcome.status == 0
    assert "keeping the checkpoint's hidden_size=64" in outcome.err
    assert "1 of 2 turns cannot be learnt" in outcome.err


def test_several_gpus_without_a_launcher_are_not_data_parallel(tmp_path):
    arguments = TrainingArguments(tmp_path, per_device_train_batch_size=3, use_cpu=True)
    arguments._n_gpu = 2  # as the library sets it on such a machine
    assert arguments.train_batch_size == 6
    DialogTrainer(load_checkpoint(POINTER).model, arguments, processing_class=Processor.from_pretrained(POINTER))
    assert (arguments.n_gpu, arguments.train_batch_size) == (1, 3)


def test_a_spawned_loader_worker(tmp_path):
    code = f"""
import multiprocessing, sys
from manyturn.scripts.main import main
multiprocessing.set_start_method("spawn")
sys.exit(main(["train", "babi-mask-memn2n", *{SMALL}, "passes=1", "dataloader_num_workers=1", "--json"]))
"""
    assert json.loads(python(code, cwd=tmp_path))["rows"] == 4


def test_a_pipeline_takes_a_key_dataset():
    bot = pipeline("dialog-response", model=str(POINTER))
    chats = [[{"role": "user", "content": text}] for text in ("hello", "good morning", "hi")]
    column = KeyDataset(datasets.Dataset.from_dict({"messages": chats}), "messages")
    assert list(bot(column, batch_size=2)) == bot(chats)
    with pytest.raises(ManyturnError, match="batch_size"):
        bot(chats, batch_size=0)
    with pytest.raises(ManyturnError, match="unknown option 'top_k'"):
        bot(chats, top_k=2)


def test_a_pipeline_follows_its_device_map(monkeypatch):
    def device(device_map):
        return pipeline("dialog-response", model=str(POINTER), device_map=device_map).model.device.type

    monkeypatch.setattr("manyturn.modeling.inference.hardware.best_device", lambda: torch.device("meta"))
    assert [device("auto"), device("cpu"), device({"": "cpu"})] == ["meta", "cpu", "cpu"]
    with pytest.raises(ValueError, match="a single device"):
        device({"words": "cpu", "history": "disk"})


def test_settings_of_an_optimiser_that_is_not_used_are_refused(tiny_encoder, tmp_path):
    own = {"family": "nlu", "backbone": str(tiny_encoder), "train_file": str(ROOT / "docs/examples/cafe.csv")}
    with pytest.raises(ManyturnError, match="adam_beta1 does not apply"):
        train(make_recipe(own | {"adam_beta1": 0.5}), tmp_path)
