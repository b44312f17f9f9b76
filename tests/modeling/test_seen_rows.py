"""No score counts a row that the model was trained on, and a card says only what is true of its data."""

import json
import shutil

import datasets
import pytest
from huggingface_hub import ModelCard
from loopback_hub import card_errors
from support import ROOT, write_lines

from manyturn import ManyturnError
from manyturn.modeling.training.corpus import Split, make_corpus
from manyturn.modeling.training.evaluation import select_rows
from manyturn.modeling.training.lineage import seen_rows_of
from manyturn.modeling.training.provenance import attributed
from manyturn.modeling.training.recipe import make_recipe, saved_settings
from manyturn.modeling.training.run import train
from manyturn.modeling.training.seen_rows import SEEN_ROWS, SeenRows

RELEASED = sorted(path.parent.name for path in ROOT.glob("model_cards/*/config.json"))
NEW_ROWS = [{"text": "a table on monday", "intents": ["book"]}, {"text": "cancel my room", "intents": ["cancel"]}]


def utterances(path, texts):
    return write_lines(path, [{"text": text, "intents": [text.split()[0].lower()]} for text in texts])


def dialogs(source, **said):
    return Split([{"dialog_id": name, "utterances": [text, "yes"]} for name, text in said.items()], source)


@pytest.fixture(scope="module")
def settings(tiny_encoder):
    return {"family": "nlu", "backbone": str(tiny_encoder), "max_steps": 1, "per_device_train_batch_size": 2}


@pytest.fixture(scope="module")
def own_run(settings, tmp_path_factory):
    """Given ten rows, of which two are held out and six are trained on."""
    folder = tmp_path_factory.mktemp("own")
    file = utterances(folder / "my café (v2).jsonl", [f"{verb} {n}" for n in range(5) for verb in ("book", "cancel")])
    train(make_recipe({**settings, "train_file": str(file), "train_limit": 6}), folder / "run")
    return folder / "run", file


def test_the_training_file_is_scored_on_its_unseen_rows_alone(own_run, run, tmp_path):
    folder, file = own_run
    scores = run("evaluate", folder, "--references", file, "--predictions", tmp_path / "p.jsonl", "--json").json
    assert (scores["rows"], scores["seen_rows_left_out"]) == (4, 6)
    trained = {row["text"] for row in make_corpus(make_recipe(saved_settings(folder))).load_training()[0].rows}
    texts = [json.loads(line)["text"] for line in file.read_text().splitlines()]
    ids = [json.loads(line)["id"] for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert {texts[position] for position in ids} == set(texts) - trained
    assert run("evaluate", folder, "--json").json["rows"] == 2
    assert run("evaluate", folder, "seed=1", "holdout=0.9", "--json").json["seen_rows_left_out"] >= 5
    assert run("evaluate", folder, "--references", file, "--keep-seen", "--json").json["seen_rows_scored"] == 6


def test_a_row_is_known_in_other_case_punctuation_and_labels(own_run, run, tmp_path):
    trained = make_corpus(make_recipe(saved_settings(own_run[0]))).load_training()[0].rows
    copy = write_lines(tmp_path / "a.jsonl", [{"text": f"{row['text'].upper()}!", "intents": ["x"]} for row in trained])
    assert "trained on all 6 of these utterances" in run("evaluate", own_run[0], "--references", copy).complaint


def test_a_card_gives_own_data_no_licence_or_benchmark_name(own_run):
    card = ModelCard.load(own_run[0] / "README.md")
    assert card_errors(card.content) == []
    assert card.data.license is None
    assert {result.dataset_type for result in card.data.eval_results} == {"custom"}
    assert "Trained on 6 utterances of the author's own data" in card.text


def test_rows_and_licences_are_inherited(own_run, settings, run, tmp_path):
    parent = shutil.copytree(own_run[0], tmp_path / "parent")
    results = json.loads((parent / "results.json").read_text())
    results["data"]["license"] = "cc-by-sa-4.0"
    (parent / "results.json").write_text(json.dumps(results))
    new = {"train_file": str(write_lines(tmp_path / "new.jsonl", NEW_ROWS)), "eval_file": str(own_run[1])}
    scores = train(make_recipe({**settings, **new, "init_from": str(parent)}), tmp_path / "child")["scores"]["test"]
    assert (scores["rows"], scores["seen_rows_left_out"]) == (4, 6)
    card = ModelCard.load(tmp_path / "child/README.md")
    assert "checkpoint `parent`" in card.text
    assert "cc-by-sa-4.0, which applies too" in card.text
    assert (card.data.license, card.data.base_model) == (None, None)
    shutil.rmtree(parent)
    assert run("evaluate", tmp_path / "child", "--references", own_run[1], "--json").json["rows"] == 4
    assert "trained on all 2" in run("evaluate", tmp_path / "child", "--references", new["train_file"]).complaint


@pytest.mark.parametrize(
    ("trained_on", "scored", "kept", "counts"),
    [
        ("dailydialog/original", "dailydialog/original", ["b", "c"], {"seen_rows_left_out": 1, "repeated_wordings": 1}),
        ("dailydialog/original", "mine.jsonl", ["c"], {"seen_rows_left_out": 2}),
        ("mine.jsonl", "dailydialog/original", ["c"], {"seen_rows_left_out": 2}),
        ("korean_chatbot/default", "dailydialog/original", ["c"], {"seen_rows_left_out": 2}),
    ],
)
def test_only_a_benchmarks_own_repeats_are_scored(trained_on, scored, kept, counts):
    corpus = make_corpus(make_recipe({"family": "dialogbert"}))
    seen = SeenRows.of(corpus, dialogs(trained_on, a="hello"))
    selection = select_rows(corpus, dialogs(scored, a="hello", b="Hello", c="goodbye"), seen)
    assert ([row["dialog_id"] for row in selection.split.rows], selection.counts) == (kept, counts)


def test_hashes_are_small_and_damage_is_noticed(tmp_path):
    corpus = make_corpus(make_recipe({"family": "dialogbert"}))
    split = dialogs("mine.jsonl", **{str(number): f"secret {number}" for number in range(25_000)})
    SeenRows.of(corpus, split).save(tmp_path)
    stored = (tmp_path / SEEN_ROWS).read_bytes()
    assert len(stored) < 301_000
    assert b"secret" not in stored
    assert len(SeenRows.load(tmp_path / SEEN_ROWS).overlap(corpus, split).seen) == 25_000
    (tmp_path / SEEN_ROWS).write_bytes(stored[:1000])
    with pytest.raises(ManyturnError, match="damaged"):
        SeenRows.load(tmp_path / SEEN_ROWS)


def test_a_run_without_hashes_has_its_rows_read_again(in_stored, run, tmp_path, monkeypatch):
    rows = json.loads((in_stored / "runs/nlu/results.json").read_text())["data"]["rows"]
    assert "trained on all" in run("evaluate", "runs/simpletod", "--split", "train").complaint
    assert run("evaluate", "runs/pointer", "--split", "train", "--limit", 1, "--json").json["seen_rows_left_out"] == 60

    monkeypatch.chdir(tmp_path)  # where its recipe's train_file is not
    folder, renamed = in_stored / "runs/nlu", shutil.copy(in_stored / "cafe.csv", "renamed.csv")
    scores = run("evaluate", folder, "--references", renamed, "--json").json
    assert (scores["rows"], scores["seen_rows_left_out"]) == (rows["test"], rows["train"])
    outcome = run("evaluate", folder, "--references", write_lines(tmp_path / "new.jsonl", NEW_ROWS), "--json")
    assert outcome.json["seen_rows_left_out"] is None
    assert "may include some" in outcome.err

    lines = (in_stored / "cafe.csv").read_text().splitlines()
    (tmp_path / "cafe.csv").write_text("\n".join(lines[:-3]))
    assert "name unseen rows with --references" in run("evaluate", folder).complaint
    assert "trained on all" in run("evaluate", folder, "--references", "cafe.csv").complaint


def test_own_files_in_a_benchmarks_layout_are_not_the_benchmark(data_root, tmp_path):
    def loaded():
        corpus = make_corpus(make_recipe({"family": "nlu", "dataset": "nlupp", "data_dir": str(tmp_path / "copy")}))
        split = attributed(corpus.load_split("test"), "test", corpus.recipe)
        return split.source, split.license

    shutil.copytree(data_root / "nlupp", tmp_path / "copy", copy_function=shutil.copyfile)
    assert loaded() == ("nlupp/banking", "cc-by-4.0")
    for number, file in enumerate((tmp_path / "copy").rglob("fold*.json")):
        file.write_text(json.dumps([{"text": f"mine {number}", "intents": ["card"]}]))
    assert loaded() == ("test files in copy", None)


@pytest.mark.parametrize("name", RELEASED)
def test_every_released_checkpoint_has_its_hashes(name):
    results = json.loads((ROOT / "model_cards" / name / "results.json").read_text())
    assert SEEN_ROWS in results["files"]
    assert (ROOT / "model_cards" / name / SEEN_ROWS).stat().st_size > 11 * results["data"]["rows"]["train"]


@pytest.mark.parametrize("name", ["nlupp-hotels", "nlupp-banking", "babi-pointer"])
def test_a_released_checkpoint_keeps_its_whole_test_split_and_none_of_its_training_split(name, real_data):
    folder = str(ROOT / "model_cards" / name)
    corpus, seen = make_corpus(make_recipe(saved_settings(folder))), seen_rows_of(folder)
    assert select_rows(corpus, corpus.load_split("test"), seen).counts["seen_rows_left_out"] == 0
    with pytest.raises(ManyturnError, match="trained on all"):
        select_rows(corpus, corpus.load_split("train"), seen)


def test_another_fold_of_a_released_checkpoint(real_data, run):
    count = len(datasets.load_dataset("nlupp", "hotels", regime="large", fold=0, split="test"))
    assert f"trained on all {count} " in run("evaluate", ROOT / "model_cards/nlupp-hotels", "fold=0").complaint


@pytest.mark.parametrize("target", ["results.json", "config.json", "recipe.yaml", "training file", "ontology"])
def test_predictions_replace_no_other_file(own_run, run, tmp_path, target):
    (tmp_path / "ontology.json").write_text('{"intents": ["book"], "slots": ["city"]}')
    path = {"training file": own_run[1], "ontology": tmp_path / "ontology.json"}.get(target, own_run[0] / target)
    before, outcome = path.read_bytes(), run("evaluate", own_run[0], "--predictions", path)
    assert "is not a file of predictions" in outcome.complaint
    assert "is not a file of annotations" in run("annotate", path).complaint
    assert (outcome.out, path.read_bytes()) == ("", before)


@pytest.mark.parametrize("name", ["p.json", "p.jsonl"])
@pytest.mark.parametrize("model", ["nlu", "pointer", "damd", "dialogbert"])
def test_predictions_replace_predictions(in_stored, run, tmp_path, model, name):
    for _ in range(2):
        assert (
            run("evaluate", f"runs/{model}", "--limit", 1, "--keep-seen", "--predictions", tmp_path / name).status == 0
        )


def test_after_an_edit_every_unseen_row_of_the_file_is_scored(own_run, run, tmp_path):
    folder, file = own_run
    assert "Warning" not in run("evaluate", folder).err
    edited = write_lines(tmp_path / "edited.jsonl", [*NEW_ROWS, *map(json.loads, file.read_text().splitlines())])
    outcome = run("evaluate", folder, f"train_file={edited}", "--json")
    assert "hold-out cannot be drawn again" in outcome.err
    assert [json.loads(outcome.out)[name] for name in ("rows", "seen_rows_left_out")] == [6, 6]


def test_an_overlong_reference_is_refused_with_its_line(own_run, run, tmp_path):
    file = utterances(tmp_path / "long.jsonl", ["book a room", "book " * 600])
    assert f"{file}, line 2: " in run("evaluate", own_run[0], "--references", file).err


def test_rows_that_the_parent_was_trained_on_cannot_steer_a_run(own_run, settings, tmp_path):
    folder, file = own_run
    again = {**settings, "train_file": str(file), "train_limit": 6, "init_from": str(folder), "eval_steps": 1}
    with pytest.raises(ManyturnError, match="train without eval_strategy"):
        train(make_recipe(again), tmp_path / "again")
