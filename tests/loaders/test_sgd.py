import hashlib
import json
import shutil
import zipfile

import datasets
import pytest
from support import write_json

from manyturn import ManyturnError, sources
from manyturn.loaders.sgd import load_schema


def service(name, date="date"):
    slots = [
        {"name": "seats", "description": "Seats", "is_categorical": True, "possible_values": ["1", "2"]},
        {"name": date, "description": "Day", "is_categorical": False, "possible_values": []},
    ]
    return {"service_name": name, "description": name, "slots": slots, "intents": []}


def action(act, slot="", values=(), canonical=None):
    return {"act": act, "slot": slot, "values": list(values), "canonical_values": canonical or list(values)}


def user(text, name, slot_values, actions, spans=(), requested=()):
    state = {"active_intent": "Buy", "requested_slots": list(requested), "slot_values": slot_values}
    frame = {"service": name, "actions": actions, "slots": list(spans), "state": state}
    return {"speaker": "USER", "utterance": text, "frames": [frame]}


def system(text, name, actions, **call):
    frame = {"service": name, "actions": actions, "slots": [], **call}
    return {"speaker": "SYSTEM", "utterance": text, "frames": [frame]}


def dialog(second="Zoos_1"):
    stated = [action("INFORM", "seats", ["2"]), action("INFORM", "date", ["March 2"], ["2019-03-02"])]
    span = {"slot": "date", "start": 11, "exclusive_end": 18}
    call = {"service_call": {"method": "Buy", "parameters": {"seats": "2"}}, "service_results": [{"seats": "2"}]}
    turns = [
        user("2 seats on March 2.", "Ferries_1", {"seats": ["2"], "date": ["March 2"]}, stated, [span]),
        system("Done!", "Ferries_1", [action("NOTIFY_SUCCESS")], **call),
        user("When is the zoo?", second, {}, [action("REQUEST", "date")], requested=["date"]),
        system("For 1 or 2?", second, [action("REQUEST", "seats", ["1", "2"])]),
    ]
    return {"dialogue_id": "1_00000", "services": list(dict.fromkeys(["Ferries_1", second])), "turns": turns}


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "sgd"
    write_json(folder / "train/schema.json", [service("Ferries_1")])
    write_json(folder / "train/dialogues_001.json", [dialog("Ferries_1")])
    for split in ("dev", "test"):
        write_json(folder / split / "schema.json", [service("Ferries_1"), service("Zoos_1")])
        write_json(folder / split / "dialogues_001.json", [dialog()])
    write_json(folder / "sgd_x/data/v2/dev/schema.json", [service("Ferries_12", "when"), service("Zoos_12", "when")])
    return folder


def load(folder, **options):
    return datasets.load_dataset("sgd", data_dir=folder and str(folder), **options)


def test_a_service_that_only_the_test_split_has_can_be_left_out(corpus):
    write_json(corpus / "dev/dialogues_001.json", [dialog(), dialog("Ferries_1")])
    assert load(corpus, leave_out="Zoos_1").num_rows == {"train": 1, "validation": 1, "test": 1}
    with pytest.raises(ManyturnError, match="leave_out: unknown domain 'Zoo_1'; did you mean 'Zoos_1'"):
        load(corpus, leave_out="Zoo_1")


def test_a_row(corpus):
    row = load(corpus, split="test")[0]
    assert (row["domains"], row["unseen_domains"]) == (["Ferries_1", "Zoos_1"], ["Zoos_1"])
    assert row["categorical_slots"] == ["Ferries_1-seats", "Zoos_1-seats"]
    assert (row["user"][0], row["user_delex"][0]) == ("2 seats on March 2.", "[value_seats] seats on [value_date].")
    ferry = [{"slot": "Ferries_1-seats", "values": ["2"]}, {"slot": "Ferries_1-date", "values": ["March 2"]}]
    assert row["state"] == [ferry, ferry]
    assert (row["frames"], row["intents"]) == ([["Ferries_1"], ["Zoos_1"]], [["Buy"], ["Buy"]])
    assert row["requested"] == [[], ["Zoos_1-date"]]
    assert list(row["user_acts"][0][1].values()) == ["Ferries_1", "inform", "date", "March 2", "2019-03-02"]
    acts = [[(act["act"], act["slot"], act["value"]) for act in acts] for acts in row["acts"]]
    assert acts == [[("notify_success", "none", "none")], [("request", "seats", "1"), ("request", "seats", "2")]]
    assert (row["user_spans"][0], row["system_spans"]) == (
        [{"slot": "Ferries_1-date", "start": 11, "end": 18}],
        [[], []],
    )
    ((call,), no_calls) = row["calls"]
    assert (call["name"], json.loads(call["arguments"]), no_calls) == ("Buy", {"seats": "2"}, [])
    assert json.loads(call["results"]) == [{"seats": "2"}]


@pytest.mark.parametrize("form", ["one zip", "a zip a split", "variable", "download"])
def test_every_source_gives_the_same_rows(corpus, tmp_path, monkeypatch, form):
    folder = tmp_path / "zipped"
    if form == "one zip":
        shutil.make_archive(folder / "repository", "zip", tmp_path, "sgd")
    elif form == "a zip a split":
        for part in corpus.iterdir():
            shutil.make_archive(folder / part.name, "zip", part)
    elif form == "variable":
        folder = None
        monkeypatch.setenv("MANYTURN_DATA", str(tmp_path))
    else:
        folder = None
        monkeypatch.setattr(sources, "cache_folder", lambda: tmp_path)
        monkeypatch.setattr(sources, "download", lambda source, file: tmp_path / source / file)
    splits = load(folder, cache_dir=str(tmp_path / "cache"))
    assert {name: rows.to_list() for name, rows in splits.items()} == {
        name: load(corpus, split=name).to_list() for name in ("train", "validation", "test")
    }
    reworded = load_schema("validation", 2, folder)
    assert (list(reworded.services), reworded.slot("Zoos_12-when").type) == (["Ferries_12", "Zoos_12"], "date")


def test_a_partial_copy_says_so(corpus):
    (note,) = sources.incomplete_notes(load(corpus, split="validation"))
    assert "1 of the 20 files of SGD's validation split" in note
    for number in range(2, 21):
        write_json(corpus / f"dev/dialogues_{number:03}.json", [])
    assert sources.incomplete_notes(load(corpus, split="validation")) == []


def test_mistakes_name_their_place(corpus):
    with pytest.raises(ManyturnError, match=r"has no sgd_x/data/v1/test/schema\.json"):
        load_schema("test", 1, corpus)
    write_json(corpus / "train/dialogues_001.json", [dialog("Ferries_1"), dialog()])
    with pytest.raises(ManyturnError, match=r"dialogues_001\.json, dialogue 2: unknown service 'Zoos_1'"):
        load(corpus)
    (corpus / "train/schema.json").unlink()
    with pytest.raises(ManyturnError, match=r"has no train/schema\.json"):
        load(corpus)


def test_real_files_match_their_pins_and_schemas(real_data):
    with zipfile.ZipFile(real_data / "sgd/dev.zip") as archive:
        for name in archive.namelist():
            assert hashlib.sha256(archive.read(name)).hexdigest() == sources.pins()["sgd"]["files"][name]
    rows = datasets.load_dataset("sgd", split="validation", streaming=True).take(200)
    slots = {entry["slot"] for row in rows for state in row["state"] for entry in state}
    assert slots and slots <= set(load_schema("validation").state_slots)
    shapes = [
        [[bool(slot.values) for slot in one.slots.values()] for one in load_schema("test", variant).services.values()]
        for variant in range(6)
    ]
    assert len(shapes[0]) == 21 and shapes == [shapes[0]] * 6
