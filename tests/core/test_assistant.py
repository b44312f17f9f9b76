"""The assistant without a model: its tracker is deaf, scripted, or returns noise."""

import random
import re
import runpy
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from talking import (
    BIKES,
    BOOKED,
    BOOKING,
    EXAMPLES,
    INVENTED,
    NOT_YESES,
    NOTHING,
    SHOPS,
    TODAY,
    TOWN,
    YESES,
    Chat,
    acts,
    noisy,
    recorder,
    scripted,
)

from manyturn import ManyturnError
from manyturn.assistant import ActionFailed, Assistant, consent
from manyturn.assistant import actions as actions_module
from manyturn.assistant.actions import Actions, read_actions
from manyturn.assistant.values import spoken
from manyturn.schema import Schema, Slot
from manyturn.schema.replies import DEFAULT_REPLIES, PLACEHOLDER

# The guarantees, under noise

UTTERANCES = [
    *("find a shop in the north", "south", "an e-bike", "under £30", "another one", "the second", "I don't mind"),
    *("book it", "book the Ritz", "book Spokes for Friday", "book Gear Up tomorrow for 2 riders", "Spoke", "4"),
    *("with helmets", "what is their phone number?", "is it safe?", "never mind", "order a taxi at 7pm", "Mill Lane"),
    *("what can you do?", "", "{row} \\1 (", "How about Ritz?", "That has gone through.", "東京 🙏"),
]


def next_message(rng, last):
    helpful = {"day": "Friday", "riders": "4", "shop": "Spokes", "area": "north", "time": "7pm", "pickup": "Mill Lane"}
    if acts(last, "confirm") and rng.random() < 0.8:
        return rng.choice(YESES if rng.random() < 0.5 else NOT_YESES)
    asked = next(iter(acts(last, "request")), None)
    return helpful[asked] if asked in helpful and rng.random() < 0.7 else rng.choice(UTTERANCES + YESES + NOT_YESES)


def check_facts(reply, said):
    assert not any(word in reply["response"] for word in INVENTED)
    for slot, value in acts(reply, "inform").items():
        column = BIKES.services["bikes"].slots[slot].column if slot in BIKES.services["bikes"].slots else None
        if column:
            assert value in [row[column] for row in SHOPS.values()]
        elif slot == "pickup":
            assert value in said


def check_offer(reply):
    if offer := acts(reply, "offer"):
        row, state = SHOPS[offer["shop"]], reply["state"].get("bikes", {})
        assert (offer["area"], offer["kind"], offer["budget"]) == (row["area"], row["kind"], row["price"])
        assert all(state.get(slot, "dontcare") in ("dontcare", row[slot]) for slot in ("shop", "area", "kind"))
        assert float(row["price"]) <= float(re.sub(r"[^\d.]", "", state.get("budget", "")) or "inf")


def is_read_back(slot, value, response):
    if slot == "helmets":
        return ("without helmets" in response) == (value == "no") and "helmets" in response
    return spoken(Slot(slot, type="date"), str(value)) in response


def without_code(reply):
    return reply | {"response": re.sub(r"\(Request \w+\)", "", reply["response"])}


def test_the_guarantees_hold_whatever_the_tracker_returns():
    offers, bookings = 0, 0
    for seed in range(120):
        rng, made, called = random.Random(seed), [], []
        chat = Chat(TOWN, noisy(seed), book_bikes=recorder(made))
        replies = []
        for _ in range(20):
            before, text = chat.last, next_message(rng, chat.last)
            reply = chat.say(text)
            replies.append(reply)
            check_facts(reply, " ".join(text for _, text in chat.history))
            check_offer(reply)
            offers += bool(acts(reply, "offer"))
            assert len(reply["calls"]) == len(acts(reply, "notify_success")) <= 1
            for call in reply["calls"]:
                assert text in YESES or (text, call["name"]) == ("book it", "book_bikes")
                assert {slot: str(value) for slot, value in call["arguments"].items()} == acts(before, "confirm")
                assert all(is_read_back(*argument, before["response"]) for argument in call["arguments"].items())
                if call["name"] == "book_bikes":
                    assert call["arguments"]["shop"] in SHOPS
                    called.append(call["arguments"])
        chat.restarts = True
        for turns in (rng.randrange(20), *(turn for turn, reply in enumerate(replies) if reply["calls"]), 19):
            assert without_code(chat.reply(chat.history[: turns + 1])) == without_code(replies[turns])
        assert made == called
        bookings += len(made)
    assert offers > 100 and bookings > 30


@pytest.mark.parametrize("seed", range(20))
def test_noise_cannot_lift_a_stated_constraint(seed):
    rng, chat = random.Random(seed), Chat(listener=noisy(seed))
    chat.say("find a shop in the south")
    for text in rng.choices(["another one", "hmm", "no", "what is the phone number?", "find a shop"], k=8):
        assert acts(chat.say(text), "offer").get("area", "south") == "south"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(max_size=30) | st.sampled_from(UTTERANCES), max_size=4), st.text(max_size=30))
def test_any_text_gets_a_reply(texts, foreign_reply):
    chat = Chat(TOWN, noisy(0))
    assert chat.say(*BOOKING, *texts)["response"]
    assert not chat.reply([*chat.history, (foreign_reply, "yes")])["calls"]


@pytest.mark.parametrize(
    "text",
    [
        *NOT_YESES,
        "is that right",
        "yes 👎",
        "ok bye",
        "that's all",
        "ok how much is it?",
        "yes, Saturday",
        "don't book it",
        "I'm good",
    ],
)
def test_a_yes_that_only_the_tracker_heard_calls_nothing(text):
    heard = {text: {"acts": [{"domain": "bikes", "act": "affirm", "slot": ""}]}}
    assert not Chat(listener=scripted(heard)).say(*BOOKING, text)["calls"]


@pytest.mark.parametrize(
    "text",
    [
        *YESES,
        "OK",
        "Yes, that's all, bye",
        "book it",
        "Yep, go ahead.",
        "That works for me",
        "Yes. What's their phone number?",
    ],
)
def test_a_plain_yes_needs_no_tracker(text):
    assert Chat().say(*BOOKING, text)["calls"][0]["arguments"] == BOOKED


def test_a_near_name_is_not_taken_for_the_one_that_was_said():
    text = "book Gear Heads for Friday, 2 riders"
    reply = Chat(listener=scripted({text: {"state": {"bikes": {"shop": "Gear Up"}}}})).say(text)
    assert "shop" not in reply["state"]["bikes"] and "shop" in acts(reply, "request")
    assert 'cannot find "Ritz"' in Chat().say("book bikes", "Ritz")["response"]


# Histories


def test_a_repeated_yes_runs_once_and_two_users_with_the_same_words_run_twice():
    made = []
    first = Chat(book_bikes=recorder(made))
    second = Chat(book_bikes=recorder(made))
    second.assistant = first.assistant
    first.say(*BOOKING), second.say(*BOOKING)
    with ThreadPoolExecutor(4) as pool:
        repeats = list(pool.map(first.reply, [[*first.history, (first.last["response"], "yes")]] * 4))
    assert repeats == [first.say("yes")] * 4
    assert "R2" in second.say("yes")["response"]
    assert not first.say("yes")["calls"]
    assert made == [BOOKED, BOOKED]


def test_a_new_process_reruns_nothing_and_still_knows_the_result():
    made = []
    chat = Chat(restarts=True, book_bikes=recorder(made))
    chat.say(*BOOKING, "yes")
    actions_module._requests.clear()
    assert acts(chat.say("what was the reference?"), "inform") == {"reference": "R1"}
    assert acts(chat.say("and their phone number?"), "inform") == {"phone": "01632 960101"}
    assert list(acts(chat.say("book bikes"), "request")) == ["shop"]
    assert made == [BOOKED]


def test_the_day_that_was_read_back_is_booked_after_midnight():
    chat = Chat(restarts=True)
    chat.say("book Spokes tomorrow", "4")
    chat.today = datetime(2027, 3, 11)
    assert chat.say("yes")["calls"][0]["arguments"]["day"] == "2027-03-11"


def test_a_row_that_has_left_the_table_is_not_booked():
    chat = Chat(restarts=True)
    chat.say(*BOOKING)
    chat.schema = BIKES.with_tables({"bikes": [row for name, row in SHOPS.items() if name != "Spokes"]})
    reply = chat.say("yes")
    assert not reply["calls"] and list(acts(reply, "request")) == ["shop"]

    rows = list(SHOPS.values())
    chat = Chat(find_shop=lambda **_: rows)
    assert acts(chat.say("north", "book it", "Friday", "4"), "confirm")["shop"] == "Spokes"
    del rows[0]
    reply = chat.say("yes")
    assert not reply["calls"] and "nothing at Spokes" in reply["response"]


def test_a_yes_to_a_simulation_runs_no_real_action():
    made, chat = [], Chat()
    chat.say(*BOOKING)
    chat.actions = Actions(BIKES, {"book_bikes": recorder(made)})
    assert acts(chat.say("yes"), "confirm") and not made
    assert chat.say("yes")["calls"] and made == [BOOKED]


def test_a_new_turn_is_all_that_is_tracked():
    sizes = []
    chat = Chat(listener=lambda context, exchanges: (sizes.append(len(exchanges)), [NOTHING] * len(exchanges)))
    chat.say(*["north", "another one"] * 25)
    assert sizes == [1] * 50


# What people do


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("said", "changes"),
    [
        ("book Spokes on Friday for 4 people", {}),
        ("book Spokes for Saturday, 4 of us | no, Friday", {}),
        ("book bikes | Spokes | Friday | 2 | no | the riders | four", {}),
        ("book Spokes | what is their phone number? | Friday | who won the cup? | 4", {}),
        ("book Spokes | what is the phone number of Gear Up? | Friday | 4", {}),
        ("find e-bikes | north | sounds good | yes | Friday | 4", {}),
        ("find a shop | I don't mind | another one | the first one | book it | Friday | 4", {}),
        ("find a shop in the north | the second | book it for Friday | 4", {"shop": "The Chain Gang"}),
        ("find a shop in the south | book Spokes | Friday | 4", {}),
        ("a cargo bike in the north | centre | book it | Friday | 4", {"shop": "Freewheel"}),
        ("book Gear Up for Monday | never mind | book Spokes | Friday | 4", {}),
        ("book Spokes for Friday | order a taxi | Mill Lane | 7pm | yes | yes | 4", {}),
        ("book Spokes for Friday | order a taxi | back to the bikes | 4", {}),
        ("book cafe velo | Friday | 4 | with helmets", {"shop": "Café Vélo", "helmets": "yes"}),
    ],
)
def test_conversations_end_in_the_right_call(said, changes, restarts):
    heard = {"book cafe velo": {"state": {"bikes": {"shop": "cafe velo"}}}}
    reply = Chat(TOWN, scripted(heard), restarts).say(*said.split(" | "), "yes")
    assert [call["arguments"] for call in reply["calls"]] == [BOOKED | changes]
    assert "simulation" in reply["response"]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("what can you do?", "find a shop that hires bicycles, book bicycles or order a taxi"),
        ("north | is it safe for a child?", "I do not have that information"),
        ("north | is it a cargo bike?", "For Spokes, the kind of bicycle is electric."),
        ("north | how much is it?", "For Spokes, the price is 32."),
        ("north | how much is it at Gear Up?", "For Gear Up, the price is 18.50."),
        ("centre | another one", "no other match"),
        ("north | under £20", "nothing with north as the part of town and £20 or less as the price"),
        ("book a cargo bike at Spokes", "nothing at Spokes"),
        ("book Spokes for Friday | 4 | yes | cancel that", "cannot do that to an earlier request"),
        ("order a taxi | Mill Lane | 8", 'Is "8" am or pm?'),
        ("order a taxi | Mill Lane | 8 | in the evening", "at 20:00"),
        ("order a taxi | Mill Lane | half past 3", "at 15:30"),
        ("north | no thanks | no thanks | bye", "Goodbye."),
    ],
)
def test_replies(said, words):
    assert words in Chat(TOWN).say(*said.split(" | "))["response"]


def test_a_value_that_the_tracker_still_holds_stays_forgotten():
    held = {"state": {"bikes": {"shop": "Spokes", "day": "Friday", "riders": "4"}}, "intents": {"bikes": "book_bikes"}}
    chat = Chat(listener=lambda context, exchanges: (None, [NOTHING | held] * len(exchanges)))
    assert chat.say("Spokes, Friday, 4", "yes")["calls"]
    assert chat.say("book bikes")["state"] == {}


GAMES = Schema.from_dict(
    {
        "games": {
            "slots": {"theme": {"values": ["horror", "space"]}, "players": {"type": "count"}, "customer": "name"},
            "intents": {"book": {"required": ["theme", "players", "customer"], "transactional": True}},
        }
    }
)


@pytest.mark.parametrize("party", ["for 4", "for four of us"])
def test_players_are_people(party):
    assert Chat(GAMES).say(f"book space {party}")["state"]["games"]["players"] == "4"


def test_a_refused_answer_fills_no_other_slot():
    listener = scripted({"pirates": {"state": {"games": {"theme": "pirates", "customer": "pirates"}}}})
    reply = Chat(GAMES, listener).say("book a game", "pirates", "space", "for 4 players")
    assert list(acts(reply, "request")) == ["customer"]


def test_ruling_a_value_out_is_not_taken_for_a_value():
    assert "did not understand" in Chat(GAMES).say("book a game", "I don't want horror")["response"]


def test_repeating_a_value_is_no_refusal():
    negation = {"acts": [{"domain": "bikes", "act": "negate", "slot": ""}]}
    assert acts(Chat(listener=scripted({"Friday": negation})).say(*BOOKING, "Friday"), "confirm")


POOL = Schema.from_dict(
    {
        "pool": {
            "table": [
                {"lesson": "Minnows", "day": "Monday", "time": "07:00"},
                {"lesson": "Minnows", "day": "Thursday", "time": "17:30"},
                {"lesson": "Sharks", "day": "Friday", "time": "18:00"},
            ],
            "slots": ["lesson", "day", "time", {"swimmer": "name of the swimmer"}],
            "intents": {"join": {"required": ["lesson", "day", "time", "swimmer"], "transactional": True}},
        }
    }
)


@pytest.mark.parametrize(
    "said",
    [
        "join Minnows | Thursday | Ann Oakley",
        "join Sharks | Ann Oakley | no, Minnows | Thursday",
        "join Minnows on Monday | Ann Oakley | no, Thursday",
        "join Minnows on Friday | Thursday | Ann Oakly | no, Ann Oakley",
        "join on Monday | yes | make it Thursday | my name is Ann Oakley",
    ],
)
def test_the_chosen_row_of_a_timetable_settles_its_other_cells(said):
    (call,) = Chat(POOL).say(*said.split(" | "), "yes")["calls"]
    assert call["arguments"] == {"lesson": "Minnows", "day": "2027-03-11", "time": "17:30", "swimmer": "Ann Oakley"}


@pytest.mark.parametrize(
    "said",
    [
        "book from 3 to 9 May | 2",
        "book for two, arriving 3 May and leaving 9 May",
        "book a room on 3 May | Sunday | two nights | 2",
        "book until 9 May for 2 people | 3 May",
    ],
)
def test_the_ends_of_a_stay(said):
    slots = {"arrival": {"type": "date"}, "departure": {"type": "end_date"}, "guests": {"type": "count"}}
    inn = {"slots": slots, "intents": {"book": {"required": list(slots), "transactional": True}}}
    (call,) = Chat(Schema.from_dict({"inn": inn})).say(*said.split(" | "), "yes")["calls"]
    assert call["arguments"] == {"arrival": "2027-05-03", "departure": "2027-05-09", "guests": 2}


def test_a_large_table():
    rows = [
        {"shop": f"Shop {n}", "area": f"zone {n % 500}", "kind": "road", "phone": n, "price": n % 90}
        for n in range(100_000)
    ]
    chat = Chat(BIKES.with_tables({"bikes": rows}))
    assert acts(chat.say("find a shop in zone 77"), "inform_count") == {"count": "200"}
    assert chat.say("book Shop 99577 for Friday", "4", "yes")["calls"][0]["arguments"]["shop"] == "Shop 99577"


# Actions


def raises(error):
    def action(**_):
        raise error

    return action


@pytest.mark.parametrize(
    ("action", "words", "stays_open"),
    [
        (raises(ActionFailed("we are full")), "did not go through: we are full.", True),
        (lambda **_: {"error": "we are full"}, "did not go through: we are full.", True),
        (lambda **_: False, "did not go through", True),
        (raises(KeyError("secret")), "cannot tell whether", False),
        (raises(SystemExit()), "cannot tell whether", False),
        (lambda **_: threading.Event().wait(2), "cannot tell whether", False),
    ],
)
def test_an_action_that_fails_is_told_and_not_run_again(action, words, stays_open):
    runs = []
    chat = Chat(restarts=True, timeout=0.3, book_bikes=lambda **slots: runs.append(slots) or action())
    reply = chat.say(*BOOKING, "yes")
    assert words in reply["response"] and "secret" not in str(reply)
    assert acts(reply, "notify_failure") and "error" in reply["calls"][0]["result"]
    assert chat.reply(chat.history) == reply
    assert bool(acts(chat.say("yes"), "confirm")) == stays_open
    assert runs == [BOOKED]


def test_an_action_may_be_async_and_gets_none_for_an_empty_slot():
    async def book_bikes(shop, day, riders, helmets):
        return f"{helmets}-1"

    assert "reference is None-1" in Chat(book_bikes=book_bikes).say(*BOOKING, "yes")["response"]


def test_a_search_function_is_called_once_a_turn_and_its_rows_are_checked():
    searches = []
    chat = Chat(restarts=True, find_shop=lambda **slots: searches.append(slots) or list(SHOPS.values()))
    assert acts(chat.say("south"), "offer")["shop"] == "Gear Up"
    assert acts(chat.say("another one"), "offer")["shop"] == "Café Vélo"
    assert searches == [{"area": "south"}] * 2


def test_a_look_up_tells_its_results():
    track = {"description": "track a parcel", "required": ["parcel"], "results": ["status"]}
    schema = Schema.from_dict({"post": {"slots": ["parcel", "status"], "intents": {"track": track}}})
    chat = Chat(schema, track=lambda parcel: {"status": "in transit"} if parcel == "P7" else None)
    assert "nothing with P6 as the parcel" in chat.say("track my parcel", "P6")["response"]
    assert "For P7, the status is in transit." in chat.say("the parcel", "P7")["response"]


def test_a_search_that_fails_is_told_and_not_run_again():
    runs = []
    chat = Chat(find_shop=lambda **slots: runs.append(slots) or 1 / 0)
    assert "cannot look that up" in chat.say("south")["response"]
    chat.say("oh dear")
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("functions", "complaint"),
    [
        ({"book_bike": print}, "did you mean 'book_bikes'"),
        ({"book_bikes": 3}, "to be a function"),
        ({"book_bikes": lambda shop, day, riders: None}, "must take its slots .* 'helmets'"),
        ([print], "functions by intent"),
    ],
)
def test_wrong_actions_are_refused_at_once(functions, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        Actions(BIKES, functions)


def test_wrong_files_of_actions(tmp_path):
    path = tmp_path / "actions.py"
    for code, complaint in {None: "not a file", "def (": "SyntaxError", "def book(): ...": "defines no"}.items():
        if code:
            path.write_text(code)
        with pytest.raises(ManyturnError, match=complaint):
            read_actions(path, ("book_bikes",))


def test_the_clinic_example_stores_a_visit_once_even_across_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schema, defined = Schema.load(EXAMPLES / "clinic.yaml"), runpy.run_path(EXAMPLES / "clinic.py")
    functions = {name: defined[name] for name in schema.services["clinic"].intents}
    said = ("book a visit with Dr Birch on Friday at 10am", "a kitten", "yes", "Jo Lee", "yes")
    chat = Chat(schema, restarts=True, **functions)
    assert "reference is V1" in chat.say(*said)["response"]
    actions_module._requests.clear()
    assert chat.reply(chat.history) == chat.last
    assert "Dr Birch is busy at 10:00" in Chat(schema, **functions).say(*said)["response"]
    assert not chat.say("cancel that", "cancel that")["calls"]
    assert chat.say("yes, cancel it")["calls"][0]["arguments"] == {"reference": "V1", "owner": "Jo Lee"}
    connection = sqlite3.connect("clinic.db")
    visits = connection.execute("SELECT vet, day, time, owner, cancelled FROM visits").fetchall()
    connection.close()
    assert visits == [("Dr Birch", "2027-03-12", "10:00", "Jo Lee", 1)]


# Rewording


def test_every_reply_can_be_reworded():
    replies = {
        name: " ".join([f"<{name}", *(found[0] for found in PLACEHOLDER.finditer(wording)), "$>"])
        for name, wording in DEFAULT_REPLIES.items()
    }
    content = BIKES.to_dict()
    content["bikes"]["replies"] = replies
    schema = Schema.from_dict(content).with_tables({"bikes": list(SHOPS.values())})
    assert Schema.from_dict(schema.to_dict()) == schema
    chat = Chat(schema, restarts=True, book_bikes=recorder([]))
    reply = chat.say("north", "another one", "yes", "yes", "Friday", "4", "yes")
    assert reply["response"] == "<success $> <results reference is R1 $> <anything_else $>"
    assert reply["calls"][0]["arguments"]["shop"] == "The Chain Gang"
    assert acts(chat.say("the reference?"), "inform") == {"reference": "R1"}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("gretting: Hi", "did you mean 'greeting'"),
        ("greeting: Hi {name}", "has no {name}"),
        ("confirm: Shall I?", "must have {details}"),
        ("offer: '{row}?'", "after some words"),
        ("goodbye:", "is empty"),
    ],
)
def test_a_wrong_rewording_is_located(line, complaint, tmp_path):
    (tmp_path / "a.yaml").write_text(f"a:\n  slots: [day]\n  replies:\n    {line}\n")
    with pytest.raises(ManyturnError, match=f"a.yaml, line 4: .*{re.escape(complaint)}"):
        Schema.load(tmp_path / "a.yaml")


@settings(derandomize=True)
@given(st.sampled_from(YESES), st.sampled_from(["not", "no", "but", "if", "5", "friday", "wait", "?"]), st.booleans())
def test_one_more_word_spoils_a_yes(yes, word, before):
    assert consent.is_yes(yes) and not consent.is_yes(f"{word} {yes}" if before else f"{yes} {word}")


def test_histories_that_are_read_together_get_the_same_replies_and_no_turn_is_read_twice():
    read = []

    def listen(context, exchanges):
        read.append(list(exchanges))
        return scripted()(context, exchanges)

    def listen_to_all(contexts, exchanges):
        read.append([exchange for own in exchanges for exchange in own])
        return list(map(scripted(), contexts, exchanges))

    def alone(history):
        return Assistant(BIKES, scripted()).reply(history, reference_time=TODAY)

    booking, search = [("", "book Spokes for Friday")], [("", "a road bike in the north")]
    longer = [*booking, (alone(booking)["response"], "4")]
    histories, assistant = [booking, longer, search, booking], Assistant(BIKES, listen)
    assistant.read_together(histories, listen_to_all, TODAY)
    assert [assistant.reply(history, reference_time=TODAY) for history in histories] == list(map(alone, histories))
    assert read == [booking + search, longer[1:]]
