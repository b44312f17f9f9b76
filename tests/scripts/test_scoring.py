"""`score` and `compare` on users' own files."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_json, write_lines

from manyturn import ManyturnError
from manyturn.metrics import bootstrap
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.scripts.predictions import PREDICTIONS, read_predictions, write_predictions
from manyturn.writing import check_output

RIGHT, WRONG = {"bikes-area": "north"}, {"bikes-area": "south"}
ANSWERS = [
    {
        "id": 0,
        "text": "to Ely",
        "intents": [{"label": "Book", "score": 0.9}],
        "slots": [{"slot": "city", "start": 3, "end": 6}],
        "predicted_by": "a model",
    },
    {"id": 1, "text": "stop", "intents": [{"label": "cancel", "score": 0.9}], "slots": [], "predicted_by": "a model"},
]


@pytest.mark.parametrize("metric", ["multilabel_f1", "slot_f1"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gold.csv", "Text;Intent\nto [Ely](city);book\nstop;cancel\n"),
        ("gold.csv", "id,text,intent\n1,stop,cancel\n0,to [Ely](city),book\n"),
        ("gold.jsonl", '{"text": "to [Ely](city)", "intent": "book"}\n{"text": "stop", "intent": "cancel"}'),
    ],
)
def test_predicts_output_against_what_evaluate_takes(run, tmp_path, metric, name, content):
    (tmp_path / name).write_text(content)
    answers = write_lines(tmp_path / "answers.jsonl", ANSWERS)
    assert run("score", metric, answers, "--references", tmp_path / name, "--json").json["f1"] == 1


def test_answers_to_other_utterances_are_refused(run, tmp_path):
    (tmp_path / "gold.csv").write_text("text,intent\nstop,cancel\nto Ely,book\n")
    answers = write_lines(tmp_path / "answers.jsonl", ANSWERS)
    complaint = run("score", "multilabel_f1", answers, "--references", tmp_path / "gold.csv").complaint
    assert "row 0 answers 'to Ely', but that reference is 'stop'" in complaint


def test_label_ids_stay_numbers(run, tmp_path):
    gold = write_lines(tmp_path / "gold.jsonl", [{"text": "hi", "intents": [0, 2]}])
    predictions = write_lines(tmp_path / "p.jsonl", [{"prediction": [2]}])
    assert run("score", "multilabel_f1", predictions, "--references", gold, "--json").json["recall"] == 0.5


def test_chats_and_annotated_turns_as_references(run, tmp_path):
    messages = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "see you at ten"}]
    chats = write_lines(tmp_path / "chats.jsonl", [{"messages": messages}])
    replies = write_lines(tmp_path / "replies.jsonl", [{"dialog_id": "0", "prediction": ["see you at ten"]}])
    assert round(run("score", "response_quality", replies, "--references", chats, "--json").json["bleu"]) == 100
    turns = [{"user": "north", "state": RIGHT, "system": "ok"}] * 2
    dialogs = write_lines(tmp_path / "dialogs.jsonl", [{"id": "a", "turns": turns}])
    states = write_json(tmp_path / "states.json", {"a": [RIGHT, WRONG]})
    lines = write_lines(tmp_path / "turns.jsonl", [{"id": "a", **turn} for turn in turns])
    for references, accuracy in [(dialogs, 0.5), (lines, 0.5), (states, 1)]:
        scores = run("score", "joint_goal_accuracy", states, "--references", references, "--json").json
        assert scores["joint_goal_accuracy"] == accuracy


@pytest.mark.parametrize("key", ["dialogue_id", "Dialog ID", "conversationId", "example_id", "guid"])
def test_records_in_another_order_are_paired_by_id(run, tmp_path, key):
    gold = write_lines(tmp_path / "gold.jsonl", [{key: "a", "state": [RIGHT]}, {key: "b", "state": [WRONG]}])
    command = ("score", "joint_goal_accuracy", tmp_path / "p.jsonl", "--references", gold)
    write_lines(tmp_path / "p.jsonl", [{key: "b", "prediction": [WRONG]}, {key: "a", "prediction": [RIGHT]}])
    assert run(*command, "--json").json["joint_goal_accuracy"] == 1
    write_lines(tmp_path / "p.jsonl", [{"prediction": [WRONG]}, {"prediction": [RIGHT]}])
    assert "its records have no id" in run(*command).complaint


@pytest.fixture
def compare(run, tmp_path, monkeypatch):
    """Compares files that each hold, for 40 dialogues of two turns, the turns that a function gives."""
    monkeypatch.chdir(tmp_path)
    gold = write_json(tmp_path / "gold.json", {f"d{number}": [RIGHT, RIGHT] for number in range(40)})

    def compare(systems, *options):
        for name, turns_of in systems.items():
            write_json(tmp_path / name, {f"d{number}": turns_of(number) for number in range(40)})
        return run("compare", "joint_goal_accuracy", *systems, "--references", gold, *options)

    return compare


def right_in(dialogs):
    return lambda number: [RIGHT if number < dialogs else WRONG] * 2


def test_partial_files_are_compared_on_the_turns_that_they_share(compare):
    systems = {"whole": lambda _: [RIGHT, WRONG], "start": lambda number: [RIGHT] if number else []}
    comparison = compare(systems, "--allow-partial", "--json").json
    assert (comparison["joint_goal_accuracy"]["difference"], comparison["joint_goal_accuracy"]["p_value"]) == (0, 1)
    assert (comparison["missing_dialogs"], comparison["missing_turns"], comparison["unshared_turns"]) == (
        1,
        41,
        [41, 0],
    )
    assert "unshared_turns: 41, 0" in compare(systems, "--allow-partial").out
    scorer = JointGoalScorer(allow_partial=True)
    with pytest.raises(ManyturnError, match="same rows and turns"):
        bootstrap.compare_all([scorer.tally([turns], [[RIGHT, RIGHT]]) for turns in ([RIGHT], [RIGHT, WRONG])])


def test_several_systems_are_tested_against_the_first(compare):
    systems = {"base": right_in(20), "better": right_in(25), "same": right_in(20), "best": right_in(40)}
    base, better, same, best = compare(systems, "--json").json["joint_goal_accuracy"]["systems"]
    assert [one["value"] for one in (base, better, same, best)] == [0.5, 0.625, 0.5, 1]
    assert (base["p_value"], same["holm_p_value"], best["interval"]) == (None, 1, [1, 1])
    assert (best["holm_p_value"], better["holm_p_value"]) == pytest.approx((3 * 2 / 1001, 2 * better["p_value"]))


def test_tables_for_papers_and_programs(compare):
    systems = {"base": right_in(0), "best": right_in(40)}

    def table(form, names):
        return compare(systems, "--format", form, "--figures", "joint_goal_accuracy", "--names", names).out

    assert r"| a\|b\_c | 1.0000* [1.0000, 1.0000] |" in " ".join(table("markdown", "base,a|b_c").split())
    assert r"{}[a]\_b \& 5\% & 1.0000* [1.0000, 1.0000] \\" in " ".join(table("latex", "base,[a]_b & 5%").split())
    assert r"a\textbar{}b" in table("latex", "base,a|b")
    base, best = csv.DictReader(io.StringIO(table("csv", "base,=1+1")))
    assert (base["difference"], best["system"], float(best["difference_low"])) == ("", "'=1+1", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--figures", "slot_f2"], "did you mean 'slot_f1'"),
        (["--names", "one"], "1 names for 2 files"),
        (["--match", "span"], "unknown match 'span'"),
        (["--lowercase"], "--lowercase is an option of response_quality"),
        (["match=exact"], "write --match"),
        (["fold=3"], "would have no effect"),
    ],
)
def test_no_option_is_ignored(compare, options, message):
    assert message in compare({"a": right_in(1), "b": right_in(2)}, *options).complaint


def test_holm_worked_by_hand():
    assert bootstrap.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([3 * 0.01, 2 * 0.03, 2 * 0.03, 4 * 0.005])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    corrected = bootstrap.holm(p_values)
    assert all(p <= own <= min(1, len(p_values) * p) for p, own in zip(p_values, corrected))
    assert [own for _, own in sorted(zip(p_values, corrected))] == sorted(corrected)


@pytest.mark.parametrize("name", ["p.json", "p.jsonl"])
@pytest.mark.parametrize(
    "prediction", [["hi"], [RIGHT, {}], [{"response": "hi", "loss": 1}], {"intents": [{"label": "a"}], "slots": []}]
)
def test_saved_predictions_are_read_back_and_may_be_replaced(tmp_path, name, prediction):
    write_predictions(tmp_path / name, [{"id": 7}], [prediction])
    assert read_predictions(tmp_path / name) == {"7": prediction}
    check_output(tmp_path / name, PREDICTIONS)


@pytest.mark.parametrize(
    "content",
    [
        {"intents": ["book"], "slots": ["city"]},
        {"id": 1, "text": "hi", "prediction": "a"},
        {"1": {"intents": ["book"], "slots": []}},
        {"d1": [{"user": "hi", "state": {}}]},
        {"1": 0.5},
    ],
)
def test_no_other_file_is_taken_for_predictions(tmp_path, content):
    (tmp_path / "data.json").write_text(json.dumps(content))
    with pytest.raises(ManyturnError, match="not a file of predictions"):
        check_output(tmp_path / "data.json", PREDICTIONS)


def test_a_sheet_of_predictions_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "a.csv").write_text("id,prediction\n1,greet\n", encoding="utf-8")
    with pytest.raises(ManyturnError, match="read from JSON or JSON Lines"):
        read_predictions(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("label", "answer", "right"),
    [
        ("Out of scope", {"intents": []}, 1),
        ("oos", {"intents": ["oos"]}, 1),
        ("oos", {"intents": [], "label_rules": {"out_of_scope": []}}, 0),
        ("other", {"intents": [], "label_rules": {"out_of_scope": ["other"]}}, 1),
        ("other", {"intents": []}, 0),
        ("Shipping + delivery", {"intents": ["Shipping + delivery"]}, 1),
    ],
)
def test_references_are_read_as_the_model_reads_them(run, tmp_path, label, answer, right):
    (tmp_path / "gold.csv").write_text(f"text,intent\nhi,{label}\n")
    answers = write_lines(tmp_path / "p.jsonl", [{"id": 0, **answer}])
    scores = run("score", "multilabel_f1", answers, "--references", tmp_path / "gold.csv", "--json").json
    assert scores["exact_match"] == right


@pytest.mark.parametrize("metric", ["multilabel_f1", "slot_f1"])
def test_some_of_the_utterances(run, tmp_path, metric):
    (tmp_path / "gold.csv").write_text("text,intent\nto [Ely](city),book\nstop,cancel\nto [Rye](city),book\n")
    both, one = write_lines(tmp_path / "a.jsonl", ANSWERS), write_lines(tmp_path / "b.jsonl", ANSWERS[:1])
    gold = ("--references", tmp_path / "gold.csv", "--json")
    assert "row 2: no prediction (1 in all), as when evaluate" in run("score", metric, both, *gold).complaint
    scores = run("score", metric, both, *gold, "--allow-partial").json
    assert (scores["f1"], scores["missing_rows"], "partial:yes" in scores["signature"]) == (1, 1, True)
    assert run("compare", metric, both, one, *gold, "--allow-partial").json["missing_rows"] == 2


AREA, KIND = {"bikes-area": "north"}, {"bikes-kind": "road"}


@pytest.mark.parametrize(
    ("predicted", "gold", "note"),
    [
        ([{"bike-area": "north"}, {"bike-area": "north"}], [AREA, AREA | KIND], "no slot is named as in"),
        ([AREA, AREA | KIND], [AREA, {"bikes-aera": "north"} | KIND], "only the references have 'bikes-aera'"),
        ([AREA, KIND], [AREA, AREA | KIND], "the predictions never keep a slot"),
        ([AREA, AREA | KIND], [AREA, KIND], "the references never keep a slot"),
        ([AREA, AREA], [AREA, AREA | KIND], None),
        ([{}, KIND], [AREA, AREA | KIND], None),
    ],
)
def test_states_that_seem_to_follow_another_convention_are_remarked_on(run, tmp_path, predicted, gold, note):
    ours = write_lines(tmp_path / "ours.jsonl", [{"id": "a", "prediction": predicted}])
    references = write_lines(tmp_path / "gold.jsonl", [{"id": "a", "reference": gold}])
    outcome = run("score", "joint_goal_accuracy", ours, "--references", references, "--json")
    assert outcome.json["joint_goal_accuracy"] < 1
    assert note in outcome.err if note else not outcome.err


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("{'id': 1, 'prediction': []}\n", "json.dumps"),
        ('{\n"id": 1\n}\n{\n"id": 2\n}\n', "each object on one line"),
        ('{"id": 1, "prediction": {}}\n{"id": 1, "prediction": {}}\n', "turns go in one record"),
    ],
)
def test_usual_mistakes_in_a_file_come_with_their_remedy(run, tmp_path, text, remedy):
    (tmp_path / "ours.jsonl").write_text(text)
    assert remedy in run("score", "joint_goal_accuracy", tmp_path / "ours.jsonl").complaint


def test_replies_to_some_dialogues_are_scored_and_compared_on_request(run, tmp_path):
    talks = {name: ["hello there", f"good day to you {name}"] for name in "abc"}
    gold = write_lines(tmp_path / "gold.jsonl", [{"id": name, "utterances": said} for name, said in talks.items()])
    files = [
        write_lines(tmp_path / f"{names}.jsonl", [{"id": name, "prediction": talks[name][1:]} for name in names])
        for names in ("ab", "bc")
    ]
    assert "--allow-partial" in run("score", "response_quality", files[0], "--references", gold).complaint
    options = ("--references", gold, "--allow-partial", "--json")
    scores = run("score", "response_quality", files[0], *options).json
    assert (round(scores["bleu"]), scores["missing_rows"]) == (100, 1)
    assert "partial:yes" in scores["signature"]
    assert run("compare", "response_quality", *files, *options).json["bleu"]["difference"] == 0
