import json

import datasets
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesDetokenizer, MosesTokenizer

from manyturn import ManyturnError
from manyturn.metrics import bleu
from manyturn.metrics.inform_success_bleu.responses import respace
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.inform_success_bleu.states import estimate_active_domains, normalize_constraint

THAI = {"restaurant": {"food": "thai", "pricerange": "cheap"}}
TOKENIZER, DETOKENIZER = MosesTokenizer("en"), MosesDetokenizer("en")
SYSTEMS = ["augpt", "damd", "galaxy-policy", "hdsa", "labes", "pptod", "sfn", "soloist", "ubar"]


@pytest.fixture
def score(in_town):
    rows = datasets.load_dataset("multiwoz", split="test")

    def score(*turns, row=0, **options):
        turns = [{"response": turn[0], "state": turn[1]} if isinstance(turn, tuple) else turn for turn in turns]
        return InformSuccessBleuScorer(**options).score([turns], [rows[row]])

    return score


@pytest.mark.parametrize(
    ("first", "second", "state", "expected"),
    [
        ("[name] [phone]", "[ref]", THAI, (100, 100)),
        ("[name] [phone] [ref]", "done", THAI, (100, 0)),
        ("[phone]", "[ref]", THAI, (0, 0)),
        ("[name] [phone]", "[ref]", {"restaurant": {"food": "thai"}}, (0, 0)),
        ("[name] [phone]", "[ref]", {"restaurant": {"name": "copper ladle"}}, (100, 100)),
    ],
)
def test_inform_and_success(score, first, second, state, expected):
    scores = score((first, state), (second, state))
    assert (scores["inform"], scores["success"]) == expected


def test_leaving_in_the_morning_and_at_night_finds_different_trains(score):
    informs = [
        score(("[train_id]", {"train": {"leaveAt": time}}), row=2)["inform"] for time in ("09:00", "21:00", "9 pm")
    ]
    assert informs == [0, 100, 100]


def test_spacing_and_placeholder_style_do_not_matter(score):
    scores = score(("Try [name], on [phone].", THAI), ("done, your reference is [ref].", THAI))
    assert scores == score(("try [hotel_name] , on [value_phone] .", THAI), ("done , your reference is [ref] .", THAI))
    assert scores["combined"] == pytest.approx(200)


@pytest.mark.parametrize(
    "state",
    [
        {"Restaurant": {"Food": "Thai", "Price Range": "Cheap"}},
        {"restaurant-food": "thai", "restaurant-price_range": "cheap"},
        {"hotel": {"area": "", "name": None}, "restaurant": THAI["restaurant"] | {"area": "", "name": "not mentioned"}},
        "restaurant-food thai restaurant-pricerange cheap restaurant-stars 4",
    ],
)
@pytest.mark.parametrize("more", [{}, {"active_domains": ["[Restaurant]", "general"]}])
def test_a_states_spelling_cannot_move_a_score(score, state, more):
    turns = [{"response": response, "state": state, **more} for response in ("[name] [phone]", "[ref]")]
    assert score(*turns)["success"] == 100


@pytest.mark.parametrize(
    ("turn", "meant"),
    [
        ({"state": {"restaurant": {"pricrange": "cheap"}}}, "pricerange"),
        ({"state": {"resturant": {"food": "thai"}}}, "restaurant"),
        ({"state": THAI, "active_domains": ["hotels"]}, "hotel"),
        ({"state": THAI, "active_domain": ["hotel"]}, "active_domains"),
    ],
)
def test_a_misspelt_name_is_an_error(score, turn, meant):
    with pytest.raises(ManyturnError, match=f"turn 0: unknown .*did you mean '{meant}'"):
        score(*[{"response": "[name]", **turn}] * 2)


def test_failures_are_explained_and_unknown_placeholders_counted(score):
    scores = score(("[name] [oops]", {"restaurant": {"food": "thai"}}), ("[ref]", THAI), explain=True)
    offer = "1 of the 2 offered at turn 0 miss the goal"
    assert scores["failures"] == [
        {"dialog_id": "test0", "domain": "restaurant", "offer": offer, "missing_requests": ["PHONE"]}
    ]
    assert scores["unknown_placeholders"] == {"oops": 1}
    assert scores["reasons"] == {"wrong state": 1, "request not answered": 1}


def in_hotel(response):
    return {"response": response, "state": THAI, "active_domains": ["hotel"]}


def in_restaurant(response):
    return {"response": response, "state": THAI, "active_domains": ["restaurant"]}


GREEK = {"restaurant": {"food": "greek", "pricerange": "cheap"}}
ANY_PRICE = {"restaurant": {"food": "thai"}}


@pytest.mark.parametrize(
    ("turns", "reason", "turn", "words"),
    [
        ([("[name] [phone] [ref]", THAI), ("done", THAI)], "reference before the booking", 0, "made at turn 1"),
        ([("[name] [phone]", THAI), ("done", THAI)], "no reference", 1, "no restaurant reply has a reference"),
        ([("[phone]", THAI), ("[ref]", THAI)], "no offer", 0, "no reply has a name"),
        ([("[name]", THAI), ("[ref]", THAI)], "request not answered", 0, "phone number"),
        ([("[name] [phone]", ANY_PRICE), ("[ref]", THAI)], "wrong state", 0, "lacks pricerange=cheap"),
        ([("[name] [phone]", THAI), ("[name] [ref]", GREEK)], "wrong state", 1, "has food=greek in place of thai"),
        ([("[name] [phone]", {}), ("[ref]", {})], "domain never active", 0, "no state has it"),
        ([in_restaurant("[name] [phone]"), in_hotel("[ref]")], "counted for another domain", 1, "there is hotel"),
        ([in_hotel("[name]"), in_restaurant("[phone] [ref]")], "counted for another domain", 0, "the name at turn 0"),
        ([("[name] [phone]", THAI)], "turns missing", 1, "the predictions end at turn 0"),
    ],
)
def test_a_failure_is_given_its_cause(score, turns, reason, turn, words):
    (cause,) = score(*turns, explain=True, allow_partial=True)["causes"]
    assert (cause["dialog_id"], cause["domain"], cause["reason"], cause["turn"]) == (
        "test0",
        "restaurant",
        reason,
        turn,
    )
    assert words in cause["cause"]


@pytest.mark.parametrize(
    ("recorded", "state", "reason"),
    [
        ({"state": [ANY_PRICE, THAI]}, ANY_PRICE, "offer too early"),
        ({"state": [ANY_PRICE, ANY_PRICE]}, ANY_PRICE, "goal not recorded"),
        ({"state": [GREEK, THAI]}, GREEK, "offer with no match"),
        ({"state": None, "acts": None, "user_acts": None}, ANY_PRICE, "wrong state"),
        ({"booked": [[], []]}, THAI, "no booking recorded"),
        ({"goal": {"restaurant": {"info": {"food": "welsh"}}}}, THAI, "impossible goal"),
    ],
)
def test_the_recorded_dialog_decides_the_cause(in_town, recorded, state, reason):
    row = datasets.load_dataset("multiwoz", split="test")[0] | recorded
    turns = [{"response": "[name] [phone]", "state": state}, {"response": "[ref]", "state": THAI}]
    assert InformSuccessBleuScorer(explain=True).score([turns], [row])["reasons"] == {reason: 1}


@pytest.mark.parametrize(
    ("turns", "message", "option"),
    [
        ([("[name] [phone]", THAI), {"response": "[ref]"}], "turn 1: it has no state", "gold_states"),
        ([("[name] [phone]", THAI)], "1 turns predicted, but it has 2", "allow_partial"),
        (
            [("Try The Copper Ladle, 01223 000001.", THAI), ("Ref AB12CD34", THAI)],
            "no response has a placeholder",
            "delexicalize",
        ),
    ],
)
def test_what_must_be_asked_for(score, turns, message, option):
    with pytest.raises(ManyturnError, match=message):
        score(*turns)
    scores = score(*turns, **{option: True})
    assert (scores["inform"], scores["success"]) == (100, 0 if option == "allow_partial" else 100)
    assert scores.get("missing_turns") == (1 if option == "allow_partial" else None)


@pytest.mark.parametrize(
    "turn",
    [
        ("[ref]", "gibberish"),
        ("[ref]", {"restaurant": {"food": {}}}),
        (None, THAI),
        {"response": "", "state": THAI, "active_domains": ["hotel"]},
    ],
)
def test_a_malformed_turn_is_an_error(score, turn):
    with pytest.raises(ManyturnError, match="dialogue test0: turn"):
        score(("[name]", THAI), turn)


@pytest.mark.parametrize(
    ("value", "time"),
    [("after 9:15.", "09:15"), ("5 pm", "17:00"), ("12:30pm", "24:30"), ("1745", "17:45"), ("lunch", "12:00")],
)
def test_times(value, time):
    assert normalize_constraint("leave At", value) == ("leave", time)


def test_active_domains():
    both = {"train": {"day": "a"}, "hotel": {"area": "a"}}
    assert estimate_active_domains([{}, both, both, both]) == [[], ["train"], ["hotel"], ["hotel"]]


CHUNKS = [
    "NAME",
    "it's",
    "'s",
    "n't",
    "queens'",
    "a.m.",
    "ok.",
    "1,000",
    "2,",
    "9:15",
    "(a)",
    '"',
    "'",
    "$",
    "5%",
    "...",
    "a-b",
    "-",
    ",",
    "?",
    "é",
    "b&b",
    "90's",
    "x,y",
    "a_b",
]
SENTENCE = st.lists(st.sampled_from(CHUNKS), max_size=8).map(" ".join)


@given(SENTENCE)
def test_spacing_is_that_of_a_moses_round_trip(text):
    assert respace(text) == DETOKENIZER.detokenize(TOKENIZER.tokenize(text))


@given(st.lists(st.tuples(*[SENTENCE | st.text("ab ", max_size=20)] * 2), min_size=1, max_size=6))
def test_bleu_equals_sacrebleu(pairs):
    hypotheses, references = map(list, zip(*pairs))
    expected, sums = (
        sacrebleu.corpus_bleu(hypotheses, [references]),
        bleu.sentence_counts(hypotheses, references).sum(axis=0),
    )
    assert sums.tolist() == [expected.sys_len, expected.ref_len, *expected.counts, *expected.totals]
    assert bleu.corpus_bleu(sums) == expected.score


@pytest.mark.parametrize("system", SYSTEMS)
def test_published_predictions(real_data, real_multiwoz_test, system):
    expected = json.loads((real_data / "multiwoz/expected_scores.json").read_text())[system]
    predictions = json.loads((real_data / f"multiwoz/predictions/{system}.json").read_text())
    scorer = InformSuccessBleuScorer(
        gold_states=system in ("galaxy-policy", "hdsa", "sfn"),
        allow_partial=system in ("damd", "labes", "pptod"),
        explain=system in ("hdsa", "pptod"),
    )
    scores = scorer.score(predictions, real_multiwoz_test)
    if scorer.explain:
        failed, explained = (
            {(one["dialog_id"], one["domain"]) for one in scores[key]} for key in ("failures", "causes")
        )
        assert failed == explained
    for key in ("inform", "success"):
        assert {
            name: round(own[key], 1) for name, own in {"total": scores, **scores["per_domain"]}.items()
        } == expected[key]
    assert scores["bleu"] == pytest.approx(expected["bleu"], abs=0.05)
    # Its windows follow the dataset's order of dialogues here, and the file's in the reference scorer.
    assert scores["richness"].pop("msttr") == pytest.approx(expected["richness"].pop("msttr"), abs=0.005)
    assert scores["richness"] == pytest.approx(expected["richness"], abs=0.001)
