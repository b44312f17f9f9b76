import io
import json

import pytest
from support import ROOT, python, write_json, write_lines

POINTER = ROOT / "model_cards/babi-pointer"
GENERATED = ("--config", "generated")


def test_train_evaluate_and_score_agree(run, tmp_path):
    trained = run(
        "train",
        "babi-pointer",
        "config=generated",
        "--output-dir",
        tmp_path / "run",
        "max_steps=30",
        "train_limit=100",
        "--json",
    ).json
    evaluated = run("evaluate", tmp_path / "run", "--predictions", tmp_path / "p.jsonl", "--json").json
    scored = run("score", "multi_answer_acc", tmp_path / "p.jsonl", *GENERATED, "--json").json
    assert 0 < trained["per_turn"] == evaluated["per_turn"] == scored["per_turn"] < 1
    assert scored["intervals"]["per_turn"][0] < scored["per_turn"] < scored["intervals"]["per_turn"][1]
    assert run("evaluate", tmp_path / "run", "--split", "test_oov", "--limit", 7, "--json").json["rows"] == 7
    assert "95% interval" in run("score", "multi_answer_acc", tmp_path / "p.jsonl", *GENERATED).out


def test_evaluate_saves_its_predictions_though_its_output_was_closed(run, tmp_path, monkeypatch):
    def print_to_a_closed_pipe(scores):
        raise BrokenPipeError

    monkeypatch.setattr("manyturn.scripts.output.print_scores", print_to_a_closed_pipe)
    monkeypatch.setattr("manyturn.scripts.main.os.dup2", lambda *_: None)
    monkeypatch.setattr("sys.stdout.fileno", lambda: 1)
    run("evaluate", POINTER, *GENERATED, "--limit", 2, "--predictions", tmp_path / "p.jsonl")
    assert len((tmp_path / "p.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("metric", "key", "right", "wrong"),
    [
        ("multi_answer_acc", "per_dialog", ["a"], ["b"]),
        ("multilabel_f1", "f1", ["a"], ["b"]),
        ("slot_f1", "f1", [{"slot": "a", "start": 0, "end": 1}], []),
        ("joint_goal_accuracy", "joint_goal_accuracy", ["hotel area east"], [""]),
    ],
)
def test_compare_on_the_users_own_references(run, tmp_path, metric, key, right, wrong):
    gold = [right] if metric == "multi_answer_acc" else right
    references = write_lines(tmp_path / "r.jsonl", [{"id": n, "reference": gold} for n in range(30)])
    files = [
        write_lines(tmp_path / name, [{"id": n, "prediction": one} for n in reversed(range(30))])
        for name, one in [("a", wrong), ("b", right)]
    ]
    comparison = run("compare", metric, *files, "--references", references, "--json").json[key]
    assert (comparison["a"], comparison["b"], comparison["interval"]) == (0, 1, [1, 1])
    assert comparison["p_value"] < 0.01
    assert "p_value" in run("compare", metric, *files, "--references", references).out


def test_scoring_a_leaderboard_file_needs_no_torch(town, tmp_path):
    turn = {"response": "[value_name] [value_phone] [value_reference]", "state": {"restaurant": {"food": "greek"}}}
    path = write_json(tmp_path / "system.json", {"TEST0.json": [turn] * 2, "test1": [turn] * 2, "test2": [turn]})
    code = f"""
import sys
import datasets
had_torch = "torch" in sys.modules  # the oldest `datasets` imports it by itself
from manyturn.scripts.main import main
main(["score", "inform_success_bleu", {str(path)!r}, "--data-dir", {str(town)!r}, "--explain"])
main(["compare", "inform_success_bleu", {str(path)!r}, {str(path)!r}, "--data-dir", {str(town)!r}])
print("torch" in sys.modules and not had_torch)
"""
    printed = python(code)
    assert "33.33" in printed
    assert "miss the goal" in printed
    assert printed.endswith("False")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ('{"id": 0, "prediction": []}\n{"id": 0, "prediction": []}', "line 2: the id '0' appears twice"),
        ('{"id": 0, "reply": []}', "line 1: no key 'prediction'"),
        ('{"a": [], "a": []}', "the key 'a' appears twice"),
        ('{"id": "test-0", "prediction": ["hi"]}', "dialogue test-1: no prediction"),
    ],
)
def test_bad_prediction_files(run, tmp_path, content, message):
    (tmp_path / "p.jsonl").write_text(content)
    assert message in run("score", "multi_answer_acc", tmp_path / "p.jsonl", *GENERATED).complaint


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "babi-pointr"], "did you mean 'babi-pointer'"),
        (["train", "babi-pointer", "max_step=1"], "did you mean 'max_steps'"),
        (["train", "babi-pointer", "config=task9"], "task9"),
        (["train", "babi-pointer", "config=generated", "eval_splits=dev"], "no split 'dev'"),
        (["train", "babi-pointer", "data_dir=nowhere"], "is not a folder"),
        (["train", "nlu"], "train_file=FILE"),
        (["evaluate", "nowhere"], "neither a folder nor a Hub id"),
        (["evaluate", "."], "not a finished manyturn checkpoint"),
        (["evaluate", POINTER, "--limit", "0"], "above zero"),
        (["score", "accuracy", "p.jsonl"], "unknown metric"),
        (["score", "slot_f1", "p.jsonl", "--gold-states"], "not of slot_f1"),
        (["score", "slot_f1", "p.jsonl"], "no such file"),
    ],
)
def test_a_mistake_gives_one_clear_line_and_writes_nothing(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in run(*arguments).complaint
    assert list(tmp_path.iterdir()) == []


def test_chat(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hello\ncan you book a table\n/reset\nhello\n/quit\nhello\n"))
    greeting = "bot: hello what can i help you with today"
    outcome = run("chat", POINTER)
    assert outcome.out.splitlines() == [greeting, "bot: i'm on it", greeting]
    assert "/tool" in outcome.err


def test_predict_answers_conversations(run, tmp_path):
    path = write_lines(tmp_path / "chats.jsonl", [{"id": "x", "messages": [{"role": "user", "content": "hi"}]}])
    assert json.loads(run("predict", POINTER, path).out) == {
        "id": "x",
        "response": "hello what can i help you with today",
        "predicted_by": "babi-pointer",
    }


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("train nlu --train-file vet.csv", "train_file=vet.csv"),
        ("simulate tracker-base schema=camp.yaml", "write --schema camp.yaml"),
        ("score joint_goal_accuracy ours.jsonl references=gold.jsonl", "write --references gold.jsonl"),
        ("evaluate tracker-base --references gold.jsonl --schema absent.yaml", "absent.yaml"),
        ("export permuted_babi copy colour=red --config generated", "permuted_babi has no option 'colour'"),
    ],
)
def test_a_missing_or_misspelt_option_is_named(run, tmp_path, monkeypatch, command, advice):
    monkeypatch.chdir(tmp_path)
    assert advice in run(*command.split()).complaint


def test_references_for_other_services_ask_for_their_schema(run, in_town):
    assert (
        "give schema=FILE"
        in run("evaluate", "tracker-base", "--references", ROOT / "docs/examples/bikes.jsonl").complaint
    )
