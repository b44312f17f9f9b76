import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_chat import Raw, completion, tool_calls
from support import ROOT, write_json

from manyturn import ManyturnError
from manyturn.modeling.prompted import ToolCaller
from manyturn.modeling.prompted.tools import Toolbox
from manyturn.schema import Database, Schema

BIKES = Schema.load(ROOT / "docs/examples/bikes.yaml")
NOW = datetime(2027, 3, 10)  # a Wednesday
BOOKING = {"shop": "spokes", "day": "Friday", "riders": "two"}
HELLO = [{"role": "user", "content": "hello"}]


def run_tool(name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Toolbox(Database(BIKES, NOW), ("bikes",), NOW).run({"id": "1", "name": name, "arguments": written})


@pytest.fixture
def caller(chat_server):
    return lambda **settings: ToolCaller("tiny", BIKES, NOW, endpoint=chat_server.url, **settings)


def test_a_search_is_answered_from_the_table():
    found = run_tool("find_shop", {"area": "North", "kind": "e-bike", "budget": None})
    assert ([row["phone"] for row in found.result["rows"]], found.call) == (["01632 960101"], None)
    assert run_tool("find_shop", {"area": "north", "budget": 25}).result["rows"][0]["shop"] == "The Chain Gang"
    assert run_tool("find_shop", {"area": "atlantis"}).result == {"matches": 0, "rows": []}


def test_a_transaction_has_canonical_arguments_and_names_a_row():
    booked = run_tool("book_bikes", BOOKING | {"helmets": True})
    assert booked.call["arguments"] == {"shop": "Spokes", "day": "2027-03-12", "riders": 2, "helmets": "yes"}
    assert booked.result["reference"] == booked.call["result"]["reference"]
    refused = run_tool("book_bikes", BOOKING | {"shop": "Spikes"})
    assert (refused.call["arguments"]["shop"], list(refused.call["result"])) == ("Spikes", ["error"])


@pytest.mark.parametrize(
    ("name", "arguments", "recorded", "complaint"),
    [
        ("book_bike", BOOKING, "???", "did you mean 'book_bikes'"),
        ("book_bikes", '{"shop": "Spo', "???", "JSON object"),
        ("book_bikes", [BOOKING], "???", "JSON object"),
        ("book_bikes", BOOKING | {"shop": ["Spokes"]}, "???", "one value for shop"),
        ("book_bikes", BOOKING | {"colour": "red"}, "book_bikes", "unknown argument 'colour'"),
        ("book_bikes", BOOKING | {"day": "soon"}, "book_bikes", "day cannot be 'soon'"),
        ("book_bikes", BOOKING | {"day": ""}, "book_bikes", "day must be given"),
        ("find_shop", "north", None, "JSON object"),
    ],
)
def test_a_malformed_call_does_nothing_and_is_recorded(name, arguments, recorded, complaint):
    outcome = run_tool(name, arguments)
    assert outcome.malformed
    assert complaint in outcome.result["error"]
    assert (outcome.call and outcome.call["name"]) == recorded


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([*BOOKING.values()])
ARGUMENTS = st.dictionaries(st.sampled_from(list(BIKES.service("bikes").slots)), VALUES | st.lists(VALUES))


@given(st.sampled_from(["find_shop", "book_bikes"]), ARGUMENTS | st.text())
def test_any_call_gets_a_result(name, arguments):
    outcome = run_tool(name, arguments)
    assert json.dumps(outcome)
    assert "error" in outcome.result or not outcome.malformed


def test_every_intent_gets_its_own_name_that_the_protocol_allows():
    intents = {"pay": "pay", "予約": "book", "取消": "cancel"}
    schema = Schema.from_dict({"café bar": {"intents": intents}, "shop": {"intents": {"pay": "pay"}}})
    toolbox = Toolbox(Database(schema), tuple(schema.services), NOW)
    assert [tool["function"]["name"] for tool in toolbox.descriptions] == ["caf__bar-pay", "__", "___2", "shop-pay"]


def search_then_book(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return f"<think>Hm.</think> I got {last['content']}"
    return tool_calls(("book_bikes", BOOKING) if last["content"] == "yes" else ("find_shop", {"area": "south"}))


def test_a_conversation_keeps_its_tool_calls_and_a_repeat_asks_nothing(caller, chat_server):
    def converse(system):
        [offer] = system([HELLO])
        history = [*HELLO, {"role": "assistant", "content": offer["response"]}, {"role": "user", "content": "yes"}]
        return offer, *system([history]), system.report({"signature": "calls"})

    chat_server.answer = search_then_book
    offer, booking, scores = converse(caller())
    assert offer["response"].startswith('I got {"matches": 2, "rows": [{"shop": "Gear Up"')
    assert offer["calls"] == []
    assert booking["calls"][0]["result"]["reference"] in booking["response"]
    assert (scores["replies"], scores["tool_calls"], scores["prompt_tokens"]) == (4, 2, 40)
    messages, tools = chat_server.requests[-1]["messages"], chat_server.requests[-1]["tools"]
    assert " ".join(one["role"] for one in messages) == "system user assistant tool assistant user assistant tool"
    assert messages[0]["content"].endswith("Today is Wednesday, 2027-03-10.")
    assert tools[1]["function"]["parameters"]["properties"]["helmets"]["enum"] == ["yes", "no"]
    assert converse(caller()) == (offer, booking, scores | {"cached_replies": 4})
    assert len(chat_server.requests) == 4


def test_a_model_that_never_stops_calling_is_stopped(caller, chat_server):
    chat_server.answer = lambda _: tool_calls(("book_bikes", "{oops"))
    system = caller()
    assert [call["name"] for call in system([HELLO])[0]["calls"]] == ["???"] * 5
    scores = system.report({"signature": ""})
    assert (scores["malformed_calls"], scores["unfinished_turns"]) == (5, 1)
    assert chat_server.requests[-1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_arguments_may_come_as_an_object_and_without_an_id(caller, chat_server):
    chat_server.answer = lambda _: completion(
        "", tool_calls=[{"function": {"name": "book_bikes", "arguments": BOOKING}}]
    )
    assert caller(calls_only=True)([HELLO])[0]["calls"][0]["arguments"]["riders"] == 2
    assert len(chat_server.requests) == 1


@pytest.mark.parametrize("counted", ["messages", "tools"])
def test_a_server_that_drops_the_tools_gives_no_score(caller, chat_server, counted):
    def answer(request):
        return completion("Hi.", prompt_tokens=len(str([request["messages"], request.get(counted)])))

    chat_server.answer = answer
    system = caller()
    system([HELLO, [{"role": "user", "content": "a bike, please"}]])
    if counted == "tools":
        assert system.report({"signature": ""})["replies"] == 2
    else:
        with pytest.raises(ManyturnError, match="does not show tiny its tools"):
            system.report({"signature": ""})


@pytest.mark.parametrize("tokens", [None, 0, 10])
def test_a_run_without_calls_says_when_it_cannot_check_for_dropped_tools(caller, chat_server, capsys, tokens):
    chat_server.answer = lambda _: completion("Hi.", prompt_tokens=tokens)
    system = caller()
    system([HELLO, [{"role": "user", "content": "a bike, please"}]])
    assert system.report({"signature": ""})["signature"].endswith("|tools_shown:unknown")
    assert "tiny never called a tool" in capsys.readouterr().err


def test_a_users_template_is_the_instruction_and_is_named(caller, chat_server, tmp_path):
    (tmp_path / "brisk.txt").write_text("Be brisk about {{schema}}.")
    system = caller(template=tmp_path / "brisk.txt")
    system([HELLO])
    assert chat_server.requests[0]["messages"][0]["content"].startswith(
        "Be brisk about bikes: Hire a bicycle.\n\nToday"
    )
    assert "tools|template:brisk.txt@" in system.report({"signature": ""})["signature"]


@pytest.fixture
def replay(run, chat_server, tmp_path):
    """The command, on one recorded dialogue whose second turn books a ferry."""
    slots = [{"name": "date", "description": "Day", "is_categorical": False, "possible_values": []}]
    intent = {"name": "Sail", "description": "Book", "is_transactional": True, "required_slots": ["date"]}
    intent |= {"optional_slots": {}, "result_slots": []}
    service = {"service_name": "Ferries_1", "description": "Ferries", "slots": slots, "intents": [intent]}
    frame = {"service": "Ferries_1", "actions": [], "slots": []}
    state = {"state": {"active_intent": "Sail", "requested_slots": [], "slot_values": {"date": ["May 2"]}}}
    call = {"service_call": {"method": "Sail", "parameters": {"date": "2019-05-02"}}, "service_results": []}
    said = [
        ("USER", "A ferry on May 2.", state),
        ("SYSTEM", "May 2?", {}),
        ("USER", "Yes.", state),
        ("SYSTEM", "Done.", call),
    ]
    turns = [{"speaker": who, "utterance": words, "frames": [frame | more]} for who, words, more in said]
    for split in ("train", "test"):
        write_json(tmp_path / "sgd" / split / "schema.json", [service])
        dialog = {"dialogue_id": "1_00000", "services": ["Ferries_1"], "turns": turns}
        write_json(tmp_path / "sgd" / split / "dialogues_001.json", [dialog])
    data = ["--dataset", "sgd", "--data-dir", tmp_path / "sgd", "--json"]
    return lambda *more: run("evaluate", "tiny", "--endpoint", chat_server.url, "task=calls", *more, *data)


@pytest.mark.parametrize(("arguments", "f1", "malformed"), [({"date": "May 2nd"}, 1, 0), ("{", 0, 1), ({}, 0, 1)])
def test_recorded_calls(replay, chat_server, arguments, f1, malformed):
    chat_server.answer = lambda request: tool_calls(("Sail", arguments)) if len(request["messages"]) > 2 else "Sure?"
    scores = replay().json
    assert (scores["f1"], scores["predicted_calls"], scores["malformed_calls"]) == (f1, 1, malformed)
    assert len(chat_server.requests) == 2


def test_a_failing_server_stops_recorded_calls_and_a_mistake_costs_no_call(replay, chat_server):
    assert "did you mean 'concurrency'" in replay("concurency=2").complaint
    assert "sk-invented" not in replay("api_key=sk-invented").complaint
    assert not chat_server.requests
    chat_server.answer = lambda request: Raw(503) if len(request["messages"]) > 2 else "Sure?"
    assert "answered 503" in replay("retries=0", "concurrency=1").complaint
    chat_server.answer = lambda _: "Done."
    assert replay().json["cached_replies"] == 1


def test_simulate_judges_the_calls_and_a_repeat_asks_nothing(run, chat_server):
    command = ["simulate", "tiny", "--endpoint", chat_server.url, "--goals", "3", "--sentences", "own", "--json"]
    assert "needs --schema" in run(*command).complaint
    command += ["--schema", ROOT / "docs/examples/bikes.yaml"]
    chat_server.answer = lambda request: "Done." if len(request["messages"]) > 2 else tool_calls(("book_bikes", "{"))
    scores = run(*command, "concurrency=2").json
    assert (scores["success"], scores["unwanted_calls"], scores["malformed_calls"]) == (0, 3, 3)
    chat_server.requests.clear()
    assert run(*command).json == scores | {"cached_replies": scores["replies"]}
    assert not chat_server.requests
