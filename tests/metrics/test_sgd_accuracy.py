import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_lines

from manyturn import ManyturnError
from manyturn.metrics import bootstrap
from manyturn.metrics.sgd_accuracy.scoring import SgdScorer


def dialog(*turns, **columns):
    """Each turn is a flat gold state, its frames' intents, and its requested slots."""
    return {
        "dialog_id": "1_00000",
        "domains": ["Hotels_1", "Cabs_2"],
        "unseen_domains": ["Cabs_2"],
        "categorical_slots": ["Hotels_1-stars", "Cabs_2-kind"],
        "state": [[{"slot": slot, "values": text.split("/")} for slot, text in turn[0].items()] for turn in turns],
        "frames": [list(turn[1]) for turn in turns],
        "intents": [list(turn[1].values()) for turn in turns],
        "requested": [turn[2] for turn in turns],
        **columns,
    }


def joint(predicted, gold):
    row = dialog((gold, {"Hotels_1": "Find"}, []))
    return SgdScorer().score([[predicted]], [row])["joint_goal_accuracy"]


HOTEL = {"Hotels_1-city": "New York/NYC", "Hotels_1-stars": "4"}
TRIP = dialog(
    ({}, {"Hotels_1": "Find"}, []),
    (HOTEL, {"Hotels_1": "Find"}, ["Hotels_1-phone", "Hotels_1-price"]),
    (HOTEL | {"Cabs_2-kind": "Pool", "Cabs_2-to": "the Ritz"}, {"Hotels_1": "NONE", "Cabs_2": "Get"}, ["Cabs_2-fare"]),
)
GUESSES = [
    {"state": {}, "intent": {"Hotels_1": "Book"}, "requested": []},
    {
        "state": {"Hotels_1": {"city": "new york city", "stars": 4}},
        "intent": {"Hotels_1": "Find"},
        "requested": {"Hotels_1": ["phone"]},
    },
    {
        "state": {"Hotels_1-city": "nyc", "Hotels_1-stars": "4", "Cabs_2-kind": "pools", "Cabs_2-to": "Ritz, The"},
        "intent": {"Hotels_1": None, "Cabs_2": "Get"},
        "requested": ["Hotels_1-price", "Cabs_2-fare"],
    },
]


def test_a_dialog_worked_by_hand():
    # "new york" is 8 characters of the 13 in "city new york": 2 * 8 / 21 rounds to 0.76.
    scores = SgdScorer().score([GUESSES], [TRIP])
    expected = {
        "joint_goal_accuracy": ((1 + 0.76 + 1 + 0) / 4, (1 + 0.76 + 1) / 3, 0),
        "average_goal_accuracy": ((0.88 + 1 + 0.5) / 3, (0.88 + 1) / 2, 0.5),
        "active_intent_accuracy": (3 / 4, 2 / 3, 1),
        "requested_slots_f1": ((1 + 2 / 3 + 0 + 1) / 4, (1 + 2 / 3 + 0) / 3, 1),
    }
    for name, figures in expected.items():
        assert [scores[group + name] for group in ("", "seen_", "unseen_")] == pytest.approx(figures)
    assert {name: own["frames"] for name, own in scores["per_service"].items()} == {"Cabs_2": 1, "Hotels_1": 3}


@pytest.mark.parametrize(
    ("predicted", "gold", "score"),
    [
        ({"Hotels_1-stars": "44"}, {"Hotels_1-stars": "4"}, 0),
        ({"Hotels_1-room": "44"}, {"Hotels_1-room": "4"}, 0.67),
        ({"Hotels_1-room": "a_b"}, {"Hotels_1-room": "b a"}, 0.67),
        ({"Hotels_1-city": "x"}, {}, 0),
        ({}, {"Hotels_1-city": "dontcare"}, 0),
        ({"Hotels_1-city": None, "Hotels_1-stars": "none"}, {}, 1),
        ({"Hotels_1-stars": "none"}, {"Hotels_1-stars": "None"}, 1),
        ({}, {"Hotels_1-stars": "None"}, 0),
        ({"Cabs_2-to": "x"}, {"Cabs_2-to": "y"}, 1),
        ("hotels_1-check_in friday hotels_1-stars 4", {"Hotels_1-check_in": "Friday", "Hotels_1-stars": "4"}, 1),
        ({"hotels 1": {"Check In": "friday"}}, {"Hotels_1-check_in": "Friday"}, 1),
    ],
)
def test_one_frame(predicted, gold, score):
    assert joint(predicted, gold) == score


def test_figures_without_data_are_left_out():
    scores = SgdScorer(allow_partial=True).score([[turn["state"] for turn in GUESSES[:2]]], [TRIP])
    figures = {name for name, value in scores.items() if isinstance(value, float)}
    assert figures == {group + kind + "_goal_accuracy" for group in ("", "seen_") for kind in ("joint", "average")}
    assert scores["missing_turns"] == 1


def test_an_incomplete_copy_and_unknown_services_are_reported():
    row = dialog(({}, {"Hotels_1": "Find"}, []), incomplete="2 of 3 files")
    scores = SgdScorer().score([[{"Hotels_1-city": "x", "Hotel-city": "x"}]], [row])
    assert (scores["incomplete"], scores["unknown_services"]) == ("2 of 3 files", {"hotel": 1})
    assert "data:incomplete" in scores["signature"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (GUESSES[2]["state"], "no 'intent'; either every turn"),
        (GUESSES[2] | {"intent": "Get"}, "intent to map each service"),
        (GUESSES[2] | {"requested": ["fare"]}, "'fare' has no service"),
        (GUESSES[2] | {"requested": "Cabs_2-fare"}, "list of names"),
        (GUESSES[2] | {"state": {"to": "x"}}, "'to' has no service"),
        (GUESSES[2] | {"state": "Cabs_2-to x Cabs_2-to y"}, "two different values"),
        ({"state": {}, "intents": {}}, "did you mean 'intent'"),
        ({"intent": {}}, "no state"),
    ],
)
def test_a_malformed_turn_is_an_error(last, message):
    with pytest.raises(ManyturnError, match=f"dialogue 1_00000: turn 2: .*{message}"):
        SgdScorer().score([[*GUESSES[:2], last]], [TRIP])


def test_other_references_or_services_are_refused():
    with pytest.raises(ManyturnError, match="these lack frames"):
        SgdScorer().score([GUESSES], [TRIP["state"]])
    with pytest.raises(ManyturnError, match="no predicted service, such as 'hotel'"):
        SgdScorer().score([[{"hotel-city": "x"}] * 3], [TRIP])


STATE = st.dictionaries(st.sampled_from([*HOTEL, "Cabs_2-kind", "Cabs_2-to"]), st.sampled_from(["ab", "ab cd", "x"]))
INTENTS = st.dictionaries(st.sampled_from(["Hotels_1", "Cabs_2"]), st.sampled_from(["Get", "NONE"]), min_size=1)
TURN = st.tuples(STATE, INTENTS, st.lists(st.sampled_from(["Hotels_1-phone", "Cabs_2-fare"]), unique=True))


@given(st.lists(st.tuples(TURN, TURN), min_size=1, max_size=5))
def test_the_gold_scores_one_and_all_is_the_weighted_mean_of_seen_and_unseen(turns):
    guessed, gold = zip(*turns)
    row = dialog(*gold)
    perfect, scores = (
        SgdScorer().score([[dict(zip(("state", "intent", "requested"), turn)) for turn in side]], [row])
        for side in (gold, guessed)
    )
    assert {value for value in perfect.values() if isinstance(value, float)} == {1}
    seen, unseen = (sum(service in frames for frames in row["frames"]) for service in row["domains"])
    for name in ("joint_goal_accuracy", "active_intent_accuracy", "requested_slots_f1"):
        total = seen * scores.get(f"seen_{name}", 0) + unseen * scores.get(f"unseen_{name}", 0)
        assert 0 <= scores[name] == pytest.approx(total / (seen + unseen))


def test_a_draw_without_unseen_frames_does_not_count_as_zero():
    rows = [dialog(({}, {service: "Get"}, [])) for service in ("Hotels_1", "Hotels_1", "Cabs_2")]
    assert bootstrap.intervals(SgdScorer().tally([[{}]] * 3, rows), 100)["unseen_joint_goal_accuracy"] == [1, 1]


def test_score_and_compare(run, tmp_path):
    references = write_lines(tmp_path / "gold.jsonl", [TRIP])
    (tmp_path / "a.json").write_text(json.dumps({"1_00000": GUESSES}))
    (tmp_path / "b.json").write_text(json.dumps({"1_00000": TRIP["state"]}))
    assert (
        "unseen_requested_slots_f1" in run("score", "sgd_accuracy", tmp_path / "a.json", "--references", references).out
    )
    files = tmp_path / "a.json", tmp_path / "b.json"
    comparison = run("compare", "sgd_accuracy", *files, "--references", references, "--json").json
    assert comparison["joint_goal_accuracy"]["difference"] == pytest.approx(1 - 0.69)
    assert "active_intent_accuracy" not in comparison
