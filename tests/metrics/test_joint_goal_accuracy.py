import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_json

from manyturn import ManyturnError
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer


def score(predicted, gold, **options):
    return JointGoalScorer(**options).score([[predicted]], [[gold]])


@pytest.mark.parametrize(
    ("predicted", "gold", "is_right"),
    [
        ({}, {"hotel-area": "dontcare"}, False),
        ({"hotel-area": "do n't care"}, {"hotel-area": "dontcare"}, True),
        ({"hotel": {"day": " Friday ", "area": "none"}}, {"hotel-book day": "friday"}, True),
        ("train leaveAt 09:00 , train day not mentioned", {"train-leaveat": "09:00"}, True),
        ({"hotel-colour": "red"}, {}, False),
        ({"hospital-department": "x"}, {"bus-day": "monday"}, True),
        ({"hotel-area": "east"}, {"hotel-area": "west|east"}, True),
        ({"hotel-area": "east"}, [{"slot": "hotel-area", "values": ["west", "east"]}], True),
        ({"hotel-area": "west|east"}, {"hotel-area": "west|east"}, False),
        ("hotel area east , hotel area west", {"hotel-area": "west|east"}, False),
        ({"hotel-name": "acorn"}, {"hotel-name": "acorn house"}, False),
        ({"hotel-area": "center"}, {"hotel-area": "centre"}, False),
        ({"flight": {"seat": "4a"}}, {"flight-seat": "4A"}, True),
    ],
)
def test_one_turn(predicted, gold, is_right):
    assert score(predicted, gold)["joint_goal_accuracy"] == is_right


def test_slot_and_domain_figures():
    scores = score(
        {"hotel-area": "east", "hotel-stars": "3", "taxi-leaveat": "09:00"},
        {"hotel-area": "east", "hotel-stars": "4", "hotel-type": "hotel", "taxi-leave": "09:00"},
    )
    assert (scores["slot_accuracy"], scores["slot_f1"]) == pytest.approx((28 / 30, 4 / 7))
    assert {name: own["joint_goal_accuracy"] for name, own in scores["per_domain"].items()} == {"hotel": 0, "taxi": 1}


def test_default_cleaning():
    scores = score({"hotel-area": "center"}, {"hotel-area": "we|cent", "hotel-type": "centre"}, default_cleaning=True)
    assert scores["joint_goal_accuracy"] == 1
    assert "cleaning:default" in scores["signature"]


def test_type2_cleaning_counts_turns_from_one(tmp_path):
    write_json(
        tmp_path / "type_2_noisy_annotations.json",
        {"A.json": {"2": {"target": [], "modified_target": ["hotel book day friday"]}}},
    )
    scorer, friday = JointGoalScorer(type2_cleaning=True, data_dir=str(tmp_path)), {"hotel-bookday": "friday"}
    for turns, accuracy in [([{}, friday], 1), ([{}, {}], 1), ([friday, {}], 0.5)]:
        assert scorer.score([turns], [{"dialog_id": "a", "state": [{}, {}]}])["joint_goal_accuracy"] == accuracy
    with pytest.raises(ManyturnError, match="needs dialogue ids"):
        scorer.score([[{}]], [[{}]])


@pytest.mark.parametrize(
    "state",
    [None, 3, "hotel area", {"hotel-stars": 4}, {"hotel-area": ["east", "west"]}, {"response": "hi"}, [{"area": "x"}]],
)
def test_a_malformed_or_missing_state_is_an_error(state):
    with pytest.raises(ManyturnError, match="row 0: turn 0"):
        score(state, {})


STATE = st.dictionaries(
    st.sampled_from(["hotel-area", "hotel-stars", "train-day"]), st.sampled_from(["a", "b", "dontcare"])
)


@given(st.lists(st.tuples(STATE, STATE), min_size=1))
def test_accuracy_is_the_share_of_equal_states(turns):
    predicted, gold = zip(*turns)
    assert JointGoalScorer().score([predicted], [gold])["joint_goal_accuracy"] == sum(a == b for a, b in turns) / len(
        turns
    )


def test_real_gold_states_and_corrections(real_data, real_multiwoz_test):
    scores = JointGoalScorer(default_cleaning=True, type2_cleaning=True).score(
        real_multiwoz_test["state"], real_multiwoz_test
    )
    assert scores["joint_goal_accuracy"] == 1
    assert "slots:30|version:2.1" in scores["signature"]
