"""The tracker's `dialog-response` pipeline and its commands, with a model that is not trained."""

import io

import pytest
from support import ROOT
from transformers import AutoTokenizer, pipeline, set_seed

from manyturn import ManyturnError
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.modeling_tracker import TrackerModel

BIKES = str(ROOT / "docs/examples/bikes.yaml")


@pytest.fixture(scope="module")
def tracker(tiny_encoder, tmp_path_factory):
    set_seed(0)
    folder = tmp_path_factory.mktemp("tracker")
    config = TrackerConfig.for_backbone(str(tiny_encoder), 0.0, width=32, lora_rank=2, family="tracker")
    TrackerModel.from_backbone(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(folder)
    return str(folder)


def test_each_reply_may_come_from_a_new_pipeline(tracker):
    made, messages = [], []
    actions = {"book_bikes": lambda **slots: made.append(slots)}
    for text in ("book Spokes for Friday", "4", "yes", "thanks"):
        assistant = pipeline("dialog-response", tracker, schema=BIKES, actions=actions, reference_time="2027-03-10")
        messages.append({"role": "user", "content": text})
        reply = assistant(messages)
        messages.append({"role": "assistant", "content": reply["response"]})
    assert list(reply) == ["response", "state", "acts", "calls"]
    assert made == [{"shop": "Spokes", "day": "2027-03-12", "riders": 4}]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"actions": {"book": print}}, "unknown intent"),
        ({"action": {}}, "did you mean 'actions'"),
        ({"action_timeout": 0}, "above zero"),
        ({"reference_time": "soon"}, "reference_time"),
        ({"schema": {"rooms": {"slots": ["day"]}}}, "needs a schema with 'intents'"),
    ],
)
def test_mistakes_are_reported_on_opening(tracker, options, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        pipeline("dialog-response", tracker, **({"schema": BIKES} | options))


def test_chat_is_the_assistant_unless_it_is_state_only(tracker, run, monkeypatch, tmp_path):
    actions = tmp_path / "actions.py"
    actions.write_text("def book_bikes(shop, day, riders, helmets):\n    return {'reference': shop[0] + str(riders)}\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("book Spokes for Friday\n4\nyes\n"))
    outcome = run("chat", tracker, "--schema", BIKES, "--actions", str(actions))
    assert "reference is S4" in outcome.out
    assert "/reset" in outcome.err and "/tool" not in outcome.err and "/bot" not in outcome.err
    monkeypatch.setattr("sys.stdin", io.StringIO("hello\n"))
    assert "requested" in run("chat", tracker, "--schema", BIKES, "--state-only").out
    assert "does not apply" in run("chat", tracker, "--state-only", "--actions", str(actions)).complaint


def test_the_demo_serves_the_assistant(tracker, run, monkeypatch):
    pages = []
    monkeypatch.setattr("gradio.Blocks.launch", lambda page, **_: pages.append(page))
    assert run("demo", tracker, "--schema", BIKES).status == 0
    refresh = next(one.fn for one in pages[0].fns.values() if one.name == "refresh")
    model = next(one.elem_id for one in pages[0].blocks.values() if "message-box" in (one.elem_classes or ()))
    outbox = [{"id": text, "text": text} for text in ("book Spokes for Friday", "4", "yes")]
    for _ in range(150):  # as the page does, until every message is settled
        receipt, transcript, _, panel, *_ = refresh({"model": model, "secret": "s", "outbox": outbox, "ended": []})
        if receipt["settled"]:
            break
    assert "simulation" in transcript[-1]["content"] and "Spokes" in panel
