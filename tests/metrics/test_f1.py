import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from manyturn import ManyturnError
from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer
from manyturn.metrics.slot_f1.scoring import SlotScorer

NAMES = ["a", "b", "c", "d"]
ROW = st.lists(st.integers(0, 1), min_size=4, max_size=4)


@given(st.lists(st.tuples(ROW, ROW), min_size=1, max_size=12))
def test_all_three_forms_agree_with_scikit_learn(rows):
    predicted, gold = (np.array(side) for side in zip(*rows))
    micro, macro, each = (
        precision_recall_fscore_support(gold, predicted, average=kind, zero_division=0)
        for kind in ("micro", "macro", None)
    )
    ids = [[np.flatnonzero(row).tolist() for row in side] for side in (predicted, gold)]
    names = [[[NAMES[index] for index in row] for row in side] for side in ids]
    for scores in (
        MultiLabelScorer().score(predicted, gold),
        MultiLabelScorer("ids", NAMES).score(*ids),
        MultiLabelScorer(labels=NAMES).score(*names),
    ):
        figures = [scores[key] for key in ("precision", "recall", "f1", "macro_f1", "exact_match")]
        assert figures == pytest.approx([*micro[:3], macro[2], accuracy_score(gold, predicted)])
        assert [label["f1"] for label in scores["per_label"].values()] == pytest.approx(each[2])


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([["a"], [1]], [["a"], ["b"]], "names in row 0 and numbers in row 1"),
        ([[0, 0, 1]], [[2]], "one side has label ids"),
        ([[0, 1], [1, 0]], [[0, 1], [0, 1]], "could be ids or multi-hot"),
        ([[0, 0, 1], [0, 1]], [[0, 0, 1], [0, 1, 1]], "row 1: expected a multi-hot row of 3"),
        ([[0.2, 0.9]], [[0.4, 0.1]], "expected label ids"),
        ([["a"], "ab"], [["a"], ["a", "b"]], "row 1: expected a list"),
    ],
)
def test_forms_are_never_silently_mixed(predictions, references, message):
    with pytest.raises(ManyturnError, match=message):
        MultiLabelScorer().score(predictions, references)


def test_labels_are_spelt_as_in_training():
    scores = MultiLabelScorer().score([["Book", "lost card."]], [["book", "Lost_Card"]])
    assert (scores["f1"], list(scores["per_label"])) == (1, ["Lost_Card", "book"])
    assert MultiLabelScorer(labels=["BOOK"]).score([["Book"]], [["book"]])["per_label"]["BOOK"]["f1"] == 1
    assert SlotScorer().score([[slot("City", 0, 3)]], [[slot("city", 0, 3)]])["f1"] == 1


@pytest.mark.parametrize(
    "labels",
    [
        np.array(NAMES),
        pandas.Index(NAMES),
        tuple(NAMES),
        dict.fromkeys(NAMES).keys(),
        dict.fromkeys(NAMES, "a description"),
        {3: "d", 0: "a", 1: "b", 2: "c"},
        {"3": "d", "0": "a", "1": "b", "2": "c"},
        {"d": 3, "a": 0, "b": 1, "c": 2},
    ],
)
def test_labels_in_any_collection(labels):
    for rows in [([[3]], [[3, 1]]), ([[0, 0, 0, 1]], [[0, 1, 0, 1]]), ([["d"]], [["d", "b"]])]:
        per_label = MultiLabelScorer(labels=labels).score(*rows)["per_label"]
        assert {name: own["f1"] for name, own in per_label.items()} == {"a": 0, "b": 0, "c": 0, "d": 1}


@pytest.mark.parametrize("labels", ["ab", {"a", "b"}, ["a", "A"], {"a": 1, "b": 2}, [["a"]]])
def test_labels_without_a_clear_order_are_refused(labels):
    with pytest.raises(ManyturnError, match="labels"):
        MultiLabelScorer(labels=labels).score([["a"]], [["a"]])


def slot(name, start, end, value=None):
    return {"slot": name, "start": start, "end": end, "value": value}


@pytest.mark.parametrize(
    ("predicted", "gold", "by_span", "by_value"),
    [
        ([slot("t", 0, 4, {"minute": 0, "hour": 9})], slot("t", 0, 4, '{"hour": 9, "minute": 0}'), 1, 1),
        ([slot("m", 0, 3, {"amount": 5})], slot("m", 0, 4, '{"amount": 5.0}'), 0, 1),
        ([slot("n", 0, 4, 3)], slot("n", 0, 4, "4"), 1, 0),
        ([slot("who", 0, 4, "Anna")], slot("who", 0, 4, '"anna"'), 1, 1),
        ([slot("n", 0, 4, 3)], slot("n", 0, 4), 1, 1),
        ([slot("m", 0, 4, 3)], slot("n", 0, 4, "3"), 0, 0),
        ([slot("n", 0, 4, 3)] * 2, slot("n", 0, 4, "3"), 2 / 3, 2 / 3),
    ],
)
def test_slots(predicted, gold, by_span, by_value):
    assert [SlotScorer(match).score([predicted], [[gold]])["f1"] for match in ("span", "value")] == [by_span, by_value]


def test_a_slot_needs_its_span():
    with pytest.raises(ManyturnError, match="row 0: expected slot 'n' to have"):
        SlotScorer().score([[{"slot": "n", "text": "3"}]], [[]])
