import json
import os
import shutil
from pathlib import Path

import datasets
import loopback_hub
import pytest
import yaml
from huggingface_hub import DatasetCard, ModelCard, snapshot_download
from support import ROOT, python, tiny_recipes, write_json

from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.scripts.repository import gather

RELEASED = sorted({path.parent for path in ROOT.glob("model_cards/*/*.safetensors")})
ROUND_TRIP = """
import contextlib, io, re, sys
from huggingface_hub import ModelCard
from manyturn.scripts.main import main

def output(card):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(re.search("```python(.*?)```", card.text, re.DOTALL)[1], {})
    return printed.getvalue()

for name in NAMES:
    assert main(["publish", name, f"team/{name}"]) == 0
    published = ModelCard.load(f"team/{name}")
    assert f'model="team/{name}"' in published.text
    assert output(published) == output(ModelCard.load(f"{name}/README.md")) != "", name
"""


@pytest.fixture
def hub(tmp_path):
    """The client reads its settings on import, so it runs in another process."""
    with loopback_hub.serve() as server:
        settings = {"HF_ENDPOINT": server.url, "HF_TOKEN": "hf_dummy", "HF_HUB_DISABLE_XET": "1"}
        caches = {name: str(tmp_path / name) for name in ("HF_HUB_CACHE", "HF_MODULES_CACHE", "HF_EVALUATE_CACHE")}
        server.environment = os.environ | settings | caches | {"HF_EVALUATE_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        yield server


def test_released_models_give_the_same_outputs_by_repository_id(real_data, hub):
    for folder in RELEASED:
        if backbone := yaml.safe_load((folder / "recipe.yaml").read_text()).get("backbone"):
            copy = Path(snapshot_download(backbone, allow_patterns=["config.json", "model.safetensors"]))
            files = {name: (copy / name).read_bytes() for name in ("config.json", "model.safetensors")}
            hub.repos[backbone] = {"private": False, "files": files}
    names = [folder.name for folder in RELEASED]
    python(
        ROUND_TRIP.replace("NAMES", repr(names)),
        cwd=ROOT / "model_cards",
        env=hub.environment | {"MANYTURN_DATA": str(real_data)},
    )
    assert [hub.repos[f"team/{name}"]["private"] for name in names] == [True] * len(names)


def test_exports_metrics_and_visibility(run, hub, tmp_path):
    assert run("export", "permuted_babi", tmp_path / "copy", "num_dialogs=3", "--config", "generated").status == 0
    code = """
import evaluate
from manyturn.scripts.main import main
assert main("publish ssa team/rated --dry-run".split()) == 0
assert main("publish copy team/dialogs".split()) == 0
assert main("publish copy team/dialogs".split()) == 0
assert main("publish multi_answer_acc team/my-accuracy --public".split()) == 0
assert main("publish multi_answer_acc team/my-accuracy --public".split()) == 0
assert main("publish ssa team/my-accuracy".split()) == 1
print(evaluate.load("team/my-accuracy").compute(predictions=[["a", "b"]], references=[[["a"], ["c"]]])["per_turn"])
"""
    printed = python(code, cwd=tmp_path, env=hub.environment)
    assert "rated.py" in printed
    assert printed.endswith("0.5")
    summary = {name: (repo["kind"], repo["private"], len(repo["files"])) for name, repo in hub.repos.items()}
    assert summary == {"team/dialogs": ("dataset", True, 5), "team/my-accuracy": ("space", False, 2)}


@pytest.mark.parametrize("family", ["nlu", "simpletod", "dialogbert"])
def test_nothing_of_this_machine_is_uploaded(family, town, tiny_encoder, tmp_path):
    train(make_recipe(tiny_recipes(tmp_path, town, tiny_encoder)[family]), tmp_path / "run")
    for stray in ("optimizer.pt", ".env"):
        (tmp_path / "run" / stray).write_text("secret")
    files = gather(str(tmp_path / "run"), "team/model").files
    contents = b"".join(one if isinstance(one, bytes) else one.read_bytes() for one in files.values())
    assert not any(text.encode() in contents for text in (str(tmp_path.parent), str(ROOT), '"secret"'))
    assert not files.keys() & {"optimizer.pt", ".env"}
    assert ModelCard(files["README.md"].decode()).data.eval_results


def test_a_public_upload_has_no_copy_of_the_users_tables(stored, tmp_path):
    folder = shutil.copytree(stored / "runs/damd", tmp_path / "run")
    results = json.loads((folder / "results.json").read_text())
    write_json(folder / "results.json", results | {"files": [*results["files"], "tables.json"]})
    write_json(folder / "tables.json", {"customer": [{"name": "private"}]})
    assert "tables.json" in gather(str(folder), "team/model").files
    public = gather(str(folder), "team/model", public=True).files
    assert public.keys() == {"results.json", *json.loads(public["results.json"])["files"]} - {"tables.json"}


def test_what_cannot_be_published(run, tmp_path):
    assert "not a finished run folder" in run("publish", tmp_path, "team/model", "--dry-run").complaint
    assert "no owner" in run("publish", "ssa", "model", "--dry-run").complaint
    assert "hub_token" in run("train", "babi-pointer", "hub_token=hf_secret").complaint
    config = shutil.copytree(ROOT / "model_cards/nlupp-hotels", tmp_path / "run") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"backbone": str(tmp_path)}))
    assert "needs the local backbone" in run("publish", tmp_path / "run", "team/model", "--dry-run").complaint


def test_an_export_loads_without_the_package(run, in_town, tmp_path):
    outcome = run("export", "multiwoz", tmp_path / "copy", "delex=classical")
    assert "Leaving out the config 2.2" in outcome.err
    code = """
import json, sys, datasets
print(json.dumps({split: rows.to_list() for split, rows in datasets.load_dataset("copy", "2.1").items()}))
assert "manyturn" not in sys.modules
"""
    original = datasets.load_dataset("multiwoz", delex="classical")
    assert json.loads(python(code, cwd=tmp_path)) == {split: rows.to_list() for split, rows in original.items()}
    assert "not empty" in run("export", "multiwoz", tmp_path / "copy").complaint


def test_an_export_of_own_dialogues_has_no_licence_or_benchmark_name(run, town, tmp_path):
    assert run("export", "multiwoz", tmp_path / "copy", "--data-dir", town).status == 0
    card = DatasetCard.load(tmp_path / "copy/README.md")
    assert card.data.license is None
    assert "multiwoz" not in card.content.lower()
    assert "2.1/test.parquet" in gather(str(tmp_path / "copy"), "team/dialogs").files


def test_an_export_keeps_every_config(run, real_data, tmp_path):
    assert (
        run(
            "export",
            "nlupp",
            tmp_path / "copy",
            "--data-dir",
            real_data / "nlupp",
            "--config",
            "hotels",
            "--config",
            "all",
        ).status
        == 0
    )
    assert datasets.get_dataset_config_names(str(tmp_path / "copy")) == ["hotels", "all"]
    assert (
        datasets.load_dataset(str(tmp_path / "copy"))["test"].to_list()
        == datasets.load_dataset("nlupp", "hotels")["test"].to_list()
    )


def test_an_upload_replaces_only_our_own_files(in_stored, hub, tiny_encoder, tmp_path):
    adapter = shutil.copytree(in_stored / "runs/simpletod-adapter", tmp_path / "adapter")
    own = shutil.copytree(in_stored / "runs/nlu", tmp_path / "own")
    card = (own / "README.md").read_text()
    (own / "README.md").write_text(card.replace("type: cafe.csv", "type: my cafe (v2).csv"))
    assert loopback_hub.card_errors((own / "README.md").read_text())
    settings = {"family": "nlu", "train_file": "cafe.csv", "backbone": str(tiny_encoder), "max_steps": 1}
    train(make_recipe(settings), tmp_path / "new")
    shutil.copytree(in_stored / "runs/simpletod", tmp_path / "tuned")
    earlier = {path.name: path.read_bytes() for path in adapter.iterdir()}
    hub.repos["team/model"] = {"private": True, "files": earlier | {"NOTES.md": b"mine", ".gitattributes": b""}}
    hub.repos["team/other"] = {"private": True, "files": {"config.json": b"{}"}}
    code = """
from manyturn.scripts.main import main
assert main("publish tuned team/model".split()) == 0
assert main("publish tuned team/other".split()) == 1
assert main("publish own team/own".split()) == 0
assert main("publish new team/private".split()) == 0
assert main("publish new team/public --public".split()) == 0
"""
    python(code, cwd=tmp_path, env=hub.environment)
    tuned = {path.name for path in (tmp_path / "tuned").iterdir()}
    assert hub.repos["team/model"]["files"].keys() == {*tuned, "NOTES.md", ".gitattributes"}
    assert hub.repos["team/model"]["commits"] == 1
    assert hub.repos["team/other"]["files"] == {"config.json": b"{}"}
    assert hub.repos["team/private"]["files"].keys() - hub.repos["team/public"]["files"].keys() == {"seen_rows.npy"}
