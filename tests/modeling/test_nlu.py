import itertools
import json
from datetime import datetime

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, assert_every_parameter_moves, write_json, write_lines
from transformers import AutoModel, pipeline

from manyturn import ManyturnError
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.span_crf import IMPOSSIBLE, best_spans, log_partition
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances

LINES = [
    f"{opening}{verb} {thing} for [{day}](date),{verb};{thing.split()[1]}"
    for opening, verb, thing, day in itertools.product(
        ["", "please "], ["book", "cancel"], ["a table", "my room"], ["friday", "monday"]
    )
]


@pytest.fixture(scope="module")
def settings(tmp_path_factory, tiny_encoder):
    path = tmp_path_factory.mktemp("own") / "own.csv"
    path.write_text("\n".join(["text,intents", *LINES]))
    return {
        "family": "nlu",
        "train_file": str(path),
        "backbone": str(tiny_encoder),
        "learning_rate": 0.003,
        "slot_phrases": 0,
        "synthetic_values": 0,
    }


@pytest.fixture(scope="module", params=[0, 8], ids=["full", "lora"])
def trained(request, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = {
        "max_steps": 200,
        "seed": 1,  # on a random encoder, some starts leave two intents attending to one word
        "lora_rank": request.param,
        "lora_learning_rate": 0.01,
        "head_learning_rate": 0.01,
        "embedding_noise": 0,
    }
    return folder, train(make_recipe(settings | options), folder)


def test_it_learns_the_users_file(trained):
    scores = trained[1]["scores"]["test"]
    assert (scores["rows"], scores["f1"], scores["slot_f1"]) == (3, 1, 1)


def test_pipeline_and_auto_class(trained):
    nlu, text = pipeline("multi-label-nlu", model=str(trained[0])), "😀 Cancel my room for  Mónday\u0301"
    answer = nlu(text, reference_time=datetime(2024, 1, 3))
    assert {intent["label"] for intent in answer["intents"]} == {"cancel", "room"}
    assert [(slot["text"], slot["start"], slot["end"]) for slot in answer["slots"]] == [("Mónday\u0301", 22, 29)]
    (slot,) = nlu("book a table for friday", reference_time="2024-01-03")["slots"]
    assert slot["value"] == {"day": 5, "month": 1, "year": 2024}
    batch = nlu(["book a table for friday please please please", text, " "])
    assert [intent["score"] for intent in batch[1]["intents"]] == pytest.approx(
        [intent["score"] for intent in answer["intents"]], abs=1e-4
    )
    assert batch[2] == {"intents": [], "slots": []}
    assert AutoModel.from_pretrained(trained[0]).queries.equal(nlu.model.queries)
    with pytest.raises(ManyturnError, match="reads 128 tokens"):
        nlu("book " * 200)


def test_commands(trained, run, tmp_path):
    folder, results = trained
    scores = run("evaluate", folder, "--json", "--predictions", tmp_path / "p.jsonl").json
    assert scores == results["scores"]["test"]
    (tmp_path / "new.txt").write_text("book a table for friday\n\ncancel my room for monday\n")
    (tmp_path / "new.csv").write_text("ID;Text\nT-1;book a table for friday\nT-2;cancel my room for monday\n")
    plain, table = (
        run("predict", folder, tmp_path / name, "--reference-time", "2024-01-03") for name in ("new.txt", "new.csv")
    )
    by_position, by_id = ([json.loads(line) for line in one.out.splitlines()] for one in (plain, table))
    assert [line.pop("id") for line in by_position + by_id] == [0, 1, "T-1", "T-2"]
    assert by_position == by_id
    assert [json.loads(line)["slots"][0]["value"]["day"] for line in plain.out.splitlines()] == [5, 8]
    labelled = write_lines(tmp_path / "labelled.jsonl", [{"id": 0, "text": "hmm", "intents": [], "slots": []}])
    outputs = [tmp_path / "answers.jsonl", tmp_path / "answers.jsonl", tmp_path / "new.txt", labelled]
    assert [run("predict", folder, tmp_path / "new.txt", "--output", path).status for path in outputs] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("family", "options"),
    [("nlu", {}), ("nlu", {"lora_rank": 2}), ("nlu_mlp", {}), ("nlu_qa", {}), ("nlu_qa", {"lora_rank": 2})],
)
def test_every_parameter_moves_and_reloads(settings, family, options, tmp_path):
    shared = {key: settings[key] for key in ("train_file", "backbone")}
    builder = make_builder(make_recipe({**shared, "family": family, "max_steps": 4, "weight_decay": 0.0, **options}))
    rows = builder.corpus.load_split("train").rows
    checkpoint = assert_every_parameter_moves(builder, rows, tmp_path)
    builder.save(checkpoint, tmp_path)
    checkpoint.model.eval()
    (saved,), (in_memory,) = (one.responder().find(["book a table"]) for one in (load_checkpoint(tmp_path), checkpoint))
    assert saved[0] == pytest.approx(in_memory[0], abs=1e-4)


def test_question_answering_learns_both_kinds_of_label(settings, tmp_path):
    options = {key: settings[key] for key in ("train_file", "backbone", "learning_rate")}
    scores = train(make_recipe({**options, "family": "nlu_qa", "max_steps": 250}), tmp_path)["scores"]["test"]
    assert scores["slot_f1"] == 1
    assert scores["recall"] > 0


def test_scores_never_come_from_training_rows(settings, tmp_path):
    doubled, other = tmp_path / "doubled.csv", tmp_path / "other.csv"
    doubled.write_text("\n".join(["text,intents", *LINES, *(line.upper() for line in LINES)]))
    splits = make_corpus(make_recipe({**settings, "train_file": str(doubled)})).own_splits
    assert len(splits["test"]) == 6
    assert {row["text"].lower() for row in splits["train"]}.isdisjoint(row["text"].lower() for row in splits["test"])
    other.write_text(f"text,intents\n{LINES[0]}\nsomething new,book")
    assert [
        row["text"] for row in make_corpus(make_recipe({**settings, "eval_file": str(other)})).own_splits["test"]
    ] == ["something new"]
    with pytest.raises(ManyturnError, match="is also in"):
        make_corpus(make_recipe({**settings, "eval_file": str(doubled)})).load_split("test")


def test_an_edited_file_is_not_split_again_and_slots_alone_are_enough(settings, run, tmp_path):
    path = tmp_path / "slots.csv"
    path.write_text("\n".join(["text,intents", *(line.split(",")[0] for line in LINES)]))
    train(make_recipe({**settings, "train_file": str(path), "max_steps": 2}), tmp_path / "run")
    assert run("evaluate", tmp_path / "run", "--json").json["rows"] == 3
    path.write_text(path.read_text() + "\nanother for [today](date)")
    assert "--references" in run("evaluate", tmp_path / "run").complaint


def test_a_protocol_resumes_and_reports_mean_and_spread(tiny_encoder, tmp_path, monkeypatch):
    from manyturn.modeling.training import run as training

    write_json(tmp_path / "data/ontology.json", {"intents": {name: {"domain": ["general"]} for name in ("yes", "no")}})
    for number in range(20):
        write_json(
            tmp_path / f"data/hotels/fold{number}.json",
            [{"text": f"yes {number}", "intents": ["yes", "no"][: 1 + number % 2]}],
        )
    recipe = make_recipe(
        {
            "family": "nlu",
            "dataset": "nlupp",
            "domain": "hotels",
            "fold": [0, 1],
            "max_steps": 1,
            "backbone": str(tiny_encoder),
            "data_dir": str(tmp_path / "data"),
        }
    )
    train_one, started = training._train_one, []

    def interrupted_once(builder, *arguments):
        started.append(builder.recipe.fold)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return train_one(builder, *arguments)

    monkeypatch.setattr(training, "_train_one", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "run")
    summary = train(recipe, tmp_path / "run")["scores"]["test"]
    assert started == [0, 1, 1]
    folds = [
        json.loads((tmp_path / f"run/fold-{fold}/results.json").read_text())["scores"]["test"]["f1"] for fold in (0, 1)
    ]
    assert (summary["f1"], summary["std"]["f1"]) == pytest.approx((np.mean(folds), np.std(folds, ddof=1)))
    assert len(recipe.model_copy(update={"fold": "all"}).parts()) == 20


@given(st.integers(0, 10**6))
def test_span_crf_against_every_placement(seed):
    scores = 2 * torch.randn(4, 3, 2, generator=torch.Generator().manual_seed(seed))
    spans = [(last - extra, last, slot) for last in range(4) for extra in range(min(last, 2) + 1) for slot in range(2)]
    for last, extra in [(0, 1), (0, 2), (1, 2)]:
        scores[last, extra] = IMPOSSIBLE
    placements = [[]]
    for span in spans:
        placements += [[*placement, span] for placement in placements if not placement or placement[-1][1] < span[0]]
    totals = torch.tensor(
        [sum(float(scores[last, last - first, slot]) for first, last, slot in one) for one in placements]
    )
    assert float(log_partition(scores[None])) == pytest.approx(float(totals.logsumexp(0)), abs=1e-4)
    assert best_spans(scores.numpy()) == placements[totals.argmax()]


def test_augmented_labels_follow_the_text(settings):
    rows = read_utterances(settings["train_file"])
    augmenter = Augmenter(rows, Ontology.from_rows(rows), [], Rates(0, 1, 1, 0, 0.5), seed=0)
    drawn = [augmenter.draw() for _ in range(100)]
    assert all(set(row["intents"]) == {"book", "cancel", "table", "room"} & set(row["text"].split()) for row in drawn)
    assert all(
        row["text"][: row["slots"][0]["start"]].endswith("for ") and row["slots"][0]["end"] == len(row["text"])
        for row in drawn
    )
    assert len({row["text"] for row in drawn}) > 3 * len(rows)


@pytest.mark.parametrize("domain", ["banking", "hotels"])
def test_released_models_reproduce_their_scores(real_data, run, domain):
    folder = ROOT / f"model_cards/nlupp-{domain}"
    recorded, scores = (
        json.loads((folder / "results.json").read_text())["scores"]["test"],
        run("evaluate", folder, "--json").json,
    )
    assert (scores["f1"], scores["slot_f1"]) == pytest.approx((recorded["f1"], recorded["slot_f1"]), abs=0.015)
