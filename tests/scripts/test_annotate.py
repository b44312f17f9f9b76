import json
import shutil

import pytest
from support import restaurant_dialog, states_only, train_dialog, write_json

QUICK = ("lora_rank=0", "learning_rate=0.003", "max_steps=150", "holdout=0", "bf16=false")


@pytest.fixture
def corpus(town, tmp_path):
    """The first training dialogue has only its states. The validation split has its wording, with acts."""
    shutil.copytree(town / "db", tmp_path / "db")
    write_json(tmp_path / "2.1/train.json", {"A1.json": states_only(restaurant_dialog()), "A2.json": train_dialog()})
    write_json(tmp_path / "2.1/val.json", {f"V{number}.json": restaurant_dialog() for number in range(3)})
    return tmp_path


def test_only_what_is_missing_is_labelled_and_the_labels_are_cached(run, corpus, tiny_encoder):
    output = corpus / "labels.jsonl"
    command = ("annotate", output, "--data-dir", corpus, f"backbone={tiny_encoder}", *QUICK)
    first = run(*command)
    assert (first.status, first.out) == (0, "")
    assert "Model-labelling" in first.err
    assert "2 dialogues" in first.err.splitlines()[-1]
    written = output.read_text()
    labelled, untouched = map(json.loads, written.splitlines())
    assert labelled["model_labelled"] == ["acts", "user_acts", "booked"]
    assert {"domain": "booking", "act": "book", "slot": "ref", "value": ""} in labelled["acts"][1]
    assert labelled["booked"] == [[], ["restaurant"]]
    assert untouched["model_labelled"] == []
    assert any(act["value"] for act in untouched["acts"][0])

    assert "Model-labelling" not in run(*command).err
    assert output.read_text() == written
    run(*command, "--limit", 1)
    assert output.read_text().splitlines() == written.splitlines()[:1]


def test_mistakes_are_named_and_nothing_is_written(run, corpus):
    command = ("annotate", corpus / "labels.jsonl", "--data-dir", corpus)
    assert "backbone" in run(*command, "backbon=x").complaint
    assert "dev" in run(*command, "--split", "dev2").complaint
    write_json(corpus / "2.1/val.json", {"V.json": states_only(restaurant_dialog())})
    assert "no dialogue has acts to train a tagger on" in run(*command).complaint
    assert not (corpus / "labels.jsonl").exists()
