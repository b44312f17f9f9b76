import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn import ManyturnError
from manyturn.states import StateReader

SLOTS = {"Bikes_1": ["area", "start_day"], "car-hire": ["kind"]}
VALUE = st.sampled_from(["north", "the e-bike hut", "4", "dontcare", "9:30", "b & b"])
TRIPLES = st.lists(
    st.tuples(st.sampled_from([("Bikes_1", "area"), ("Bikes_1", "start_day"), ("car-hire", "kind")]), VALUE),
    unique_by=lambda entry: entry[0],
).map(lambda entries: [(*slot, value) for slot, value in entries])


def nested(triples):
    return {domain: {slot: value for own, slot, value in triples if own == domain} for domain, _, _ in triples}


def flat(triples):
    return {f"{domain}-{slot}": value for domain, slot, value in triples}


FORMS = [
    nested,
    flat,
    lambda triples: triples,
    lambda triples: list(flat(triples).items()),
    lambda triples: {"response": "hi", "state": nested(triples)},
    lambda triples: json.dumps({"belief_state": flat(triples)}),
    lambda triples: {name.upper().replace("-", " "): f" {value.upper()}" for name, value in flat(triples).items()},
    lambda triples: {"Bikes_1-x": None, "Bikes_1-y": "", "Bikes_1-z": float("nan"), "Bikes_1-w": []} | flat(triples),
    lambda triples: [{"slot": name, "values": np.array([value, "other"])} for name, value in flat(triples).items()],
    lambda triples: [{"service": domain, "slot": slot, "value": value} for domain, slot, value in triples],
    lambda triples: {"slot": list(flat(triples)), "values": [[value] for *_, value in triples]},
    lambda triples: " ".join(f"{name} {value}" for name, value in flat(triples).items()),
    lambda triples: [f"{name}: {value}" for name, value in flat(triples).items()],
    lambda triples: " , ".join(f"{domain} {slot.replace('_', ' ')} {value}" for domain, slot, value in triples),
]


@given(TRIPLES)
def test_every_form_is_the_same_state(triples):
    reader = StateReader(SLOTS)
    assert [reader.read(form(triples)) for form in FORMS] == [nested(triples)] * len(FORMS)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (None, "a state such as"),
        ({"response": "hi"}, "no state"),
        ({"a": {"b": {"c": "d"}}}, "a-b to be text"),
        ({3: "x"}, "name of a domain or slot"),
        ([{"area": "x"}], "or a belief string"),
        ('{"a-b": ', "valid JSON"),
        ("bikes_1 start day", "domain slot value"),
        ("bikes_1-area bikes_1-start_day friday", "domain slot value"),
        ("bikes_1-area north bikes_1-start_day", "domain slot value"),
        ("bikes_1 area north bikes_1 start day friday", "comma is missing before 'bikes_1 start"),
        pytest.param("a-b c " * 6000, "the limit is 10,000", id="too long"),
        ({"slot": ["a-b"], "values": []}, "lists of one length"),
    ],
)
def test_what_is_not_understood_is_an_error(state, message):
    with pytest.raises(ManyturnError, match=message):
        StateReader(SLOTS).read(state)


def test_a_gold_belief_string_in_doubt_needs_commas():
    with pytest.raises(ManyturnError, match="'cars-kind' may be a slot or part of a value"):
        StateReader().learn("bikes-area north cars-kind van")
    assert len(StateReader().learn("bikes-area north, cars-kind van")) == 2
    assert len(StateReader().learn("bikes-area north bikes-kind e-bike")) == 2


@given(st.text("ab-, :{[", max_size=20))
def test_any_text_is_read_or_refused(text):
    try:
        entries = StateReader().entries(text)
    except ManyturnError:
        return
    kept = "".join(domain + slot + values[0] for (domain, slot), values in entries)
    assert [letter for letter in kept if letter.isalpha()] == [letter for letter in text if letter.isalpha()]


@pytest.mark.parametrize(
    "state",
    [
        "hotel-area north | hotel-stars 4",
        "hotel-area: north; hotel-stars: 4",
        '```json\n{"hotel-area": "north", "hotel-stars": 4}\n```',
        {"hotel": {"area": "north", "stars": 4, "name": "N/A", "type": "null"}},
    ],
)
def test_states_as_chat_models_write_them(state):
    assert StateReader({"hotel": ["area", "stars"]}).read(state) == {"hotel": {"area": "north", "stars": "4"}}


@pytest.mark.parametrize(
    ("state", "message"),
    [('{"a-b": "c", "a-b": "d"}', "appears twice"), ("[hotel] area north", "'domain slot value' in a belief string")],
)
def test_text_that_is_no_state(state, message):
    with pytest.raises(ManyturnError, match=message):
        StateReader().read(state)
