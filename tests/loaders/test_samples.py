import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn import ManyturnError
from manyturn.loaders.dialog import Dialog
from manyturn.loaders.samples import Sampling
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.recipe import make_recipe


def dialog(name, domains=(), in_state=()):
    state = [{"slot": f"{domain}-day", "values": ["friday"]} for domain in in_state]
    return {"dialog_id": name, "domains": list(domains), "state": [state]}


def ids(rows):
    return [row["dialog_id"] for row in rows]


ROWS = [dialog(f"d{number:03}") for number in range(200)]


@given(st.integers(1, 199), st.integers())
def test_samples_are_nested_and_keep_the_order_without_depending_on_it(count, seed):
    sample = ids(Sampling(count, seed).choose("train", ROWS))
    assert len(sample) == count
    assert sample == sorted(sample) == ids(Sampling(count, seed).choose("train", ROWS[::-1]))[::-1]
    assert set(sample) < set(ids(Sampling(count + 1, seed).choose("train", ROWS)))


def test_a_share_is_of_the_training_split_alone_and_differs_by_seed():
    first, second = (ids(Sampling(0.05, seed).choose("train", ROWS)) for seed in (0, 1))
    assert len(first) == len(second) == 10
    assert first != second
    assert Sampling(0.05).choose("test", ROWS) == ROWS


def test_a_domain_is_left_out_even_where_only_a_state_has_it():
    rows = [dialog("a", ["Hotels_1"]), dialog("b", ["Buses_1"], ["Hotels_2"]), dialog("c", ["Buses_1"])]
    assert ids(Sampling(leave_out="hotels").choose("train", rows)) == ["c"]
    assert ids(Sampling(leave_out="hotels").choose("test", rows)) == ["a"]
    assert ids(Sampling(leave_out="Hotels_1").choose("validation", rows)) == ["b", "c"]


def test_a_domain_that_is_never_tested_is_named():
    with pytest.raises(ManyturnError, match=r"no test dialogue is about 'Banks'.*the test split has Buses_1"):
        Sampling(leave_out="Banks").choose("test", [dialog("a", ["Buses_1"])])


def test_only_the_sampled_dialogues_are_delexicalised(in_town, monkeypatch, tmp_path):
    converted, to_row = [], Dialog.to_row
    monkeypatch.setattr(Dialog, "to_row", lambda self, *rest: converted.append(self.dialog_id) or to_row(self, *rest))
    rows = datasets.load_dataset("multiwoz", split="train", train_sample=1, cache_dir=str(tmp_path))
    assert [name for name in converted if name.startswith("train")] == ids(rows)


def test_load_dataset(in_town):
    assert len(datasets.load_dataset("multiwoz", train_sample="1.0", split="train")) == 3
    splits = datasets.load_dataset("multiwoz", leave_out="train", train_sample=1, sample_seed=3)
    assert [list(split["domains"]) for split in splits.values()] == [
        [["restaurant"]],
        [["restaurant"]] * 2,
        [["train"]],
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"leave_out": "trian"}, "did you mean 'train'"),
        ({"train_sample": 4}, "has 3 dialogues"),
        ({"train_sample": 1.5}, "a share such as"),
        ({"train_sample": 0}, "a share such as"),
    ],
)
def test_mistakes(in_town, options, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        datasets.load_dataset("multiwoz", **options)


def corpus(**typed):
    return make_corpus(make_recipe({"family": "damd", "held_out": 2}, typed))


def test_a_recipe_draws_the_loaders_sample_and_adds_no_validation_dialogue(in_town):
    for seed in (0, 1):
        expected = datasets.load_dataset("multiwoz", train_sample=2, sample_seed=seed, split="train")
        assert ids(corpus(train_sample="2", seed=str(seed)).load_split("train").rows) == ids(expected)
    assert len(corpus(train_sample="1.0").load_split("train").rows) == 3
    assert len(corpus().load_split("train").rows) == 4


def test_a_recipe_never_trains_on_the_left_out_domain_and_scores_only_it(in_town):
    zero_shot = corpus(leave_out="train", held_out="0")
    training, test = zero_shot.load_split("train").rows, zero_shot.load_split("test").rows
    assert [row["domains"] for row in training] == [["restaurant"]] * 4
    scores = zero_shot.score([[{"state": state} for state in row["state"]] for row in test], test)
    assert ids(test) == ["test2"]
    assert "domains:train" in scores["signature"]
    assert "No training dialogue had the domain `train`" in zero_shot.notes(training)[0]
