"""`manyturn predict` streams, and teams' files work in every command that takes utterances."""

import json
import os
import tracemalloc

import openpyxl
import pytest
from fake_models import FakeNlu

from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.utterances.labels import Found, Span
from manyturn.scripts import predict


@pytest.fixture
def model(monkeypatch):
    model = FakeNlu()
    monkeypatch.setattr(predict, "open_pipeline", lambda *_: model)
    monkeypatch.setattr(predict, "_WINDOW_INPUTS", 50)
    monkeypatch.setattr(predict, "_BATCH", 8)
    return model


def write_texts(path, count):
    texts = [f"{number} {'word ' * (number % 7)}" for number in range(count)]
    path.write_text("\n".join(texts))
    return texts


def test_answers_keep_their_order_across_files_and_windows(model, run, tmp_path):
    texts = write_texts(tmp_path / "a.txt", 120)
    (tmp_path / "b.csv").write_text("Ticket,Body\nT-1,hello\n")
    lines = list(map(json.loads, run("predict", "m", tmp_path / "a.txt", tmp_path / "a.txt").out.splitlines()))
    assert [(line["id"], line["text"], line["echo"]) for line in lines] == [(n, t, t) for n, t in enumerate(texts)]
    assert len({line["options"]["reference_time"] for line in lines}) == 1
    assert "--text-column" in run("predict", "m", tmp_path / "b.csv").complaint
    assert run("predict", "m", tmp_path / "b.csv", "--text-column", "body", "--id-column", "ticket").json["id"] == "T-1"


def test_memory_does_not_grow_with_the_file(model, run, tmp_path, monkeypatch):
    monkeypatch.setattr("manyturn.files._BLOCK_BYTES", 4096)
    monkeypatch.setattr("manyturn.scripts.predict_inputs._RECORDS_SURVEYED", 50)
    peaks = []
    for count in (10, 500, 5000):
        write_texts(tmp_path / "a.txt", count)
        tracemalloc.start()
        assert run("predict", "m", tmp_path / "a.txt", "--output", tmp_path / f"{count}.jsonl").status == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 100_000  # the answers alone are 800 kB


@pytest.mark.parametrize("linked", [False, True])
def test_a_late_failure_names_its_line_and_leaves_the_earlier_output(model, run, tmp_path, linked):
    write_texts(tmp_path / "a.txt", 120)
    command = ("predict", "m", tmp_path / "a.txt", "--output", tmp_path / "out.jsonl")
    assert run(*command).status == 0
    if linked:
        os.link(tmp_path / "out.jsonl", tmp_path / "other.jsonl")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.jsonl")}
    with (tmp_path / "a.txt").open("a") as file:
        file.write("\nbad")
    assert "a.txt, line 121: cannot read it" in run(*command).complaint
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "a.txt"} == before
    for count in (130, 3):
        write_texts(tmp_path / "a.txt", count)
        assert run(*command).status == 0
        assert {len(path.read_text().splitlines()) for path in before} == {count}


@pytest.mark.parametrize(("last", "message"), [("{", "not valid JSON"), ('{"text": "bad%s"}' % ("!" * 99), "cannot")])
def test_a_broken_or_overlong_line_is_found_before_anything_is_printed(model, run, tmp_path, last, message):
    (tmp_path / "a.jsonl").write_text('{"text": "hi"}\n' * 120 + last)
    outcome = run("predict", "m", tmp_path / "a.jsonl")
    assert outcome.out == ""
    assert f"line 121: {message}" in outcome.complaint


RASA = """nlu:
- intent: fly
  examples: |
    - to [Oslo](city)
    - fly to [the smoke](city:London) [today](day)
- synonym: New York
  examples: |
    - NYC
- synonym: tomorrow
  examples: |
    - 2mz
- lookup: city
  examples: |
    - Bergen
"""


def test_synonyms_reach_the_values_and_lookup_tables_the_examples(tmp_path, tiny_encoder):
    (tmp_path / "nlu.yml").write_text(RASA)
    settings = {"family": "nlu", "backbone": str(tiny_encoder), "holdout": 0, "max_steps": 20}
    builder = make_builder(make_recipe(settings | {"train_file": [tmp_path / "nlu.yml"]}))
    rows = builder.corpus.load_split("train").rows
    checkpoint = builder.start(rows)
    drawn = builder.encode(checkpoint, rows).examples
    assert any((slot["slot"], slot["text"]) == ("city", "Bergen") for row in drawn for slot in row["slots"])
    assert "Bergen" not in checkpoint.model.config.to_json_string()

    responder, texts = checkpoint.responder(), {"nyc": "city", "The Smoke": "city", "Rome": "city", "2mz": "day"}
    responder.find = lambda texts_: [Found([1.0], [Span(texts[text], 0, len(text))]) for text in texts_]
    values = [answer["slots"][0]["value"] for answer in responder.answer(list(texts), "2027-03-01")]
    assert values == ["New York", "London", "Rome", {"day": 2, "month": 3, "year": 2027}]


def test_a_workbook_with_its_own_headings_and_test_sheet_in_every_command(run, tmp_path, tiny_encoder):
    book, path, folder = openpyxl.Workbook(), tmp_path / "a.xlsx", tmp_path / "run"
    sheets = {"Train": ["book a table", "cancel my room"], "Test": ["book a room"], "Dev": ["cancel it", "book it"]}
    for name, texts in sheets.items():
        sheet = book.create_sheet(name)
        for row in [("Said", "Topic"), *((text, text.split()[0]) for text in texts)]:
            sheet.append(row)
    book.save(path)
    settings = [f"train_file={path}", "text_column=Said", "intent_column=Topic", f"backbone={tiny_encoder}"]
    assert run("train", "nlu", *settings, "max_steps=2", "--output-dir", folder).status == 0
    assert json.loads((folder / "results.json").read_text())["data"]["rows"] == {"train": 2, "test": 1}
    assert run("evaluate", folder, "--json").json["rows"] == 1
    chosen = ["--split", "validation", "--text-column", "Said", "--intent-column", "Topic"]
    evaluated = run("evaluate", folder, "--references", path, *chosen, "--json").json
    assert evaluated["rows"] == 2
    assert run("predict", folder, path, *chosen, "--output", tmp_path / "p.jsonl").status == 0
    scored = run("score", "multilabel_f1", tmp_path / "p.jsonl", "--references", path, *chosen, "--json").json
    assert scored["f1"] == evaluated["f1"]


def test_a_hub_dataset_named_as_a_benchmark_is_the_users_own_data():
    recipe = make_recipe({"family": "nlu", "dataset": "team/intents", "config": "plus"})
    assert (recipe.train_file, recipe.dataset) == ("hf:team/intents:plus", None)


def test_slips_in_the_command_say_what_to_do(model, run, tmp_path):
    (tmp_path / "a.csv").write_text("text\nhello\n")
    (tmp_path / "notes.txt").write_text("remember the milk")
    assert run("predict", "m", tmp_path).json["text"] == "hello"
    assert "name a .jsonl file" in run("predict", "m", tmp_path, "--output", tmp_path / "out.csv").complaint
    assert "| manyturn predict m /dev/stdin" in run("predict", "m", "well, where is my order?").complaint
    (tmp_path / "a.csv").write_text("Said\nhello\n")
    assert "text_column=" not in run("predict", "m", tmp_path / "a.csv").complaint


def test_a_runs_headings_and_slot_marks_are_recalled(model, run, tmp_path):
    (tmp_path / "config.json").write_text('{"intents": {}, "slots": {"city": {}}}')
    (tmp_path / "recipe.yaml").write_text("text_column: Said\nintent_column: Topic")
    for name, content in {"a.csv": "Said\nto [Ely](city)", "b.csv": "text\nto Ely", "c.txt": "to Ely"}.items():
        (tmp_path / name).write_text(content)
        assert run("predict", tmp_path, tmp_path / name).json["text"] == "to Ely"
    (tmp_path / "c.txt").write_text("[URGENT](again)")
    assert run("predict", tmp_path, tmp_path / "c.txt").json["text"] == "[URGENT](again)"


def test_score_agrees_with_evaluate_on_a_teams_own_labels(run, tmp_path, tiny_encoder):
    labels = {"book a": '"Tables, rooms"', "cancel my": "cancel", "no no": "other"}
    rows = [f"{words} {thing},{label}" for words, label in labels.items() for thing in ("table", "room", "hotel")]
    (path := tmp_path / "a.csv").write_text("\n".join(["text,category", *rows]))
    settings = [f"train_file={path}", "out_of_scope=other", f"backbone={tiny_encoder}", "holdout=0.5", "max_steps=2"]
    folder = tmp_path / "run"
    assert run("train", "nlu", *settings, "--output-dir", folder).status == 0
    assert list(json.loads((folder / "config.json").read_text())["intents"]) == ["Tables, rooms", "cancel"]

    def figures(*command):
        scores = run(*command, "--references", path, "--json").json
        return scores["exact_match"], scores["per_label"]

    assert run("predict", folder, path, "--output", tmp_path / "all.jsonl").status == 0
    assert figures("score", "multilabel_f1", tmp_path / "all.jsonl") == figures("evaluate", folder, "--keep-seen")
    for saved in [tmp_path / "p.jsonl", tmp_path / "p.json"]:
        evaluated = figures("evaluate", folder, "--predictions", saved)
        assert figures("score", "multilabel_f1", saved, "--allow-partial") == evaluated
        assert run("evaluate", folder, "--predictions", saved).status == 0  # numbered within the hold-out
        outcome = run("score", "multilabel_f1", saved, "--references", path, "--allow-partial")
        assert "but that reference is" in outcome.complaint
