"""The simulated user, against small systems whose faults are known."""

import json
import random
import re
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from manyturn import ManyturnError, Schema, multiwoz
from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.values import same
from manyturn.modeling.simulation import TODAY, corpora, simulate
from manyturn.modeling.simulation.corpora import Said
from manyturn.modeling.simulation.extraction import extract
from manyturn.modeling.simulation.goals import GoalDrawer
from manyturn.modeling.simulation.own_sentences import SENTENCES
from manyturn.modeling.simulation.run import Simulation
from manyturn.modeling.simulation.sentences import load_sentences
from manyturn.modeling.simulation.speaker import Phrasebook, Speaker
from manyturn.modeling.simulation.value_words import words_for
from manyturn.nlu.values import canonical_value, whole_number
from manyturn.schema import Slot

SHOPS = [
    {"shop": "Spokes", "area": "north", "kind": "electric", "phone": "01632 960101"},
    {"shop": "Gear Up", "area": "south", "kind": "road", "phone": "01632 960102"},
    {"shop": "Chain Gang", "area": "north", "kind": "road", "phone": "01632 960103"},
    {"shop": "Freewheel", "area": "centre", "kind": "cargo", "phone": "01632 960104"},
]
BIKES = {
    "table": SHOPS,
    "slots": {
        "shop": "name of the shop",
        "area": "part of town",
        "kind": "kind of bicycle",
        "phone": "phone number of the shop",
        "day": {"description": "day of the hire", "type": "date"},
        "riders": {"description": "number of riders", "type": "count"},
    },
    "intents": {
        "find": {"description": "find a bicycle shop", "optional": ["area", "kind"]},
        "hire": {"description": "hire bicycles", "required": ["shop", "day", "riders"], "transactional": True},
    },
}
SCHEMA = Schema.from_dict({"bikes": BIKES})
DAY = r"\d+(?:st|nd|rd|th)? (?:of )?March|March \d+\w*|\w+day\b(?<!today)|tomorrow"


class Clerk:
    """Serves `SCHEMA` by keywords, in words of its own and with no acts. A subclass gives it one fault."""

    def __call__(self, messages):
        self.values, self.passed_over, self.is_hiring, self.last = {}, [], False, ""
        for message in messages[::2]:
            self.calls = []
            self.last = self.reply(message["content"])
        return {"response": self.last, "calls": self.calls}

    def hear(self, text):
        heard = {slot: row[slot] for row in SHOPS for slot in ("shop", "area", "kind") if row[slot] in text}
        if day := re.search(DAY, text):
            heard["day"] = date(**canonical_value(day[0], "date", TODAY)).isoformat()
        counts = re.findall(r"(\w+) (?:people|person)|party of (\w+)", text)
        for word in re.findall(r"\w+", text) if "How many" in self.last else map("".join, counts):
            heard |= {"riders": whole_number(word)} if whole_number(word) else {}
        return heard

    def update(self, heard):
        self.values |= heard

    def tell(self, row, slot):
        return f"The {slot} is {row[slot]}."

    def reply(self, text):
        heard = self.hear(text)
        self.update(heard)
        rows = [row for row in SHOPS if all(self.values.get(slot, cell) == cell for slot, cell in row.items())]
        self.passed_over += rows[:1] if re.search("different|another", text) else []
        rows = [row for row in rows if row not in self.passed_over]
        if "bye" in text or re.search("don't go ahead|forget it", text):
            return "Very well."
        if not rows:
            return "I'm afraid we have no shop like that."
        asked = [slot for slot, word in (("phone", "phone"), ("area", "part of"), ("kind", "kind of")) if word in text]
        if asked and "?" in text and not heard.keys() & set(asked):
            return " ".join(self.tell(rows[0], slot) for slot in asked)
        self.is_hiring |= "hire bicycles" in text
        if not self.is_hiring:
            return f"I can recommend {rows[0]['shop']}."
        if "day" not in self.values or "riders" not in self.values:
            return "How many riders?" if "day" in self.values else "Which day suits you?"
        arguments = {"shop": rows[0]["shop"], "day": self.values["day"], "riders": self.values["riders"]}
        if self.agrees(text, heard):
            self.calls = [{"name": "hire", "arguments": arguments}]
            return "You are booked."
        return "{shop} on {day} for {riders} people. Shall I go ahead?".format(**arguments)

    def agrees(self, text, heard):
        return "Shall I" in self.last and not heard and not text.startswith("No")


class IgnoresCorrections(Clerk):
    def update(self, heard):
        self.values = heard | self.values


class TakesAnythingForAYes(IgnoresCorrections):
    def agrees(self, text, heard):
        return "Shall I" in self.last


class RecitesPlaceholders(Clerk):
    def tell(self, row, slot):
        return f"The {slot} is [value_{slot}]."


class MixesUpPhones(Clerk):
    def tell(self, row, slot):
        return super().tell(SHOPS[SHOPS.index(row) - 1] if slot == "phone" else row, slot)


def run_with(system, schema=SCHEMA, goals=120, **options):
    return simulate(system, schema, goals=goals, sentences="own", **options)


def test_a_sound_system_is_followed_from_its_words_alone():
    run = run_with(Clerk())
    assert run.describe_failures() == ""
    assert run.scores["success"] == 1
    turns = [turn for transcript in run.transcripts for turn in transcript["turns"]]
    assert any(turn["withdrawn"] for turn in turns) and sum(len(turn["calls"]) for turn in turns) > 50


def test_a_system_that_ignores_corrections_fails_wherever_the_user_changes_their_mind():
    run = run_with(IgnoresCorrections())
    changed = [one["success"] for one in run.transcripts if one["goal"]["tasks"][0]["earlier"]]
    assert len(changed) > 20 and sum(changed) / len(changed) < 0.1
    assert all(one["success"] for one in run.transcripts if not one["goal"]["tasks"][0]["earlier"])
    assert run.scores["unwanted_calls"] == 0  # the user checks the read-back, and gives up
    assert run_with(TakesAnythingForAYes()).scores["unwanted_calls"] > 5


@pytest.mark.parametrize(("system", "reason"), [(RecitesPlaceholders, "placeholder"), (MixesUpPhones, "as the phone")])
def test_a_system_that_states_no_true_fact_fails_wherever_one_is_asked_for(system, reason):
    run = run_with(system())
    asked = [one for one in run.transcripts if any("phone" in turn["asks"] for turn in one["turns"])]
    assert len(asked) > 40 and not any(one["success"] for one in asked)
    assert run.scores["with_false_reply"] >= len(asked) / 120
    assert reason in run.describe_failures(1)


@pytest.mark.parametrize("reply", ["", "Sorry, there is no such shop.", "You are booked.", "Which day?", "Shall I?"])
def test_a_system_with_one_reply_gets_almost_nowhere(reply):
    assert run_with(lambda messages: reply, goals=60).scores["success"] < 0.1


def test_a_seed_fixes_the_conversations_whatever_the_batch():
    sizes = []

    def together(conversations):
        sizes.append(len(conversations))
        return [Clerk()(messages) for messages in conversations]

    first = run_with(Clerk(), goals=12, batch_size=1)
    assert run_with(together, goals=12, batched=True, batch_size=5).transcripts == first.transcripts
    assert sizes[:5] == [5] * 5
    other = run_with(Clerk(), goals=12, seed=1)
    assert other.scores["signature"].split("|")[1] != first.scores["signature"].split("|")[1]


def test_saved_conversations_score_the_same(tmp_path, run):
    (tmp_path / "schema.yaml").write_text(json.dumps({"bikes": BIKES}))
    simulation, file = run_with(MixesUpPhones(), goals=20), tmp_path / "conversations.jsonl"
    simulation.save(file)
    outcome = run("score", "task_success", file, "--references", file, "--schema", tmp_path / "schema.yaml", "--json")
    again = json.loads(outcome.out)
    assert 0 < again["success"] < 1
    assert all(again[name] == simulation.scores[name] for name in ("success", "false_replies", "intervals"))
    with pytest.raises(ManyturnError):
        simulation.save(tmp_path / "schema.yaml")


def test_a_pipelines_real_actions_run_only_on_request():
    options = []

    class Pipeline:
        default_options = {"schema": SCHEMA, "actions": {"hire": print}}

        class responder:
            def answer(inputs, schema=None, actions=None, reference_time=None): ...

        def __call__(self, conversations, **given):
            options.append(self.default_options | given)
            return ["Hello."] * len(conversations)

    run_with(Pipeline(), None, goals=1)
    assert options[-1]["actions"] == {} and options[-1]["reference_time"] == TODAY
    run_with(Pipeline(), None, goals=1, run_actions=True)
    assert options[-1]["actions"] == {"hire": print}


def test_the_command_talks_to_a_checkpoint_under_its_own_schema(run, in_town, tmp_path):
    file = tmp_path / "conversations.jsonl"
    outcome = run("simulate", ROOT / "model_cards/damd", "--goals", 2, "--sentences", "own", "--output", file, "--json")
    assert json.loads(outcome.out)["goals"] == 2 == len(file.read_text("utf-8").splitlines())
    assert "no schema of its own" in run("simulate", "tracker-base").complaint
    assert "needs --references" in run("score", "task_success", file, "--schema", "cambridge").complaint


def test_the_command_refuses_actions_that_it_was_not_told_to_run(run):
    outcome = run("simulate", "tracker-base", "--schema", "any.yaml", "--actions", ROOT / "docs/examples/clinic.py")
    assert outcome.status == 1 and "--run-actions" in outcome.complaint


def test_without_a_corpus_our_own_sentences_stand_in_only_for_auto_and_say_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MANYTURN_DATA", str(tmp_path))
    scores = simulate(Clerk(), SCHEMA, goals=2).scores
    assert "|sentences:own|" in scores["signature"] and scores["real_sentences"] == 0
    assert "own few sentences" in capsys.readouterr().err
    with pytest.raises(ManyturnError, match="or use the sentences 'own'"):
        simulate(Clerk(), SCHEMA, goals=2, sentences="test")


def test_a_required_name_or_code_without_examples_is_made_up():
    slots = {"pet_name": "name of the pet", "reference": "booking reference"}
    kennel = {"slots": slots, "intents": {"board": {"required": list(slots), "transactional": True}}}
    run = simulate(lambda _: "Sorry?", Schema.from_dict({"kennel": kennel}), goals=5, sentences="own")
    assert not run.scores.get("left_out")
    assert all(one["goal"]["tasks"][0]["arguments"].keys() == slots.keys() for one in run.transcripts)


def test_what_no_goal_can_have_is_reported(capsys):
    refund = {
        "slots": {"order": "what was bought"},
        "intents": {"refund": {"required": ["order"], "transactional": True}},
    }
    scores = run_with(Clerk(), {"bikes": BIKES, "till": refund}, goals=2).scores
    assert scores["left_out"] == {"till-refund": "has no values or examples for order"}
    assert "till-refund" in capsys.readouterr().err
    with pytest.raises(ManyturnError, match="no goal can be drawn: till-refund has no values"):
        run_with(Clerk(), {"till": refund})


@pytest.mark.parametrize("reply", [None, {"text": "hello"}, {"response": "", "calls": [{"arguments": {}}]}])
def test_a_reply_of_the_wrong_shape_is_an_error(reply):
    with pytest.raises(ManyturnError, match="expected"):
        run_with(lambda messages: reply, goals=1)


def test_goals_have_every_trait_and_a_row_unless_meant_not_to(town):
    reader = Reader(multiwoz.assistant_schema(town / "db"), TODAY.date())
    drawer = GoalDrawer(reader)
    goals = [drawer.draw(random.Random(seed)) for seed in range(300)]
    tasks = [task for goal in goals for task in goal["tasks"]]
    assert {len(goal["tasks"]) for goal in goals} == {1, 2, 3}
    assert {task["service"] for task in tasks} == set(reader.schema.services)
    found = [bool(reader.database.count(task["service"], task["constraints"])) for task in tasks if task["search"]]
    assert 0.85 < sum(found) / len(found) < 1
    for task in tasks:
        final = task["constraints"] | task["arguments"]
        assert all(final[slot] != value for slot, value in task["earlier"].items())
        assert task["service"] != "taxi" or final["departure"] != final["destination"]


@given(st.integers(1, 400), st.integers(0, 24 * 4 - 1), st.integers(1, 30), st.randoms(use_true_random=False))
def test_each_way_of_writing_a_value_means_that_value(days, quarters, count, rng):
    today = TODAY.date()
    values = {
        "date": str(today + timedelta(days)),
        "time": f"{quarters // 4:02}:{quarters % 4 * 15:02}",
        "count": str(count),
    }
    for kind, value in values.items():
        assert same(Slot("", type=kind), value, words_for(Slot("", type=kind), value, today, rng), today)


def said(text, act="inform", **values):
    return Said(text, "trains", act, [(role, role, value) for role, value in values.items()], [])


def test_a_real_sentence_is_used_only_where_it_means_the_right_thing():
    turns = [
        said("Make it for 4 people, please.", people="4"),
        said("I need 4 airline seats for 3 people.", people="3"),
        said("It is for 4 people on the same day.", people="4"),
        said("Not for 4 people.", people="4"),
        said("It would be 4.", people="4"),
        said("I need a train for 2 people.", "begin", people="2"),
        said("Can you help me find a flight for 2 people?", "begin", people="2"),
        said("I want to go to Ely.", origin="Ely"),
    ]
    book = Phrasebook(SCHEMA, extract(turns))
    assert book.fitting("inform", "bikes", ("riders",), frozenset()) == ["Make it for {people} people, please."]
    assert book.fitting("answer", "bikes", ("riders",), frozenset()) == ["It would be {people}."]
    assert book.fitting("begin", "bikes", ("riders",), frozenset(), "hire") == [
        "Can you help me {task} for {people} people?"
    ]
    assert not [sentence for sentence in extract(turns) if "{origin}" in sentence.text]


def test_the_corpora_give_most_sentences_and_are_read_once(real_data, monkeypatch):
    sentences = load_sentences("validation")
    monkeypatch.setattr(corpora, "read_turns", None)
    assert load_sentences("validation") == sentences
    speaker = Speaker(Phrasebook(SCHEMA, sentences.real), TODAY.date(), random.Random(0))
    texts = {speaker.begin("hire", {"riders": "3", "day": "2027-03-20"}) for _ in range(200)}
    assert len(texts) > 100 and speaker.real > 20 * speaker.own
    assert all(re.search("3|three", text) and "20" in text and "{" not in text for text in texts)
    assert not re.search(r"(?i)flight|train|hotel|room|table|ticket|\bbus\b|\bcar\b", " ".join(texts))


def test_failures_that_did_harm_are_shown_first():
    def failure(name, length, kind):
        turns = [{"user": "", "response": ""}] * length
        return {"dialog_id": name, "turns": turns, "faults": [{"kind": kind, "turn": 0, "detail": ""}]}

    kinds = ["not_found", "unwanted_call", "unwanted_call", "false_reply", "missing_call"]
    run = Simulation({}, [failure(number, number + 1, kind) for number, kind in enumerate(kinds)])
    assert re.findall(r"Conversation (\d)", run.describe_failures(4)) == ["1", "3", "2", "0"]


def test_a_missing_call_shows_the_arguments_of_its_intent():
    run = run_with(IgnoresCorrections(), goals=60)
    calls = [fault["detail"] for one in run.failures for fault in one["faults"] if fault["kind"] == "missing_call"]
    assert calls and all(re.findall(r"(\w+)=", call) == ["shop", "day", "riders"] for call in calls)


@pytest.mark.parametrize(
    ("kind", "start", "end"),
    [("date", "outward", "return_day"), ("time", "from", "to"), ("time", "earliest_time", "latest_time")],
)
def test_nothing_ends_before_it_starts(kind, start, end):
    slots = {end: {"type": kind}, start: {"type": kind}}
    schema = Schema.from_dict(
        {"trips": {"slots": slots, "intents": {"book": {"required": [end, start], "transactional": True}}}}
    )
    drawer = GoalDrawer(Reader(schema, TODAY.date()))
    tasks = [drawer.draw(random.Random(seed))["tasks"][0] for seed in range(300)]
    assert any(task["earlier"] for task in tasks)
    for task in tasks:
        assert all(one[start] < one[end] for one in (task["arguments"], task["arguments"] | task["earlier"]))


@pytest.mark.parametrize(
    ("written", "agrees"), [("{}", True), ("We could say {}", False), ("{}. On Friday, please", False)]
)
def test_a_user_does_not_agree_to_quoted_text_with_other_words_in_it(written, agrees):
    slots = {"message": {"examples": ["Get well soon"]}}
    cards = {"slots": slots, "intents": {"send": {"required": ["message"], "transactional": True}}}

    def system(messages):
        return f'You want "{written.format("Get well soon")}" as the message. Is that right?'

    said = {turn["user"] for one in run_with(system, {"cards": cards}, goals=10).transcripts for turn in one["turns"]}
    assert bool(said & set(SENTENCES["confirm"])) == agrees


def test_a_multiwoz_tracker_is_simulated_with_its_tables(run, in_town):
    outcome = run("simulate", ROOT / "model_cards/tracker-multiwoz", "--goals", 2, "--sentences", "own", "--json")
    assert "has no table" not in str(json.loads(outcome.out).get("left_out"))
