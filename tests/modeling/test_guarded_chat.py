"""SimpleTOD and DAMD in a chat: what is kept of a generated turn, under scripts, noise and the released models."""

import random
import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from manyturn import ManyturnError
from manyturn.assistant.actions import Actions
from manyturn.modeling.dialogs.chat import Chat, chat_schema
from manyturn.modeling.dialogs.listening import in_figures
from manyturn.modeling.dialogs.recent import RecentTurns
from manyturn.schema import Database, Schema

TODAY = datetime(2027, 3, 10)
COLUMNS = ("boat", "port", "kind", "leaves", "arrives", "phone", "fare")
ROWS = [
    dict(zip(COLUMNS, cells))
    for cells in (
        ("Puffin", "Oban", "catamaran", "08:10", "09:20", "555 0101", "12"),
        ("Gannet", "Oban", "steamer", "10:30", "11:40", "555 0102", "15"),
        ("Fulmar", "Mallaig", "steamer", "12:50", "14:05", "555 0103", "18"),
    )
]
SLOTS = {
    "boat": "name of the boat",
    "port": "port that it sails from",
    "kind": "kind of boat",
    "leaves": {"description": "departure time", "type": "time"},
    "arrives": {"description": "arrival time", "type": "time"},
    "phone": "phone number",
    "fare": "fare for one person",
    "day": {"description": "day of the trip", "type": "date"},
    "tickets": {"description": "number of tickets", "type": "count"},
    "reference": "reference of the booking",
}
INTENTS = {
    "find_boat": {"description": "find a boat", "optional": ["port", "kind"]},
    "book_trip": {"required": ["boat", "day", "tickets"], "transactional": True, "results": ["reference"]},
}
FERRIES = Schema.from_dict({"ferries": {"table": ROWS, "slots": SLOTS, "intents": INTENTS}})


class Talk:
    """A conversation in which the test writes the model's part. `[boat]` is short for `[value_boat]`."""

    def __init__(self, schema=FERRIES, **functions):
        self.database = Database(schema)
        self.schema = chat_schema(self.database, None)
        self.chat, self.actions = Chat(self.schema, self.database), Actions(self.schema, functions)
        self.history, self.turns, self.last = (), [], {"response": "", "acts": []}

    def say(self, text, response="", state=None, acts=()):
        self.history += ((self.last["response"], text),)
        written = response.replace("[", "[value_")
        self.turns.append({"state": {"ferries": state or {}}, "response": written, "acts": list(acts)})
        self.last = self.chat.answer(self.history, self.turns, self.actions, TODAY)
        return self.last

    def again(self):
        """The last reply, from a process that has seen nothing."""
        return Chat(self.schema, self.database).answer(self.history, self.turns, self.actions, TODAY)


def acts(reply, *names):
    return {act["slot"]: act["value"] for act in reply["acts"] if act["act"] in names}


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("how about [boat]?", "how about Puffin?"),
        ("yes, [boat] is a [kind]. would you like to book it?", "Puffin is a catamaran. would you like to book it?"),
        ("[boat] leaves at [leaves] and arrives at [arrives].", "Puffin leaves at 08:10 and arrives at 09:20."),
        ("i have [choice] boats in [port]. what kind do you want?", "i have 2 boats in Oban. what kind do you want?"),
    ],
)
def test_a_true_turn_is_kept(written, said):
    reply = Talk().say("a boat from Oban", written)
    assert (reply["response"], reply["replaced"]) == (said, False)


@pytest.mark.parametrize(
    "written",
    [
        *("[boat] is safe for dogs.", "[boat] is not a [kind].", "[boat] is.", "there are no boats.", "yes.", ""),
        *("[boat] leaves at [arrives].", "[boat] is at [leaves].", "the phone number of [boat] is [kind]."),
        *("i have [choice] [kind] boats. what kind do you want?", "[boat] has [choice] boats.", "[boat] is a steamer."),
        *("[boat] is [fare].", "[boat] is on [day].", "[boat] is in [harbour].", "[boat] and [boat].", "[boat] 9."),
        *("i have booked [boat].", "[boat]. the reference is [reference].", "what port do you want?"),
        *("[boat]. would you like to book the cabin?", "it is a [kind]. what kind do you want?", "[boat]. goodbye."),
    ],
)
def test_any_other_is_replaced(written):
    reply = Talk().say("a boat from Oban", written)
    assert (reply["replaced"], acts(reply, "offer")["boat"]) == (True, "Puffin")
    assert reply["response_delex"] == written.replace("[", "[value_")


def test_generated_questions_and_offers_are_remembered_from_their_words():
    made = []
    talk = Talk(book_trip=lambda boat, day, tickets: made.append((boat, day, tickets)) or "B17")
    assert acts(talk.say("a boat from Oban", "what kind of boat do you want?"), "request") == {"kind": ""}
    assert talk.say("I don't mind", "try [boat].")["state"]["ferries"]["kind"] == "dontcare"
    assert talk.say("another one", "try [boat].")["response"] == "try Gannet."
    reply = talk.say("what is the phone number?", "it is [phone]. would you like to book it?")
    assert reply["response"] == "it is 555 0102. would you like to book it?"
    for text in ("yes", "Friday", "three"):
        assert not talk.say(text, "booked! your reference is [reference].")["calls"]
    assert not made
    assert talk.say("yes")["calls"] == talk.again()["calls"] != []
    assert made == [("Gannet", "2027-03-12", 3)]


def test_a_generated_offer_settles_which_of_two_namesakes_is_meant():
    rows = [*ROWS, ROWS[2] | {"boat": "Puffin"}]
    talk = Talk(FERRIES.with_tables({"ferries": rows}))
    assert talk.say("a boat from Oban", "try [boat].")["response"] == "try Puffin."
    assert acts(talk.say("what is the fare?"), "inform") == {"fare": "12"}


def test_the_failures_of_an_unguarded_chat():
    talk = Talk()
    assert talk.say("a catamaran from Mallaig", "[boat] is in [port].")["replaced"]
    assert not talk.say("make it a steamer", "[boat] is in [port].")["replaced"]
    assert talk.say("is it safe for a nut allergy?", "yes, [boat] is a [kind].")["replaced"]
    assert "one person" in talk.say("what is the fare for three?", "the fare is [fare].")["response"]


def test_the_rows_of_a_search_function_are_not_taken_from_the_table():
    talk = Talk(find_boat=lambda port, kind: [ROWS[0] | {"phone": "555 9999"}])
    talk.say("a boat from Oban", "try [boat].")
    assert "555 9999" in talk.say("what is the phone number?", "the phone number is [phone].")["response"]


def test_a_schema_without_intents_is_searched_and_booked():
    slots = {name: SLOTS[name] for name in ("boat", "port", "day")}
    talk = Talk(Schema.from_dict({"ferries": {"table": ROWS, "slots": slots}}))
    assert talk.say("from Mallaig", "try [boat].")["response"] == "try Fulmar."
    talk.say("book it for Friday")
    assert talk.say("yes")["calls"][0]["arguments"] == {"boat": "Fulmar", "day": "2027-03-12"}


# A generator of noise

LIES = ["safe", "booked", "not", "no", "unknown", "free", "Ritz", "99", "total", "cheapest", "[reference]", "[fare]"]
PHRASES = [
    *("how about [boat]?", "[boat] is a [kind] in [port].", "i have [choice] boats.", "there are [choice] [kind]."),
    *("it leaves at [leaves].", "it arrives at [arrives].", "the phone number is [phone].", "yes, it is."),
    *("what kind do you want?", "would you like to book it?", "is there anything else?", "goodbye."),
]
MESSAGES = [
    *("a boat from Oban", "Mallaig", "a steamer", "a catamaran", "another one", "any", "what is the phone number?"),
    *("is it safe for a nut allergy?", "book it", "book Gannet", "Friday", "3 tickets", "yes", "no", "bye", "[boat]"),
]


def noise(rng):
    """Likely sentences, some with a word swapped for a lie or for another placeholder, and a random state."""
    sentences = [rng.choice(PHRASES).split() for _ in range(rng.choice([1, 1, 2]))]
    for words in sentences:
        if rng.random() < 0.4:
            words[rng.randrange(len(words))] = rng.choice([*LIES, *(f"[{name}]" for name in COLUMNS)])
    values = ["Ritz", "99", "16:30", "dontcare", *rng.choice(ROWS).values()]
    state = {name: rng.choice(values) for name in ("boat", "port", "kind", "day", "tickets") if rng.random() < 0.1}
    claims = [{"domain": "ferries", "act": "book", "slot": "reference"}] if rng.random() < 0.05 else []
    return " ".join(map(" ".join, sentences)), state, claims


def check_kept(reply, offered):
    """The words themselves are held against the rows, whatever the acts say."""
    text, wanted = reply["response"], reply["state"].get("ferries", {})
    assert not set(re.findall(r"\w+", text)) & {*LIES, "yes"}
    matches = [row for row in ROWS if all(wanted.get(name, "dontcare") in ("dontcare", row[name]) for name in COLUMNS)]
    named = [row for row in ROWS if row["boat"] in text] or [row for row in ROWS if row["boat"] == offered]
    for sentence in re.split(r"(?<=[.?]) ", text):
        told = {(name, row[name]) for row in ROWS for name in COLUMNS if re.search(rf"\b{row[name]}\b(?!:)", sentence)}
        count = re.search(r"(?:have|are) (\d)\b", sentence)
        assert not count or int(count[1]) == len(matches)
        for name, cell in told:
            assert name != "fare"
            assert all(row[name] == cell and row in matches for row in (matches if count else named or ROWS))
            assert name not in ("leaves", "arrives") or name in sentence


def converse_in_noise(seed):
    """Returns how many turns were kept, and how many bookings made."""
    rng, made, kept, offered = random.Random(seed), [], 0, None
    talk = Talk(book_trip=lambda **arguments: made.append(arguments))
    for _ in range(12):
        read_back, before = acts(talk.last, "confirm"), len(made)
        helpful = {"day": "Friday", "tickets": "3"}.get(next(iter(acts(talk.last, "request")), ""))
        text = "yes" if read_back and rng.random() < 0.6 else helpful or rng.choice(MESSAGES)
        reply = talk.say(text, *noise(rng))
        assert not re.search(r"\[value|unknown|Ritz|16:30|\b99\b", reply["response"])
        assert [call["arguments"] for call in reply["calls"]] == made[before:]
        for arguments in made[before:]:
            assert text in ("yes", "book it")
            assert {name: str(value) for name, value in arguments.items()} == read_back
            assert arguments["boat"] in [row["boat"] for row in ROWS]
        if not reply["replaced"]:
            check_kept(reply, reply["state"].get("ferries", {}).get("boat", offered))
            kept += 1
        offered = acts(reply, "offer").get("boat", offered)
    bookings = len(made)
    assert (talk.again()["acts"], len(made)) == (talk.last["acts"], bookings)
    return kept, bookings


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers())
def test_nothing_false_is_said_or_booked_whatever_is_generated(seed):
    converse_in_noise(seed)


def test_the_noise_reaches_kept_turns_and_bookings():
    kept, bookings = map(sum, zip(*map(converse_in_noise, range(30))))
    assert kept >= 10
    assert bookings >= 5


# What the model reads


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Friday at 7pm", "Friday at 19:00"),
        ("for two, seven pm", "for 2, 19:00"),
        ("by half past seven in the evening", "by 19:30"),
        ("from 9am to 6.30 PM", "from 09:00 to 18:30"),
        ("at one of them, after 2 nights", "at one of them, after 2 nights"),
    ],
)
def test_times_and_numbers_are_put_into_figures(typed, read):
    assert in_figures(typed) == read


def test_a_chat_that_has_grown_costs_only_its_new_turn():
    runs = []

    def converse(rows, last_only):
        runs.append((len(rows), last_only))
        return [[{"state": text} for text in row["user"][-1 if last_only else 0 :]] for row in rows]

    recent, first = RecentTurns(converse, needs_figures=False), (("", "a"),)
    recent.predict([first, first])
    grown, unseen = recent.predict([(*first, ("b", "c")), (("", "d"), ("e", "f"))])
    assert [turn["state"] for turn in (*grown, *unseen)] == ["a", "c", "d", "f"]
    assert runs == [(1, False), (1, True), (1, False)]


# The released models


@pytest.fixture(scope="module", params=["simpletod", "damd"])
def released(request):
    from transformers import pipeline

    return pipeline("dialog-response", model=str(ROOT / "model_cards" / request.param), reference_time="2027-03-10")


def replies(bot, *texts, **options):
    messages, found = [], []
    for text in texts:
        messages.append({"role": "user", "content": text})
        found.append(bot(messages, **options))
        messages.append({"role": "assistant", "content": found[-1]["response"]})
    return found


def test_a_released_model_books_what_was_asked_once_it_is_confirmed(released, real_data):
    made = []
    texts = ("Cheap Italian food in the centre", "Is it safe for a nut allergy?", "Book it for four, Friday at 7pm")
    actions = {"book_restaurant": lambda **arguments: made.append(arguments) or "B17"}
    _, allergy, read_back, done, _ = replies(released, *texts, "yes", "yes", actions=actions)
    assert (allergy["replaced"], read_back["calls"], "B17" in done["response"]) == (True, [], True)
    assert made == [{"name": "pizza hut city centre", "bookday": "2027-03-12", "bookpeople": 4, "booktime": "19:00"}]


def test_a_released_model_says_what_the_table_lacks_and_whose_fare_it_gives(released, real_data):
    ritz = replies(released, "Book a table at the Ritz for 2 on Saturday at 8pm", "yes")
    assert not any(reply["calls"] or acts(reply, "confirm") for reply in ritz)
    assert "notify_failure" in [act["act"] for act in replies(released, "Korean food in the north")[0]["acts"]]
    train = replies(
        released, "A train from Ely to Cambridge on Sunday, leaving after 2pm", "How much for three tickets?"
    )
    assert train[0]["state"]["train"]["leaveat"] == "14:00"
    assert "one ticket" in train[1]["response"]


def test_a_released_model_books_a_taxi_between_other_services_places(released, real_data):
    texts = ("Tell me about Nandos", "I also need a taxi from the Gonville Hotel to the restaurant, arriving by 6.30pm")
    told = acts(replies(released, *texts)[1], "confirm")
    assert [told[slot].lower() for slot in ("departure", "destination")] == ["gonville hotel", "nandos"]
    assert told["arriveby"] == "18:30"


def test_a_message_that_is_too_long_is_refused(released):
    with pytest.raises(ManyturnError, match="longer than the limit"):
        replies(released, "very " * 3000)
