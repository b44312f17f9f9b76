import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn import ManyturnError, Schema
from manyturn.metrics.call_f1.replay import TODAY, evaluate_calls
from manyturn.metrics.call_f1.scoring import CallScorer

PAID = {"to": "Ann", "amount": "720", "private": "False"}


def dialog(service="Pay_1", unseen=False):
    intents = [
        {"service": service, "name": "Pay", "transactional": True, "defaults": '{"private": "False"}'},
        {"service": service, "name": "Find", "transactional": False, "defaults": "{}"},
    ]
    calls = [[{"service": service, "name": name, "arguments": json.dumps(PAID)}] for name in ("Find", "Pay")]
    return {
        "domains": [service],
        "unseen_domains": [service] * unseen,
        "service_intents": intents,
        "user": ["pay Ann", "yes"],
        "system": ["Pay Ann $720?", "Done."],
        "frames": [[service]] * 2,
        "calls": calls,
    }


def pay(name="Pay", **changes):
    return {"name": name, "arguments": PAID | changes}


@pytest.mark.parametrize(
    ("turns", "precision", "recall"),
    [
        ([[], [pay()]], 1, 1),
        ([[pay("Find")], {"calls": [pay("Pay_1-Pay")]}], 1, 1),
        ([[], [pay(to="ANN", amount={"amount": 720.0, "currency": "USD"}, private=None)]], 1, 1),
        ([[], [pay(amount=720, private=False)]], 1, 1),
        ([[], [pay(), pay()]], 0.5, 1),
        ([[pay("???")], [pay()]], 0.5, 1),
        ([[pay()], []], 0, 0),
        ([[], [pay(amount=72)]], 0, 0),
        ([[], [pay(to="Anne")]], 0, 0),
        ([[], [pay(to=None)]], 0, 0),
        ([[], [pay(note="rent")]], 0, 0),
        ([[], [pay(private=True)]], 0, 0),
    ],
)
def test_scores(turns, precision, recall):
    scores = CallScorer().score([turns], [dialog()])
    assert (scores["precision"], scores["recall"]) == (precision, recall)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=5))
def test_the_counts_add_up(cases):
    predictions = [[[pay()] * early, [pay()] * timely] for early, timely, _ in cases]
    scores = CallScorer().score(predictions, [dialog(unseen=unseen) for *_, unseen in cases])
    early, timely, unseen = map(sum, zip(*cases))
    assert (scores["untimely_calls"], scores["correct_calls"]) == (early, timely)
    assert scores["f1"] == pytest.approx(2 * timely / (early + timely + len(cases)))
    assert ("unseen_f1" in scores, "seen_f1" in scores) == (unseen > 0, unseen < len(cases))


@pytest.mark.parametrize(
    ("turns", "complaint"),
    [([[]], "1 turns predicted"), ([[], ["Pay"]], "turn 1: .*'name'"), ([[], [pay() | {"arguments": "{"}]], "JSON")],
)
def test_wrong_predictions_are_located(turns, complaint):
    with pytest.raises(ManyturnError, match=f"row 0: .*{complaint}"):
        CallScorer().score([turns], [dialog()])


def test_a_system_gets_the_recorded_words_and_its_dialogues_services():
    schema, given = Schema.from_dict({name: {"slots": ["to"]} for name in ("Pay_1", "Pay_2")}), []

    def system(messages, schema, reference_time):
        given.append(messages)
        assert reference_time == TODAY
        return {"calls": [pay()] if len(messages) == 3 and list(schema.services) == ["Pay_2"] else []}

    scores, predictions = evaluate_calls(system, [dialog("Pay_2", unseen=True), dialog()], schema)
    assert predictions == [[[], [pay()]], [[], []]]
    assert (scores["seen_f1"], scores["unseen_f1"], scores["intervals"]["recall"]) == (0, 1, [0, 1])
    assert [tuple(message.values()) for message in given[1]] == [
        ("user", "pay Ann"),
        ("assistant", "Pay Ann $720?"),
        ("user", "yes"),
    ]
