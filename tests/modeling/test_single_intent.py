import csv
import itertools
import json
from collections import Counter

import pytest
import torch
from sklearn.metrics import roc_auc_score
from transformers import pipeline

from manyturn import ManyturnError
from manyturn.modeling.nlu.single_intent import SingleIntentHead
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.modeling.utterances.cross_validation import folds_of
from manyturn.scripts.repository import _run_files

OPENINGS = ["", "please ", "yes ", "i want ", "i need "]
WORDINGS = {
    "book": "book a table for [{}](date)",
    "cancel": "cancel my room for [{}](date)",
    "OOS": "no no no [{}](date)",
}
ROWS = [
    (opening + wording.format(day), intent)
    for opening, day, (intent, wording) in itertools.product(OPENINGS, ["friday", "monday"], WORDINGS.items())
]
SCRIPT = "<script>alert(1)</script>"


def recipe_for(folder, encoder, rows, **settings):
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "intent"), *rows])
    quick = {"max_steps": 50, "learning_rate": 0.001, "head_learning_rate": 0.01, "save_strategy": "no"}
    plain = {"embedding_noise": 0, "slot_phrases": 0, "synthetic_values": 0}
    own = {"family": "nlu", "backbone": str(encoder), "train_file": str(folder / "rows.csv")}
    return make_recipe(own | quick | plain | settings)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, distinct_encoder):
    folder = tmp_path_factory.mktemp("single")
    return folder / "run", train(recipe_for(folder, distinct_encoder, ROWS, holdout=0.3), folder / "run")


@pytest.fixture(scope="module")
def nlu(trained):
    return pipeline("multi-label-nlu", model=str(trained[0]))


def labels(answer):
    return [intent["label"] for intent in answer["intents"]]


def test_scores_lead_with_accuracy_and_count_no_intent_as_right_for_out_of_scope(trained, run):
    scores = trained[1]["scores"]["test"]
    assert next(iter(scores)) == "accuracy"
    assert (scores["accuracy"], scores["out_of_scope_recall"], scores["slot_f1"]) == (1, 1, 1)
    assert scores["per_label"].keys() == {"book", "cancel"}
    assert run("evaluate", trained[0], "--json").json == scores


def test_the_out_of_scope_figures_agree_with_the_pipeline(trained, nlu, run, tmp_path):
    rows = [("book it", "book"), ("room", "cancel"), ("no table", "book"), ("no", ""), ("my table", "oos")]
    recipe_for(tmp_path, "unused", rows)
    scores = run("evaluate", trained[0], "--references", tmp_path / "rows.csv", "--json").json
    best = [answer["intents"][0] for answer in nlu([text for text, _ in rows], top_k=1)]
    assert scores["out_of_scope_auroc"] == pytest.approx(roc_auc_score([1, 1, 1, 0, 0], [one["score"] for one in best]))
    assert scores["in_scope_accuracy"] == sum(one["label"] == row[1] for one, row in zip(best, rows[:3])) / 3


def test_one_intent_or_none_and_the_options_that_change_that(nlu):
    text, other = "book a table for friday", "no no no monday"
    assert [labels(nlu(one)) for one in (text, other, " ")] == [["book"], [], []]
    assert labels(nlu(text, threshold=1e-30)) == labels(nlu(text, top_k=2, threshold=0.5)) == ["book"]
    assert labels(nlu(text, top_k="9")) == labels(nlu(text, threshold=0)) == ["book", "cancel"]
    assert len(labels(nlu(other, top_k=1))) == 1
    assert labels(nlu(text, threshold=1)) == []
    assert [(slot["slot"], slot["text"]) for slot in nlu("7", expected_slot="Date")["slots"]] == [("date", "7")]
    for options in ({"top_k": 0}, {"top_k": 1.5}, {"top_k": True}, {"expected_slot": "dates"}, {"expected_slot": 1}):
        with pytest.raises(ManyturnError, match=next(iter(options))):
            nlu(text, **options)


def test_the_best_score_follows_the_cosine_and_the_others_their_order():
    similarities = torch.tensor([[1.0, 1.0, -1.0], [0.3, 0.2, 0.1], [-1.0, -1.0, -1.0]])
    scores = SingleIntentHead(3, 4, learns_out_of_scope=False).logits(similarities, 0.3).sigmoid()
    assert scores[0, 0] == scores[0, 1] > 0.99
    assert scores[1, 0] == 0.5 > scores[1, 1] > scores[1, 2] > scores[2, 0] > 0


@pytest.mark.parametrize(
    ("more", "settings", "single", "intents"),
    [
        ([], {"single_intent": False}, False, ["OOS", "book", "cancel"]),
        ([("book or cancel", "book,cancel")], {}, False, ["OOS", "book", "cancel"]),
        ([], {"out_of_scope": []}, True, ["OOS", "book", "cancel"]),
        ([], {"out_of_scope": ["oos", "Cancel"]}, True, ["book"]),
    ],
)
def test_which_kind_of_model_a_file_gives(tmp_path, tiny_encoder, more, settings, single, intents):
    builder = make_builder(recipe_for(tmp_path, tiny_encoder, ROWS + more, **settings))
    config = builder.start(builder.corpus.load_training()[0].rows).model.config
    assert (config.single_intent, config.intent_names) == (single, intents)


def test_a_row_with_two_intents_is_named_when_one_is_demanded(tmp_path, tiny_encoder):
    with pytest.raises(ManyturnError, match="line 2: this row has several intents, 'book' and 'cancel'"):
        train(recipe_for(tmp_path, tiny_encoder, [("hi", "book,cancel"), *ROWS], single_intent=True), tmp_path / "run")


def test_rows_of_a_new_intent_alone_leave_the_old_ones(trained, distinct_encoder, tmp_path):
    rows = [(f"{opening}cheap hotel north", "area") for opening in OPENINGS]
    settings = {"init_from": str(trained[0]), "holdout": 0, "max_steps": 20}
    train(recipe_for(tmp_path, distinct_encoder, rows, **settings), tmp_path / "run")
    texts = ["book a table for friday", "cancel my room for monday", "cheap hotel north", "no no no friday"]
    answers = pipeline("multi-label-nlu", model=str(tmp_path / "run"))(texts)
    assert list(map(labels, answers)) == [["book"], ["cancel"], ["area"], []]


def test_a_model_changes_its_kind_in_either_direction(trained, distinct_encoder, tmp_path):
    parent = trained[0]
    for single, rows in [(False, [("book or cancel", "book,cancel")]), (True, ROWS[:2])]:
        settings = {"init_from": str(parent), "holdout": 0, "max_steps": 2, "single_intent": single or None}
        parent = tmp_path / str(single)
        train(recipe_for(tmp_path, distinct_encoder, rows, **settings), parent)
        nlu = pipeline("multi-label-nlu", model=str(parent))
        assert len(labels(nlu("book a table for friday", threshold=1e-30))) == (1 if single else 2)


def test_cross_validation_finds_a_wrong_label_and_the_report_keeps_text_as_text(distinct_encoder, tmp_path, capsys):
    rows = [*ROWS, ("book a table for [friday](date) please", "cancel"), (f"[{SCRIPT}](code)", "<i>odd")]
    recipe = recipe_for(tmp_path, distinct_encoder, rows, holdout=0, cross_validate=2, max_steps=30)
    scores = train(recipe, tmp_path / "run")["scores"]["cross_validation"]
    assert (scores["rows"], scores["folds"]) == (len(rows), 2)
    listed = [json.loads(line) for line in (tmp_path / "run/cross_validation.jsonl").read_text().splitlines()]
    doubted = [row["text"] for row in listed if row["looks_mislabelled"] and row["text"] != SCRIPT]
    assert doubted == ["book a table for friday please"]
    assert (
        "line 32: 'book a table for friday please' is labelled cancel, and looks like book" in capsys.readouterr().err
    )
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "&lt;i&gt;odd" in page
    assert "<script" not in page
    assert "book a table for friday please" in page.split("look mislabelled")[1].split("</details>")[0]
    assert not {"report.html", "cross_validation.jsonl"} & _run_files(tmp_path / "run", "a/b", public=False).keys()


def test_folds_share_out_each_intent_and_keep_repeats_together(tmp_path):
    corpus = make_builder(recipe_for(tmp_path, "unused", ROWS + [(text.upper(), one) for text, one in ROWS])).corpus
    rows = corpus.own_rows()
    folds = folds_of(corpus, rows, 5)
    assert set(Counter((fold, *row["intents"]) for fold, row in zip(folds, rows)).values()) == {4}
    assert len({(fold, row["text"].lower()) for fold, row in zip(folds, rows)}) == len(ROWS)
    with pytest.raises(ManyturnError, match="not 30"):
        folds_of(corpus, rows, 31)


def test_a_model_that_has_learnt_nothing_says_so(tmp_path, tiny_encoder, capsys):
    rows = [(text, ["a,b", "c,d"][index % 2]) for index, (text, _) in enumerate(ROWS)]
    train(recipe_for(tmp_path, tiny_encoder, rows, max_steps=2, learning_rate=0.2), tmp_path / "run")
    for text in (
        capsys.readouterr().err,
        *((tmp_path / "run" / name).read_text() for name in ("README.md", "report.html")),
    ):
        assert "has not learnt its task" in text
