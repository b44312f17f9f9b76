"""The released base tracker, on wording and schemas that its corpora hardly have."""

import pytest
from support import ROOT
from transformers import pipeline

from manyturn import multiwoz

TABLE = "I want to book a table at a restaurant."
WHEN = "What time would you like the table?"


@pytest.fixture(scope="module")
def tracker(data_root):
    """Like the other tests that download an encoder, these run only where the benchmarks are."""
    return pipeline("dialog-state")


def track(tracker, schema, *utterances):
    messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(utterances)]
    return tracker(messages, schema=schema)


@pytest.mark.parametrize(
    ("utterances", "slot", "value"),
    [
        (["Book me a restaurant table for Friday at 7pm."], "booktime", "7pm"),
        ([TABLE, WHEN, "half past six"], "booktime", "half past six"),
        ([TABLE, "How many people?", "There will be ten of us."], "bookpeople", "10"),
        ([TABLE, "How many people?", "nineteen"], "bookpeople", "nineteen"),
        (
            ["A restaurant in the north, please.", "What kind of food?", "actually, the centre instead"],
            "area",
            "centre",
        ),
    ],
)
def test_everyday_wording(tracker, utterances, slot, value):
    assert track(tracker, multiwoz.load_schema(tables=False), *utterances)["state"]["restaurant"][slot] == value


def test_a_new_schema_needs_no_training(tracker):
    schema = ROOT / "docs/examples/bikes.yaml"
    said = [
        "I'd like to book bikes for Friday.",
        "How many of you are riding?",
        "4",
        "Shall I book 4 bikes for Friday?",
    ]
    output = track(tracker, schema, *said, "Yes. What is their phone number?")
    assert output["state"] == {"bikes": {"day": "Friday", "riders": "4"}}
    assert (output["intent"], output["requested"]) == ("book_bikes", ["bikes-phone"])
    assert {act["act"] for act in output["acts"]} == {"affirm", "request"}


@pytest.mark.parametrize(
    ("utterances", "state"),
    [
        (["I'd like to book bikes for Friday."], {"day": "Friday"}),
        (["Any bikes in the north for under £30?"], {"area": "north", "budget": "£30"}),
        (["I'd like to book bikes.", "Do you want helmets?", "Yes please"], {"helmets": "yes"}),
        (["I'd like to book bikes.", "Do you want helmets?", "No thanks"], {"helmets": "no"}),
        (["Book bikes at cafe velo on Friday for two"], {"shop": "Café Vélo", "day": "Friday", "riders": "two"}),
        (["I want bikes in the north, but not on Friday"], {"area": "north"}),
    ],
)
def test_plain_values_of_a_new_schema_are_kept(tracker, utterances, state):
    assert track(tracker, ROOT / "docs/examples/bikes.yaml", *utterances)["state"] == {"bikes": state}


def test_a_multiwoz_tracker_knows_the_names_in_its_database(data_root):
    tuned = pipeline("dialog-state", model=str(ROOT / "model_cards/tracker-multiwoz"), db_dir=data_root / "multiwoz/db")
    state = track(tuned, None, "I am looking for a hotel called the Acorn.")["state"]
    assert state["hotel"]["name"] == "acorn guest house"
