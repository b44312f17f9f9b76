import copy
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from support import ROOT, TABLES, assert_every_parameter_moves, python, restaurant_dialog
from transformers import AutoTokenizer, Gemma2Config, Gemma2ForCausalLM, GPT2Config, GPT2LMHeadModel, pipeline, set_seed

from manyturn import ManyturnError
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.stream_decoding import decode
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.simpletod.conversation import converse
from manyturn.modeling.simpletod.original_format import original_sequences
from manyturn.modeling.simpletod.packing import collate
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.simpletod.setting import Setting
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
    assert any(skip_to > skip_from for *_, skip_from, skip_to in collate(dialogs[-1:])["attention_blocks"])
    for pack in (pack for packs in dialogs for pack in packs):
        for branch in pack.branches:
            ids = torch.tensor([pack.context[: branch.context_length] + branch.ids])
            labels = ids.masked_fill(~torch.tensor([False] * branch.context_length + branch.learnt), -100)
            total, count = (
                total + untrained.model(ids, labels=labels).loss.item() * sum(branch.learnt),
                count + sum(branch.learnt),
            )
    batches = [collate([dialog]) for dialog in dialogs]
    alone = sum(untrained.model(**batch, num_items_in_batch=count).loss.item() for batch in batches)
    together = untrained.model(**collate(dialogs)).loss.item()
    compact = untrained.model(**collate(dialogs, compact_mask=True)).loss.item()
    untrained.model.set_attn_implementation("sdpa")
    stock = untrained.model(**collate(dialogs)).loss.item()
    assert [alone, together, compact, stock] == pytest.approx([total / count] * 4, rel=1e-5)


def test_a_long_dialog_in_one_row_has_the_loss_of_its_packs(untrained, rows):
    untrained.model.config.simpletod["max_tokens"] = 128
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    both = [repeated(rows[0], 4), rows[1]]
    apart, joined = collate([processor.pack(row) for row in both]), processor(both)
    assert len(apart["labels"]) > len(joined["labels"]) == 2
    assert untrained.model(**joined).loss.item() == pytest.approx(untrained.model(**apart).loss.item(), rel=1e-6)


def test_prompts_are_prefixes_of_the_training_tokens(untrained, rows):
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    (pack,) = processor.pack(rows[0])
    conversation, answer, asked = (
        converse(processor, rows[0], Setting()),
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


def predicted_with(checkpoint, row, **options):
    return checkpoint.responder().predict([row], Setting(**options), DATABASE)[0][0]


def test_each_oracle_supplies_its_own_segment(overfitted, rows):
    """The words are the restaurant dialogue's and the annotation is the train one's, so each oracle shows."""
    checkpoint, restaurant, trains = load_checkpoint(overfitted[0]), rows[0], rows[2]
    mixed = {**trains, "user": restaurant["user"][:1]}
    plain, own = predicted_with(checkpoint, mixed), predicted_with(checkpoint, trains)
    assert plain == predicted_with(checkpoint, restaurant)
    with_belief = predicted_with(checkpoint, mixed, oracle_belief=True)
    assert with_belief["state"] == own["state"] != plain["state"]
    with_action = predicted_with(checkpoint, mixed, oracle_action=True)
    assert (with_action["state"], with_action["acts"]) == (plain["state"], own["acts"])
    assert own["acts"] != plain["acts"]

    processor = SimpleTodProcessor(checkpoint.model.config, checkpoint.tokenizer, DATABASE)
    belief = [*processor.belief_ids(plain["state"]), processor.tag["<|endofbelief|>"]]
    for database, counts in {"dynamic": " restaurant=1", "oracle": " train=2", "absent": ""}.items():
        conversation = converse(processor, mixed, Setting(database=database))
        next(conversation)
        assert processor.decode(conversation.send(belief).prompt).endswith(f"<|endofbelief|>{counts}<|action|>")


@pytest.mark.parametrize(
    ("override", "name"),
    [
        ("oracle_belief=true", "belief:oracle"),
        ("decoding=nucleus", "nucleus(p=0.9,t=1.0)"),
        ("consensus=8", "consensus:8"),
        ("grounded=true", "grounded"),
    ],
)
def test_other_settings_are_named(overfitted, run, override, name):
    scores = run("evaluate", overfitted[0], override, "--split", "train", "--keep-seen", "--json").json
    assert (scores["success"], name in scores["setting"].split("|")) == (100, True)


@pytest.mark.parametrize(("grounded", "time"), [(False, "21:00"), (True, "19:00")])
def test_a_grounded_belief_takes_the_time_that_was_said(builder, rows, grounded, time):
    processor = builder.processor(builder.build(rows))
    conversation = converse(processor, {"user": ["a train after 7pm"], "system": []}, Setting(grounded=grounded))
    next(conversation)
    belief = [*processor.belief_ids({"train": {"leaveat": "21:00"}}), processor.tag["<|endofbelief|>"]]
    prompt = processor.decode(conversation.send(belief).prompt)
    assert f"after 19:00<|belief|> train-leaveat {time}<|endofbelief|>" in prompt


def test_threads_get_the_serial_replies(overfitted, rows, in_town):
    bot = pipeline("dialog-response", model=str(overfitted[0]))
    chats = [[{"role": "user", "content": row["user"][0]}] for row in rows] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(bot, chats)) == list(map(bot, chats))


def test_a_backbone_saved_in_half_precision_gives_the_text_of_generate(settings, tiny_gpt2, rows, tmp_path):
    GPT2LMHeadModel.from_pretrained(tiny_gpt2, dtype=torch.float16).save_pretrained(tmp_path / "half")
    AutoTokenizer.from_pretrained(tiny_gpt2).save_pretrained(tmp_path / "half")
    options = {"backbone": str(tmp_path / "half"), "lora_rank": 2, "passes": 1, "eval_splits": []}
    train(make_recipe(settings | options), tmp_path / "run")
    checkpoint = load_checkpoint(tmp_path / "run")
    processor = SimpleTodProcessor(checkpoint.model.config, checkpoint.tokenizer, DATABASE)
    request = next(converse(processor, rows[0], Setting()))
    ids = checkpoint.model.generate(torch.tensor([request.prompt]), max_new_tokens=6, eos_token_id=list(request.stops))

    def ask():
        return (yield replace(request, max_new_tokens=6))

    assert dict(decode(checkpoint.model, [ask()]))[0] == ids[0, len(request.prompt) :].tolist()


def test_a_backbone_that_would_decode_differently_is_refused_before_training(settings, tiny_gpt2, tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "head_dim": 4, "vocab_size": 400}
    Gemma2ForCausalLM(Gemma2Config(**sizes)).save_pretrained(tmp_path / "capped")
    AutoTokenizer.from_pretrained(tiny_gpt2).save_pretrained(tmp_path / "capped")
    with pytest.raises(ManyturnError, match="capped cannot serve: it uses soft-capped attention"):
        train(make_recipe(settings | {"backbone": str(tmp_path / "capped")}), tmp_path / "run")


@pytest.mark.parametrize("options", [{"backbone": True}, {"mode": "state_tracking"}, {"oracle_action": True}])
def test_an_offer_bonus_that_can_do_nothing_is_refused(settings, tiny_gpt2, rows, options):
    backbone = {"backbone": tiny_gpt2} if "backbone" in options else {}
    with pytest.raises(ManyturnError, match="offer_bonus can do nothing"):
        make_builder(make_recipe({**settings, **options, **backbone, "offer_bonus": 2})).start(rows)


@pytest.mark.parametrize("name", ["released", "new"])
def test_plain_generation_stops_after_the_belief_whatever_the_case(name, overfitted):
    write = pipeline("text-generation", str(ROOT / "model_cards/simpletod" if name == "released" else overfitted[0]))
    words, belief = "I'm after CHEAP Thai food, please.", "restaurant-food thai restaurant-pricerange cheap"
    assert write(f"<|user|> {words}<|belief|>", return_full_text=False)[0]["generated_text"].strip() == belief
    assert write([{"role": "user", "content": words}])[0]["generated_text"][-1]["content"].strip() == belief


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
    reply = bot(messages)
    assert (reply["response_delex"], reply["replaced"]) == ("done, your reference is [value_reference].", True)
    assert ([act["act"] for act in reply["acts"]], reply["calls"]) == (["request"], [])


def test_long_histories_and_malformed_output_never_crash(untrained, builder, rows):
    long = repeated(rows[0], 4)
    long["user"] = [*long["user"][:-1], "very " * 2000 + "<|belief|>"]
    untrained.model.config.simpletod["max_tokens"] = 128
    processor = SimpleTodProcessor(untrained.model.config, untrained.tokenizer, DATABASE)
    contexts = processor.contexts(long["user"], long["system"])
    assert max(map(len, contexts)) <= 128 - processor.room
    assert processor.tag["<|belief|>"] not in contexts[-1]
    assert collate([processor.pack(long)])["position_ids"].max() < 128
    assert builder.corpus.score(predict_rows(builder.corpus, untrained, [long]), [long])["malformed_turns"] == 8


@pytest.mark.parametrize(
    "options",
    [
        {"muon": True},
        {"backbone": True, "lora_rank": 4, "muon": True},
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


def test_original_format(rows):
    assert list(original_sequences(rows[2:], database=DATABASE)) == [
        "<|endoftext|> <|context|> <|user|> a train to ely on friday after 21:00? <|endofcontext|> "
        "<|belief|> train day friday , train destination ely , train leaveat 21:00 <|endofbelief|> "
        "<|dbsearch|> train match=2 <|endofdbsearch|> "
        "<|action|> train inform leaveat , train inform trainid <|endofaction|> "
        "<|response|> [value_id] leaves at [value_leave]. <|endofresponse|> <|endoftext|>"
    ]
    assert "train arriveby not mentioned" in next(original_sequences(rows[2:], "state_tracking"))


def test_response_share_leaves_out_only_responses(settings, rows):
    def learnt(share):
        builder = make_builder(make_recipe(settings | {"response_share": share, "passes": 20}))
        checkpoint = builder.build(rows)
        examples = builder.encode(checkpoint, rows).examples
        labels = collate([examples[index] for index in range(len(examples))])["labels"]
        ends = checkpoint.tokenizer.convert_tokens_to_ids(["<|endofbelief|>", "<|response|>", "<|endofresponse|>"])
        return [int((labels == end).sum()) for end in ends]

    (*beliefs_and_actions, responses), (*with_a_share, fewer) = learnt(1), learnt(0.5)
    assert with_a_share == beliefs_and_actions
    assert 0.3 * responses < fewer < 0.7 * responses


@pytest.mark.parametrize("hidden_size", [16, 112, 208])
def test_a_new_model_of_any_width_starts_by_predicting_what_it_has_read(settings, rows, hidden_size):
    set_seed(0)
    model = make_builder(make_recipe(settings | {"hidden_size": hidden_size})).build(rows).model
    logits = model(torch.tensor([[300] * 8 + [301]])).logits[0, -1]
    assert logits[300] > logits.quantile(0.9)
