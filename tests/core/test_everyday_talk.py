"""Keeping values, taking dictation and changing one's mind, with a tracker that is deaf or misleads."""

import pytest
from talking import Chat, acts, scripted

from manyturn import ManyturnError, Schema

CAKES = [
    {"cake": "Black Forest", "colour": "brown", "toppings": "cherries"},
    {"cake": "Red Velvet", "colour": "red", "toppings": "cream"},
    {"cake": "Battenberg", "colour": "pink", "toppings": "marzipan"},
]


def bakery(**order):
    slots = {
        "cake": "name of the cake",
        "colour": "colour of the cake",
        "toppings": "toppings of the cake",
        "day": {"description": "day of the delivery", "type": "date"},
        "message": "message on the card",
        "order_number": {"description": "order number", "examples": ["CK104"]},
        "new_day": {"description": "new day for the delivery", "type": "date"},
        "earliest": {"description": "earliest time of the delivery", "type": "time"},
        "latest": {"description": "latest time of the delivery", "type": "time"},
    }
    intents = {
        "find_cake": {"optional": ["colour"]},
        "order_cake": {"required": ["cake", "day", "message"], "transactional": True} | order,
        "move_delivery": {"required": ["order_number", "new_day", "earliest", "latest"], "transactional": True},
    }
    service = {"description": "Cakes with toppings", "table": CAKES, "slots": slots, "intents": intents}
    return Schema.from_dict({"bakery": service})


BAKERY = bakery()
ORDER, MOVE = "order Battenberg for 19 March", "move CK200 to Friday, 1pm to 4pm"
ORDERED = {"cake": "Battenberg", "day": "2027-03-19", "message": "Enjoy"}


def say(*texts, **heard):
    """The tracker has `heard` those values in the last text."""
    return Chat(BAKERY, scripted({texts[-1]: {"state": {"bakery": heard}}})).say(*texts)


@pytest.mark.parametrize("text", ["do you deliver on Saturdays too?", "Before I answer, are you open on Saturday"])
def test_a_question_changes_nothing(text):
    assert say(ORDER, text, day="Saturday")["state"]["bakery"]["day"] == "2027-03-19"


def test_a_change_is_said_aloud():
    assert say(ORDER, "actually make it Saturday")["response"].startswith("I now have Saturday 13 March 2027 as")


@pytest.mark.parametrize("heard", ["6", "til 6"])
def test_a_bare_number_is_no_date(heard):
    confirmed = acts(say(MOVE, "actually im in til 6", new_day=heard), "confirm")
    assert confirmed == {"order_number": "CK200", "new_day": "2027-03-12", "earliest": "13:00", "latest": "18:00"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Have a great day", "Have a great day"),
        ("Thank you", "Thank you"),
        ("The card should say: See you tomorow", "See you tomorow"),
        ('the message is just "Cancel Friday. Bye!" thanks', "Cancel Friday. Bye!"),
        ("put Happy Friday on the card", "Happy Friday"),
        ("The message on the card would be Bravo. Love, Tom. The day is 19 March.", "Bravo. Love, Tom"),
        ("As for the card, put Well done", "Well done"),
        ("no message", ""),
    ],
)
def test_free_text_is_taken_as_it_is(text, message):
    assert say(ORDER, text, "yes")["calls"][0]["arguments"] == ORDERED | {"message": message}


def test_a_yes_with_dictation_is_a_change():
    reply = say(ORDER, "Enjoy", 'Yes, the card should say "yes"')
    assert not reply["calls"] and acts(reply, "confirm")["message"] == "yes"


@pytest.mark.parametrize("heard", ["the Battenberg", "satruday"])
def test_a_row_or_a_day_is_no_message(heard):
    assert "message" in acts(say("order the Battenberg for satruday", message=heard), "request")


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("I'd rather have Red Velvet than Battenberg", {"cake": "Red Velvet"}),
        ("I'd prefer Red Velvet to Battenberg", {"cake": "Red Velvet"}),
        ("change the day to Friday", {"day": "2027-03-12"}),
        ("the day before then", {"day": "2027-03-18"}),
    ],
)
def test_changes_at_a_read_back(text, change):
    assert acts(say(ORDER, "Enjoy", text), "confirm") == ORDERED | change


def test_changing_a_search():
    assert acts(say("find a pink cake", "can I change the colour to red"), "offer")["cake"] == "Red Velvet"
    assert acts(say("find a pink cake", "ok any colour then"), "inform_count") == {"count": "3"}
    assert say("find a cake", "not keen on brown, got another?")["state"] == {}


@pytest.mark.parametrize("before", [(), ("find a cake",), (ORDER,), (MOVE,)])
def test_it_says_that_it_cannot_cancel(before):
    assert "I have not cancelled anything." in say(*before, "I want to cancel order CK229")["response"]


def test_the_subject_of_a_service_is_no_question():
    assert "know" not in say("I'd like to order something with toppings")["response"]
    assert acts(say("find a pink cake", "which toppings does it have?"), "inform") == {"toppings": "marzipan"}


def test_a_day_goes_to_the_task_that_is_asked_for():
    reply = say(ORDER, "first move an existing order, CK200, to Tuesday", "12 to 4")
    assert list(acts(reply, "confirm").values()) == ["CK200", "2027-03-16", "12:00", "16:00"]


def test_a_return_before_the_departure_is_asked_for_again():
    slots = {name: {"description": f"{name} date", "type": "date"} for name in ("leave", "return")}
    schema = Schema.from_dict({"trip": {"slots": slots, "intents": {"book": {"required": list(slots)}}}})
    reply = Chat(schema).say("book it, leave 19 March, return 18 March")
    assert reply["state"] == {"trip": {"leave": "2027-03-19"}} and "return" in acts(reply, "request")


def test_a_misspelt_row_in_a_sentence():
    assert say("can i order the red velvit for Friday")["response"].endswith("Did you mean Red Velvet?")


def test_leaving():
    assert acts(say("find a red cake", "no it has to be pink, never mind. bye"), "goodbye")
    assert acts(say("find a red cake", "ok thanks, just looking for now"), "req_more")


@pytest.mark.parametrize(("answer", "more"), [("Enjoy", {"message": "Enjoy"}), ("no thanks", {}), ("none", {})])
def test_an_optional_slot_can_be_asked_for(answer, more):
    schema = bakery(required=["cake", "day"], optional=["message"], ask_for=["message"])
    chat = Chat(Schema.from_dict(schema.to_dict()).with_tables({"bakery": CAKES}))
    assert "message" in acts(chat.say(ORDER), "request")
    assert chat.say(answer, "yes")["calls"][0]["arguments"] == {"cake": "Battenberg", "day": "2027-03-19"} | more


def test_only_an_optional_slot_is_listed_to_be_asked_for():
    with pytest.raises(ManyturnError, match="not among the optional"):
        bakery(ask_for=["colour"])


SALONS = [
    {"salon": "Happy Paws", "animal": "dog", "rating": "4.5"},
    {"salon": "Top Dog", "animal": "dog", "rating": "5.0"},
    {"salon": "Muddy Mutts", "animal": "dog", "rating": "3.9"},
    {"salon": "Whiskers", "animal": "cat", "rating": "4.1"},
    {"salon": "Purrfect", "animal": "cat", "rating": "4.9"},
]
GROOMING = Schema.from_dict(
    {
        "grooming": {
            "table": SALONS,
            "slots": {
                "salon": "name of the salon",
                "animal": "kind of pet",
                "rating": "customer rating",
                "day": {"description": "day of the appointment", "type": "date"},
                "time": {"description": "time of the appointment", "type": "time"},
            },
            "intents": {
                "find_salon": {"required": ["animal"]},
                "book_salon": {"required": ["salon", "day", "time"], "transactional": True},
            },
        }
    }
)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["find a salon for my dog", "which salons are there?"],
            "The choices are Happy Paws, Top Dog and Muddy Mutts.",
        ),
        (["book Top Dog for my cat", "which salons do cats?"], "The choices are Whiskers and Purrfect. How about Whi"),
        (["find a salon for my cat", "what's the best rated one?"], "How about Purrfect"),
        (["find the best rated salon for my dog"], "How about Top Dog"),
        (["find a salon for my dog", "anything better rated?"], "How about Top Dog"),
        (["find a salon for my dog", "one with a rating above 4.7"], "I cannot compare them in that way"),
        (["book Top Dog on Friday at 3pm", "can we do 4 instead"], "at 16:00. Is that right?"),
        (["book Top Dog on 3 March at 3pm"], "Wednesday 3 March 2027 has already passed. Just to confirm"),
        (["book Top Dog on 3 March at 3pm", "yes"], "That is done"),
    ],
)
def test_choosing_among_rows_and_days(texts, expected):
    assert expected in Chat(GROOMING).say(*texts)["response"]


@pytest.mark.parametrize("wish", ["nothing red", "nothing too red", "anything but red", "not too red"])
def test_a_value_that_is_ruled_out_is_not_searched_for(wish):
    assert say(f"find a cake, {wish}", colour="red")["state"] == {}


def test_the_choices_are_told_once_and_today_has_not_passed():
    reply = Chat(GROOMING).say("find a salon", "hamster", "what animals do you do?")["response"]
    assert (reply.count("The choices are"), reply.count("hamster")) == (1, 0)
    assert Chat(GROOMING).say("book Top Dog today at 3pm")["response"].startswith("Just to confirm")


@pytest.mark.parametrize(
    ("words", "slot"), [("at half past six in the evening", "leave"), ("to arrive at 6:30pm", "arrive")]
)
def test_a_time_is_when_to_leave_unless_it_says_otherwise(words, slot):
    slots = {name: {"description": f"time to {name}", "type": "time"} for name in ("leave", "arrive")}
    taxi = {"slots": slots, "intents": {"order_taxi": {"optional": list(slots), "transactional": True}}}
    assert Chat(Schema.from_dict({"taxi": taxi})).say(f"order a taxi {words}")["state"] == {"taxi": {slot: "18:30"}}
