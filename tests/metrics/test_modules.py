"""What every metric shares."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import datasets
import evaluate
import numpy as np
import pandas
import pytest
import torch
import transformers

from manyturn import ManyturnError, Schema, registry
from manyturn.metrics import bootstrap
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer

SLOT = {"slot": "n", "start": 0, "end": 3, "value": '"007"'}
ANSWERS = [{"dialog_id": "A", "answers": [["007"], ["x", "y"]]}, {"dialog_id": "B", "answers": [["z"]]}]
SGD_ROW = {
    "domains": ["A_1"],
    "unseen_domains": [],
    "categorical_slots": [],
    "state": [[{"slot": "A_1-day", "values": ["Friday"]}]],
    "frames": [["A_1"]],
    "intents": [["NONE"]],
    "requested": [[]],
}
CALL = {"name": "Buy", "arguments": {"code": "007"}}
CALL_ROW = {"calls": [[CALL]], "frames": [["A_1"]], "service_intents": [], "unseen_domains": []}
GOAL = {"today": "2027-03-10", "tasks": [{"service": "bikes", "transaction": "book", "arguments": {"code": "007"}}]}
BOOKED = {"user": "book 007", "response": "Done.", "calls": [{"name": "book", "arguments": {"code": "007"}}]}
BIKES = {"bikes": {"slots": {"code": "a code"}, "intents": {"book": {"required": ["code"], "transactional": True}}}}
NEEDED_OPTIONS = {"task_success": {"schema": Schema.from_dict(BIKES)}}


@pytest.fixture
def examples(in_town):
    dialogs = datasets.load_dataset("multiwoz", split="test").to_list()
    replies = [
        [{"response": text, "state": state} for text, state in zip(row["reference"], row["state"])] for row in dialogs
    ]
    replies[1][0]["state"] = {"train": {"day": "friday"}, "restaurant": {"food": "thai"}}
    return {
        "multi_answer_acc": ([["007", "y"], ["7"]], ANSWERS),
        "multilabel_f1": ([["a"], []], [["a", "b"], ["b"]]),
        "slot_f1": ([[SLOT], []], [[SLOT], [SLOT]]),
        "joint_goal_accuracy": (replies, dialogs),
        "sgd_accuracy": ([["A_1-day monday"], [{"A_1": {"day": "friday"}}]], [SGD_ROW, SGD_ROW]),
        "call_f1": ([[[CALL]], [[]]], [CALL_ROW, CALL_ROW]),
        "inform_success_bleu": (replies, dialogs),
        "response_quality": (["see you at ten then", "007"], ["see you at ten sharp", "no"]),
        "task_success": ([[BOOKED], [BOOKED | {"calls": []}]], [GOAL, GOAL]),
        "ssa": ([[{"sensible": True, "specific": bool(n)}] * 3 for n in range(2)], [None, None]),
    }


@pytest.mark.parametrize("name", registry.METRICS)
def test_every_way_of_calling_agrees_and_changes_nothing(name, examples, tmp_path):
    predictions, references = examples[name]
    untouched = copy.deepcopy(examples[name])
    options = NEEDED_OPTIONS.get(name, {})
    metric = evaluate.load(name, **options)
    expected = metric.compute(predictions=predictions, references=references)
    assert expected["signature"].startswith(name)

    for prediction, reference in zip(predictions, references):
        metric.add(prediction=prediction, reference=reference)
    assert metric.compute() == expected
    metric.add_batch(predictions=predictions[:1], references=references[:1])
    assert metric.compute(predictions=predictions[1:], references=references[1:]) == expected
    assert evaluate.combine([evaluate.load(name, **options)]).compute(predictions, references) == expected

    def worker(rank):
        shard = slice(1, None) if rank else slice(1)
        own = evaluate.load(name, num_process=2, process_id=rank, cache_dir=str(tmp_path), timeout=20, **options)
        return own, own.compute(predictions=predictions[shard], references=references[shard])

    with ThreadPoolExecutor(2) as pool:
        assert [result for _, result in pool.map(worker, (0, 1))] == [expected, None]
    assert (predictions, references) == untouched


def test_combined_metrics_take_each_others_options_but_no_misspelt_one(examples):
    both = evaluate.combine(["joint_goal_accuracy", "inform_success_bleu"])
    scores = both.compute(*examples["inform_success_bleu"], default_cleaning=True)
    assert "cleaning:default" in scores["joint_goal_accuracy_signature"]
    assert "combined" in scores
    with pytest.raises(ManyturnError, match="did you mean 'default_cleaning'"):
        both.compute(*examples["inform_success_bleu"], default_cleanning=True)


def test_another_metrics_option_is_an_error(examples):
    rows = dict(zip(("predictions", "references"), examples["multilabel_f1"]))
    with pytest.raises(ManyturnError, match="unknown multilabel_f1 option 'match'"):
        evaluate.load("multilabel_f1").compute(**rows, match="exact")
    with pytest.raises(ManyturnError, match="unknown multilabel_f1 option 'match'"):
        evaluate.load("multilabel_f1", match="exact")
    with pytest.raises(ManyturnError, match="unknown multilabel_f1 option 'match'"):
        evaluate.combine(["multilabel_f1"]).compute(**rows, match="exact")
    with pytest.raises(ManyturnError, match="no config 'fuzzy'"):
        evaluate.load("joint_goal_accuracy", "fuzzy")


def test_every_result_goes_straight_to_the_trainer(examples, tmp_path, capsys):
    arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, report_to="none")
    trainer = transformers.Trainer(torch.nn.Linear(1, 1), arguments)
    for name, (predictions, references) in examples.items():
        options = {"explain": True} if "explain" in registry.scorer_class(name).option_names() else {}
        options |= NEEDED_OPTIONS.get(name, {})
        scores = evaluate.load(name).compute(predictions=predictions, references=references, **options)
        trainer.log_metrics("eval", scores)
        lines = capsys.readouterr().out.splitlines()
        assert len(lines) == 1 + len(scores)
        assert max(map(len, lines)) < len(scores["signature"]) + 40
        trainer.save_metrics("eval", scores, combined=False)
        assert json.loads((tmp_path / "eval_results.json").read_text()) == scores == scores.copy()
        assert all(str(value) == repr(value) for value in scores.values() if isinstance(value, dict | list))
    trainer.log_metrics("eval", evaluate.combine(["slot_f1"]).compute(*examples["slot_f1"]))
    assert "(1 rows)" in capsys.readouterr().out


@pytest.mark.parametrize("key", ["dialog_id", "dialogue_id", "dialogueId", "id"])
def test_records_are_paired_by_id(key):
    references = [{key: row["dialog_id"], "answers": row["answers"]} for row in ANSWERS]
    records = [{key: "B", "prediction": ["z"]}, {key: "A", "prediction": ["007", "x"]}]
    for rows in (references, datasets.Dataset.from_list(references), pandas.DataFrame(references)):
        assert MultiAnswerScorer().score(records, rows)["per_turn"] == 1


def test_references_may_be_a_dataset_or_a_column():
    metric, rows = evaluate.load("multi_answer_acc"), datasets.Dataset.from_list(ANSWERS)
    by_id = metric.compute(predictions={"b.json": ["z"], "a": ["007", "q"]}, references=rows)
    assert by_id == metric.compute(predictions=[("007", "q"), np.array(["z"])], references=rows["answers"])
    assert (by_id["per_turn"], by_id["per_dialog"]) == (2 / 3, 0.5)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([["007", "y"]], "1 predictions for 2"),
        ([["007", "y"], "z"], "dialogue B: expected a list"),
        ([["007", "y"], [7]], "dialogue B: turn 0: expected the reply to be a string"),
        ([["007"], ["z"]], "dialogue A: 1 turns predicted, but it has 2"),
        ({"A": ["007", "y"]}, "dialogue B: no prediction"),
        ({"A": ["007", "y"], "B": ["z"], "C": ["z"]}, "not in the references"),
        ({"A": ["007", "y"], "a": ["007", "y"]}, "twice"),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_every_row_is_checked(predictions, message, batched):
    metric = evaluate.load("multi_answer_acc")
    with pytest.raises(ManyturnError, match=message):
        if batched:
            metric.add_batch(predictions=predictions, references=ANSWERS)
            metric.compute()
        metric.compute(predictions=predictions, references=ANSWERS)
    assert metric.compute(predictions=[["a"]], references=[[["a"]]])["per_turn"] == 1


def test_bootstrap():
    def tally(right):
        return MultiAnswerScorer().tally([["a" if index < right else "b"] for index in range(400)], [[["a"]]] * 400)

    assert bootstrap.intervals(tally(200))["per_dialog"] == pytest.approx([0.451, 0.549], abs=0.01)
    # The gain is within either system's own interval, and shows only because the rows are paired.
    assert bootstrap.compare_all([tally(200), tally(210)])["per_dialog"][1].p_value < 0.01
    assert bootstrap.compare_all([tally(200), tally(200)])["per_dialog"][1].p_value == 1
