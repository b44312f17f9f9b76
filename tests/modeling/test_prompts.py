import json

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import restaurant_dialog, write_json, write_town

from manyturn import ManyturnError, multiwoz
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.prompted import TurnView, evaluate_chat
from manyturn.modeling.prompted.prompts import NluPrompts
from manyturn.modeling.prompted.reading import spoken_words
from manyturn.modeling.prompted.response_prompts import EndToEndPrompts
from manyturn.modeling.prompted.state_prompts import StatePrompts, transcript
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.nlu.ontology import Ontology

SCHEMA = multiwoz.load_schema(tables=False)
SPELLINGS = {
    "as annotated": lambda state: state,
    "center": lambda state: {slot: value.replace("centre", "Center") for slot, value in state.items()},
    "null for empty slots": lambda state: dict.fromkeys(SCHEMA.state_slots) | state,
    "wrapped": lambda state: {"state": state},
}


def flat(state):
    return {entry["slot"]: entry["values"][0] for entry in state}


def asked_turn(request, rows):
    """The row and turn whose transcript is the longest in the last message."""
    text = request["messages"][-1]["content"]
    turns = [(row, turn) for row in rows for turn in range(len(row["user"])) if transcript(row, turn) in text]
    return max(turns, key=lambda found: found[1])


@pytest.fixture(scope="module")
def central_town(tmp_path_factory):
    folder, dialog = write_town(tmp_path_factory.mktemp("central")), restaurant_dialog(split="test")
    for turn in dialog["log"][1::2]:
        turn["metadata"]["restaurant"]["semi"]["area"] = "centre"
        turn["metadata"]["hotel"] = {"semi": {"parking": "free"}, "book": {"booked": []}}
    write_json(folder / "2.1/test.json", {"TEST0.json": dialog})
    return str(folder)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_gold_state_scores_100_in_each_spelling(spelling, central_town, chat_server):
    rows = datasets.load_dataset("multiwoz", data_dir=central_town, split="test").to_list()

    def answer(request):
        row, turn = asked_turn(request, rows)
        return json.dumps(SPELLINGS[spelling](flat(row["state"][turn])))

    chat_server.answer = answer
    scores = evaluate_chat(
        "gold", "multiwoz", endpoint=chat_server.url, data_dir=central_town, match="exact", return_predictions=True
    )
    assert (scores["joint_goal_accuracy"], scores["unparsed_replies"]) == (1, 0)
    assert scores["predictions"][0][0]["restaurant-area"] == "centre"
    assert "match:exact" in scores["signature"]
    assert "where the restaurant is (centre, east, north, south, west)" in str(chat_server.requests)


@pytest.fixture
def clerk(in_town, chat_server):
    """Answers both of the questions of `end_to_end` as the annotation does."""
    rows = datasets.load_dataset("multiwoz", split="test").to_list()

    def answer(request):
        row, turn = asked_turn(request, rows)
        is_response = "database:" in request["messages"][-1]["content"]
        return json.dumps({"response": row["reference"][turn]}) if is_response else json.dumps(flat(row["state"][turn]))

    chat_server.answer = answer
    return ["evaluate", "clerk", "--endpoint", chat_server.url, "--dataset", "multiwoz", "task=end_to_end", "--json"]


def test_end_to_end(run, clerk, chat_server, tmp_path):
    scores = run(*clerk, "shots=1", "--predictions", tmp_path / "p.jsonl").json
    assert (scores["joint_goal_accuracy"], scores["inform"], scores["success"], scores["replies"]) == (1, 100, 100, 10)
    assert scores["bleu"] == pytest.approx(100)
    assert run("score", "inform_success_bleu", tmp_path / "p.jsonl", "--json").json["combined"] == scores["combined"]
    asked = str([request["messages"] for request in chat_server.requests])
    assert '1 restaurant matches, the first being {"name": "the copper ladle"' in asked
    assert "[value_reference]: reference number" in asked

    policy = run(*clerk, "gold_states=true").json
    assert (policy["success"], policy["replies"], "joint_goal_accuracy" in policy) == (100, 5, False)


def test_the_database_is_searched_with_the_models_own_state(run, clerk, chat_server):
    chat_server.answer = lambda request: '{"restaurant-food": "basque"}' if "response_format" in request else "Sorry."
    assert run(*clerk).json["inform"] == 0
    assert all("no restaurant matches" in str(request) for request in chat_server.requests[5:])
    assert len(chat_server.requests) == 10


@pytest.fixture
def sgd(tmp_path):
    def service(name):
        slots = [
            {
                "name": "extra",
                "description": f"Extra of {name}",
                "is_categorical": True,
                "possible_values": ["None", "Tea"],
            },
            {"name": "date", "description": "Day", "is_categorical": False, "possible_values": []},
        ]
        return {"service_name": name, "description": name, "slots": slots, "intents": []}

    def dialog(name):
        state = {"active_intent": "NONE", "requested_slots": [], "slot_values": {"extra": ["None"], "date": ["May 2"]}}
        frame = {"service": name, "actions": [], "slots": []}
        turns = [
            {"speaker": "USER", "utterance": "May 2, no extras.", "frames": [frame | {"state": state}]},
            {"speaker": "SYSTEM", "utterance": "Done.", "frames": [frame]},
        ]
        return {"dialogue_id": "1_00000", "services": [name], "turns": turns}

    for split, names in {"train": ["Ferries_1"], "test": ["Zoos_1", "Barges_1"]}.items():
        write_json(tmp_path / "sgd" / split / "schema.json", list(map(service, names)))
        write_json(tmp_path / "sgd" / split / "dialogues_001.json", [dialog(names[0])])
    return str(tmp_path / "sgd")


@pytest.mark.parametrize(
    ("reply", "accuracy", "unparsed"),
    [
        ({"Zoos_1-extra": "None", "Zoos_1-date": "May 2"}, 1, 0),
        ({"state": {"zoos 1": {"extra": "none", "date": "may 2"}}}, 1, 0),
        ({"extra": "None", "date": "May 2"}, 1, 0),
        ({"Zoos_1-extra": None, "Zoos_1-date": "May 2"}, 0, 0),
        ({"Barges_1-date": "May 2"}, 0, 1),
    ],
)
def test_sgd(sgd, chat_server, reply, accuracy, unparsed):
    chat_server.answer = lambda _: json.dumps(reply)
    scores = evaluate_chat("tiny", "sgd", endpoint=chat_server.url, data_dir=sgd, shots=1, structured="exact")
    assert (scores["unseen_joint_goal_accuracy"], scores["unparsed_replies"]) == (accuracy, unparsed)
    [request] = chat_server.requests
    assert "Zoos_1-extra: Extra of Zoos_1 (None, Tea)" in request["messages"][0]["content"]
    assert "Barges" not in str(request)
    assert list(request["response_format"]["json_schema"]["schema"]["properties"]) == ["Zoos_1-extra", "Zoos_1-date"]


def test_a_users_template_words_the_prompt_and_is_named(in_town, chat_server, tmp_path):
    def signature(text, encoding="utf-8"):
        (tmp_path / "my words.txt").write_bytes(text.encode(encoding))
        settings = {"endpoint": chat_server.url, "template": tmp_path / "my words.txt", "limit": 1}
        return evaluate_chat("tiny", "multiwoz", **settings)["signature"]

    text = 'Like {"a": "b"}:\n{{ schema }}\n<{{input}}>\nState:\n'
    first = signature(text)
    assert "prompted|template:my_words.txt@" in first
    prompt = chat_server.requests[0]["messages"][0]["content"]
    assert prompt.startswith('Like {"a": "b"}:\nattraction: ')
    assert prompt.endswith("\n<user: suggest some cheap thai food, please.>\nState:")
    assert signature(text.replace("\n", "\r\n"), "utf-8-sig") == first != signature("Other words")
    mistakes = {"{{shema}}": "did you mean 'schema'", "{input}": "double", " ": "empty", "{{input}}{{input}}": "once"}
    for text, complaint in mistakes.items():
        with pytest.raises(ManyturnError, match=f"my words.txt: .*{complaint}"):
            signature(text)


KEYS = st.sampled_from(
    ["intents", "slots", "hotel", "hotel-area", "hotel-", "train-ticket", "area", "bus-x", "state", "slot", "", "north"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | KEYS, lambda one: st.lists(one) | st.dictionaries(KEYS, one)
)


@pytest.fixture(scope="module")
def tasks(town):
    dialog = datasets.load_dataset("multiwoz", data_dir=str(town), split="test")[2]
    utterance = {"text": "Go north", "intents": [], "slots": [{"slot": "area", "text": "north", "start": 3, "end": 8}]}
    end_to_end = EndToEndPrompts(multiwoz.Database.load(data_dir=town), None, None, gold_states=False)
    return [
        (NluPrompts(Ontology()), utterance, intent_and_slot_scores),
        (StatePrompts(SCHEMA), dialog, JointGoalScorer().score),
        (end_to_end, dialog, InformSuccessBleuScorer(data_dir=str(town), require_placeholders=False).score),
    ]


@given(reply=st.text() | st.dictionaries(KEYS, JSON).map(json.dumps) | st.dictionaries(KEYS, KEYS).map(json.dumps))
def test_any_reply_is_either_scored_or_counted_as_unparsed(tasks, reply):
    for prompts, row, score in tasks:
        predicted = prompts.predict(lambda questions: [reply] * len(questions), [row], [])
        assert "signature" in score(predicted.predictions, [row])


def test_a_view_has_the_prompts_that_are_sent_and_replies_that_score_100(in_town, sgd, chat_server):
    tasks = [
        ("multiwoz", {}, "joint_goal_accuracy"),
        ("multiwoz", {"leave_out": "train", "shots": 1}, "joint_goal_accuracy"),
        ("sgd", {"data_dir": sgd}, "joint_goal_accuracy"),
        ("permuted_babi", {"config": "generated", "limit": 1}, "per_dialog"),
    ]
    for dataset, settings, figure in tasks:
        view = TurnView(dataset, "test", **settings)
        examples, pairs = list(view.messages()["messages"]), view.prompt_completions()
        assert examples == [pair["prompt"] + pair["completion"] for pair in pairs]
        assert view.score([messages[-1]["content"] for messages in examples])[figure] == 1
        chat_server.requests.clear()
        evaluate_chat("tiny", dataset, endpoint=chat_server.url, concurrency=1, cache=False, **settings)
        assert [request["messages"] for request in chat_server.requests] == list(pairs["prompt"])


def test_a_malformed_generation_is_wrong(in_town):
    view = TurnView("multiwoz", "train", limit=1)
    right = view.messages()[0]["messages"][-1]["content"]
    assert view.parse(right, 0) == {"restaurant-food": "thai", "restaurant-pricerange": "cheap"}
    assert view.parse(right[:-1], 0) is None
    scores = view.score([right, right[:-1]])
    assert (scores["joint_goal_accuracy"], scores["unparsed_replies"]) == (0.5, 1)
    with pytest.raises(ManyturnError, match="1 replies to 2 examples"):
        view.score([right])
    for reply, index, complaint in [(None, 0, "reply to be text"), ("{}", 999, "from 0 to 1"), ("{}", "0", "index")]:
        with pytest.raises(ManyturnError, match=complaint):
            view.parse(reply, index)


CENTRE = '{"hotel-area": "centre"}'


@pytest.mark.parametrize(
    "reply",
    [
        f"Format {{slot: value}}: {CENTRE}",
        f'As {{"domain": {{"slot": <value>}}}}, that is {CENTRE}',
        f'<think>{{"hotel-area": "south"}}</think>{CENTRE}',
        *(f'{{"{key}": {CENTRE}}}' for key in ("hotel", "State", "slots", "Belief State")),
        '{"Hotel": {"hotel_area": "centre"}}',
        '{"hotel-area": ["centre", "Center"]}',
        '{"hotel-area": "centre", "hotel-area": "centre"}',
    ],
)
def test_shapes_of_one_state(reply):
    assert StatePrompts(SCHEMA).read(reply, {}) == {"hotel-area": "centre"}


@pytest.mark.parametrize(
    "reply",
    [
        '{"hotel-area": ["centre", "south"]}',
        '{"hotel": {"area": [null, "centre"]}}',
        '{"hotel-area": "south", "hotel-area": "centre"}',
        '{"state": [{"slot": "hotel-area", "values": ["centre", "south"]}]}',
        f"<think>Maybe {CENTRE} but wait",
        f'{{"state": {CENTRE}, "reason": "the us',
        "{'hotel': {}, 'taxi': {'departure': 'here'}}",
        '{"State": null}',
    ],
)
def test_a_hedged_or_unfinished_state_is_not_read(reply):
    row = {"user": ["hello"], "system": []}
    assert StatePrompts(SCHEMA).predict(lambda _: [reply], [row], []).unparsed == 1


WRAPPERS = [
    "```\n{}\n```".format,
    "Here it is:\n```text\n{}\n```".format,
    "System: {}".format,
    "“{}”".format,
    json.dumps,
    lambda words: json.dumps({"Response": words}),
    lambda words: f"```json\n{json.dumps({'response': words})}\n```",
    lambda words: f"response: {json.dumps(words)}\nUser: thanks",
]


@pytest.mark.parametrize("words", ["[value_name] isn't full.", '"cheap" or "moderate"', "{value_name} it is", "yes"])
def test_a_response_is_read_without_its_wrapper(words):
    assert [spoken_words(wrap(words)) for wrap in (str, *WRAPPERS)] == [words] * (len(WRAPPERS) + 1)


@pytest.mark.parametrize("reply", ['""', "```\n```", '{"response": "it is cut', '{"state": {}}', "<think>say hello"])
def test_a_wrapper_without_words_is_no_response(reply):
    with pytest.raises(ValueError, match=r"empty|Unterminated|a response"):
        spoken_words(reply)
