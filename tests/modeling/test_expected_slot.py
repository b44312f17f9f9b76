import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.modeling.utterances.expected_slot import with_expected_slot
from manyturn.modeling.utterances.labels import Span

TYPES = {"people": "count", "time": "time", "check_out": "date", "name": "text", "budget": "money"}


def filled(text, slot, found=(), means_otherwise=False):
    spans = [Span(name, text.index(words), text.index(words) + len(words)) for name, words in found]
    spans = with_expected_slot(text, spans, slot, TYPES[slot], means_otherwise)
    return [(span.slot, text[span.start : span.end]) for span in spans]


@pytest.mark.parametrize(
    ("text", "slot", "words"),
    [
        ("7", "people", "7"),
        ("Seven.", "people", "Seven"),
        ("um, just 7 people please", "people", "7"),
        ("There will be twenty two of us", "people", "twenty two"),
        ("me and my wife", "people", "me and my wife"),
        ("Book it for 7, by the window", "people", "7"),
        ("not 6, 7", "people", "7"),
        ("at 7:30 p.m. then", "time", "7:30 p.m."),
        ("half past six would be great", "time", "half past six"),
        ("on the 3rd of May", "check_out", "the 3rd of May"),
        ("about £1,200.50", "budget", "£1,200.50"),
        ("My name is Ada O'Neill, thanks", "name", "Ada O'Neill"),
        ("Will", "name", "Will"),
        *[
            (text, "people", None)
            for text in ("not 7", "7 pm", "2 minutes", "a table", "no", "6 or 7", "", "order 12", "-7")
        ],
        *[
            (text, "name", None)
            for text in ("why?", "I don't know", "yes please", "hold on", "book me a table for two now")
        ],
        ("May I see the menu", "check_out", None),
    ],
)
def test_an_answer_fills_the_slot_and_nothing_else_does(text, slot, words):
    assert filled(text, slot) == ([(slot, words)] if words else [])


def test_only_a_bare_value_is_taken_from_another_slot():
    assert filled("7 please", "people", [("time", "7")]) == [("people", "7")]
    assert filled("at 7", "people", [("time", "7")]) == [("time", "7")]
    assert filled("2 adults", "people", [("adults", "2")]) == [("adults", "2")]
    assert filled("4, at 7", "people", [("time", "7")]) == [("people", "4"), ("time", "7")]
    assert filled("4, or 5", "people", [("people", "5")]) == [("people", "5")]
    assert filled("start over", "name", means_otherwise=True) == []


@given(st.text("7 ,.:£é'amfor", max_size=20), st.sampled_from(sorted(TYPES)))
def test_a_span_is_always_words_of_the_text(text, slot):
    assert all(words and words == words.strip() for _, words in filled(text, slot))
