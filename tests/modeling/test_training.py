import json

import pytest
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from transformers import Trainer

from manyturn import ManyturnError
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.modeling.training.run import train
from manyturn.scripts.train import RECIPES

SETTINGS = {
    "family": "pointer",
    "config": "generated",
    "train_limit": 60,
    "eval_limit": 10,
    "max_steps": 10,
    "hidden_size": 8,
}


@pytest.mark.parametrize("name", RECIPES)
def test_built_in_recipes_are_valid_and_survive_saving(name, tmp_path):
    needed = {"nlu": {"train_file": "a.csv"}, "assistant": {"schema": "a.yaml"}}
    recipe = make_recipe(read_settings(RECIPES[name]), needed.get(name))
    (tmp_path / "recipe.yaml").write_text(recipe.to_yaml())
    assert make_recipe(read_settings(tmp_path / "recipe.yaml")) == recipe


def test_overrides_take_their_settings_types():
    recipe = make_recipe(
        SETTINGS, {"learning_rate": "1e-4", "data_dir": "007", "eval_splits": "test,test_oov", "bf16": "auto"}
    )
    assert (recipe.learning_rate, recipe.data_dir, recipe.eval_splits) == (1e-4, "007", ["test", "test_oov"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"learning_rat": "1"}, "did you mean 'learning_rate'"),
        ({"max_steps": "many"}, "max_steps='many'"),
        ({"hidden_size": "0"}, "hidden_size"),
        ({"family": "x"}, "unknown model family"),
        ({"family": None}, "needs a line such as 'family: nlu'"),
    ],
)
def test_bad_overrides(overrides, message):
    with pytest.raises(ManyturnError, match=message):
        make_recipe(SETTINGS, overrides)


def test_the_run_folder(tmp_path):
    results = train(make_recipe(SETTINGS), tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["scores"] == results["scores"]
    assert {path.name for path in tmp_path.iterdir()} == {"results.json", *results["files"]}
    assert {"README.md", "config.json", "model.safetensors", "recipe.yaml", "tokenizer.json"} <= set(results["files"])
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results[0].metric_value == round(results["scores"]["test"]["per_turn"], 4)
    assert "not benchmark results" in card.text
    assert card.data.eval_results[0].dataset_split == "test[:10]"
    assert "Trained on 60 dialogues of `permuted_babi/generated`" in card.text
    assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ManyturnError, match="neither empty nor a run folder"):
        train(make_recipe(SETTINGS), tmp_path, overwrite=True)
    train(make_recipe(SETTINGS), tmp_path / "run")
    (tmp_path / "notes.txt").rename(tmp_path / "run/notes.txt")
    with pytest.raises(ManyturnError, match="holds a finished run"):
        train(make_recipe(SETTINGS), tmp_path / "run")
    train(make_recipe(SETTINGS, {"seed": "1"}), tmp_path / "run", overwrite=True)
    assert "seed: 1" in (tmp_path / "run/recipe.yaml").read_text()
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_a_run_killed_while_saving_resumes_to_the_same_weights(tmp_path, monkeypatch, capsys):
    save = Trainer._save_optimizer_and_scheduler

    def die_at_step_six(trainer, folder):
        if trainer.state.global_step == 6:
            raise KeyboardInterrupt
        save(trainer, folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_save_optimizer_and_scheduler", die_at_step_six)
        train(make_recipe(SETTINGS), tmp_path / "killed")
    (started,) = (tmp_path / "killed").rglob("started.json")
    settings = json.loads(started.read_text())
    del settings["seed"]  # as if the setting had been added since
    started.write_text(json.dumps(settings))
    with pytest.raises(ManyturnError, match="differs in seed"):
        train(make_recipe(SETTINGS, {"seed": "1"}), tmp_path / "killed")
    for name in ("killed", "whole"):
        train(make_recipe(SETTINGS), tmp_path / name)
    assert "checkpoint-4" in capsys.readouterr().err
    resumed, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole"))
    assert all(resumed[name].allclose(whole[name], atol=1e-6) for name in whole)


def test_report_to_reaches_the_tracker(tmp_path, monkeypatch):
    from transformers import TrainerCallback
    from transformers.integrations.integration_utils import INTEGRATION_TO_CALLBACK

    logged = []

    class Tracker(TrainerCallback):
        def on_log(self, args, state, control, logs=None, **kwargs):
            logged.append(logs)

    monkeypatch.setitem(INTEGRATION_TO_CALLBACK, "wandb", Tracker)
    train(make_recipe(SETTINGS, {"report_to": "wandb"}), tmp_path)
    assert "loss" in logged[0]
