import json
import math

import datasets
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
        ({"hospital-ward": "x"}, {"hospital-ward": "y"}, False),
        ({"bus-to": "ely"}, {}, False),
        ({"Flight": {"Seat Number": "4a"}}, {"flight-seat_number": "4a"}, True),
        ("flight seat number 4a", {"flight-seat_number": "4a"}, True),
        ("hotel-area north hotel-stars 4", {"hotel-area": "north", "hotel-stars": "4"}, True),
        ("bikes-shop the e-bike hut cars-kind van", {"bikes-shop": "the e-bike hut", "cars-kind": "van"}, True),
        ("train leave 9:00 , train leaveat 09:00", {"train-leaveat": "09:00"}, True),
        ({"hotel-area": "Not_Mentioned", "hotel-stars": None}, {}, True),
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


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("18 : 00", "18:00"),
        ("9:30", "09:30"),
        ("9.30", "09:30"),
        ("7pm", "19:00"),
        ("7 p.m.", "7:00 PM"),
        ("guest house", "guesthouse"),
        ("rosa 's b & b", "Rosas B and B"),
        ("ten", "10"),
        (4.0, "four"),
        ("1,000", "1000"),
        (True, "yes"),
        ("False", "no"),
        ("01223-350688", "01223 350688"),
        ("do_not_care", "dontcare"),
    ],
)
def test_spelling_is_not_meaning(first, second):
    for predicted, gold in [(first, second), (second, first)]:
        scores = [score({"a-b": predicted}, {"a-b": gold}, match=match) for match in ("normalized", "exact")]
        assert [one["joint_goal_accuracy"] for one in scores] == [1, 0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1.5", "15"),
        ("2-3", "23"),
        ("-5", "5"),
        ("007", "7"),
        ("7", "700"),
        ("$5", "£5"),
        ("c#", "c"),
        ("after 19:00", "19:00"),
        ("19:00 or 20:00", "19:00"),
        ("4 people", "4"),
        ("a couple", "2"),
        ("?", "!"),
        ("7pm", "07:00"),
        ("25:00", "26:00"),
        ("acorn", "acorn guest house"),
        ("free", "yes"),
    ],
)
def test_a_near_miss_is_wrong(first, second):
    assert score({"a-b": first}, {"a-b": second})["joint_goal_accuracy"] == 0
    assert score({"a-b": second}, {"a-b": first})["joint_goal_accuracy"] == 0


@given(st.lists(st.text("abé", min_size=1, max_size=4), min_size=1, max_size=4), st.sampled_from(["", " ", "-", " . "]))
def test_case_and_gaps_never_matter_and_a_letter_always_does(words, gap):
    gold = {"a-b": " ".join(words)}
    assert score({"a-b": gap.join(words).upper()}, gold)["joint_goal_accuracy"] == 1
    assert score({"a-b": gap.join([*words, "b"])}, gold)["joint_goal_accuracy"] == 0


def test_fuzzy_is_the_leaderboards_rule():
    scores = score({"hotel-name": "acorn"}, {"hotel-name": "acorn guest house"}, match="fuzzy")
    assert scores["joint_goal_accuracy"] == 1
    assert "match:fuzzy" in scores["signature"]
    with pytest.raises(ManyturnError, match="did you mean 'normalized'"):
        JointGoalScorer(match="normalised")


def test_domains_are_left_out_for_multiwoz_only():
    rows = datasets.Dataset.from_list([{"state": [[{"slot": "bus-day", "values": ["monday"]}]], "version": "2.1"}])
    for references, accuracy in [(rows, 1), (rows["state"], 1), (rows.remove_columns("version"), 0)]:
        assert JointGoalScorer().score([[{"hospital-department": "x"}]], references)["joint_goal_accuracy"] == accuracy


AREA, STARS, DAY, FOOD = {"hotel-area": "east"}, {"hotel-stars": "4"}, {"train-day": "monday"}, {"restaurant-food": "x"}
GOLD = [{}, AREA | STARS, AREA | STARS | DAY, AREA | STARS | DAY, AREA | STARS | DAY, AREA | STARS | DAY]
GUESSES = [{}, AREA, AREA | DAY, AREA | DAY, AREA | DAY | FOOD | {"hotel-stars": "3"}, AREA | STARS | DAY]


def test_a_dialog_worked_by_hand():
    # Turn 1 misses the stars, turns 2 and 3 only inherit that, turn 4 makes two errors of its own, and turn 5 is right.
    scores = JointGoalScorer(explain=True).score([GUESSES], [GOLD])
    expected = {
        "joint_goal_accuracy": 2 / 6,
        "slot_accuracy": (30 + 29 + 29 + 29 + 28 + 30) / 180,
        "slot_precision": 10 / 12,
        "slot_recall": 10 / 14,
        "average_goal_accuracy": (1 / 2 + 2 / 3 + 2 / 3 + 2 / 3 + 1) / 5,
        "relative_slot_accuracy": (0 + 1 / 2 + 2 / 3 + 2 / 3 + 2 / 4 + 1) / 6,
        "flexible_goal_accuracy": (1 + 0 + (1 - math.exp(-0.5)) + (1 - math.exp(-1)) + 0 + 1) / 6,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["per_slot"]["hotel-stars"] == pytest.approx(
        {"accuracy": 2 / 6, "f1": 2 / 7, "precision": 1 / 2, "recall": 1 / 5, "support": 5}
    )
    assert [tuple(failure.values()) for failure in scores["failures"]] == [
        (0, 1, "hotel-stars", None, "4", 3),
        (0, 4, "hotel-stars", "3", "4", 1),
        (0, 4, "restaurant-food", "x", None, 1),
    ]


def test_a_value_kept_after_the_gold_drops_it_is_the_turns_own_error():
    assert JointGoalScorer().score([[AREA, AREA]], [[AREA, {}]])["flexible_goal_accuracy"] == 0.5


@pytest.mark.parametrize(
    "form",
    [
        lambda state: state,
        lambda state: {"dialog_id": "a", "state": state},
        lambda state: " ".join(f"{slot} {value}" for slot, value in state.items()),
        lambda state: [{"slot": slot, "values": [value]} for slot, value in state.items()],
    ],
)
def test_flat_lists_of_turns(form):
    scores, whole = JointGoalScorer().score(GUESSES, list(map(form, GOLD))), JointGoalScorer().score([GUESSES], [GOLD])
    del whole["flexible_goal_accuracy"]
    assert scores == whole | {"slot_accuracy": pytest.approx(whole["slot_accuracy"])}  # summed in another order


def test_chosen_domains_keep_all_turns_of_their_dialogs_and_only_their_slots():
    scorer = JointGoalScorer(domains=["Train"])
    scores = scorer.score([[FOOD, AREA, DAY], None], [[AREA, AREA | DAY, AREA | DAY], [AREA]])
    assert (scores["joint_goal_accuracy"], list(scores["per_slot"])) == (2 / 3, ["train-day"])
    assert "domains:train|slots:6" in scores["signature"]
    rows = [{"state": [DAY], "domains": ["train"]}, {"state": [AREA], "domains": ["hotel", "train"]}]
    assert scorer.score([[DAY], [DAY]], rows)["joint_goal_accuracy"] == 1 / 2
    with pytest.raises(ManyturnError, match="did you mean 'train'"):
        JointGoalScorer(domains="hotel,trains").score([GUESSES], [GOLD])


def test_slot_and_domain_figures():
    scores = score(
        {"hotel-area": "east", "hotel-stars": "3", "taxi-leaveat": "09:00"},
        {"hotel-area": "east", "hotel-stars": "4", "hotel-type": "hotel", "taxi-leave": "09:00"},
    )
    assert (scores["slot_accuracy"], scores["slot_f1"]) == pytest.approx((28 / 30, 4 / 7))
    assert {name: own["joint_goal_accuracy"] for name, own in scores["per_domain"].items()} == {"hotel": 0, "taxi": 1}


def test_slots_with_a_domain_on_one_side_only_are_an_error():
    with pytest.raises(ManyturnError, match="'area' and the other 'bikes-area'"):
        score({"bikes-area": "north"}, {"area": "north"})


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
    [
        None,
        3,
        "hotel area",
        {"hotel": {"area": {}}},
        {"hotel-area": ["east", "west"]},
        {"response": "hi"},
        [{"area": "x"}],
    ],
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


@given(st.lists(st.tuples(STATE, STATE), min_size=1))
def test_flexible_accuracy_starts_at_joint_accuracy_and_grows_with_lambda(turns):
    predicted, gold = zip(*turns)
    scores = [JointGoalScorer(flexible_lambda=decay).score([predicted], [gold]) for decay in (0, 0.5, 2)]
    flexible = [one["flexible_goal_accuracy"] for one in scores]
    assert scores[0]["joint_goal_accuracy"] == flexible[0] <= flexible[1] <= flexible[2] <= 1


@pytest.mark.parametrize(
    ("system", "without_spaces", "fuzzy"),
    [("ubar", 38.2, 40.6), ("pptod", 41.2, 43.4), ("labes", 44.6, 48.1), ("augpt", 49.2, 50.5)],
)
def test_published_predictions(real_data, real_multiwoz_test, system, without_spaces, fuzzy):
    predictions = json.loads((real_data / f"multiwoz/predictions/{system}.json").read_text())
    scorers = [JointGoalScorer(match=match, allow_partial=True) for match in ("normalized", "fuzzy")]
    found = [100 * scorer.score(predictions, real_multiwoz_test)["joint_goal_accuracy"] for scorer in scorers]
    assert without_spaces <= found[0] < found[1] == pytest.approx(fuzzy, abs=0.2)


def test_real_gold_states_and_corrections(real_data, real_multiwoz_test):
    scores = JointGoalScorer(default_cleaning=True, type2_cleaning=True).score(
        real_multiwoz_test["state"], real_multiwoz_test
    )
    assert scores["joint_goal_accuracy"] == 1
    assert "slots:30|version:2.1" in scores["signature"]
