import json

import datasets
import pytest
from transformers import (
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    LlamaConfig,
    LlamaForCausalLM,
    Trainer,
    TrainingArguments,
    set_seed,
)

from manyturn import ManyturnError
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.dialogbert.tokenization_dialogbert import train_tokenizer
from manyturn.modeling.prompted import TurnView, drop_logits, evaluate_chat, hub_model
from manyturn.modeling.prompted.prompts import BabiPrompts, NluPrompts
from manyturn.modeling.prompted.state_prompts import StatePrompts
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.multiwoz import load_schema
from manyturn.nlu.ontology import Ontology

STATES = StatePrompts(load_schema(tables=False))
UTTERANCE = {
    "text": "Book Friday",
    "intents": ["book"],
    "slots": [{"slot": "date", "text": "Friday", "start": 5, "end": 11}],
}


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    dialogs = [[f"{number} {STATES.ask({'user': ['hi'], 'system': []}, [])}"] for number in range(5)]
    folder, tokenizer = tmp_path_factory.mktemp("chat"), train_tokenizer(dialogs, 600)
    tokenizer.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
    tokenizer.eos_token = tokenizer.sep_token
    set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.5, **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_a_callable_sees_the_history_and_shots_but_not_the_answer():
    rows = datasets.load_dataset("permuted_babi", "generated", split="test").to_list()[:3]
    answers, seen = iter([valid[-1] for row in rows for valid in row["answers"]]), []

    def oracle(messages):
        seen.append(messages)
        return f" {next(answers)}\nuser: thanks"

    scores = evaluate_chat(oracle, "permuted_babi", config="generated", limit=3, shots=2)
    assert (scores["per_dialog"], scores["unparsed_replies"], scores["replies"]) == (1, 0, len(seen))
    assert seen[0][0]["content"].count("An example") == 2
    assert [message["content"] for message in seen[1][1:]] == [rows[0]["answers"][0][0], rows[0]["user"][1]]


def test_states_are_read_from_chatty_replies(in_town):
    reply = 'Sure!\n```json\n{"restaurant": {"food": "Thai", "pricerange": "cheap"}, "hotel-area": null}\n```'
    scores = evaluate_chat(lambda _: reply, "multiwoz", limit=1, shots=1)
    assert (scores["joint_goal_accuracy"], scores["unparsed_replies"]) == (0.5, 0)
    assert evaluate_chat(lambda _: "no idea", "multiwoz")["unparsed_replies"] == 5


def test_an_unparsed_reply_is_wrong_even_where_nothing_is_right():
    assert (
        intent_and_slot_scores([NluPrompts(Ontology()).wrong({})], [{"intents": [], "slots": []}])["exact_match"] == 0
    )
    rows = [{"state": [[], [{"slot": "taxi-leaveat", "values": ["09:00"]}]], "domains": ["taxi"]}]
    for options in ({}, {"domains": "taxi"}, {"match": "fuzzy"}):
        assert JointGoalScorer(**options).score([[STATES.wrong({})] * 2], rows)["joint_goal_accuracy"] == 0


def test_slots_must_be_words_of_the_utterance():
    prompts = NluPrompts(Ontology())
    found = prompts.read(json.dumps({"intents": ["Book"], "slots": {"date": "friday", "time": "noon"}}), UTTERANCE)
    scores = intent_and_slot_scores([found], [UTTERANCE])
    assert (scores["f1"], scores["slot_recall"], scores["slot_precision"]) == (1, 1, 0.5)


@pytest.mark.parametrize(("text", "start"), [("12 May for 2", 11), ("İzmir for 2", 10), ("a table for2", 11)])
def test_a_slot_is_placed_where_its_words_stand_whole(text, start):
    found = NluPrompts(Ontology()).read('{"intents": [], "slots": {"people": 2}}', {"text": text})
    assert [(span["start"], span["end"]) for span in found["slots"]] == [(start, start + 1)]


def test_reasoning_is_no_part_of_the_answer():
    assert BabiPrompts().read("<think>\nA greeting.\n</think>\n\nbot: hello", {}) == "hello"


def test_a_function_that_returns_no_text_is_stopped_at_once():
    asked = []
    with pytest.raises(ManyturnError, match="to return a string"):
        evaluate_chat(asked.append, "permuted_babi", config="generated", limit=1)
    assert len(asked) == 1


def test_an_encoder_decoder_gives_the_same_replies_in_any_batch(chat_model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    set_seed(0)
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 1.0}
    BartForConditionalGeneration(BartConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = hub_model.HubModel(str(tmp_path), 5, bf16=False)
    chats = [[{"role": "user", "content": "hotel area " * number}] for number in range(1, 5)]
    assert model(chats) == [model([chat])[0] for chat in chats]
    assert len(set(model(chats))) > 1


def test_shared_caches_give_the_replies_of_generate(chat_model, monkeypatch):
    chats = [[{"role": "user", "content": "Track the slots " + "hotel " * number}] for number in range(10)]
    model = hub_model.HubModel(str(chat_model), 5, bf16=False)
    streamed = model(chats)
    monkeypatch.setattr(hub_model, "can_stream", lambda _: False)
    assert model(chats) == streamed
    assert len(set(streamed)) > 1
    with pytest.raises(ManyturnError, match="the model takes 2048"):
        model([[{"role": "user", "content": "hotel " * 3000}]])


def test_the_command(run, chat_model, in_town, tmp_path):
    assert "--dataset" in run("evaluate", chat_model).complaint
    saved = tmp_path / "p.jsonl"
    scores = run(
        "evaluate", chat_model, "shots=1", "max_new_tokens=3", "--dataset", "multiwoz", "--predictions", saved, "--json"
    ).json
    assert scores["unparsed_replies"] == scores["replies"] == 5
    assert run("score", "joint_goal_accuracy", saved, "--json").json["slot_accuracy"] == scores["slot_accuracy"]


def test_a_function_can_keep_its_replies_through_a_failure(in_town, tmp_path):
    asked = []

    def flaky(messages):
        asked.append(messages)
        if len(asked) == 3:
            raise ConnectionError
        return "{}"

    with pytest.raises(ConnectionError):
        evaluate_chat(flaky, "multiwoz", cache=tmp_path)
    assert evaluate_chat(flaky, "multiwoz", cache=tmp_path, concurrency=2)["unparsed_replies"] == 0
    assert len(asked) == 6


def test_a_trainer_scores_what_the_model_generates(chat_model, in_town, tmp_path):
    model, tokenizer = LlamaForCausalLM.from_pretrained(chat_model), AutoTokenizer.from_pretrained(chat_model)
    view = TurnView("multiwoz", "validation", limit=1, max_new_tokens=3)
    tokens = [tokenizer.apply_chat_template(one, return_dict=False) for one in view.messages()["messages"]]
    scores = Trainer(
        model,
        TrainingArguments(tmp_path, per_device_eval_batch_size=1, report_to=[]),
        eval_dataset=[{"input_ids": ids, "labels": ids} for ids in tokens],
        compute_metrics=view.compute_metrics(model, tokenizer),
        preprocess_logits_for_metrics=drop_logits,
    ).evaluate()
    assert (scores["eval_joint_goal_accuracy"], scores["eval_unparsed_replies"], scores["eval_replies"]) == (0, 2, 2)
