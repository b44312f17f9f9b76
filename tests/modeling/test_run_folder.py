"""No run, failed or not, costs an earlier result or a file of the user's."""

import json
import resource
import shutil

import pytest
import torch
from support import ROOT, tiny_recipes
from transformers import Trainer, TrainerCallback

from manyturn import ManyturnError
from manyturn.modeling.pointer.modeling_pointer import PointerModel
from manyturn.modeling.training import run as training
from manyturn.modeling.training.checkpoints import files_under
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.modeling.training.run_folder import RunFolder

SETTINGS = {"family": "pointer", "config": "generated", "train_limit": 60, "eval_limit": 2, "hidden_size": 8}


def recipe(**settings):
    return make_recipe({**SETTINGS, "max_steps": 5, "per_device_train_batch_size": 2, **settings})


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_under(folder)}


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def users_files(folder):
    return {name for name, content in contents(folder).items() if content == b"mine"}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    train(recipe(), folder := tmp_path_factory.mktemp("first"))
    return folder


@pytest.fixture
def finished(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "run")


@pytest.fixture
def at_step(monkeypatch):
    """Have something happen once, in the middle of the next training."""
    actions, fit = {}, training._fit

    class Meddler(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            actions.pop(state.global_step, lambda: None)()

    monkeypatch.setattr(training, "_fit", lambda trainer, folder: trainer.add_callback(Meddler) or fit(trainer, folder))
    return actions.__setitem__


def interrupt():
    raise KeyboardInterrupt


def test_a_second_run_in_the_folder_is_refused(finished, at_step):
    refusals = []

    def second_run():
        with pytest.raises(ManyturnError, match="another run is training") as refusal:
            train(recipe(seed=2), finished, overwrite=True)
        refusals.append(refusal)

    at_step(3, second_run)
    results = train(recipe(seed=1), finished, overwrite=True)
    assert refusals
    assert "seed: 1" in (finished / "recipe.yaml").read_text()
    assert files_under(finished) == sorted([*results["files"], "results.json"])


def test_the_lock_of_a_dead_run_and_a_refused_run_leave_nothing_in_the_way(tmp_path):
    with pytest.raises(ManyturnError, match="no split"):
        train(recipe(eval_splits=["dev"]), tmp_path / "runs/new")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / ".lock").touch()
    with RunFolder(tmp_path).claimed(overwrite=False):
        pass


@pytest.mark.parametrize(
    ("settings", "evidence"),
    [
        ({"learning_rate": 3e5}, "a weight is|the loss is"),
        ({"learning_rate": 3e5, "max_steps": 1, "save_strategy": "no", "logging_strategy": "no"}, "a weight is"),
        ({"learning_rate": 5}, "the loss rose"),
        ({"learning_rate": 3e5, "seeds": [1, 2]}, "a weight is|the loss is"),
    ],
)
def test_a_diverged_run_replaces_nothing(finished, settings, evidence):
    before = contents(finished)
    with pytest.raises(ManyturnError, match=rf"training diverged \(({evidence})"):
        train(recipe(**settings), finished, overwrite=True)
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("family", "settings"),
    [("memn2n", {}), ("dialogbert", {"eval_strategy": "steps", "eval_steps": 1})],
    ids=["hidden by a last phase of reinforcement", "met by an evaluation"],
)
def test_other_ways_to_diverge(family, settings, town, tiny_encoder, tmp_path):
    tiny = tiny_recipes(tmp_path, town, tiny_encoder)[family]
    with pytest.raises(ManyturnError, match="training diverged"):
        train(make_recipe({**tiny, **settings, "learning_rate": 3}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_loss_that_is_not_a_number_is_not_filtered_away(finished, monkeypatch):
    compute = Trainer.compute_loss
    monkeypatch.setattr(Trainer, "compute_loss", lambda *given, **options: compute(*given, **options) + torch.nan)
    with pytest.raises(ManyturnError, match="the loss is nan by step 1"):
        train(recipe(), finished, overwrite=True)


def test_users_files_stay_wherever_they_are(tmp_path, at_step):
    train(recipe(seeds=[0, 1], max_steps=1), tmp_path)
    mine = ["notes.txt", "seed-0/notes.txt", "seed-1/deep/model.safetensors", "unfinished/notes.txt"]
    put(tmp_path, *mine)
    at_step(3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(recipe(), tmp_path, overwrite=True)
    mine += ["unfinished/checkpoint-2/notes.txt", "unfinished/checkpoint-2-copy/model.safetensors"]
    put(tmp_path, *mine)
    at_step(2, lambda: put(tmp_path, "unfinished/checkpoint-1/notes.txt"))
    results = train(recipe(seed=3), tmp_path, overwrite=True)
    mine.append("unfinished/checkpoint-1/notes.txt")
    assert users_files(tmp_path) == set(mine)
    assert files_under(tmp_path) == sorted([*mine, *results["files"], "results.json"])


def test_a_users_file_under_a_name_that_the_run_needs_is_renamed(finished):
    put(finished, "seed-0/README.md", "seed-1")
    train(recipe(seeds=[0, 1], max_steps=1), finished, overwrite=True)
    assert users_files(finished) == {"seed-0/README-kept-1.md", "seed-1-kept-1"}
    assert not (finished / "unfinished").exists()
    assert not (finished / "model.safetensors").exists()
    PointerModel.from_pretrained(finished / "seed-1")


def test_a_run_of_release_0_1_0_is_replaced_whole(stored, tmp_path):
    folder = shutil.copytree(stored / "runs/nlu-seeds", tmp_path / "run")
    put(folder, "seed-0/notes.txt")
    results = train(recipe(max_steps=1), folder, overwrite=True)
    assert files_under(folder) == sorted(["seed-0/notes.txt", *results["files"], "results.json"])


def test_only_the_newest_checkpoints_are_kept(tmp_path, at_step):
    at_step(5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(recipe(), tmp_path)
    assert sorted(path.name for path in tmp_path.glob("unfinished/checkpoint-*")) == ["checkpoint-3", "checkpoint-4"]


def test_a_list_of_files_cannot_reach_outside_the_folder(finished):
    put(finished.parent, "outside.txt")
    results = json.loads((finished / "results.json").read_text())
    (finished / "results.json").write_text(json.dumps(results | {"files": ["../outside.txt"]}))
    with pytest.raises(ManyturnError, match="outside the run folder"):
        train(recipe(max_steps=1), finished, overwrite=True)
    assert (finished.parent / "outside.txt").exists()


@pytest.mark.parametrize("room", [1, 2], ids=["for the weights", "for the optimizer"])
def test_no_room_is_one_line_and_keeps_the_earlier_run(finished, at_step, room):
    before, limits = contents(finished), resource.getrlimit(resource.RLIMIT_FSIZE)
    size = len(before["model.safetensors"]) * room - 1000
    at_step(1, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1])))
    try:
        with pytest.raises(ManyturnError, match="no room to write in"):
            train(recipe(hidden_size=8, disable_tqdm=True), finished, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert before.items() <= contents(finished).items()


def test_a_card_that_was_edited_is_kept(finished):
    train(recipe(), finished, overwrite=True)
    assert [path.name for path in finished.glob("README*")] == ["README.md"]
    put(finished, "README.md")
    train(recipe(), finished, overwrite=True)
    assert users_files(finished) == {"README-kept-1.md"}


@pytest.mark.parametrize("rate", [{"lora_rank": 2, "lora_learning_rate": 3}, {"lora_rank": 0, "learning_rate": 3}])
def test_an_encoder_that_a_high_rate_wiped_out_replaces_nothing(finished, tiny_encoder, rate):
    before = contents(finished)
    own = {"family": "nlu", "backbone": str(tiny_encoder), "train_file": str(ROOT / "docs/examples/cafe.csv")}
    with pytest.raises(ManyturnError, match=r"diverged .* by chance"):
        train(make_recipe(own | rate | {"max_steps": 40}), finished, overwrite=True)
    assert contents(finished) == before


def test_an_edited_card_of_release_0_1_0_is_kept(stored, tmp_path):
    folder = shutil.copytree(min(stored.glob("runs/*/results.json")).parent, tmp_path / "run")
    put(folder, "README.md")
    train(recipe(), folder, overwrite=True)
    assert users_files(folder) == {"README-kept-1.md"}
