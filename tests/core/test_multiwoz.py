import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TABLES

from manyturn import ManyturnError
from manyturn.multiwoz import Database, Delexicalizer, Span, lexicalize, normalize_text
from manyturn.multiwoz.ontology import DOMAINS, PLACEHOLDER_CLASSES, SLOTS, placeholder
from manyturn.multiwoz.state import read_state
from manyturn.schema.placeholders import STYLES
from manyturn.spans import locate_value

DATABASE = Database(TABLES)


@pytest.mark.parametrize(
    ("domain", "constraints", "found"),
    [
        ("restaurant", {"food": "Thai", "area": "dontcare", "book people": "2"}, ["1", "3"]),
        ("restaurant", {"name": "Copper Ladle"}, ["1"]),
        ("restaurant", {"food": "thai", "area": "south"}, []),
        ("hotel", {"type": "guest house", "parking": "free"}, ["4"]),
        ("attraction", {"type": "multiple sports"}, ["5"]),
        ("train", {"leaveAt": "09:00"}, ["TR0001", "TR0002", "TR0003"]),
        ("train", {"leaveat": "21:00"}, ["TR0002", "TR0003"]),
        ("train", {"leave": "9pm"}, ["TR0002", "TR0003"]),
        ("train", {"arriveby": "21:30"}, ["TR0002", "TR0001"]),
    ],
)
def test_query(domain, constraints, found):
    assert [row.get("id") or row["trainid"] for row in DATABASE.query(domain, constraints)] == found
    assert DATABASE.count(domain, constraints) == len(found)


def test_results_are_copies_and_an_unknown_domain_is_an_error():
    DATABASE.query("hotel")[0]["name"] = "changed"
    assert DATABASE.query("hotel")[0]["name"] == "heron guest house"
    with pytest.raises(ManyturnError, match="did you mean 'hotel'"):
        DATABASE.query("hotels")


@pytest.mark.parametrize(
    ("text", "adaptive", "classical"),
    [
        (
            "North Star Diner is in the south.",
            "[value_name] is in the [value_area].",
            "[restaurant_name] is in the [restaurant_area].",
        ),
        (
            "Call the Heron on 01223 000004",
            "call the [value_name] on [value_phone]",
            "call the [hotel_name] on [hotel_phone]",
        ),
        (
            "Train TR0001 leaves at 9:10 and arrives in Ely by 09:30.",
            "train [value_id] leaves at [value_leave] and arrives in [value_destination] by [value_arrive].",
            "train [train_id] leaves at [train_leaveat] and arrives in [train_destination] by [train_arriveby].",
        ),
        ("Your reference is QWRTZPLK.", "your reference is [value_reference].", "your reference is [value_reference]."),
    ],
)
def test_value_matching(text, adaptive, classical):
    assert [Delexicalizer(DATABASE, style)(text) for style in STYLES] == [adaptive, classical]


def test_nested_spans_give_one_placeholder():
    spans = [Span(4, 9, "area", "hotel"), Span(4, 15, "name", "hotel")]
    assert Delexicalizer(DATABASE)("try north lodge now", spans=spans) == "try [value_name] now"


def test_only_the_scorers_placeholders_are_emitted():
    slots = {slot for names in SLOTS.values() for slot in names} | {"ref", "trainid", "phone", "choice", "entrancefee"}
    names = {placeholder(domain, slot, style) for domain in (*DOMAINS, None) for slot in slots for style in STYLES}
    assert names <= PLACEHOLDER_CLASSES.keys()


@pytest.mark.parametrize("style", STYLES)
def test_lexicalize_undoes_delexicalization(style):
    text = "Lotus Raft serves thai food at 3 Quince Lane, CB31AA. the reference is AB12CD34."
    delexicalized = Delexicalizer(DATABASE, style)(text)
    assert delexicalized.count("[") == 5
    assert lexicalize(delexicalized, DATABASE.query("restaurant", {"name": "lotus raft"}), {"ref": "AB12CD34"}) == text


def test_lexicalize_leaves_what_it_cannot_fill():
    assert lexicalize("[value_phone] [sic]") == "[value_phone] [sic]"
    assert lexicalize("[value_phone] [sic]", missing="unknown") == "unknown [sic]"


WORDS = st.sampled_from(
    ["I", "don't", "it's", "cannot", "Im", "4-star", "17:15", "10.50", "café", "here,", "ok.", "(yes)", "5pm"]
)


@given(st.lists(WORDS))
def test_tokenising_does_not_change_the_normalised_text(words):
    text = " ".join(words)
    tokenized = re.sub(r"(n't|'s|(?<=can)not|(?<=I)m|pm|[,()-]|\.(?!\d))", r" \1 ", text)
    assert normalize_text(tokenized) == normalize_text(text) == normalize_text(normalize_text(text))


def test_a_value_is_found_near_its_index():
    assert locate_value("Ok, 2 rooms for 2, at King's.", "2", 5) == (16, 17)
    assert locate_value("Ok, 2 rooms for 2, at King's.", "king 's", 8) == (22, 28)
    assert locate_value("12 rooms", "2", 0) is None


@pytest.mark.parametrize(
    "state",
    [
        {"hotel-book day": "Friday", "train-leaveAt": "09:00"},
        {"hotel": {"day": "friday", "area": "none"}, "train": {"leave": "09:00"}},
        [{"slot": "hotel-bookday", "values": ["friday"]}, {"slot": "train-leaveat", "values": ["09:00", "9:00"]}],
        "<|belief|> hotel book day friday , train leave at 09:00 <|endofbelief|>",
        ["hotel book day friday", "train leaveat 09:00"],
    ],
)
def test_every_form_of_a_state(state):
    assert read_state(state) == {"hotel": {"bookday": "friday"}, "train": {"leaveat": "09:00"}}
