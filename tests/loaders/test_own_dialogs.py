import json
import unicodedata

import datasets
import pytest
from support import ROOT, write_json, write_lines

from manyturn import ManyturnError, Schema, multiwoz
from manyturn.loaders.own_dialogs import read_dialogs
from manyturn.schema import Database

DATABASE = Database(Schema.load(ROOT / "docs/examples/bikes.yaml"))
FIRST = {"user": "Anything in the North?", "system": "Try Spokes.", "state": {"area": "North"}}
SECOND = {
    "user": "Yes, with helmets.",
    "system": "Booked: K7Q2MX.",
    "state": {"bikes": {"area": "north", "Helmets": True}},
}


@pytest.fixture
def read(tmp_path):
    return lambda *records, database=DATABASE: read_dialogs(write_lines(tmp_path / "own.jsonl", records), database)


def frames(turn, slot_values):
    state = {"service": "bikes", "state": {"slot_values": slot_values}}
    return [
        {"speaker": "USER", "utterance": turn["user"], "frames": [state]},
        {"speaker": "SYSTEM", "utterance": turn["system"], "frames": []},
    ]


def test_a_row_has_the_columns_of_multiwoz(read, town):
    (row,) = read({"id": 7, "turns": [FIRST, SECOND]})
    assert row.keys() == datasets.load_dataset("multiwoz", data_dir=str(town), split="test").features.keys()
    assert (row["dialog_id"], row["domains"], row["acts"], row["booked"]) == ("7", ["bikes"], None, None)
    assert row["user_delex"] == ["anything in the [value_area]?", "yes, with helmets."]
    assert row["system_delex"] == ["try [value_shop].", "booked: [value_reference]."]
    assert row["state"][1] == [
        {"slot": "bikes-area", "values": ["north"]},
        {"slot": "bikes-helmets", "values": ["yes"]},
    ]


@pytest.mark.parametrize(
    "records",
    [
        [{key: [FIRST[key], SECOND[key]] for key in FIRST}],
        [{"dialog_id": 1, **FIRST, "note": "mine"}, {"dialog_id": 1, **SECOND}],
        [
            {
                "dialogue_id": "1",
                "turns": frames(FIRST, {"area": ["north"]})
                + frames(SECOND, {"bikes-area": ["north"], "bikes-helmets": ["yes"]}),
            }
        ],
    ],
    ids=["parallel lists", "a turn a line", "schema-guided"],
)
def test_every_layout_gives_the_same_row(read, records):
    assert read(*records) == read({"turns": [FIRST, SECOND]})


def test_decomposed_accents_and_the_order_of_keys_change_nothing(read):
    turn = {"id": 1, "user": "Is Café Vélo open?", "system": "Yes.", "state": {"shop": "Café Vélo", "area": "south"}}
    decomposed = json.loads(unicodedata.normalize("NFD", json.dumps(turn, ensure_ascii=False, sort_keys=True)))
    assert read(decomposed) == read(turn)


def test_acts_mark_values_and_bookings(read):
    offer = {**FIRST, "system": "Try Saddles.", "acts": [{"act": "OFFER", "slot": "Shop", "value": "Saddles"}]}
    (row,) = read({"turns": [offer, {**SECOND, "acts": [{"act": "notify_success"}]}]})
    assert row["acts"][0] == [{"domain": "bikes", "act": "offer", "slot": "shop", "value": "saddles"}]
    assert (row["system_delex"][0], row["booked"]) == ("try [value_shop].", [[], ["bikes"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": {"boats-area": "north"}}, "unknown service 'boats'"),
        ({"state": {"aera": "north"}}, "did you mean 'area'"),
        ({"state": {"phone": "1"}}, "no intent of the schema takes bikes-phone"),
        ({"state": {"helmets": "two"}}, "choose from no, yes"),
        ({"state": {"area": "north", "bikes-area": "south"}}, "bikes-area twice"),
        ({"state": None}, "no state"),
        ({"system": None}, "the system's words"),
        ({"act": []}, "did you mean 'acts'"),
        ({"acts": ["offer"]}, "expected an act"),
        ({"acts": [{"act": "offer", "slot": "colour"}]}, "unknown slot of bikes 'colour'"),
    ],
)
def test_a_mistake_names_its_line_and_turn(read, change, message):
    with pytest.raises(ManyturnError, match=rf"own\.jsonl, line 2, turn 2: .*{message}"):
        read({"turns": [FIRST]}, {"turns": [FIRST, SECOND | change]})


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"user": ["a", "b"], "system": ["c"], "state": [{}, {}]}], "line 1: 'user' has 2 turns and 'system' has 1"),
        ([{"messages": []}], "line 1: no 'user'"),
        ([FIRST], "needs a 'dialog_id'"),
        ([{"id": name, **FIRST} for name in "aba"], "line 3: the id 'a' is also that of .*line 1"),
    ],
)
def test_a_wrong_layout_is_refused(read, records, message):
    with pytest.raises(ManyturnError, match=message):
        read(*records)


def test_saved_multiwoz_rows_read_back(town, tmp_path):
    rows = datasets.load_dataset("multiwoz", data_dir=str(town), split="test").to_list()
    assert read_dialogs(write_json(tmp_path / "rows.json", rows), multiwoz.Database.load(town / "db")) == rows


def test_real_multiwoz_rows_read_back(real_data, real_multiwoz_test, tmp_path):
    rows = real_multiwoz_test.to_list()
    read = read_dialogs(write_lines(tmp_path / "rows.jsonl", rows), multiwoz.Database.load(real_data / "multiwoz/db"))
    assert read == rows
