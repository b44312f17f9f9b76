import copy

import pytest
import torch
from support import ROOT, assert_every_parameter_moves
from transformers import pipeline, set_seed

from manyturn import ManyturnError
from manyturn.modeling.damd.processing_damd import DamdProcessor
from manyturn.modeling.damd.search import Search
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.sampling import Sampler
from manyturn.modeling.multiwoz.action_augmentation import augment_actions
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train


@pytest.fixture(autouse=True)
def seeded_weights():
    set_seed(0)


@pytest.fixture(scope="module")
def settings(town):
    sizes = {"hidden_size": 32, "embedding_size": 16, "vocab_size": 500, "per_device_train_batch_size": 3}
    return {
        "family": "damd",
        "data_dir": str(town),
        "held_out": None,
        "eval_splits": ["train"],
        "value_swaps": 0,
        **sizes,
    }


@pytest.fixture(scope="module")
def builder(settings):
    return make_builder(make_recipe(settings))


@pytest.fixture(scope="module")
def rows(builder):
    return builder.corpus.load_split("train").rows


@pytest.fixture(scope="module")
def trained(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damd")
    results = train(make_recipe(settings | {"passes": 120, "learning_rate": 0.02}), folder)
    return folder, results["scores"]["train"]


def with_first_acts(row, *acts):
    first = [{"domain": "restaurant", "act": act, "slot": slot, "value": ""} for act, slot in acts]
    return row | {"acts": [first, *row["acts"][1:]]}


@pytest.mark.parametrize("ablation", ["none", "no_action", "no_spans"])
def test_each_ablation_trains_and_predicts(settings, rows, ablation, tmp_path):
    builder = make_builder(
        make_recipe(settings | {"ablation": ablation, "oracle_belief": ablation == "no_spans", "passes": 2})
    )
    checkpoint = assert_every_parameter_moves(builder, rows, tmp_path)
    assert (
        f"ablation:{ablation}" in builder.corpus.score(predict_rows(builder.corpus, checkpoint, rows), rows)["setting"]
    )


def test_it_learns_every_span(trained, town):
    folder, scores = trained
    assert (scores["joint_goal_accuracy"], scores["success"], scores["malformed_turns"]) == (1, 100, 0)
    bot = pipeline("dialog-response", model=str(folder), db_dir=str(town / "db"))
    reply = bot([{"role": "user", "content": "I'm after cheap thai food, please."}], num_actions=3)
    assert reply["response"] == reply["alternatives"][0]["response"] == "try The Copper Ladle, on 01223000001."
    with pytest.raises(ManyturnError, match="no gold belief"):
        bot([{"role": "user", "content": "hi"}], oracle_belief=True)


def test_end_to_end_reads_no_annotation_and_ignores_its_batch(trained, builder, rows):
    checkpoint = load_checkpoint(trained[0])
    alone = [
        predict_rows(builder.corpus, checkpoint, [{"user": row["user"], "system": row["system"]}])[0] for row in rows
    ]
    assert predict_rows(builder.corpus, checkpoint, rows) == alone


@pytest.mark.parametrize("decoding", ["beam", "top_k", "nucleus"])
def test_several_actions_differ(settings, rows, decoding):
    builder = make_builder(make_recipe(settings | {"num_actions": 4, "decoding": decoding}))
    checkpoint = builder.build(rows)
    predictions = predict_rows(builder.corpus, checkpoint, rows)
    assert {len(turn["alternatives"]) for dialog in predictions for turn in dialog} == {4}
    assert predict_rows(builder.corpus, checkpoint, rows[2:]) == predictions[2:]
    assert {"act_diversity", "slot_diversity"} <= builder.corpus.score(predictions, rows).keys()


@torch.no_grad()
def test_search_follows_the_training_loss(builder, rows):
    checkpoint = builder.build(rows)
    model, processor = (
        checkpoint.model,
        DamdProcessor(checkpoint.model.config, checkpoint.tokenizer, builder.corpus.database),
    )
    batch = processor(rows[2:])
    sources = [model.encode(batch[name]) for name in model.config.decoders["belief"]]
    belief, situation = batch["belief"], batch["situation"] * 0

    def search():
        return Search(model, "belief", sources, situation, belief[0, [0, -1]].tolist(), 6)

    stepwise = search()
    loss = -sum(stepwise._step(belief[:, step])[0, belief[0, step + 1]].log() for step in range(belief.shape[1] - 1))
    assert loss.item() == pytest.approx(model(**batch).losses["belief"].item(), rel=1e-4)
    (beam,) = search().beam(4, penalty=0.2)
    assert len(set(map(tuple, beam))) == 4
    (greedy,) = search().greedy()
    assert search().beam(3, penalty=100)[0][0] == greedy
    assert search().sample(torch.rand(1, 1, 6), Sampler(top_k=1))[0][0] == greedy


def test_augmentation_offers_the_other_kinds_of_action_under_the_same_state(builder, rows):
    slots = ("area", "food", "name", "pricerange")
    requests = [with_first_acts(rows[0], ("request", slot)) for slot in slots]
    given = [rows[0], *requests, rows[2], rows[0] | {"user_acts": None}]
    before = copy.deepcopy(given)
    informing, requesting, *_, train_row, unlabelled = augment_actions(given, builder.corpus.database)
    assert given == before
    assert [[act for _, act, _ in action] for action in informing["other_acts"][0]] == [["request"]] * 3
    assert requesting["other_acts"] == [[[("restaurant", "inform", "name"), ("restaurant", "inform", "phone")]], []]
    assert not any([*train_row["other_acts"], *unlabelled["other_acts"]])


def test_both_families_train_on_other_actions(settings, rows):
    rows = [rows[0], with_first_acts(rows[0], ("request", "area"))]
    damd = make_builder(make_recipe(settings | {"other_actions": 1}))
    data = damd.encode(checkpoint := damd.build(rows), rows)
    assert checkpoint.model(**data.collate([data.examples[0]])).losses["other_actions"] > 0
    shared = {key: settings[key] for key in ("data_dir", "vocab_size", "hidden_size")}
    simpletod = make_builder(make_recipe(shared | {"family": "simpletod", "other_actions": 1}))
    (pack,) = simpletod.encode(checkpoint := simpletod.build(rows), rows).examples[0]
    extra = [token for token, learnt in zip(pack.branches[1].ids, pack.branches[1].learnt) if learnt]
    assert len(pack.branches) == 3
    assert (
        SimpleTodProcessor(checkpoint.model.config, checkpoint.tokenizer, None)
        .decode(extra)
        .endswith(("area<|response|>", "phone<|response|>"))
    )


@pytest.mark.parametrize("family", ["damd", "simpletod"])
def test_the_offer_bonus_favours_naming_a_venue(family, in_town):
    bot = pipeline("dialog-response", model=str(ROOT / "model_cards" / family))
    messages = [{"role": "user", "content": "Thank you, that is all I need. Goodbye."}]
    replies = [bot(messages), bot(messages, offer_bonus=20, consensus=0)]
    assert ["name" in [act["slot"] for act in reply["generated"]["acts"]] for reply in replies] == [False, True]


def test_consensus_takes_the_action_that_agrees_most_with_the_samples(trained, builder, rows, monkeypatch):
    responder = load_checkpoint(trained[0]).responder()
    processor = DamdProcessor(responder.model.config, responder.tokenizer, builder.corpus.database)
    texts = [" restaurant-book-ref", " train-inform-leaveat train-inform-trainid", " train-inform-trainid"]
    samples = [[*processor.encode(texts[number]), processor.tag["<|response|>"]] for number in (0, 0, 1, 2, 2)]
    monkeypatch.setattr(Search, "sample", lambda *_: [samples])
    ((turn,),) = responder.predict(rows[2:], responder.setting_class(consensus=5), builder.corpus.database)
    assert turn["acts"] == [{"domain": "train", "act": "inform", "slot": "trainid"}]
