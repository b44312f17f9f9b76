"""The tracker's parts, on a tiny encoder. `test_base_tracker.py` tries the released weights."""

import json
import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_lines
from transformers import AutoModel, AutoTokenizer, pipeline, set_seed

from manyturn import ManyturnError
from manyturn.modeling.tracker.annotation import annotated_dialog
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.inputs import KEEP
from manyturn.modeling.tracker.known_values import KnownValues
from manyturn.modeling.tracker.modeling_tracker import TrackerModel
from manyturn.modeling.tracker.processing_tracker import TrackerProcessor
from manyturn.modeling.tracker.rewording import Reworder, spoken_time
from manyturn.modeling.tracker.words import WORD, ExchangeReader, value_key
from manyturn.nlu.values import clock_time
from manyturn.schema import Schema

SCHEMA = {
    "boats": {
        "description": "Hire a boat",
        "table": [{"boat": "The Wren", "lake": "Mere"}, {"boat": "Blue Heron", "lake": "Tarn"}],
        "slots": {
            "boat": "name of the boat",
            "lake": "lake",
            "crew": {"values": [1, 2, 3]},
            "oars": {"values": ["yes", "no"]},
            "day": "day of the hire",
        },
        "intents": {"hire": {"required": ["boat", "crew", "day"], "optional": ["oars", "lake"], "transactional": True}},
    },
    "rooms": {"slots": {"day": "first night", "guest": "name of the guest"}},
}
DIALOG = {
    "user": ["book wren for two please", "on friday", "a room for Zoë then", "no 9 on the boat"],
    "system": ["day?", "yes", "room on friday", "yes"],
    "state": [
        {"boats-boat": "The Wren", "boats-crew": "2"},
        {"boats-boat": "The Wren", "boats-crew": "2", "boats-day": "friday"},
        {
            "boats-boat": "The Wren",
            "boats-crew": "2",
            "boats-day": "friday",
            "rooms-day": "friday",
            "rooms-guest": "Zoë",
        },
        {
            "boats-boat": "The Wren",
            "boats-crew": "9",
            "boats-day": "friday",
            "rooms-day": "friday",
            "rooms-guest": "Zoë",
        },
    ],
}
ROW = DIALOG | {
    "state": [[{"slot": slot, "values": [value]} for slot, value in one.items()] for one in DIALOG["state"]]
}
WORDS = ["book", "wren", "Blue Heron", "two", "7:30pm", "friday", "no", "Zoë", "£15", "[SEP]", "東京", "🙏", "?", " "]
UTTERANCES = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)


def messages_of(utterances):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(utterances)]


def flat(state):
    return {f"{service}-{slot}": value for service, slots in state.items() for slot, value in slots.items()}


def new_model(encoder, **settings):
    set_seed(0)
    config = TrackerConfig.for_backbone(str(encoder), 0.0, width=32, head_dropout=0.0, **settings)
    return TrackerModel.from_backbone(config), AutoTokenizer.from_pretrained(encoder)


@pytest.fixture(scope="module")
def reader(tiny_encoder):
    return ExchangeReader(AutoTokenizer.from_pretrained(tiny_encoder).backend_tokenizer, 128)


@pytest.fixture(scope="module")
def restless(tiny_encoder):
    """An untrained tracker that changes its slots at random, with a window that conversations outgrow."""
    model, tokenizer = new_model(tiny_encoder, window=3, intent_layers=1, value_layers=1)
    with torch.no_grad():
        model.updater.outputs.weight *= 5
        model.updater.outputs.bias[KEEP] = -9
    return lambda: pipeline("dialog-state", model=model, tokenizer=tokenizer, schema=SCHEMA)


def test_it_learns_every_way_to_a_value_and_tracks_as_it_was_taught(tiny_encoder):
    model, tokenizer = new_model(tiny_encoder, intent_layers=1, value_layers=1)
    batch = TrackerProcessor(model.config, tokenizer, Schema.from_dict(SCHEMA))([ROW])
    optimizer = torch.optim.Adam(model.parameters(), 0.004)
    for _ in range(120):
        optimizer.zero_grad()
        model.train()(**batch).loss.backward()
        optimizer.step()
    tracker = pipeline("dialog-state", model=model, tokenizer=tokenizer, schema=SCHEMA)
    said = [text for pair in zip(DIALOG["user"], DIALOG["system"]) for text in pair]
    outputs = tracker([messages_of(said[: 2 * turn + 1]) for turn in range(4)])
    assert [flat(output["state"]) for output in outputs] == DIALOG["state"]
    assert [(output["service"], output["intent"]) for output in outputs[1:3]] == [("boats", "hire"), ("rooms", None)]


def test_a_turn_sees_nothing_of_later_turns_or_of_its_batch(tiny_encoder):
    model, tokenizer = new_model(tiny_encoder)
    processor = TrackerProcessor(model.config, tokenizer, Schema.from_dict(SCHEMA))
    start = {name: turns[:2] for name, turns in ROW.items()}
    other = ROW | {"user": [text + " please my table" for text in ROW["user"]]}
    alone, whole = (model.eval()(**processor(rows)).logits for rows in ([start], [other, ROW]))
    torch.testing.assert_close(whole[1, :2], alone[0], atol=1e-3, rtol=1e-4)
    assert not torch.allclose(whole[0, :2], alone[0], atol=1e-2)


@settings(max_examples=6)
@given(st.lists(UTTERANCES, min_size=19, max_size=19))
def test_tracking_turn_by_turn_equals_tracking_afresh_and_invents_nothing(restless, utterances):
    tracker, histories = restless(), [messages_of(utterances[:end]) for end in range(1, 20, 2)]
    outputs = [tracker(history) for history in histories]
    assert outputs == restless()(histories)
    listed = {"dontcare", "The Wren", "Blue Heron", "Mere", "Tarn", "1", "2", "3", "yes", "no"}
    for history, output in zip(histories, outputs):
        for value in flat(output["state"]).values():
            assert value in listed or any(value in message["content"] for message in history)


@pytest.mark.parametrize("wordless", ["", "🎉", "?!"])
def test_a_message_with_no_words_changes_nothing(restless, wordless):
    said = ["book two", "day?", "friday", "which boat?", wordless]
    first, before, after = restless()([messages_of(one) for one in ([wordless], said[:3], said)])
    assert (first["state"], first["intents"], first["acts"]) == ({}, {}, [])
    assert after == before | {"acts": [], "requested": []}


def test_a_new_turn_encodes_one_exchange(restless, monkeypatch):
    tracker, said = restless(), ["book two", "day?"] * 30
    first = tracker(messages_of([*said, "friday"]))
    assert first["state"]
    first["state"].clear()  # a caller's changes must not reach what is remembered
    encoded, embed = [], tracker.model.embed_tokens

    def counting(ids, speakers):
        if speakers.max() > 0:  # a value has no speaker
            encoded.append(len(ids))
        return embed(ids, speakers)

    monkeypatch.setattr(tracker.model, "embed_tokens", counting)
    assert tracker(messages_of([*said, "friday"]))["state"]
    tracker(messages_of([*said, "friday", "yes", "no"]))
    assert encoded == [1]


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        (messages_of(["book " * 200]), "has 203 tokens, and the tracker reads 128"),
        (messages_of(["a" * 30_000]), "30,000 characters"),
        (messages_of(["book \ud83d"]), "half of a character"),
        ([{"role": "tool", "content": "x"}], "must be the user's"),
    ],
)
def test_refused_conversations(restless, messages, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        restless()(messages)


def test_a_tracker_that_is_no_adapter_reopens_the_same(tiny_encoder, tmp_path):
    model, tokenizer = new_model(tiny_encoder)
    model.save_pretrained(tmp_path)
    batch = TrackerProcessor(model.config, tokenizer, Schema.from_dict(SCHEMA))([ROW])
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path)(**batch).logits, model.eval()(**batch).logits)


def test_a_schema_is_needed_and_is_checked_at_once(tiny_encoder, tmp_path):
    model, tokenizer = new_model(tiny_encoder)
    with pytest.raises(ManyturnError, match="no schema of its own"):
        pipeline("dialog-state", model=model, tokenizer=tokenizer)(messages_of(["hello"]))
    (tmp_path / "boats.yaml").write_text("boats:\n  slots:\n    day: {type: dait}\n")
    with pytest.raises(ManyturnError, match=r"boats\.yaml, line 3"):
        pipeline("dialog-state", model=model, tokenizer=tokenizer, schema=tmp_path / "boats.yaml")


def test_own_dialogues_train_a_tracker_that_keeps_its_schema_and_table(tiny_encoder, tmp_path, run):
    (tmp_path / "schema.yaml").write_text(json.dumps(SCHEMA))
    dialogs = [{name: turns[:end] for name, turns in DIALOG.items()} for end in (1, 2, 3)]
    files = [f"schema={tmp_path / 'schema.yaml'}", f"train_file={write_lines(tmp_path / 'dialogs.jsonl', dialogs)}"]
    small = ["init_from=null", f"backbone={tiny_encoder}", "width=16", "max_steps=2", "--json"]
    assert run("train", "tracker", *files, *small, "--output-dir", tmp_path / "run").json["rows"] == 1
    (tmp_path / "schema.yaml").unlink()
    schema = pipeline("dialog-state", model=str(tmp_path / "run")).responder.conversations(None, None).tracker.schema
    assert schema.services["boats"].known_values("boat") == ("The Wren", "Blue Heron")


@pytest.mark.parametrize(
    ("slot", "words", "value"),
    [
        ("boat", "the wren", "The Wren"),
        ("boat", "WREN", "The Wren"),
        ("boat", "blueheron", "Blue Heron"),
        ("boat", "heron", "Blue Heron"),
        ("boat", "the Blue Heron", "Blue Heron"),
        ("boat", "blue herons", "Blue Heron"),
        ("boat", "kingfihser", "Kingfisher"),
        ("boat", "kingfishes", None),
        ("boat", "blue", None),
        ("boat", "heron blue", None),
        ("boat", "the Wran", None),
        ("boat", "Grey Heron", None),
        ("boat", "the", None),
        ("boat", "Mere", None),
        ("crew", "two", "2"),
        ("crew", "a pair", "2"),
        ("crew", "22", None),
    ],
)
def test_words_name_a_known_value_or_none(slot, words, value):
    boats = [(name, name) for name in ("The Wren", "Blue Heron", "Blue Tit", "Kingfisher")]
    known = KnownValues({"boat": boats, "lake": [("Mere", "Mere")], "crew": [("2", "2"), ("a pair", "2")]})
    assert known.named_by(slot, words) == value


@pytest.mark.parametrize(
    ("text", "value", "found"),
    [
        ("at 9:30 or 3", "09:30", ["9:30"]),
        ("at 3:30 for three, $3,950", "3", ["three"]),
        ("a Guest House", "guesthouse", ["Guest House"]),
        ("St. John's", "st johns", ["St. John's"]),
        ("pay £15 now", "15", ["£15"]),
        ("northern", "north", []),
        ("to Zoe\u0308!", "zoe\u0308", ["Zoe\u0308"]),
    ],
)
def test_finding_a_value(reader, text, value, found):
    (exchange,) = reader.exchanges([("", text)])
    assert [exchange.text_at(place) for place in exchange.find(value_key(value))] == found


@given(st.text(max_size=20), st.text(max_size=20))
def test_every_word_is_read_back_as_it_was_written(reader, system, user):
    (exchange,) = reader.exchanges([(system, user)])
    for word in exchange.words:
        assert WORD.fullmatch(exchange.texts[word.speaker][word.start : word.end])
        assert exchange.speakers[word.first_token] == exchange.speakers[word.last_token] == word.speaker


@given(st.integers(0, 23), st.integers(0, 59), st.integers(0, 99))
def test_a_spoken_time_is_the_same_time_of_some_half_day(hour, minute, seed):
    read_hour, read_minute = map(int, clock_time(spoken_time(hour, minute, random.Random(seed))).split(":"))
    assert (read_hour % 12, read_minute) == (hour % 12, minute)


def test_reworded_dialogues_still_say_their_values():
    schema = Schema.from_dict(SCHEMA)
    other = json.loads(json.dumps(ROW).replace("friday", "monday"))
    dialogs = [annotated_dialog(row, schema) for row in (ROW, other)]
    reworder, seen_values = Reworder(dialogs, schema.services), set()
    for rng in map(random.Random, range(40)):
        dialog = reworder.with_bare_answers(reworder.with_other_values(dialogs[0], 0.5, rng), 0.5, rng)
        dialog = reworder.with_change_of_mind(dialog, rng)
        said = value_key(" ".join(turn.user for turn in dialog.turns))
        values = [spellings[0] for spellings in dialog.turns[-1].state.values()]
        assert all(value_key(value) in said for value in values if value not in ("The Wren", "dontcare"))
        seen_values.update(values)
    assert {"monday", "dontcare", "10"} <= seen_values
