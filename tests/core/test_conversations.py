"""What the assistant understands from the words alone, and what it makes of replies that somebody else worded."""

import random
import re

import pytest
from talking import BOOKED, BOOKING, NOT_YESES, TODAY, TOWN, Chat, acts, noisy, recorder, scripted

from manyturn import ManyturnError, Schema
from manyturn.assistant import Assistant, consent


def service(slots, optional=(), **more):
    """One transaction that takes every slot."""
    required = [name for name in slots if name not in optional]
    task = {"required": required, "optional": list(optional), "transactional": True}
    return Schema.from_dict({"desk": {"slots": slots, "intents": {"book": task}, **more}})


CAMP = service(
    {
        "check_in": "arrival date",
        "check_out": "departure date",
        "adults": "number of adults",
        "children": "number of children",
        "dog": {"description": "whether a dog is coming", "values": ["yes", "no"]},
    },
    optional=["dog"],
)
STAY = {"check_in": "2027-04-02", "check_out": "2027-04-05", "adults": 2, "children": 0}
PARCEL = service(
    {
        "pickup": "address to collect from",
        "destination": "address to deliver to",
        "name": "name of the customer",
        "email": "email address",
        "phone": "phone number",
        "voucher": {"description": "voucher code", "examples": ["AB-12"]},
        "note": "note for the driver",
    }
)
SENT = {
    "pickup": "12 Mill Lane",
    "destination": "the airport",
    "name": "April Jones",
    "email": "a.j@example.com",
    "phone": "07700 900123",
    "voucher": "QK-77",
    "note": "ring twice, not on Friday",
}
SENDING = (
    "book from 12 Mill Lane to the airport | um, it's April Jones, a.j@example.com | you can ring 07700 900123 | "
    "hang on... QK-77 | ring twice, not on Friday"
)
INN = service({"arrival": "date of arrival", "nights": "number of nights", "sauce": {"values": ["none", "red"]}})
KENNEL = service({"drop_off": {"type": "date"}, "pick_up": {"type": "date"}})
NIGHTS = {"arrival": "2027-03-26", "nights": 3, "sauce": "none"}
ROOM = service({"day": "day", "start_time": "start of the meeting", "end_time": "end of the meeting"})
MEETING = {"day": "2027-03-11", "start_time": "14:00", "end_time": "15:00"}
COACHES = Schema.from_dict(
    {
        "coach": {
            "table": [
                {"coach": "C1", "origin": "Leeds", "destination": "York", "departs": "07:15", "fare": "£9"},
                {"coach": "C2", "origin": "Leeds", "destination": "York", "departs": "13:30", "fare": "£8"},
                {"coach": "C3", "origin": "Leeds", "destination": "York", "departs": "24:10", "fare": "£11"},
                {"coach": "C4", "origin": "York", "destination": "Leeds", "departs": "09:00", "fare": "£9"},
            ],
            "slots": {
                "coach": "coach",
                "origin": "origin",
                "destination": "destination",
                "fare": {"type": "money"},
                "earliest": {"type": "time", "column": "departs", "bound": "lower"},
                "tickets": "number of tickets",
            },
            "intents": {
                "find": {"required": ["origin", "destination"], "optional": ["earliest"]},
                "buy": {"required": ["coach", "tickets"], "transactional": True},
            },
        }
    }
)


@pytest.mark.parametrize(
    ("schema", "said", "arguments"),
    [
        (CAMP, "book 2-5 April for 2 adults, no kids", STAY),
        (CAMP, "book from 2 April for 3 nights | me and my wife | none", STAY),
        (CAMP, "book | next week | April 2nd | the following Monday | 2 | 0 | we have a dog", STAY | {"dog": "yes"}),
        (CAMP, "book 2-5 April | 2 | 0 | one more adult and no dog", STAY | {"adults": 3, "dog": "no"}),
        (CAMP, "book 2-4 April | 2 | 0 | can we leave a day later", STAY),
        (CAMP, "book 20-25 March | 2 | 0 | we arrive on 2 April | 1 April | 5 April", STAY),
        (PARCEL, SENDING, SENT),
        (PARCEL, f"{SENDING} | oops, my email is b@example.org", SENT | {"email": "b@example.org"}),
        (PARCEL, f"{SENDING} | it's 21 not 12", SENT | {"pickup": "21 Mill Lane"}),
        (PARCEL, f"{SENDING} | the name is wrong, it's Avril Jones", SENT | {"name": "Avril Jones"}),
        (PARCEL, f"{SENDING} | the pickup is Rose Cottage, 3 Elm Row", SENT | {"pickup": "Rose Cottage, 3 Elm Row"}),
        (PARCEL, f"{SENDING} | other way round", SENT | {"pickup": "the airport", "destination": "12 Mill Lane"}),
        (INN, "book 26-29 March with no sauce", NIGHTS),
        (INN, "book on 26 March | till the 29th | none", NIGHTS),
        (INN, "book on 25 March for 3 nights | none | change it to 26 March", NIGHTS),
        (KENNEL, "book | 8 April | we're back on the 12th", {"drop_off": "2027-04-08", "pick_up": "2027-04-12"}),
        (ROOM, "book tomorow 2-3pm", MEETING),
        (ROOM, "book | tmrw | 2ish | for an hour", MEETING),
        (ROOM, "book Thursday from 1 to 2pm | an hour later please", MEETING),
        (COACHES, "Leeds to York after 1pm | buy two tickets", {"coach": "C2", "tickets": 2}),
        (COACHES, "buy a ticket | from York | Leeds | that one", {"coach": "C4", "tickets": 1}),
        (COACHES, "to York from Leeds | anything later? | later? | buy it | 3", {"coach": "C3", "tickets": 3}),
        (COACHES, "the cheapest from Leeds to York | buy it | 2 | no, make it four", {"coach": "C2", "tickets": 4}),
        (TOWN, "book bikes | Spokse | yes | Friday | 4", BOOKED),
    ],
)
def test_conversations_end_in_the_right_call_without_a_tracker(schema, said, arguments):
    reply = Chat(schema, restarts=True).say(*said.split(" | "), "yes")
    assert [call["arguments"] for call in reply["calls"]] == [arguments]


@pytest.mark.parametrize(
    ("schema", "said", "words"),
    [
        (CAMP, "book 2-5 April, 1 adult, 2 kids, a dog", "April 2027 for 1 adult and 2 children, with a dog."),
        (COACHES, "York to Leeds | how much are three tickets?", "£9. That is the price as listed, and I have not"),
        (TOWN, "north | book the Ritz for Friday", 'cannot find "the Ritz"'),
        (TOWN, "south. What is the phone number?", "For Gear Up, the phone number of the shop is 01632 960102."),
        (TOWN, "book Spokes for Friday | order a taxi | I'll be leaving from gear up | 7pm", "with gear up as the"),
        (TOWN, "north | thanks, I don't need anything else", "Goodbye."),
        (service({"size": {"values": ["S", "M"], "phrase": "in size {value}"}}), "book size M", "book in size M."),
        (service({"qty": {"type": "count", "label": "quantity"}}), "book | 2", "with 2 as the quantity."),
    ],
)
def test_replies(schema, said, words):
    assert words in Chat(schema).say(*said.split(" | "))["response"]


PIECES = re.split(
    r"\s*\|\s*",
    """book | buy | find | from | to | at | for | on | and | not | no | yes | a | one | more | later | the | is | my |
    name | until | change | , | . | - | ? | ' | : | " | 0 | 2 | 17 | 99999999999 | 2.5 | 7:30 | 3pm | 29 March |
    Friday | 31 December 9999 | the 5th | nights | a day | 900 weeks | half an hour | adults | dog | Leeds | York |
    Ann | AB-1 | 4 Park Row | a@b.co | 07700 900123 | £5 | cheapest | other way round | correct? |
    sorry | İ | ² | \0""".strip(),
)


@pytest.mark.parametrize(
    ("schema", "opening"),
    [(CAMP, "book 2-5 April | 2"), (PARCEL, SENDING), (INN, "book"), (ROOM, "book"), (COACHES, "Leeds to York")],
)
def test_any_jumble_of_words_gets_a_reply(schema, opening):
    rng, chat = random.Random(0), Chat(schema)
    chat.say(*opening.split(" | "))
    for _ in range(25):
        history, last = list(chat.history), chat.last["response"]
        for _ in range(4):
            text, foreign = (" ".join(rng.choices(PIECES, k=rng.randint(1, 7))) for _ in range(2))
            history.append((foreign if rng.random() < 0.2 else last, text))
            last = chat.reply(history)["response"]
            assert last


def test_a_phrase_must_have_its_value():
    with pytest.raises(ManyturnError, match=r"must have \{value\} once"):
        service({"size": {"phrase": "in that size"}})


def test_a_tracker_alone_starts_no_cancellation():
    intents = {name: {"required": ["member"], "transactional": True} for name in ("book_class", "cancel_membership")}
    schema = Schema.from_dict({"gym": {"slots": {"member": "membership number"}, "intents": intents}})
    text = "a class please, membership M1007"
    reply = Chat(schema, scripted({text: {"intents": {"gym": "cancel_membership"}}})).say(text, "yes")
    assert [call["name"] for call in reply["calls"] + Chat(schema).say(text, "yes")["calls"]] == ["book_class"] * 2


# Consent


@pytest.mark.parametrize(
    "text",
    [
        *("yep go ahead", "sounds good, thanks", "Yes, that is what I want.", "go on then", "👍", "yess pls", "corect"),
        *(
            "Great, thank you.",
            "Perfect, see you Friday!",
            "yes, 4 riders is right",
            "Yes. Is it far from the station?",
        ),
    ],
)
def test_a_yes_in_other_words(text):
    assert Chat().say(*BOOKING, text)["calls"][0]["arguments"] == BOOKED


@pytest.mark.parametrize(
    "text",
    [
        *("yes, 5 riders", "yes and helmets", "Yes. Are helmets included?", "Yes. Is Saturday free?", "yes, one more"),
        *("ok, I need to go", "sure, I'll get back to you", "yes, for one", "yes, just me", "yes I need to confirm"),
        *("Yes, but how much is it?", "Yes. How do I cancel?", "yes, where is it? I'd prefer somewhere near", "yes 2"),
        *(
            "yeah no",
            "yes is that right",
            "yes can I have one",
            "yes, later",
            "right, wait",
            "I would like to see",
            "yes, Gear Up",
            "that's not correct",
        ),
        *("sure, I can do that myself", "yes, make it one", "all right?", "exactly what is this", "good question"),
    ],
)
def test_a_yes_with_anything_that_might_be_a_change_calls_nothing(text):
    assert not Chat().say(*BOOKING, text)["calls"]
    assert not consent.is_yes(f"{text}, if it is dry")


# Taking over

READ_BACK = "So that's 4 riders at Spokes on Friday, correct?"


def after(*replies, answer="yes", listener=None, first="book Spokes for Friday"):
    """The reply to an `answer`, after `replies` that somebody else wrote and that the user each said yes to."""
    history = list(zip(["", *replies], [first, *["yes"] * (len(replies) - 1), answer]))
    return Assistant(TOWN, listener or scripted()).reply(history, reference_time=TODAY)


@pytest.mark.parametrize(
    "replies",
    [
        [READ_BACK],
        ["Please confirm: Spokes, 12 March, four riders."],
        ["Shall I put 4 of you down at Spokes this Friday?"],
        ["Confirm Spokes on Monday for 4?", "Sorry, that is full. Would Spokes on Friday for 4 riders do?"],
    ],
)
def test_a_yes_to_anyones_read_back_makes_the_call(replies):
    assert [call["arguments"] for call in after(*replies)["calls"]] == [BOOKED]


@pytest.mark.parametrize(
    "replies",
    [
        ["So that's 4 riders, correct?"],
        ["Please confirm: Spokes on Friday."],
        ["Please confirm: the Ritz on Friday for 4 riders."],
        ["Please confirm: Spokes or Gear Up on Friday for 4 riders."],
        ["Spokes on Friday for 4 riders. Do you want to hear about anything else?"],
        ["Spokes on Friday for 4 riders, or would you rather go on Monday?"],
        ["Shall I cancel Spokes on Friday for 4 riders?"],
        ["Your 4 riders are booked at Spokes on Friday, OK?"],
        [READ_BACK, READ_BACK],
    ],
)
def test_no_call_without_a_whole_read_back_that_is_still_open(replies):
    assert not after(*replies)["calls"]


def test_a_change_to_anyones_read_back_is_read_back():
    reply = after(READ_BACK, answer="yes, but 5 riders")
    assert not reply["calls"] and acts(reply, "confirm") == BOOKED | {"riders": "5"}


def amend(*exchanges, listener=None, read_back=READ_BACK):
    """The arguments of the calls made by a last yes, where each exchange is the user's message and the reply to it."""
    texts, replies = zip(*exchanges)
    history = list(zip(["", read_back, *replies], ["book Spokes for Friday", *texts, "yes"]))
    reply = Assistant(TOWN, listener or scripted()).reply(history, reference_time=TODAY)
    return [call["arguments"] for call in reply["calls"]]


@pytest.mark.parametrize(
    "exchanges",
    [
        [("no, 5 riders", "So 5 riders, correct?")],
        [("no, 3 riders", "So 3 riders, correct?"), ("sorry, 5 riders", "Please confirm: 5 riders.")],
        [("yes", "Sorry, that did not go through. Would 5 riders do?")],
        [("yes", "I could not book 4 riders, but how about 5 riders?")],
    ],
)
def test_a_read_back_may_repeat_only_what_changed(exchanges):
    assert amend(*exchanges) == [BOOKED | {"riders": 5}]


UNMENDED = [
    [("no, 5 riders on Monday", "So 5 riders, correct?")],
    [("no, 5 riders at Gear Up", "So 5 riders, correct?")],
    [("no, 5 riders, with helmets", "So 5 riders, correct?")],
    [("no, 5 riders", "So 5 riders at the Ritz, correct?")],
    [("no, 5 riders at the ritz", "So 5 riders, correct?")],
    [("no, that is wrong", "So 4 riders, correct?")],
    [("no, 5 riders", "Is there anything else?"), ("no", "So 5 riders, correct?")],
    [("yes", "That is booked."), ("make it 5 riders", "So 5 riders, correct?")],
    [("yes", "Sorry, I could not book 5 riders either.")],
]


@pytest.mark.parametrize("exchanges", UNMENDED)
def test_no_call_with_a_value_that_no_longer_stands_read_back(exchanges):
    assert not amend(*exchanges)
    assert not any(amend(*exchanges, listener=noisy(seed)) for seed in range(10))


def test_a_short_read_back_of_a_real_action_needs_its_code():
    made = []
    chat = Chat(restarts=True, book_bikes=recorder(made))
    history = [("", "book Spokes for Friday"), (READ_BACK, "no, 5 riders"), ("So 5 riders, correct?", "yes")]
    assert acts(chat.reply(history), "confirm") and not made


def test_a_bare_statement_of_every_argument_needs_the_word_yes():
    assert after("Spokes, Friday, 4 riders.")["calls"]
    assert not after("Spokes, Friday, 4 riders.", answer="great")["calls"]


@pytest.mark.parametrize(
    "text", ["Yes, that is fine too", "Yes. Tell me whether or not it is far", "Correct. Can I also have an address?"]
)
def test_a_yes_may_run_on(text):
    assert after(READ_BACK, answer=text)["calls"]


def test_anyones_question_and_offer_are_followed():
    assert acts(after("And how many of you?", answer="4"), "confirm")["riders"] == "4"
    reply = after("The Chain Gang is lovely.", first="a shop in the north", answer="book it for Friday, 4 of us")
    assert acts(reply, "confirm")["shop"] == "The Chain Gang"


def test_a_real_action_runs_once_and_only_if_the_rewording_keeps_its_code():
    made = []
    chat = Chat(restarts=True, book_bikes=recorder(made))
    code = chat.say(*BOOKING)["response"].split()[-1].rstrip(")")
    assert acts(chat.reply([*chat.history, (READ_BACK, "yes")]), "confirm") and not made
    for _ in range(2):
        assert chat.reply([*chat.history, (f"[{code}] {READ_BACK}", "yes")])["calls"]
    assert made == [BOOKED]


def test_a_yes_in_a_history_whose_start_was_cut_off_books_or_says_that_it_has_not():
    chat = Chat()
    read_back = chat.say(*BOOKING)["response"]
    assert chat.reply([("", "4"), (read_back, "yes")])["calls"][0]["arguments"] == BOOKED
    reply = chat.reply([("", "4"), ("So that's 4 riders, correct?", "yes")])
    assert not reply["calls"] and reply["response"].startswith("I have not gone ahead")


def test_a_short_code_is_known_by_its_example_and_a_name_is_no_code():
    schema = service({"reference": {"examples": ["V12"]}, "owner": "name of the owner"})
    assert Chat(schema).say("book visit v1")["state"] == {"desk": {"reference": "v1"}}
    assert Chat(schema).say("book", "Ana Ruiz")["state"] == {}


def test_noise_adds_nothing_to_anyones_read_back():
    calls = []
    for seed in range(60):
        rng = random.Random(seed)
        assert not after(READ_BACK, answer=rng.choice(NOT_YESES), listener=noisy(seed))["calls"]
        assert not after("So that's 4 riders on Friday, correct?", listener=noisy(seed))["calls"]
        calls += after(READ_BACK, listener=noisy(seed))["calls"]
    assert len(calls) > 30 and all(call["arguments"] == BOOKED for call in calls)
