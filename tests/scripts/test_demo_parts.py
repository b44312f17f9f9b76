"""What the demo does behind its pages."""

import argparse
import io
import os
import shutil
import sqlite3
import threading
from collections import OrderedDict
from contextlib import closing
from dataclasses import replace

import pytest
from support import ROOT, write_lines

from manyturn import ManyturnError, sources
from manyturn.assistant import Assistant, Tracked
from manyturn.assistant.actions import Actions
from manyturn.modeling.tracker.responder import message_exchanges
from manyturn.schema import Database, Schema
from manyturn.scripts import demo
from manyturn.scripts.demo_pages import models
from manyturn.scripts.demo_pages.conversations import Conversations, Reply, Sent, Turn
from manyturn.scripts.demo_pages.guides import guide_for
from manyturn.scripts.demo_pages.guides.sentences import Sentences

PATIENCE = 60
SAMPLE = Schema.load(models.SAMPLE_SCHEMA)
POINTER = ROOT / "model_cards/babi-pointer"


def arguments(*given):
    parser = argparse.ArgumentParser()
    demo.add_arguments(parser)
    return parser.parse_args(list(map(str, given)))


def page_text(*given):
    return str(demo.build(arguments(*given)).get_config_file())


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "cache_folder", lambda: tmp_path / "cache")


class Shop:
    """An assistant with no tracker and a real action, behind a server that can be started again."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.booked = folder, monkeypatch, []
        self.began, self.may_end = threading.Event(), threading.Event()
        self.may_end.set()
        deaf = Tracked(state={}, service=None, intents={}, acts=[])
        self.assistant = Assistant(SAMPLE, lambda _, exchanges: (None, [deaf] * len(exchanges)))
        self.restart()

    def restart(self, identity="bikes"):
        self.monkeypatch.setattr("manyturn.assistant.actions._requests", OrderedDict())
        self.conversations = Conversations(self.folder, identity, lambda text, _: {"content": text}, self.respond)

    def book(self, **slots):
        self.booked.append(slots)
        self.began.set()
        self.may_end.wait(PATIENCE)

    def respond(self, messages, in_doubt):
        if messages[-1]["content"] in ("refuse", "break"):
            raise ManyturnError("too long") if messages[-1]["content"] == "refuse" else RuntimeError("secret")
        actions = Actions(SAMPLE, {"book_bikes": (lambda **_: 1 / 0) if in_doubt else self.book}, PATIENCE)
        reply = self.assistant.reply(message_exchanges(messages), actions)
        return Reply(response=reply["response"])

    def send(self, *outbox, patience=PATIENCE):
        sent = [Sent(id=name, text=text, seen=seen) for name, text, seen in outbox]
        return self.conversations.get("visitor").receive(sent, patience)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """It has read a booking back."""
    shop = Shop(tmp_path / "kept", monkeypatch)
    (turn,) = shop.send(("ask", "Book bicycles at Gear Up for 2 riders on Friday", ""))
    assert "Just to confirm" in turn.reply.response
    yield shop
    shop.may_end.set()


YES = ("yes", "yes", "ask")


def test_a_message_that_arrives_again_is_answered_once(shop):
    first = shop.send(YES)
    shop.restart()
    assert shop.send(YES) == first
    assert ("has gone through" in first[-1].reply.response, len(shop.booked)) == (True, 1)


def test_a_call_that_a_restart_cut_off_is_not_made_again(shop):
    shop.may_end.clear()
    shop.send(YES, patience=0)
    assert shop.began.wait(PATIENCE)
    shop.restart()
    assert "cannot tell whether that went through" in shop.send(YES)[-1].reply.response
    shop.send(("again", "yes", "yes"))
    assert len(shop.booked) == 1


def test_a_read_back_still_stands_after_a_refusal_and_a_restart(shop):
    assert shop.send(("long", "refuse", "ask"))[-1].refusal == "too long"
    shop.restart()
    assert "has gone through" in shop.send(YES)[-1].reply.response


def test_a_yes_to_a_read_back_that_was_never_shown_books_nothing(shop):
    turns = shop.send(("change", "make it 3 riders", "ask"), YES)
    assert "3 riders" in turns[-2].reply.response
    assert ("before the last reply was shown" in turns[-1].refusal, shop.booked) == (True, [])


def test_a_failure_leaves_the_conversation_usable(shop):
    assert "limit of 10,000" in shop.send(("long", "a" * 10_001, "ask"))[-1].refusal
    assert "secret" not in shop.send(("odd", "break", "ask"))[-1].refusal
    assert "3 riders" in shop.send(("change", "make it 3 riders", "ask"))[-1].reply.response
    assert "has gone through" in shop.send(("yes", "yes", "change"))[-1].reply.response


def test_starting_again_deletes_a_conversation_even_during_a_call(shop):
    shop.may_end.clear()
    shop.send(YES, ("next", "hello", "ask"), patience=0)
    assert shop.began.wait(PATIENCE)
    shop.conversations.get("visitor").end()
    shop.may_end.set()
    assert (shop.send(), list(shop.folder.iterdir())) == ([], [])


def test_a_conversation_is_private_is_its_models_own_and_expires(shop):
    (file,) = shop.folder.iterdir()
    assert shop.folder.stat().st_mode & 0o077 == 0
    assert shop.conversations.get("stranger").receive([], 0) == []
    shop.restart("another model")
    assert (shop.send(), file.exists()) == ([], True)
    os.utime(file, (0, 0))
    shop.restart()
    assert not file.exists()


def test_a_model_that_was_trained_again_is_another_model(tmp_path):
    folder = shutil.copytree(POINTER, tmp_path / "run")
    identities = [models.open_models(arguments(folder))[0].identity for _ in range(2)]
    os.utime(folder / "model.safetensors", (0, 0))
    assert identities[0] == identities[1] != models.open_models(arguments(folder))[0].identity


def test_examples_are_worded_from_the_schema_and_ask_for_rows_that_exist():
    service = SAMPLE.services["bikes"]
    sentences = Sentences(service, Database(SAMPLE))
    assert next(sentences.requests(service.intents["book_bikes"])).text == (
        "I want to book bicycles at Spokes on Friday for 2 riders."
    )
    assert sentences.values("kind", {"area": "south"}) == ["road"]
    assert list(sentences.questions({"shop": "Spokes"})) == ["Can you tell me the phone number of the shop?"]
    assert list(sentences.changes({"riders": "2"})) == ["The number of riders should be 4."]


def test_every_family_gets_a_tab_that_fits(in_stored, in_town):
    said = page_text(*(f"runs/{name}" for name in ("simpletod", "memn2n", "dialogbert", "nlu", "nlu_mlp")))
    for words in ("An assistant that can", "for the bAbI benchmark", "makes small talk, in", "It finds no details"):
        assert words in said


def test_a_schema_without_intents_is_tracked(data_root, tmp_path):
    (tmp_path / "pizza.yaml").write_text("pizza:\n  slots:\n    size: {values: [small, large]}\n")
    guide = guide_for(*models.open_models(arguments(tmp_path / "pizza.yaml")))
    assert guide.examples([]) == ["The size should be small."]
    reply = guide.respond([{"role": "user", "content": "The size should be small."}])
    assert guide.words(reply, []) == "Understood:\npizza size: small"


def test_an_assistant_with_the_users_functions(data_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic = ROOT / "docs/examples/clinic"
    guide = guide_for(*models.open_models(arguments("--schema", f"{clinic}.yaml", "--actions", f"{clinic}.py")))
    idle = guide_for(replace(guide.served, actions=None))
    assert (len(idle.openers), "cannot search" in idle.limits()) == (2, True)
    assert (len(guide.openers), list(tmp_path.iterdir())) == (3, [])  # trying them calls nothing
    assert "really runs book_visit" in guide.limits()
    reply = guide.respond([{"role": "user", "content": "I need a vet for my cat"}])
    assert "Dr Birch" in guide.panel([Turn(id="1", seen="", reply=reply)])
    messages = [{"role": "user", "content": "Book a visit with Dr Ash for my dog on Friday at 10 am. I'm Ann Lee"}]
    messages += [{"role": "assistant", "content": guide.respond(messages).response}, {"role": "user", "content": "yes"}]
    assert "cannot tell whether" in guide.respond(messages, in_doubt=True).response
    with closing(sqlite3.connect("clinic.db")) as connection:
        assert connection.execute("SELECT * FROM visits").fetchall() == []


@pytest.mark.parametrize(
    ("metric", "reference", "prediction", "shown"),
    [
        (
            "joint_goal_accuracy",
            {"state": [{"bikes": {"area": "north", "kind": "road"}}] * 2},
            [{"bikes": {"area": "south"}}] * 2,
            ["bikes: 1", "missed slot: 1", "bikes-area should be north, and is south, for 2 turns"],
        ),
        ("joint_goal_accuracy", {"state": {"bikes": {"area": "north"}}}, {}, ["missed slot: 1"]),
        (
            "multi_answer_acc",
            {"answers": [["api_call thai rome"], ["where should it be"]], "user": ["hi", "a table"]},
            ["api_call thai paris", "hello"],
            ["api_call …: 1", "wrong value: 1", "wrong kind of reply: 1", "a table"],
        ),
    ],
)
def test_the_other_metrics_have_filters_too(tmp_path, metric, reference, prediction, shown):
    references = write_lines(tmp_path / "gold.jsonl", [{"id": "a", **reference}])
    predictions = write_lines(tmp_path / "own.jsonl", [{"id": "a", "prediction": prediction}])
    said = page_text("--predictions", predictions, "--metric", metric, "--references", references)
    assert [words for words in ("1 of 1 dialogues failed", *shown) if words not in said] == []


def test_chat_refuses_what_the_demo_refuses(in_stored, in_town, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("/tool x\n\n \u200b\n/bot hi\n/oops\nhello\n"))
    outcome = run("chat", "runs/damd")
    assert len(outcome.out.splitlines()) == 1
    complaints = outcome.err.splitlines()[-5:]
    assert [line.split()[0] for line in complaints] == ["/tool", "the", "the", "/bot", "/oops"]
