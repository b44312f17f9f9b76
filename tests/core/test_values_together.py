import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.nlu.ontology import type_from_name
from manyturn.nlu.values import SlotSpan, resolve_slots

SATURDAY = datetime(2027, 1, 2, 9, 0)


def resolved(marked, now=SATURDAY):
    """The values of an utterance whose slots are marked `[text](slot)`, with dates as ISO and times as HH:MM."""
    text, spans = "", []
    for before, span, slot in re.findall(r"([^[]*)(?:\[(.*?)\]\((\w+)\))?", marked):
        text += before + span
        if slot:
            spans.append(SlotSpan(slot, type_from_name(slot), len(text) - len(span), len(text)))
    values = resolve_slots(text, spans, now)
    assert resolve_slots(text, spans[::-1], now) == values[::-1]
    return " ".join(map(written, values))


def written(value):
    if not isinstance(value, dict):
        return str(value)
    return "{hour:02}:{minute:02}".format(**value) if "hour" in value else "{year}-{month:02}-{day:02}".format(**value)


@pytest.mark.parametrize(
    ("utterance", "values"),
    [
        ("Book [2](rooms) rooms from [March 10](date_from) to [14](date_to)", "2 2027-03-10 2027-03-14"),
        ("I need a room from [3rd](date_from) to [7th of May](date_to)", "2027-05-03 2027-05-07"),
        ("I'd like to stay from [Friday](date_from) to [Sunday](date_to)", "2027-01-08 2027-01-10"),
        ("between the [28th](date) and the [3rd of May](date)", "2027-04-28 2027-05-03"),
        ("[30 December](date)-[2nd](date)", "2026-12-30 2027-01-02"),
        ("[15 December](date)-[2nd](date)", "2027-12-15 2028-01-02"),
        ("in on [6/10](date), and the party is on [6/15](date)", "2027-06-10 2027-06-15"),
        ("arriving [28 June](arrival_date), leaving the [2nd](departure_date)", "2027-06-28 2027-07-02"),
        ("leaving [3 June](departure_date), landing on the [3rd](arrival_date)", "2027-06-03 2027-06-03"),
        ("the [3rd](date) or [4th of June](date)", "2027-06-03 2027-06-04"),
        ("[30 May](date) or the [1st](date)", "2027-05-30 2027-06-01"),
        ("I was charged £20 on [Monday](date)", "2026-12-28"),
        ("I paid for a room on [Monday](date)", "2027-01-04"),
        ("what if I paid on [Monday](date)", "2027-01-04"),
        ("make it [an hour later](time)", "None"),
        ("can we come [a day earlier](date)", "None"),
        ("[later today](date)", "2027-01-02"),
        ("out on the [7th](check_out_date), in on [3 May](check_in_date)", "2027-05-07 2027-05-03"),
        ("from [1 December](date_from) until [yesterday](date_to)", "2026-12-01 2027-01-01"),
        ("from [Monday](date_from) to [20 January](date_to)", "2027-01-04 2027-01-20"),
        ("from [Sunday](date_from) to [Friday next week](date_to)", "2027-01-03 2027-01-08"),
        ("[Monday](date_from) to [Friday of the week after next](date_to)", "2027-01-11 2027-01-15"),
        ("in on [Monday](date_from), out on [Friday of the week after next](date_to)", "2027-01-04 2027-01-15"),
        ("from [May](date_from) to [June](date_to)", "2027-05-01 2027-06-30"),
        ("from [3 May](date_from) until [3 days later](date_to)", "2027-05-03 2027-05-06"),
        ("from [tomorrow](date_from) to [yesterday](date_to)", "2027-01-03 None"),
        ("from [whenever](date_from) to [Sunday](date_to)", "None 2027-01-03"),
        ("payments since [Monday](date_from)", "2026-12-28"),
        ("move it from [20 May](date) to the [15th](date)", "2027-05-20 2027-05-15"),
        ("change [Friday](date) to [Thursday](date)", "2027-01-08 2027-01-07"),
        ("cancel [Friday](date) and book [Sunday](date)", "2027-01-08 2027-01-03"),
        ("Dinner for [two](people) at [8](time) tonight", "2 20:00"),
        ("A table for [tonight](date), say [7:30](time)", "2027-01-02 19:30"),
        ("lunch at [1](time) and dinner at [8](time)", "13:00 20:00"),
        ("Friday night at [9](time)", "21:00"),
        ("between [7](time_from) and [9](time_to) tonight", "19:00 21:00"),
        ("from [11](time_from) to [1](time_to) tonight", "23:00 01:00"),
        ("from [7](time_from) to [9pm](time_to)", "19:00 21:00"),
        ("starting at [9](time_from) and finishing at [5](time_to)", "09:00 17:00"),
        ("move it from [7pm](time) to [6](time)", "19:00 18:00"),
        ("Good evening, a taxi at [8](time) please", "08:00"),
        ("one night, arriving at [11](time)", "11:00"),
        ("I arrive tonight, wake me at [7](time)", "07:00"),
        ("I arrive tonight. A taxi at [7](time) tomorrow please", "07:00"),
        ("check in tonight and check out at [10](time)", "10:00"),
        ("in at [3pm](check_in_time), out at [11](check_out_time)", "15:00 11:00"),
        ("[08:00](time), I'll confirm tonight", "08:00"),
        ("nothing here", ""),
    ],
)
def test_slots_settle_each_other(utterance, values):
    assert resolved(utterance) == values


ENDS = ["Friday", "Sunday", "3rd", "31st", "7 May", "29 Feb", "May", "tomorrow", "last week", "Easter", "the weekend"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(ENDS), st.sampled_from(ENDS), st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)))
def test_a_range_is_in_order(start, end, now):
    first, last = resolved(f"from [{start}](date_from) to [{end}](date_to)", now).split()
    if last == "None":
        assert end in ("tomorrow", "last week")
    else:
        assert first <= last
