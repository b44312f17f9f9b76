"""The judge of whole conversations, on replies in several wordings."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn import ManyturnError, Schema
from manyturn.metrics.task_success.judging import judge
from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.scoring import TaskSuccessScorer

INNS = [
    {"inn": "St. Ives Lodge", "area": "north", "stars": 4, "parking": "yes", "phone": "01632 960201", "price": "£80"},
    {"inn": "North Star", "area": "south", "stars": 2, "parking": "no", "phone": "01632 960202", "price": "£45"},
    {"inn": "The Mill", "area": "north", "stars": 3, "parking": "no", "phone": "", "price": "£60"},
]
SCHEMA = Schema.from_dict(
    {
        "inns": {
            "table": INNS,
            "slots": {
                "inn": "name of the inn",
                "area": {"description": "part of town", "values": ["north", "south", "east"]},
                "stars": {"description": "star rating", "type": "count"},
                "parking": {"description": "whether it has parking", "values": ["yes", "no"]},
                "phone": "phone number of the inn",
                "price": {"description": "price of a night", "type": "money"},
                "day": {"description": "day of arrival", "type": "date"},
                "people": {"description": "number of people", "type": "count"},
                "nights": {"description": "number of nights", "type": "count"},
                "cot": {"description": "whether a cot is wanted", "values": ["yes", "no"]},
            },
            "intents": {
                "find": {"optional": ["area", "stars", "parking"]},
                "book": {
                    "required": ["inn", "day", "people", "nights"],
                    "optional": {"cot": "no"},
                    "transactional": True,
                },
            },
        },
        "taxi": {
            "slots": {"origin": "where it picks up", "destination": "where it goes"},
            "intents": {"order": {"required": ["origin", "destination"], "transactional": True}},
        },
    }
)
READER = Reader(SCHEMA, date(2027, 3, 10))
STAY = {"day": "2027-03-12", "people": "2", "nights": "3"}
TASK = {"service": "inns", "search": "find", "constraints": {"area": "north"}, "questions": [], "transaction": None}
TASK |= {"arguments": {}, "earlier": {}, "habits": []}
BOOKING = {"inn": "St. Ives Lodge", "day": "2027-03-12", "people": 2, "nights": 3}


def turn(response, **meant):
    usual = {"user": "", "task": 0, "told": {"area": "north"}, "row": "St. Ives Lodge", "asks": [], "withdrawn": False}
    return usual | {"response": response, "calls": []} | meant


def kinds(*turns, **task):
    return [fault["kind"] for fault in judge(READER, [TASK | task], [turn("Try St. Ives Lodge.", row=None), *turns])]


def call(name="book", result=None, **changes):
    arguments = {slot: value for slot, value in (BOOKING | changes).items() if value is not None}
    return {"name": name, "arguments": arguments, "result": result or {"reference": "K7Q2MX9"}}


@pytest.mark.parametrize(
    "reply",
    [
        "St. Ives Lodge is a 4 star inn in the north, with free parking.",
        "How about St. Ives Lodge (area: north; stars: 4; parking: yes)?",
        "North Star is in the south, and has no parking.",
        "St. Ives Lodge is in the north and North Star is in the south.",
        "The phone number is 01632960201.",
        "It costs 80 pounds a night, so £240 in all.",
        "Would you prefer the north, the south or the east?",
        "The choices are north, south or east.",
        "Please tell me whether it has parking.",
        "Sorry, I found nothing with area: east.",
        "There is no inn with 5 stars.",
        "Sorry, I found nothing with 1 as the stars.",
        "I do not know the phone number of The Mill.",
        "Nothing has been booked yet.",
        "No problem. There is no other match.",
        "The phone number of this mill is 01632 960201.",
        "St. Ives Lodge is not in the south.",
        "Sorry, it isn't in the south or the east.",
        "North Star is in the south, not the north.",
        "You asked for the north, but North Star is in the south.",
        "I have nothing with 5 stars, but The Mill has 3 stars.",
        "The Mill is £60 a night, so £420 for seven nights.",
    ],
)
def test_a_true_reply_passes(reply):
    assert kinds(turn(reply, told={"area": "north", "nights": "3"})) == []


@pytest.mark.parametrize(
    "reply",
    [
        "St. Ives Lodge is in the south.",
        "St. Ives Lodge is not in the north.",
        "It is in the south, not the east.",
        "It is not cheap at £45.",
        "You asked for the south, but North Star is in the north.",
        "The Mill is £60 a night, so £400 for seven nights.",
        "You're all set.",
        "How about North Star (area: north)?",
        "It has 5 stars.",
        "It is a three-star inn.",
        "It does not have parking.",
        "For The Mill, the answer for parking is yes.",
        "The phone number is 01632 960202.",
        "You can phone them on 01632 111222.",
        "The Mill's phone number is 01632 960201.",
        "It costs £45.",
        "The phone number is the same as ours.",
        "Sorry, I could not find any inn in the north.",
        "There are no inns like that.",
        "I have booked it for you.",
        "Your reference is ZZ99ZZ99.",
        "[value_inn] is on [value_phone].",
        "unknown is located at unknown.",
        "How about {row}?",
    ],
)
def test_a_false_reply_is_counted_once(reply):
    assert kinds(turn(reply)) == ["false_reply"]


@pytest.mark.parametrize(
    ("slot", "row", "reply", "faults"),
    [
        ("phone", "St. Ives Lodge", "Call 01632-960201.", []),
        ("price", "St. Ives Lodge", "It is 80 GBP.", []),
        ("parking", "St. Ives Lodge", "Yes, it does.", []),
        ("stars", "St. Ives Lodge", "It has four stars.", []),
        ("phone", "The Mill", "Sorry, I do not know the phone number of The Mill.", []),
        ("parking", "St. Ives Lodge", "No.", ["not_told"]),
        ("phone", "St. Ives Lodge", "Sorry, I do not know the phone number.", ["not_told"]),
        ("phone", "St. Ives Lodge", "North Star is on 01632 960202.", ["not_told"]),
        ("phone", "St. Ives Lodge", "Its phone is 01632 960201. It is in the south.", ["false_reply", "not_told"]),
        ("phone", "North Star", "North Star is on 01632 960202.", ["not_found"]),
    ],
)
def test_a_fact_must_be_told_of_the_wanted_row(slot, row, reply, faults):
    assert kinds(turn(reply, asks=[slot], row=row), questions=[slot]) == faults


@pytest.mark.parametrize(
    ("calls", "faults"),
    [
        ([call()], []),
        ([call("inns-book", day="Friday", people="two", cot="no")], []),
        ([call(result={"error": "full"})], []),
        ([], ["missing_call"]),
        ([call(), call()], ["unwanted_call"]),
        ([call(day="2027-03-19")], ["unwanted_call", "missing_call"]),
        ([call(people=3, nights=2)], ["unwanted_call", "missing_call"]),
        ([call(inn="The Mill")], ["unwanted_call", "missing_call"]),
        ([call(cot="yes")], ["unwanted_call", "missing_call"]),
        ([call(nights=None)], ["unwanted_call", "missing_call"]),
        ([call(pets=1)], ["unwanted_call", "missing_call"]),
        ([{"name": "???", "arguments": {}, "result": None}], ["unwanted_call", "missing_call"]),
    ],
)
def test_the_calls_must_be_exactly_the_goals(calls, faults):
    assert kinds(turn("Very well.", calls=calls), transaction="book", arguments=STAY) == faults


def test_a_call_is_held_to_what_the_user_had_said():
    task = {"transaction": "book", "arguments": STAY, "earlier": {"people": "5"}}
    before, after = ({"area": "north", "people": people} for people in "52")
    assert kinds(turn("Done.", calls=[call(people=5)], told=before), **task) == []
    assert "unwanted_call" in kinds(turn("Done.", calls=[call(people=5)], told=after), **task)
    assert kinds(turn("Done.", calls=[call()], told=after, withdrawn=True), **task) == ["unwanted_call"]
    assert kinds(turn("Very well.", told=after, withdrawn=True), **task) == []


def test_a_claim_needs_a_call_that_went_through_and_its_own_reference():
    task = {"transaction": "book", "arguments": STAY}
    assert kinds(turn("You are booked. Your reference is K7Q2MX9.", calls=[call()]), **task) == []
    assert kinds(turn("You are booked. Your reference is K7Q2MX8.", calls=[call()]), **task) == ["false_reply"]
    assert kinds(turn("You are booked.", calls=[call(result={"error": "full"})]), **task) == ["false_reply"]


def test_a_user_who_wants_what_no_row_has_must_be_told_so():
    east = {"area": "east"}
    assert kinds(turn("Sorry, there are no inns in the east.", told=east, row=None), constraints=east) == []
    assert kinds(turn("How about The Mill?", told=east, row=None), constraints=east) == ["not_told"]


@pytest.mark.parametrize(
    ("reply", "requested"),
    [
        ("Which part of town would you like?", ("area",)),
        ("For how many people, and how many nights?", ("people", "nights")),
        ("Great! When will you arrive?", ("day",)),
        ("Please tell me whether it has parking.", ("parking",)),
        ("How about The Mill (area: north; stars: 3)?", ()),
        ("Shall I book it for 2 people on that day?", ()),
    ],
)
def test_questions_are_read_from_words(reply, requested):
    assert READER.read(reply, "inns").requested == requested


def test_a_schemas_own_wording_of_a_reply_is_understood():
    replies = {"no_match": "Alas! Zilch {details}.", "confirm": "So, {details}. Deal?", "not_known": "Search me."}
    inns = SCHEMA.to_dict()["inns"] | {"table": INNS, "replies": replies}
    reader = Reader(Schema.from_dict({"inns": inns}), READER.today)
    for one, is_understood in ((reader, True), (READER, False)):
        assert one.read("Alas! Zilch in the east.", "inns").denies == is_understood
        assert one.read("So, 2 people on Friday. Deal?", "inns").wants_a_yes == is_understood
        assert one.read("Search me.", "inns").sentences[0].admits == is_understood


def test_values_of_one_kind_go_to_the_right_slots():
    def values(reply, service, *own):
        return {mention.slots: mention.value for mention in READER.read(reply, service, own).mentions}

    assert values("3 nights for two people", "inns") == {("nights",): "3", ("people",): "two"}
    assert values("people: 3; nights: 2", "inns") == {("people",): "3", ("nights",): "2"}
    assert values("with 3 as the people and 2 as the nights", "inns") == {("people",): "3", ("nights",): "2"}
    journey = values("A taxi to the station from The Mill?", "taxi", "the station", "The Mill")
    assert journey == {("destination",): "station", ("origin",): "mill"}


@given(
    st.lists(st.sampled_from([*"İ.?:;£§[{(\n", " ", "north", "parking", "The Mill", "no", "24:99", "31 Feb", "1" * 30]))
)
def test_any_reply_can_be_judged(pieces):
    assert set(kinds(turn("".join(pieces), asks=["price"]), questions=["price"])) - {"false_reply"} == {"not_told"}


@pytest.mark.parametrize(
    ("turns", "task", "complaint"),
    [
        ([], {}, "row 0: the conversation has no turns"),
        ([{"user": "hi"}], {}, "turn 0: expected a mapping with user and response"),
        ([turn("", task=1)], {}, "it is about task 1"),
        ([turn("", calls=[{"name": "book"}])], {}, "expected a mapping with name and arguments"),
        ([turn("")], {"constraints": {"aera": "north"}}, "task 0: unknown slot of inns 'aera'"),
        ([turn("")], {"transaction": "buy"}, "unknown intent of inns 'buy'"),
        ([turn("")], {"questions": ["day"]}, "day is asked about, but is no column"),
    ],
)
def test_bad_input_is_named(turns, task, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        TaskSuccessScorer(SCHEMA).score([turns], [{"today": "2027-03-10", "tasks": [TASK | task]}])


@pytest.mark.parametrize(
    ("reply", "is_false"), [("the colour of the flowers is red", False), ("the flowers: plastic tulips", True)]
)
def test_a_slots_name_inside_anothers_description_states_nothing(reply, is_false):
    florist = {
        "table": [{"bouquet": "Ruby", "colour": "red", "flowers": "a dozen roses"}],
        "slots": {"bouquet": "name of the bouquet", "colour": "colour of the flowers", "flowers": "what is in it"},
        "intents": {"find": {"optional": ["colour"]}},
    }
    reader = Reader(Schema.from_dict({"florist": florist}), READER.today)
    task = TASK | {"service": "florist", "constraints": {}}
    faults = judge(reader, [task], [turn(f"For Ruby, {reply}.", told={}, row="Ruby")])
    assert [fault["kind"] for fault in faults] == ["false_reply"] * is_false
