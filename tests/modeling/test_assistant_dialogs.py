"""The dialogues that an assistant is tuned on."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from manyturn import Schema
from manyturn.modeling.assistant.dialogs import simulated_dialogs
from manyturn.modeling.assistant.grammar import Grammar, rules
from manyturn.modeling.assistant.roles import roles_of
from manyturn.modeling.tracker.words import value_key

BIKES = Schema.load(ROOT / "docs/examples/bikes.yaml")
CLINIC = Schema.load(ROOT / "docs/examples/clinic.yaml")
VAN_SLOTS = {
    "origin": "city where the van is collected",
    "destination": "city where the van is left",
    "pickup_date": "day of collection",
    "return_date": "day on which the van comes back",
    "adults": {"description": "number of adults", "type": "count"},
    "children": {"description": "number of children", "type": "count"},
    "driver": {"description": "name of the customer"},
    "has_trailer": {"values": ["yes", "no"]},
}
VANS = Schema.from_dict(
    {"vans": {"slots": VAN_SLOTS, "intents": {"hire_van": {"required": list(VAN_SLOTS), "transactional": True}}}}
)


def informs(rows):
    """Each value that a user gave, with the message and the reply's acts before it."""
    for row in rows:
        for text, acts, asked in zip(row["user"], row["user_acts"], [[], *row["acts"]]):
            yield from ((act, text, asked) for act in acts if act["act"] == "inform")


def test_every_rule_can_be_said_in_full():
    grammar = Grammar(random.Random(0))
    fields = set(re.findall(r"\{(\w+)\}", str([wording for own in rules().values() for wording in own])))
    for rule in rules():
        for _ in range(40):
            text = grammar.say(rule, **dict.fromkeys(fields, "x"))
            assert text, rule
            assert not re.search(r"[()<>{}|]", text), rule


@settings(max_examples=30, derandomize=True)
@given(st.text("ab(|){}<>\\", min_size=1))
def test_a_value_is_never_read_as_a_wording(value):
    assert value in Grammar(random.Random(0)).say("origin", v=value)


def test_roles_follow_from_names_and_descriptions():
    roles = {name: role.name for name, role in roles_of(VANS.services["vans"]).items()}
    assert roles == {
        "origin": "origin",
        "destination": "destination",
        "pickup_date": "start_date",
        "return_date": "end_date",
        "adults": "people",
        "children": "count",
        "driver": "person",
        "has_trailer": "with",
    }


@pytest.mark.parametrize("schema", [BIKES, CLINIC, VANS], ids=["a table", "no table", "slots alike"])
def test_every_slot_is_taught_with_values_that_were_said(schema):
    rows = simulated_dialogs(schema, 300, seed=0)
    assert {f"{act['domain']}-{act['slot']}" for act, _, _ in informs(rows)} == set(schema.state_slots)
    for act, text, _ in informs(rows):
        assert act["value"] in ("yes", "no", "dontcare") or value_key(act["value"]) in value_key(text)
    assert {"confirm", "request"} <= {act["act"] for row in rows for acts in row["acts"] for act in acts}


def test_a_count_that_was_not_asked_for_says_what_it_counts():
    counts = [one for one in informs(simulated_dialogs(VANS, 400, seed=1)) if one[0]["slot"] == "children"]
    unasked = [text for _, text, asked in counts if not any(act["slot"] == "children" for act in asked)]
    assert len(unasked) > 10
    # A correction may name the old value in place of the slot.
    assert sum("child" in text.lower() for text in unasked) > 0.85 * len(unasked)


def test_a_seed_gives_the_same_dialogues():
    assert simulated_dialogs(CLINIC, 60, 3) == simulated_dialogs(CLINIC, 60, 3) != simulated_dialogs(CLINIC, 60, 4)


def test_a_large_service_gets_fewer_turns():
    slots = {f"extra_{number}": {"values": ["red", "blue"]} for number in range(120)}
    large = Schema.from_dict(
        {"paint": {"slots": slots, "intents": {"mix": {"optional": list(slots), "transactional": True}}}}
    )
    ordinary, fewer = (sum(len(row["user"]) for row in simulated_dialogs(one, 200, 0)) for one in (BIKES, large))
    assert fewer < ordinary / 3


@pytest.mark.parametrize(
    "service",
    [
        {"intents": {"ring": {"transactional": True}}},
        {"slots": {"a": ""}, "intents": {"x": {"required": ["a"]}}},
        {
            "slots": {"größe": {"values": ["大", "(b|c)"]}},
            "intents": {"book": {"optional": ["größe"], "examples": ["Go!"]}},
        },
        {"slots": {"count": {"type": "count", "bound": "lower"}}, "table": [{"id": "a", "count": 1}], "key": "id"},
    ],
    ids=["no slots", "no descriptions", "odd values", "a bound"],
)
def test_bare_schemas_are_simulated(service):
    if "table" in service:
        service = service | {"slots": {"id": "", **service["slots"]}, "intents": {"find": {"required": ["count"]}}}
    rows = simulated_dialogs(Schema.from_dict({"s": service}), 80, 0)
    assert any(intents not in ([], ["NONE"]) for row in rows for intents in row["intents"])
