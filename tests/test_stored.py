"""What users stored with an earlier release still opens, and gives what it gave."""

import json
import tarfile

import datasets
import pytest
from support import ROOT
from transformers import pipeline

import manyturn
from manyturn.scripts.repository import gather

RUNS = [
    *("pointer", "memn2n", "nlu", "nlu-adapter", "nlu-seeds/seed-0", "nlu-seeds/seed-1", "nlu_mlp", "nlu_qa"),
    *("nlu_qa-adapter", "simpletod", "simpletod-adapter", "damd", "dialogbert"),
]


def assert_holds(found, recorded, tolerance=1e-4):
    """Later releases may add keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value, tolerance)
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert found == pytest.approx(recorded, abs=tolerance)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_the_same_answer(in_stored, name):
    asked = json.loads((in_stored / "answers.json").read_text())[f"runs/{name}"]
    answer = pipeline(asked["pipeline"], model=f"runs/{name}")(asked["input"], **asked["options"])
    if "generated" in answer:  # these tiny models write nonsense, which is not passed on to the user
        assert answer["replaced"]
        answer |= answer["generated"]
        del asked["answer"]["response"]
    assert_holds(answer, asked["answer"])


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_scored_from_its_own_recipe(in_stored, name, run):
    recorded = json.loads((in_stored / "runs" / name / "results.json").read_text())["scores"]["test"]
    # The three splits of the invented town there are the same, and that release scored them all the same.
    scores = run("evaluate", f"runs/{name}", "--limit", recorded["rows"], "--keep-seen", "--json").json
    kept = recorded.keys() & {"rows", "per_turn", "f1", "perplexity", "bleu"}
    assert len(kept) > 1
    assert ("seen_rows_scored" in scores) == name.startswith(("simpletod", "damd"))
    assert {key: scores[key] for key in kept} == pytest.approx({key: recorded[key] for key in kept}, rel=1e-3)


def test_bundles_of_format_1_give_the_same_answers(tmp_path):
    with tarfile.open(ROOT / "tests/stored/bundles-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    recorded = json.loads((tmp_path / "answers.json").read_text())
    assert len(recorded) > 3
    for name, asked in recorded.items():
        answer = manyturn.load(tmp_path / name, asked["task"])(asked["input"], **asked["options"])
        assert_holds(answer, asked["answer"], 0.01)  # 8-bit rounding differs a little between processors


def test_runs_and_exports_can_still_be_published(in_stored):
    assert "model.safetensors" in gather("runs/damd", "team/model").files
    assert "generated/test.parquet" in gather("export", "team/dialogs").files
    assert len(datasets.load_dataset("export", "generated", split="test")) == 3
