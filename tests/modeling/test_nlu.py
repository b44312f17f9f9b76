import itertools
import json
from datetime import datetime

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, assert_every_parameter_moves, write_json, write_lines
from torch.nn import functional as F
from transformers import AutoModel, pipeline

from manyturn import ManyturnError
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.fast_products import fast_linear, use_fast_products
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.best_spans import best_spans
from manyturn.modeling.nlu.span_crf import IMPOSSIBLE, log_partition
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.modeling.training.trainer import training_arguments
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances

LINES = [
    f"{opening}{verb} {thing} for [{day}](date),{verb};{thing.split()[1]}"
    for opening, verb, thing, day in itertools.product(
        ["", "please "], ["book", "cancel"], ["a table", "my room"], ["friday", "monday"]
    )
]


@pytest.fixture(scope="module")
def settings(tmp_path_factory, distinct_encoder):
    path = tmp_path_factory.mktemp("own") / "own.csv"
    path.write_text("\n".join(["text,intents", *LINES]))
    return {
        "family": "nlu",
        "train_file": str(path),
        "backbone": str(distinct_encoder),
        "slot_phrases": 0,
        "synthetic_values": 0,
    }


QUICK = {"max_steps": 120, "lora_learning_rate": 0.01, "head_learning_rate": 0.01, "embedding_noise": 0}


@pytest.fixture(scope="module", params=[0, 8], ids=["full", "lora"])
def trained(request, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    tuning = {"lora_rank": request.param} if request.param else {"learning_rate": 0.003}
    return folder, train(make_recipe(settings | QUICK | tuning), folder)


def own_builder(settings, folder, lines, **options):
    (folder / "own.csv").write_text("\n".join(["text,intents", *lines]), encoding="utf-8")
    shared = {"family": "nlu", "backbone": settings["backbone"], "train_file": str(folder / "own.csv")}
    return make_builder(make_recipe(shared | options))


def start(builder):
    return builder.start(builder.corpus.load_training()[0].rows)


def test_it_learns_the_users_file(trained):
    scores = trained[1]["scores"]["test"]
    assert (scores["rows"], scores["f1"], scores["slot_f1"]) == (3, 1, 1)


@pytest.mark.parametrize(("seed", "rate", "learns"), [(2, 0.01, True), (2, 1e-9, False)])
def test_it_is_the_adapter_that_learns_the_intents(settings, tmp_path, seed, rate, learns):
    options = {"lora_rank": 8, "lora_learning_rate": rate, "seed": seed}
    assert (train(make_recipe(settings | QUICK | options), tmp_path)["scores"]["test"]["f1"] == 1) == learns


@pytest.mark.parametrize("options", [{"lora_rank": 2}, {"family": "nlu_mlp"}])
def test_a_learning_rate_that_would_do_nothing_is_refused(settings, tmp_path, options):
    with pytest.raises(ManyturnError, match=r"set .*head_learning_rate"):
        train(own_builder(settings, tmp_path, LINES, learning_rate=0.5, **options).recipe, tmp_path / "run")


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
    lines = [line.split(",")[0] + (",cancel" if "cancel" in line else ",") for line in LINES]
    builder = own_builder(settings, tmp_path, lines, family="nlu_qa", max_steps=150, learning_rate=0.003, holdout=0.4)
    assert {bool(row["intents"]) for row in builder.corpus.load_split("test").rows} == {True, False}
    scores = train(builder.recipe, tmp_path / "run")["scores"]["test"]
    assert (scores["f1"], scores["slot_f1"]) == (1, 1)


def test_question_answering_reads_back_each_label_that_it_is_taught(settings, tmp_path, monkeypatch):
    lines = [*LINES[:5], "[two](people) on [monday](date)🙏,book", "hmm,"]
    builder = own_builder(settings, tmp_path, lines, family="nlu_qa", holdout=0)
    checkpoint, rows = start(builder), builder.corpus.load_split("train").rows
    batch = {name: tensor.flatten(0, 1) for name, tensor in builder.processor(checkpoint)(rows).items()}
    taught = {tuple(ids[ids != 0].tolist()): labels for ids, labels in zip(batch["input_ids"], batch["labels"])}

    def perfect(input_ids, attention_mask):
        labels = torch.stack([taught[tuple(ids[ids != 0].tolist())] for ids in input_ids])
        starts, ends = 9.0 * torch.nn.functional.one_hot(labels.T, input_ids.shape[1])
        return {"start_logits": starts, "end_logits": ends}

    monkeypatch.setattr(checkpoint.model, "forward", perfect)
    scores = builder.corpus.score(checkpoint.responder().predict(rows), rows)
    assert (scores["f1"], scores["slot_f1"]) == (1, 1)


def test_what_was_understood_is_printed_before_training(settings, tmp_path, capsys):
    (tmp_path / "test.csv").write_text("text,intents,author\nmy money back,refund,me\nBOOK [now](when),Book,me\n")
    lines = [*LINES, "book[ing](tail),cancle", f"a [{'z ' * 50}](note),", "你好吗,", "no,book", "no,", "[red](price),"]
    start(own_builder(settings, tmp_path, lines, eval_file=str(tmp_path / "test.csv")))
    printed = capsys.readouterr().err
    for expected in [
        "Training on 22 utterances",
        "and scoring 2 from",
        "Intents: book (9), cancel (8), cancle (1), room (8), table (8), and 4 without any",
        "Slots: date (date, 16), note (text, 1), price (money, 1), tail (text, 1)",
        "test.csv: not using 'author'",
        "line 18: [ing](tail) can never be learnt: it is only part of a word",
        "(note) can never be learnt: it has 50 tokens, and the limit is 40",
        "line 20: the encoder does not know these words",
        "line 21: 'no' comes again with other intents",
        "training never saw, which count as missed (2): intent 'refund', slot 'when'\n",
        "line 18: 'cancle' is rare, and may be a slip for 'cancel'",
        "Most values of 'price', such as 'red', cannot be read as a money",
    ]:
        assert expected in printed


@pytest.mark.parametrize(
    ("family", "slots", "reason"),
    [
        ("nlu", [[0, 11, "a"], [5, 11, "b"]], "[friday](b) can never be learnt: it overlaps [book friday](a)"),
        ("nlu_qa", [[0, 4, "a"], [5, 11, "a"]], "[friday](a) can never be learnt: it is the second of its name"),
        ("nlu_qa", [{"slot": "a", "text": "fri", "start": 5, "end": 8}], "the nearest span is 'friday'"),
        ("nlu_mlp", [[0, 4, "a"]], "learns no slots"),
    ],
)
def test_each_family_says_which_slots_it_cannot_learn(settings, tmp_path, capsys, family, slots, reason):
    path = write_lines(tmp_path / "a.jsonl", [{"text": "book friday", "intent": "book", "slots": slots}])
    start(own_builder(settings, tmp_path, [], family=family, train_file=str(path), holdout=0))
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize(
    ("family", "lines", "message"),
    [
        ("nlu", ["我想订一张桌子。,book", "取消预订！,cancel", "no,no"], "line 2: .* does not know the words"),
        ("nlu", ["book[ing](tail),"], "line 2: .*no other slot can, and there are no intents"),
        ("nlu_mlp", ["on [friday](date),"], "no row to train on has an intent"),
    ],
)
def test_pointless_training_is_refused(settings, tmp_path, family, lines, message):
    with pytest.raises(ManyturnError, match=message):
        start(own_builder(settings, tmp_path, lines, family=family, holdout=0))


@pytest.mark.parametrize(("family", "words"), [("nlu", 200), ("nlu_mlp", 200), ("nlu_qa", 120)])
@pytest.mark.parametrize("side", ["train", "test"])
def test_an_over_long_row_is_refused_with_its_line_before_training(settings, tmp_path, family, words, side):
    long = "a " * words + "no"
    builder = own_builder(settings, tmp_path, [*LINES[:4], f"{long},book"], family=family)
    builder = next(
        one
        for one in (make_builder(builder.recipe.model_copy(update={"seed": seed})) for seed in range(50))
        if long in [row["text"] for row in one.corpus.load_split(side).rows]
    )
    with pytest.raises(ManyturnError, match=r"own.csv, line 6: .*reads 128 tokens"):
        start(builder)


def test_a_slot_can_begin_where_letters_meet_digits(settings, tmp_path):
    lines = [f"{verb} ref[{number}](code) please,{verb}" for verb in ("book", "cancel") for number in (4821, 937, 5106)]
    builder = own_builder(settings, tmp_path, lines, holdout=0, synthetic_values=0, learning_rate=0.003, **QUICK)
    train(builder.recipe, tmp_path / "run")
    (answer,) = load_checkpoint(tmp_path / "run").responder().answer(["book ref4106 please"])
    assert [slot["text"] for slot in answer["slots"]] == ["4106"]


@pytest.mark.parametrize("family", ["nlu", "nlu_mlp", "nlu_qa"])
def test_init_from_keeps_what_was_learnt_and_gains_labels(settings, trained, tmp_path, family):
    parent = trained[0]
    if family != "nlu":
        parent = tmp_path / "parent"
        train(own_builder(settings, tmp_path, LINES, family=family, max_steps=2).recipe, parent)
    lines = ["yes [2](count),affirm", "book on [friday](date),Book"]
    builder = own_builder(settings, tmp_path, lines, family=family, init_from=str(parent), holdout=0, max_steps=2)
    before, after = (
        one.responder().answer(["book a table for friday"], threshold=0)[0]
        for one in (load_checkpoint(parent), start(builder))
    )
    scores = {intent["label"]: intent["score"] for intent in after["intents"]}
    assert scores.keys() == {"affirm", "book", "cancel", "room", "table"}
    for intent in before["intents"]:
        assert scores[intent["label"]] == pytest.approx(intent["score"], abs=1e-4)
    assert [slot for slot in after["slots"] if slot["slot"] == "date"] == before["slots"]
    train(builder.recipe, tmp_path / "run")
    assert "affirm" in load_checkpoint(tmp_path / "run").model.config.intents


def test_a_file_of_new_intents_alone_leaves_the_old_labels_as_they_were(settings, trained, tmp_path):
    lines = ["yes friday,affirm", "no no,deny"]
    train(
        own_builder(settings, tmp_path, lines, init_from=str(trained[0]), holdout=0, max_steps=10).recipe,
        tmp_path / "run",
    )
    before, after = (
        load_checkpoint(one).responder().answer(["book a table for friday"], threshold=0)[0]
        for one in (trained[0], tmp_path / "run")
    )
    scores = {intent["label"]: intent["score"] for intent in after["intents"]}
    assert [scores[one["label"]] for one in before["intents"]] == pytest.approx(
        [one["score"] for one in before["intents"]], abs=1e-4
    )
    assert after["slots"] == before["slots"] != []


def test_scoring_remarks_on_labels_that_the_model_lacks(trained, run, tmp_path):
    (tmp_path / "new.csv").write_text("text,intents\nmy money back,refund\nbook it,Book\n")
    printed = run("evaluate", trained[0], "--references", tmp_path / "new.csv").err
    assert "training never saw, which count as missed (1): intent 'refund'" in printed
    (tmp_path / "long.txt").write_text("no\n\n" + "book " * 200)
    assert "long.txt, line 3: " in run("predict", trained[0], tmp_path / "long.txt").complaint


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


def test_an_edited_file_is_scored_on_unseen_rows_and_slots_alone_are_enough(settings, run, tmp_path):
    path = tmp_path / "slots.csv"
    path.write_text("\n".join(["text,intents", *(line.split(",")[0] for line in LINES)]))
    train(make_recipe({**settings, "train_file": str(path), "max_steps": 2}), tmp_path / "run")
    scores = run("evaluate", tmp_path / "run", "--json").json
    assert (scores["rows"], next(iter(scores))) == (3, "slot_f1")
    assert not scores.keys() & {"accuracy", "f1", "exact_match", "per_label"}
    path.write_text(path.read_text() + "\nanother for [today](date)")
    scores = run("evaluate", tmp_path / "run", "--references", path, "--json").json
    assert (scores["rows"], scores["seen_rows_left_out"]) == (4, 13)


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


def test_an_emoji_does_not_hide_the_word_that_it_touches(real_data):
    nlu = pipeline("multi-label-nlu", model=str(ROOT / "model_cards/nlupp-banking"))
    for name in ("Zoë", "Ann"):
        plain, *others = nlu([f"send £15 to {name} tomorrow{emoji}" for emoji in ("", "🙏", " 🙏", "👍🏽", "❤️")])
        assert (plain["slots"][-1]["slot"], plain["slots"][-1]["text"]) == ("date", "tomorrow")
        assert all(answer["slots"] == plain["slots"] for answer in others)


def test_the_slots_of_an_utterance_are_resolved_together(real_data):
    def day(day, month):
        return {"day": day, "month": month, "year": 2027}

    expected = {
        "Book 2 rooms from March 10 to 14": [2, day(10, 3), day(14, 3)],
        "I need a room from 3rd to 7th of May": [day(3, 5), day(7, 5)],
        "I'd like to stay from Friday to Sunday": [day(8, 1), day(10, 1)],
        "Dinner for two at 8 tonight": [2, {"hour": 20, "minute": 0}, day(2, 1)],
    }
    nlu = pipeline("multi-label-nlu", model=str(ROOT / "model_cards/nlupp-hotels"))
    for (text, values), answer in zip(expected.items(), nlu(list(expected), reference_time="2027-01-02T09:00")):
        assert [slot["value"] for slot in answer["slots"]] == values, text


@pytest.mark.parametrize(("family", "rank"), [("nlu", 0), ("nlu", 2), ("nlu_qa", 0), ("nlu_qa", 2)])
def test_skipping_the_padding_changes_no_gradient(settings, tmp_path, family, rank):
    lines = [*LINES, "please " * 20 + ",book"]
    builder = own_builder(settings, tmp_path, lines, family=family, lora_rank=rank, holdout=0)
    checkpoint = start(builder)
    model, batch = checkpoint.model, builder.processor(checkpoint)(builder.corpus.load_split("train").rows)
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    for parameter in learning:  # LoRA and the span head start from zero, which would hide a fault
        parameter.data += 0.05 * torch.randn_like(parameter)
    lean, plain = (torch.autograd.grad(model.train(mode)(**batch).loss, learning) for mode in (True, False))
    torch.testing.assert_close(lean, plain, atol=1e-4, rtol=1e-3)


def test_a_fast_product_has_the_usual_gradients():
    tensors = [torch.randn(*shape, requires_grad=True) for shape in [(128, 128), (130, 128), (130,)]]
    fast, usual = (torch.autograd.grad(one(*tensors).square().mean(), tensors) for one in (fast_linear, F.linear))
    torch.testing.assert_close(fast, usual)


@pytest.mark.parametrize("shape", [(1, 512), (9, 512), (3, 7, 512), (0, 512)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_a_fast_layer_gives_the_usual_output(shape, has_bias):
    layer = torch.nn.Linear(512, 600, has_bias)
    inputs = torch.randn(*shape[:-1], 1024)[..., ::2]  # not contiguous
    usual = layer(inputs)
    use_fast_products(layer)
    assert type(layer) is not torch.nn.Linear
    with torch.inference_mode():
        torch.testing.assert_close(layer(inputs), usual, atol=1e-4, rtol=1e-4)
        with torch.autocast("cpu"):
            assert layer(inputs).dtype == torch.bfloat16
    assert layer(inputs).requires_grad


def test_question_answering_marks_segments_as_its_tokenizer_does(settings, tmp_path):
    builder = own_builder(settings, tmp_path, LINES, family="nlu_qa")
    checkpoint, given = start(builder), {}
    pair = checkpoint.tokenizer("book", "a table", return_token_type_ids=True, return_tensors="pt")
    checkpoint.model.backbone.register_forward_pre_hook(lambda _, __, inputs: given.update(inputs), with_kwargs=True)
    checkpoint.model(pair["input_ids"], pair["attention_mask"])
    assert given["token_type_ids"].tolist() == pair["token_type_ids"].tolist() == [[0, 0, 0, 1, 1, 1]]


def test_the_answer_head_learns_at_the_rate_for_heads(settings, tmp_path):
    builder = own_builder(settings, tmp_path, LINES, family="nlu_qa", bf16=False)
    model = start(builder).model
    heads, _ = builder.optimizer(model, training_arguments(builder.recipe, tmp_path)).param_groups
    assert set(heads["params"]) == set(model.backbone.qa_outputs.parameters())


def test_a_keyword_teaches_a_wording_that_no_row_has(settings, tmp_path):
    ontology = tmp_path / "ontology.json"
    ontology.write_text(json.dumps({"intents": {"cancel": {"keywords": ["no"]}, "book": {"keywords": ["yes"]}}}))
    train(make_recipe(settings | QUICK | {"lora_rank": 8, "ontology": str(ontology)}), tmp_path / "run")
    nlu = pipeline("multi-label-nlu", model=str(tmp_path / "run"))
    answers = nlu(["yes a table for friday", "no a table for friday"])
    assert [{one["label"] for one in answer["intents"]} for answer in answers] == [
        {"book", "table"},
        {"cancel", "table"},
    ]

    grown = start(
        own_builder(settings, tmp_path, ["hello,a_greeting;book"], init_from=str(tmp_path / "run"), holdout=0)
    )
    assert grown.model.centres[1:].equal(nlu.model.centres)
    torch.testing.assert_close(grown.model.centres[0], grown.model.queries[-1])


@pytest.mark.parametrize("is_wanted", [True, False])
def test_the_built_in_keywords_are_declared_and_can_be_left_out(real_data, is_wanted):
    builder = make_builder(make_recipe({"family": "nlu", "dataset": "nlupp", "nlupp_keywords": is_wanted}))
    assert ("keywords" in builder.labels_to_learn().intents["loan"]) == is_wanted
    assert any("keywords" in note for note in builder.notes([])) == is_wanted
