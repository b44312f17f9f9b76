import json
import shutil
import zipfile

import datasets
import pytest
from support import restaurant_dialog, states_only, train_dialog, untokenized, write_json

from manyturn import ManyturnError, sources
from manyturn.loaders.multiwoz.log_format import locate_spans
from manyturn.loaders.splits import load_split

DIALOGS = {"A1.json": restaurant_dialog(), "B2.json": train_dialog(), "C3.json": restaurant_dialog()}


@pytest.fixture
def load(town):
    return lambda folder, *config, **options: datasets.load_dataset(
        "multiwoz", *config, data_dir=folder and str(folder), db_dir=str(town / "db"), **options
    )


def official_zip(path, inner, ending):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{inner}/data.json", json.dumps(DIALOGS))
        archive.writestr(f"__MACOSX/{inner}/._data.json", "junk")
        archive.writestr(f"{inner}/valListFile.{ending}", "B2.json\n")
        archive.writestr(f"{inner}/testListFile.{ending}", "C3.json\r\n")
    return path


def write_schema_version(folder):
    frames = [{"service": "train", "state": {"slot_values": {"train-leaveat": ["21:00", "9pm"]}}}]
    turns = [
        {"speaker": "USER", "turn_id": "0", "utterance": "After 9pm.", "frames": frames},
        {"speaker": "SYSTEM", "turn_id": "1", "utterance": "Take TR0002.", "frames": []},
    ]
    annotation = {
        "dialog_act": {"Train-Inform": [["trainid", "TR0002"]]},
        "span_info": [["Train-Inform", "trainid", "TR0002", 5, 11]],
    }
    write_json(folder / "dev/dialogues_001.json", [{"dialogue_id": "B2.json", "turns": turns}])
    write_json(folder / "dialog_acts.json", {"B2.json": {"1": annotation}})


def test_a_row(load, town):
    row = load(town, split="train")[0]
    assert (row["dialog_id"], row["domains"], row["version"], row["booked"]) == (
        "train0",
        ["restaurant"],
        "2.1",
        [[], ["restaurant"]],
    )
    assert row["user"][0] == "i'm after cheap thai food, please."
    assert row["user_delex"][0] == "i'm after [value_pricerange] [value_food] food, please."
    assert row["system_delex"] == ["try [value_name], on [value_phone].", "done, your reference is [value_reference]."]
    assert row["state"][1][-1] == {"slot": "restaurant-bookpeople", "values": ["2"]}
    assert row["acts"][1] == [{"domain": "booking", "act": "book", "slot": "ref", "value": "ab12cd34"}]
    assert json.loads(row["goal"])["restaurant"]["reqt"] == ["phone"]
    assert (
        load(town, split="test", delex="classical")[0]["system_delex"][1]
        == "done, your reference is [restaurant_reference]."
    )


def test_copies_of_a_dialogue_agree_and_missing_is_not_empty(load, tmp_path):
    dialog = restaurant_dialog()
    empty = {**dialog, "log": [{**turn, "dialog_act": {}, "span_info": []} for turn in dialog["log"]]}
    write_json(
        tmp_path / "train.json",
        {"a": dialog, "b": untokenized(dialog), "c": untokenized(states_only(dialog)), "d": empty},
    )
    tokenized, plain, bare, blank = load(tmp_path, split="train")
    for column in ("user", "system", "user_delex", "system_delex", "state"):
        assert tokenized[column] == plain[column] == bare[column]
    assert [bare[column] for column in ("goal", "acts", "user_acts", "reference", "booked")] == [None] * 5
    assert blank["acts"] == [[], []]
    assert "[" not in blank["reference"][0]


@pytest.mark.parametrize(
    ("version", "name", "ending"), [("2.1", "MultiWOZ_2.1", "txt"), ("2.4", "MULTIWOZ2.4", "json")]
)
@pytest.mark.parametrize("form", ["zip", "unzipped", "inside", "download"])
def test_official_layouts(load, tmp_path, monkeypatch, version, name, ending, form):
    archive = official_zip(tmp_path / f"{name}.zip", name, ending)
    if form in ("unzipped", "inside"):
        shutil.unpack_archive(archive, tmp_path)
        archive.unlink()
    monkeypatch.setattr(sources, "download", lambda source, file: tmp_path / file)
    splits = load(
        {"inside": tmp_path / name, "download": None}.get(form, tmp_path), version, cache_dir=str(tmp_path / "cache")
    )
    assert {split: rows["dialog_id"][:] for split, rows in splits.items()} == {
        "train": ["a1"],
        "validation": ["b2"],
        "test": ["c3"],
    }


@pytest.mark.parametrize("downloaded", [False, True])
def test_version_2_2_takes_goals_from_2_1(load, town, tmp_path, monkeypatch, downloaded):
    write_schema_version(tmp_path / "MultiWOZ_2.2")
    official_zip(tmp_path / "MultiWOZ_2.1.zip", "MultiWOZ_2.1", "txt")
    monkeypatch.setattr(sources, "download", lambda source, file: tmp_path / file)
    rows = load(None if downloaded else tmp_path, "2.2", split="validation")
    assert rows.features == load(town, split="test").features
    assert rows[0]["state"] == [[{"slot": "train-leaveat", "values": ["21:00", "9pm"]}]]
    assert (rows[0]["reference"], rows[0]["domains"], rows[0]["booked"]) == (["Take [value_id]."], ["train"], [[]])


@pytest.mark.parametrize("zipped", [False, True])
def test_version_2_4_takes_acts_from_their_own_file(load, tmp_path, zipped):
    folder = tmp_path / "MULTIWOZ2.4"
    write_json(folder / "data.json", {name: states_only(dialog) for name, dialog in DIALOGS.items()})
    write_json(folder / "dialogue_acts.json", {"C3": {"1": "No Annotation", "2": {"Booking-Book": [["Ref", "AB"]]}}})
    (folder / "valListFile.json").write_text("B2.json\n")
    (folder / "testListFile.json").write_text("C3.json\n")
    if zipped:
        shutil.make_archive(folder, "zip", tmp_path, folder.name)
        shutil.rmtree(folder)
    splits = load(tmp_path, "2.4")
    assert splits["test"][0]["acts"] == [None, [{"domain": "booking", "act": "book", "slot": "ref", "value": "ab"}]]
    assert splits["train"][0]["acts"] is None


@pytest.mark.parametrize(
    ("value", "start", "end", "reference"),
    [("TR0002", 2, 8, "Take [value_id]."), ("TR0002", 40, 46, "Take [value_id]."), ("TR0009", 2, 8, "Take TR0002.")],
)
def test_a_2_2_span_must_hold_its_value(load, tmp_path, value, start, end, reference):
    write_schema_version(tmp_path)
    spans = {"span_info": [["Train-Inform", "trainid", value, start, end]]}
    write_json(tmp_path / "dialog_acts.json", {"B2.json": {"1": spans}})
    assert load(tmp_path, "2.2", split="validation")[0]["reference"] == [reference]


def test_other_domains_are_kept_or_refused(load, tmp_path):
    dialog = json.dumps(restaurant_dialog()).replace('"restaurant"', '"cafe"')
    write_json(tmp_path / "train.json", {"a": json.loads(dialog)})
    row = load(tmp_path, split="train")[0]
    assert (row["domains"], row["state"][0][0]) == (["cafe"], {"slot": "cafe-food", "values": ["thai"]})
    write_json(tmp_path / "train.json", {"a": json.loads(dialog.replace('"semi"', '"slots"'))})
    with pytest.raises(ManyturnError, match="dialogue a: unknown part of the state of cafe: 'slots'"):
        load(tmp_path)


def test_one_version_never_stands_in_for_another(load, town):
    for folder in (town, town / "2.1"):
        with pytest.raises(ManyturnError, match=r"has no MultiWOZ 2\.4"):
            load(folder, "2.4")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.json", DIALOGS, "needs valListFile"),
        ("test.json", {"X.json": {"goal": {}}}, "dialogue x: no key 'log'"),
        ("test.json", {"X.json": {"log": [{"text": "hi"}]}}, "dialogue x: .*1 turns"),
        ("test.json.zip", {}, "cannot be read"),
    ],
)
def test_bad_files_name_the_place(load, tmp_path, name, content, message):
    write_json(tmp_path / name, content)
    with pytest.raises(ManyturnError, match=message):
        load(tmp_path)


def test_real_samples(real_data, real_multiwoz_test, tmp_path):
    samples = real_data / "multiwoz/samples"
    assert (len(real_multiwoz_test), sum(map(len, real_multiwoz_test["user"]))) == (1000, 7372)
    turns = [turn for dialog in json.loads((samples / "2.1_data.json").read_text()).values() for turn in dialog["log"]]
    assert [span is not None for turn in turns if "span_info" in turn for span in locate_spans(turn, False)] == [
        True
    ] * 60
    for source, target in [
        ("2.1_data.json", "2.1/data.json"),
        ("2.2_dialogues.json", "2.2/train/dialogues_001.json"),
    ] + [(f"{split}ListFile.txt", f"2.1/{split}ListFile.txt") for split in ("val", "test")]:
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(samples / source, tmp_path / target)
    (official,) = datasets.load_dataset("multiwoz", data_dir=str(tmp_path), split="test")
    tokenized = real_multiwoz_test[real_multiwoz_test["dialog_id"][:].index(official["dialog_id"])]
    for column in ("user", "system", "system_delex", "state"):
        assert official[column] == tokenized[column]
    assert len(datasets.load_dataset("multiwoz", "2.2", data_dir=str(tmp_path), split="train")) == 5


def test_one_split_is_prepared_without_reading_the_others(load, town, tmp_path):
    write_json(tmp_path / "2.1/test.json", DIALOGS)
    write_json(tmp_path / "2.1/train.json", {"D4.json": train_dialog()})
    expected = load(tmp_path)["test"].to_list()
    assert list(load(tmp_path, only_split="test")) == ["test"]
    options = {"data_dir": str(tmp_path), "db_dir": str(town / "db")}
    with pytest.raises(ManyturnError, match="no split 'dev' here; it has train, test"):
        load_split("multiwoz", None, "dev", **options)
    (tmp_path / "2.1/train.json").write_text("not JSON")
    assert load_split("multiwoz", None, "test", **options).to_list() == expected
