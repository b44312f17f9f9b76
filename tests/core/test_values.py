import random
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.modeling.nlu.synthetic_values import make_value
from manyturn.nlu.values import SLOT_TYPES, canonical_value

WEDNESDAY = datetime(2024, 2, 28, 14, 30)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("tomorrow", (29, 2, 2024)),
        ("the day after tomorrow", (1, 3, 2024)),
        ("Wednesday", (6, 3, 2024)),
        ("last Monday", (26, 2, 2024)),
        ("Friday next week", (8, 3, 2024)),
        ("three weeks ago", (7, 2, 2024)),
        ("in a month", (28, 3, 2024)),
        ("30th", (30, 3, 2024)),
        ("the second of May", (2, 5, 2024)),
        ("Jan 9", (9, 1, 2025)),
        ("12 June 1999", (12, 6, 1999)),
        ("03/04/2025", (3, 4, 2025)),
        ("2025-03-04", (4, 3, 2025)),
        ("1/2", (1, 2, 2025)),
        ("end of the month", (29, 2, 2024)),
        ("Christmas eve", (24, 12, 2024)),
        ("31st of February", None),
        ("whenever", None),
    ],
)
def test_dates(text, day):
    assert canonical_value(text, "date", WEDNESDAY) == (day and dict(zip(("day", "month", "year"), day)))


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("7pm", (19, 0)),
        ("12 am", (0, 0)),
        ("noon", (12, 0)),
        ("quarter to six in the evening", (17, 45)),
        ("half past 8", (8, 30)),
        ("6 05", (6, 5)),
        ("two hours ago", (12, 30)),
        ("11 at night", (23, 0)),
        ("99:99", None),
    ],
)
def test_times(text, clock):
    assert canonical_value(text, "time", WEDNESDAY) == (clock and dict(zip(("hour", "minute"), clock)))


@pytest.mark.parametrize(
    ("text", "slot_type", "value"),
    [
        ("£1,250.50", "money", {"amount": 1250.5, "currency": "GBP"}),
        ("12,50 €", "money", {"amount": 12.5, "currency": "EUR"}),
        ("two hundred dollars", "money", {"amount": 200.0, "currency": "USD"}),
        ("5k", "money", {"amount": 5000.0, "currency": "ambiguous"}),
        ("1.234,50 €", "money", {"amount": 1234.5, "currency": "EUR"}),
        ("2 million euros", "money", {"amount": 2e6, "currency": "EUR"}),
        ("2 or 3", "count", None),
        ("1.5 hours", "time_period", {"type": "relative", "minutes": 90}),
        (
            "5th to 9th of May",
            "date_period",
            {
                "type": "absolute",
                "from": {"day": 5, "month": 5, "year": 2024},
                "to": {"day": 9, "month": 5, "year": 2024},
            },
        ),
        ("my sister and me", "count", 2),
        ("twenty-one", "count", 21),
        ("several", "count", None),
        ("April", "end_date", {"day": 30, "month": 4, "year": 2024}),
        ("six nights", "date_period", {"type": "relative", "days": 6}),
        ("every Monday", "date_period", {"type": "periodic"}),
        ("Café Ré", "text", "Café Ré"),
    ],
)
def test_other_types(text, slot_type, value):
    assert canonical_value(text, slot_type, WEDNESDAY) == value


def test_the_default_reference_is_now():
    before, value, after = datetime.now(), canonical_value("today", "date"), datetime.now()
    assert before.date() <= datetime(**value).date() <= after.date()


@given(st.integers(0, 10**6), st.sampled_from(["time", "money", "count"]))
def test_made_up_values_can_be_read(seed, slot_type):
    assert canonical_value(make_value(slot_type, random.Random(seed)), slot_type, WEDNESDAY) is not None


WORDS = [
    "0",
    "31",
    "99999999999",
    "²",
    "last",
    "next",
    "years",
    "ago",
    "feb",
    "friday",
    "to",
    "1/1",
    "hours",
    "easter",
    "£",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=5), st.sampled_from(SLOT_TYPES))
def test_any_text_gives_a_value_or_none(words, slot_type):
    assert isinstance(canonical_value(" ".join(words), slot_type, WEDNESDAY), dict | int | str | None)
