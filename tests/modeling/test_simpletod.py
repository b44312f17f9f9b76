import copy
import json
import random
import re

import pytest
import torch
from support import TABLES, assert_every_parameter_moves, python, restaurant_dialog
from transformers import GPT2Config, GPT2LMHeadModel, pipeline, set_seed

from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.multiwoz.sequences import database_text, parse_belief
from manyturn.modeling.multiwoz.value_swap import ValueSwapper
from manyturn.modeling.simpletod.conversation import Setting, converse
from manyturn.modeling.simpletod.original_format import original_sequences
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.multiwoz import Database

DATABASE = Database(TABLES)


def repeated(row, times):
    per_turn = ("user", "system", "system_delex", "state", "acts", "reference", "booked")
    return row | {column: row[column] * times for column in per_turn}


@pytest.fixture(scope="module")
def settings(town):
    sizes = {"layers": 2, "hidden_size": 64, "vocab_size": 500}
    return {
        "family": "simpletod",
        "data_dir": str(town),
        "held_out": None,
        "eval_splits": ["train"],
        "per_device_train_batch_size": 3,
        **sizes,
    }


@pytest.fixture(scope="module")
def builder(settings):
    return make_builder(make_recipe(settings))


@pytest.fixture(scope="module")
def rows(builder):
    return builder.corpus.load_split("train").rows


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    """A backbone whose tokenizer has none of the tags."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    folder, bpe = tmp_path_factory.mktemp("gpt2"), ByteLevelBPETokenizer()
    bpe.train_from_iterator([json.dumps(restaurant_dialog()).lower()], vocab_size=400, show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer).save_pretrained(folder)
    set_seed(0)
    config = GPT2Config(
        vocab_size=bpe.get_vocab_size(),
        n_embd=32,
        n_layer=2,
        n_head=2,
        n_positions=256,
        initializer_range=0.3,
        bos_token_id=None,
        eos_token_id=None,
    )
    GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(params=["scratch", "gpt2"])
def untrained(request, settings, rows, tiny_gpt2):
    set_seed(0)
    checkpoint = make_builder(
        make_recipe(settings | ({"backbone": tiny_gpt2} if request.param == "gpt2" else {}))
    ).build(rows)
    checkpoint.model.eval()
    return checkpoint


@pytest.fixture(scope="module")
def overfitted(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("overfitted")
    return folder, train(
        make_recipe({**settings, "passes": 120, "muon": True, "learning_rate": 0.01, "value_swaps": 0}), folder
    )


def test_packed_loss_equals_the_plain_loss_of_one_sequence_per_turn(untrained, rows):
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    dialogs, total, count = [processor.pack(row) for row in (*rows, repeated(rows[0], 5))], 0, 0
    assert any(skip_to > skip_from for *_, skip_from, skip_to in processor.collate(dialogs[-1:])["attention_blocks"])
    for pack in (pack for packs in dialogs for pack in packs):
        for branch in pack.branches:
            ids = torch.tensor([pack.context[: branch.context_length] + branch.ids])
            labels = ids.masked_fill(~torch.tensor([False] * branch.context_length + branch.learnt), -100)
            total, count = (
                total + untrained.model(ids, labels=labels).loss.item() * sum(branch.learnt),
                count + sum(branch.learnt),
            )
    batches = [processor.collate([dialog]) for dialog in dialogs]
    alone = sum(untrained.model(**batch, num_items_in_batch=count).loss.item() for batch in batches)
    together = untrained.model(**processor.collate(dialogs)).loss.item()
    untrained.model.set_attn_implementation("sdpa")
    stock = untrained.model(**processor.collate(dialogs)).loss.item()
    assert [alone, together, stock] == pytest.approx([total / count] * 3, rel=1e-5)


def test_prompts_are_prefixes_of_the_training_tokens(untrained, rows):
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    (pack,) = processor.pack(rows[0])
    conversation, answer, asked = (
        converse(processor, processor.contexts(rows[0]["user"], rows[0]["system"]), Setting()),
        None,
        0,
    )
    for branch in pack.branches:
        whole = pack.context[: branch.context_length] + branch.ids
        for _segment in range(3):
            request = conversation.send(answer)
            assert whole[: len(request.prompt)] == request.prompt
            rest = whole[len(request.prompt) :]
            answer, asked = rest[: 1 + min(rest.index(stop) for stop in request.stops if stop in rest)], asked + 1
    assert asked == 6


def test_no_match_and_many_matches_give_different_prompts():
    texts = [
        database_text({"restaurant": slots}, DATABASE)
        for slots in ({"food": "swiss"}, {"food": "greek"}, {"food": "dontcare"})
    ]
    assert len(set(texts)) == 3


def test_an_overfitted_model_emits_every_segment_and_reproduces_its_score(overfitted, run, tmp_path):
    folder, results = overfitted
    scores = results["scores"]["train"]
    assert (scores["joint_goal_accuracy"], round(scores["combined"]), scores["malformed_turns"]) == (1, 200, 0)
    assert scores["setting"] == "end_to_end|belief:generated|action:generated|database:dynamic|greedy|offer_bonus:0"
    assert (
        run("evaluate", folder, "--split", "train", "--keep-seen", "--json", "--predictions", tmp_path / "p.json").json
        == scores
    )
    assert json.loads((tmp_path / "p.json").read_text())["train0"][1]["acts"] == [
        {"domain": "restaurant", "act": "book", "slot": "ref"}
    ]


@pytest.mark.parametrize(
    "override", ["oracle_belief=true", "oracle_action=true", "database=oracle", "decoding=nucleus"]
)
def test_other_settings_are_named(overfitted, run, override):
    scores = run("evaluate", overfitted[0], override, "--split", "train", "--keep-seen", "--json").json
    assert scores["success"] == 100
    assert scores["setting"] != overfitted[1]["scores"]["train"]["setting"]


def test_corrupting_the_gold_annotation_changes_nothing(overfitted, builder, rows):
    checkpoint, corrupted = load_checkpoint(overfitted[0]), copy.deepcopy(rows)
    for row in corrupted:
        turns = len(row["user"])
        row |= {
            "state": [[{"slot": "hotel-area", "values": ["west"]}]] * turns,
            "acts": None,
            "booked": None,
            "system_delex": [""] * turns,
        }
        row["system"][-1] = "changed"
    assert predict_rows(builder.corpus, checkpoint, corrupted) == predict_rows(builder.corpus, checkpoint, rows)


def test_a_conversation_is_filled_in_from_the_database(overfitted, in_town):
    bot = pipeline("dialog-response", model=str(overfitted[0]))
    messages = [{"role": "user", "content": "I'm after cheap Thai food, please."}]
    reply = bot(messages)
    assert (reply["response"], reply["response_delex"]) == (
        "try The Copper Ladle, on 01223000001.",
        "try [value_name], on [value_phone].",
    )
    assert reply["state"] == {"restaurant": {"food": "thai", "pricerange": "cheap"}}
    messages += [
        {"role": "assistant", "content": reply["response"]},
        {"role": "user", "content": "Book it for 2 people."},
    ]
    assert re.fullmatch(r"done, your reference is [A-Z0-9]{8}\.", bot(messages)["response"])


def test_long_histories_and_malformed_output_never_crash(untrained, builder, rows):
    long = repeated(rows[0], 4)
    long["user"] = [*long["user"][:-1], "very " * 2000 + "<|belief|>"]
    untrained.model.config.simpletod["max_tokens"] = 128
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    contexts = processor.contexts(long["user"], long["system"])
    assert max(map(len, contexts)) <= 128 - processor.room
    assert processor.tag["<|belief|>"] not in contexts[-1]
    assert processor.collate([processor.pack(long)])["position_ids"].max() < 128
    assert builder.corpus.score(predict_rows(builder.corpus, untrained, [long]), [long])["malformed_turns"] == 8


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        (" hotel-area north hotel-name not mentioned", True),
        ("oh hotel-area north", False),
        (" hotel-area north hotel-colour red", False),
    ],
)
def test_parsing_a_belief(text, is_sound):
    assert parse_belief(text) == ({"hotel": {"area": "north"}}, is_sound)


@pytest.mark.parametrize(
    "options",
    [
        {"muon": True},
        {"mode": "state_tracking", "backbone": True},
        {"backbone": True, "lora_rank": 2, "delex": "classical", "database": "absent"},
    ],
)
def test_every_parameter_moves_and_reloads(settings, tiny_gpt2, options, tmp_path):
    backbone = {"backbone": tiny_gpt2} if "backbone" in options else {}
    builder = make_builder(make_recipe({**settings, "passes": 3, "learning_rate": 0.01, **options, **backbone}))
    checkpoint = assert_every_parameter_moves(builder, builder.corpus.load_split("train").rows, tmp_path)
    builder.save(checkpoint, tmp_path)
    ids = torch.tensor([checkpoint.tokenizer.encode("<|user|> hi<|belief|>")])
    assert load_checkpoint(tmp_path).model(ids).logits.allclose(checkpoint.model.eval()(ids).logits, atol=1e-4)
    assert "state" in pipeline("dialog-response", model=str(tmp_path))(
        [{"role": "user", "content": "hi"}], db_dir=f"{settings['data_dir']}/db"
    )


def test_a_merged_checkpoint_loads_without_this_package(settings, tiny_gpt2, overfitted, tmp_path):
    train(make_recipe({**settings, "backbone": tiny_gpt2, "lora_rank": 2, "merge": True, "eval_splits": []}), tmp_path)
    code = f"""
import sys
from transformers import AutoModelForCausalLM, pipeline
AutoModelForCausalLM.from_pretrained({str(tmp_path)!r})
write = pipeline("text-generation", {str(overfitted[0])!r}, max_new_tokens=4, do_sample=False, return_full_text=False)
print(write("<|user|> i'm after cheap thai food, please.<|belief|>")[0]["generated_text"], "manyturn" in sys.modules)
"""
    assert python(code) == "restaurant-food thai restaurant-pricerange cheap False"


def test_partial_annotation_trains_the_segments_it_has(untrained, rows):
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    whole, partial = (
        processor.decode(processor.pack(row)[0].branches[0].ids) for row in (rows[0], {**rows[0], "acts": None})
    )
    assert re.sub(r"<\|action\|>[^<]+", "", whole) == partial != whole


def test_missing_acts_are_model_labelled(rows, tiny_encoder):
    bare = {**rows[0], "acts": None, "user_acts": None, "booked": None}
    options = {
        "backbone": str(tiny_encoder),
        "lora_rank": 0,
        "learning_rate": 0.003,
        "max_steps": 150,
        "holdout": 0,
        "bf16": False,
    }
    labelled, untouched = label_missing([bare, rows[2]], rows * 3, **options)
    for column in ("acts", "user_acts"):
        tags = [
            [{(act["domain"], act["act"], act["slot"]) for act in turn} for turn in row[column]]
            for row in (labelled, rows[0])
        ]
        assert tags[0] == tags[1]
    assert (labelled["booked"], labelled["model_labelled"]) == ([[], ["restaurant"]], ["acts", "user_acts", "booked"])
    assert (untouched["model_labelled"], bare["acts"]) == ([], None)


def test_swapped_values_change_in_text_and_state_alike(rows):
    swapped = ValueSwapper(DATABASE, rows).swap(rows[2], 1, random.Random(0))
    values = {entry["slot"]: entry["values"][0] for entry in swapped["state"][0]}
    assert (
        swapped["user"]
        == [f"a train to ely on {values['train-day']} after {values['train-leaveat']}?"]
        != rows[2]["user"]
    )


def test_original_format(rows):
    assert list(original_sequences(rows[2:], database=DATABASE)) == [
        "<|endoftext|> <|context|> <|user|> a train to ely on friday after 21:00? <|endofcontext|> "
        "<|belief|> train day friday , train destination ely , train leaveat 21:00 <|endofbelief|> "
        "<|dbsearch|> train match=2 <|endofdbsearch|> "
        "<|action|> train inform leaveat , train inform trainid <|endofaction|> "
        "<|response|> [value_id] leaves at [value_leave]. <|endofresponse|> <|endoftext|>"
    ]
    assert "train arriveby not mentioned" in next(original_sequences(rows[2:], "state_tracking"))
