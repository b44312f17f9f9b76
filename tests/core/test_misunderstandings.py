"""Messages that a tracker or a stock phrase could take wrongly, and tables with more in them than rows."""

import pytest
from talking import TOWN, Chat, acts, scripted

from manyturn import ManyturnError, Schema

COLUMNS = ("name", "sport", "price", "location")
ROWS = [
    ("Court 1", "tennis", "£8", "north lawn"),
    ("Court 2", "tennis", "£10", "south lawn"),
    ("Maple Hall", "badminton", "£9", "ground floor"),
    ("The Place", "yoga", "£6", "roof"),
]
CENTRE = Schema.from_dict(
    {
        "centre": {
            "table": [dict(zip(COLUMNS, row)) for row in ROWS],
            "slots": {
                "name": "name of the court",
                "sport": "sport",
                "budget": {"type": "money", "column": "price", "bound": "upper"},
                "location": "location",
                "day": "day",
                "time": "time",
                "people": "number of people",
                "kit": {"description": "whether kit is wanted", "values": ["yes", "no"], "synonyms": {"yes": ["bat"]}},
                "customer": "name of the customer",
                "reference": {"examples": ["SC10"]},
            },
            "intents": {
                "find": {"required": ["sport"], "optional": ["budget"]},
                "book": {
                    "required": ["name", "day", "time", "people", "customer"],
                    "optional": ["kit"],
                    "transactional": True,
                },
                "cancel_booking": {"required": ["reference"], "transactional": True},
            },
        }
    }
)
BOOK = "book Court 1 on Friday at 7pm for 2 people"


def after(said, listener=None):
    return Chat(CENTRE, listener, cancel_booking=lambda reference: None).say(*said.split(" | "))


@pytest.mark.parametrize(
    ("rest", "heard", "is_taken"),
    [
        (", we need to hire rackets", "rackets", False),
        (", we need Rackets", "Rackets", False),
        (" for badmintn", "badmintn", False),
        (" for Badmintn", "Badmintn", False),
        (". Cheerio", "Cheerio", False),
        (" | we need rackets", "rackets", False),
        (" for Easter", "Easter", False),
        (", we're under pressure", "pressure", False),
        (" | shuttlecocks too please", "shuttlecocks", False),
        (" sam okafor", "sam okafor", True),
        (". Xiu Brandt", "Xiu Brandt", True),
        (", surname okafor, thanks", "okafor", True),
        (" | okafor", "okafor", True),
    ],
)
def test_a_person_needs_a_sign(rest, heard, is_taken):
    said = BOOK + rest
    reply = after(said, scripted({said.split(" | ")[-1]: {"state": {"centre": {"customer": heard}}}}))
    assert reply["state"]["centre"].get("customer") == (heard if is_taken else None)


@pytest.mark.parametrize(
    ("said", "slot", "value"),
    [
        ("book Court 1 | tmrw 1830", "time", "18:30"),
        ("book Court 1 on Friday at 7pm | 2 tom", "customer", "tom"),
        ("book Court 1 on Friday at 7pm | 2 thanks", "customer", None),
        (f"{BOOK} | Catherine Yu | Sorry, it's Katherine", "customer", "Katherine Yu"),
        ("book Court 1 on Friday at 7pm | 4. Is it heated?", "people", "4"),
        (f"{BOOK}, we need bats", "kit", "yes"),
        (f"{BOOK}, no bats", "kit", "no"),
        (f"{BOOK}, we have our own bats", "kit", "no"),
        (f"{BOOK} | what happens if I cancel?", "name", "Court 1"),
        (f"{BOOK} | Ann | can I cancel if it rains?", "name", "Court 1"),
        (f"{BOOK} | Ann | I don't want to cancel", "name", "Court 1"),
    ],
)
def test_what_is_held(said, slot, value):
    assert after(said)["state"]["centre"].get(slot) == value


@pytest.mark.parametrize(
    ("said", "start"),
    [
        ("tennis | Is there another you could suggest?", "How about Court 2"),
        ("tennis | have you got a different court?", "How about Court 2"),
        ("tennis | and where is it?", "For Court 1, the location is north lawn."),
        ("tennis | where is the toilet?", "Sorry, I do not have that information."),
        ("tennis | what's the location of the place?", "For Court 1,"),
        ("tennis | what's the location of The Place?", "For The Place,"),
        ("Book centre court for saturday | get me the location for this place", "I do not know the location."),
        ("how much is badminton?", "How about Maple Hall"),
        ("what happens if i cancel, do i get a refund?", "Sorry, I do not have that information."),
        ("tennis | is there a charge to cancel?", "Sorry, I do not have that information."),
        ("what if i cancel? | no i dont want to cancel, just asking", "Is there anything else"),
        ("I need to cancel a booking | I don't want to cancel", "All right, I will not go ahead"),
        ("cancel SC12 | no, do not cancel my booking", "All right, I will not go ahead"),
        ("cancel SC12 | yes", "That has been cancelled."),
        ("cancel SC12 | yes | thanks, bye", "Goodbye."),
        ("Book centre court for saturday at 11am", 'Sorry, I cannot find "centre court".'),
        ("tennis | book court 7 for Friday", 'Sorry, I cannot find "court 7".'),
        ("book Court 1 on Friday at 7pm | 12. is there parking?", "Sorry, I do not have that information. What is"),
        ("book Court 1 on Friday at 7pm | 12, is that ok?", "What is the name of the customer?"),
        ("nvm, bye", "Goodbye."),
    ],
)
def test_how_the_reply_starts(said, start):
    assert after(said)["response"].startswith(start)


def test_a_row_is_not_read_back_as_the_name():
    reply = after(f"{BOOK} | Ann")
    assert acts(reply, "confirm") and "Court 1 as the court and Ann as the customer" in reply["response"]


def test_book_it_stays_with_the_row_on_offer():
    said = "Yes, could you book it for me at 5pm"
    wrong = {"service": "taxi", "acts": [{"domain": "taxi", "act": "inform_intent", "slot": ""}]}
    reply = Chat(TOWN, scripted({said: wrong})).say("a bike in the north", said)
    assert acts(reply, "request") == {"day": ""}


def load(folder, table, slot="area"):
    (folder / "t.csv").write_text(table)
    (folder / "s.yaml").write_text(f"shops:\n  table: t.csv\n  slots:\n    shop: shop\n    area: {slot}\n")
    return Schema.load(folder / "s.yaml").services["shops"]


@pytest.mark.parametrize(
    ("below", "more"),
    [
        ("Total;;53\n\nPrices correct as of March;;\n* ask first;;", ()),
        ("Subtotal;;53\nHub;east;4\nTOTAL:;3 shops;57", ("Hub",)),
        ("The Old Bike Shop;;\nPrices include VAT", ("The Old Bike Shop",)),
        ("Total;east;4", ("Total",)),
    ],
)
def test_totals_and_notes_are_no_rows(tmp_path, below, more):
    service = load(tmp_path, f"shop;area;price\nSpokes;north;32\nGear Up;south;21\n{below}\n")
    assert service.known_values("shop") == ("Spokes", "Gear Up", *more)


def test_errors_name_their_place(tmp_path):
    with pytest.raises(ManyturnError, match=r"line 1: both 'Area' and 'Area' .* column 2 or 3"):
        load(tmp_path, "Shop,Area,Area\nSpokes,north,south\n")
    with pytest.raises(ManyturnError, match=r"s.yaml, line 5: .*\[yes, no\]"):
        load(tmp_path, "shop,area\nSpokes,yes\n", "{values: yes/no}")


def test_a_kind_with_an_article_is_no_misspelt_name():
    rows = [{"name": "Corn Exchange", "kind": "theatre"}, {"name": "ADC Theatre", "kind": "theatre"}]
    venues = {"table": rows, "slots": {"name": "name", "kind": "kind"}, "intents": {"find": {"optional": ["kind"]}}}
    reply = Chat(Schema.from_dict({"venues": venues})).say("I would like a theatre")
    assert reply["state"] == {"venues": {"kind": "theatre"}}
