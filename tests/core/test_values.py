import json
import random
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.errors import ManyturnError
from manyturn.nlu.grammar import parser
from manyturn.nlu.values import MAX_CHARACTERS, SLOT_TYPES, canonical_value, clock_time, whole_number

WEDNESDAY = datetime(2027, 3, 10, 9, 0)
FAULTS = [json.loads(line) for line in Path(__file__).with_name("values.jsonl").read_text("utf-8").splitlines()]

DATES = {
    "2027-03-10": "today|this morning|tonight|now|this Wednesday|today, March 10|later today",
    "2027-03-11": "tomorrow|tmrw|Thursday|on Thurs.|tomorrow🙏|tomorrow at 7|the 11th|11|tomorrow from 9 to 11am",
    "2027-03-12": "the day after tomorrow|this Friday the 12th|in 48 hours|in a couple of days|2027-03-12T09:00:00Z",
    "2027-03-17": "Wednesday|a week today|wed 17/3|this time next week|now + 1 week",
    "2027-03-19": "next Friday|Friday week|a week on Friday|next week on Friday|3 days from Tuesday"
    "|two Fridays from now",
    "2027-03-08": "last Monday early morning|Monday this week|the day before yesterday"
    "|Monday 8 March|Monday the 8th|since Monday",
    "2027-03-05": "March 5th|5/3|5 March",
    "2028-02-14": "14 Feb|Valentine's",
    "2027-03-26": "Friday after next|Good Friday|the last Friday of the month",
    "2027-03-31": "end of the month|the last day of March|31st",
    "2027-04-03": "03/04|3-4-27|3.4.2027|2027/04/03|20270403|3rd of next month|3-Apr-27|April the third|2027 Apr 3",
    "2027-04-22": "4/22|04/22/2027|April twenty-second|Thu Apr 22 10:00:00 2027",
    "2027-05-01": "May|in May|next May|beginning of May|May 2027|05/2027",
    "2027-08-13": "Friday the 13th",
    "2027-11-25": "Thanksgiving|the fourth Thursday in November",
    "2027-12-24": "Christmas Eve|the night before Christmas",
    "2027-12-31": "New Year's Eve|the Friday after Xmas|end of the year",
    "2027-01-01": "this January|last January|2027|Q1",
    "2028-01-09": "Jan 9|9 January next year|Jan 9 '28",
    "2028-02-29": "29 Feb",
    "1976-07-04": "July 4th, nineteen seventy-six|4/7/76",
    "2026-01-10": "1 year 2 months ago|fourteen months back|2 months and a year ago",
    None: "31st of February|29 Feb 2027|13/13|whenever|the other day|mid May|3 weeks|2m ago|Friday or Saturday"
    "|not Friday|before Friday|12-15 April|Monday 20 May 2027|9999 years ago|fifth Monday of April|Mother's Day|",
}
TIMES = {
    "19:00": "7pm|7 P.M.|7 o'clock in the evening|evening 7|1900 hours|19h|tonight at 7|7 tonight|7ish pm"
    "|Friday night at 7",
    "07:00": "7|seven|around 7|sevenish|at 7 sharp|oh seven hundred|7 in the morning|May 5 at 7",
    "07:30": "7:30|7.30|0730|half seven|half past 7|seven thirty|an hour and a half ago|7:30:15 am",
    "17:45": "quarter to six in the evening|545pm|a quarter of 6 pm|15 minutes before 18:00",
    "12:00": "noon|12 pm|12|twelve o'clock lunchtime",
    "00:00": "midnight|12 am|12 at night|24:00|12 midnight",
    "03:00": "3 at night|3 tonight",
    "08:59": "20 seconds ago",
    "09:30": "in half an hour|30 mins from now|in 30m",
    None: "99:99|7:5|16 a.m.|7pm in the morning|7 or 8|9 to 5|after 7|morning|in 2 days|3pm EST|3 noon|7-9pm",
}
COUNTS = {
    0: "none|no kids|zero",
    1: "a|my wife's sister|just me|a double room|my 5 year old son|the little one"
    "|a really spacious room|a 2 bed room|I'm travelling alone",
    2: "my wife and I|a couple|the two of us|2 kids aged 5 and 7|two large pizzas"
    "|I'm bringing my son|both of us|my parents",
    4: "a couple and 2 kids|2 adults 2 children|me, my wife and our 2 kids|family of four|me plus 3"
    "|two couples|3 plus me|4 star|4 including me",
    10: "ten of us|about 10|10ish|a table for ten",
    6: "half a dozen",
    1200: "1,200|1 200|twelve hundred|1.2k|one thousand two hundred",
    250_000: "two hundred and fifty thousand people|a quarter of a million|2.5 lakh",
    None: "several|a few|my kids|2 or 3|2-3|1.5|two thirds|2 rooms and 3 adults|a room for two"
    "|me, myself and I|3 gazillions"
    "|5 plus|1.000",
}
MONEY = {
    (1250.5, "GBP"): "£1,250.50|1250.50 GBP|gbp 1250.5|1,250 pounds 50|£1250 and 50p",
    (1234.5, "EUR"): "1.234,50 €|1 234,50 euros",
    (1.5, "USD"): "a dollar and a half|one dollar and fifty cents|US$1.50|about $1.50|$1.50/hr",
    (5, "CAD"): "$5 CAD|C$5|five Canadian dollars",
    (2e6, "CHF"): "CHF 2m|2 million Swiss francs",
    (0.5, "GBP"): "50p|fifty pence|£0.50p",
    (20, "ALL"): "20 ALL",
    (100, "THB"): "100 baht",
    (5000, "ambiguous"): "5k|five grand|5000 francs",
    None: "20 all|5 euros 20 pence|£5 euros|over £50|20 to 30 dollars|twelve fifty|3 shells|€1.000|£50p|pounds",
}
DATE_PERIODS = {
    "2027-05-05 2027-05-09": "5th to 9th of May|May 5-9|May 5-9, 2027|between 5 and 9 May|5/5 - 9/5|5 May for 4 nights",
    "2027-03-15 2027-03-19": "Mon-Fri|Monday to Friday next week|4 nights from Monday",
    "2027-03-15 2027-03-21": "next week|the week of the 17th|w/c 15 March|week 11",
    "2027-12-28 2028-01-03": "28 Dec to 3 Jan|28th to 3rd of January|Dec 28 - Jan 3 2028",
    "2027-01-01 2027-03-10": "from 1 Jan to today|since January|year to date|so far this year",
    "2027-06-10 2027-06-15": "6/10-6/15|6/10/27 to 6/15/27|10/6 - 15/6|Thu 6/10 to Tue 6/15",
    "2027-06-03 2027-06-03": "3 June to 3 June",
    "2027-03-08 2027-03-12": "8 March to 12 March",
    "2027-03-27 2027-03-28": "the weekend after next|Easter weekend|the last weekend in March",
    "2027-05-03 2027-05-09": "first week of May",
    "2027-03-07 2027-03-10": "the last 3 days|past few days",
    "2028-04-01 2028-06-30": "Q2 2028|second quarter of next year|April to June 2028",
    "2027-03-12 2027-03-13": "from Friday to the next day|Friday and Saturday",
    14: "two weeks|a fortnight|for 14 nights|15 days 14 nights",
    10.5: "a week and a half",
    "periodic": "every Monday|4th of each month|twice a week|weekends",
    "ambiguous": "lately|several days",
    # April 2027 starts on a Thursday, so people disagree about its first week.
    None: "banana|tomorrow to yesterday|first week of April|2-3 days|early May|5 business days|Monday and Friday"
    "|the week of March 14",
}
TIME_PERIODS = {
    "19:00 21:00": "7-9pm|from 7 to 9 tonight|between 7 and 9 in the evening|Friday 7pm to 9|for 2 hours from 7pm",
    "09:00 17:00": "9 to 5|9am-5pm|from now until 5",
    "22:00 02:00": "from 10pm to 2|10 to 2am",
    "06:00 09:00": "last 3 hours|since 6",
    "12:00 19:00": "tomorrow afternoon",
    90: "1.5 hours|an hour and a half|hour and a half|1h30|1 hour 30 minutes|90 mins",
    "periodic": "every hour",
    None: "banana|2-3 hours|after lunch|Monday early morning",
}


def day(text):
    parsed = date.fromisoformat(text)
    return {"day": parsed.day, "month": parsed.month, "year": parsed.year}


def clock(text):
    return {"hour": int(text[:2]), "minute": int(text[3:])}


def period(end, unit):
    def value(key):
        if key in ("periodic", "ambiguous"):
            return {"type": key}
        if isinstance(key, str):
            return {"type": "absolute", "from": end(key.split()[0]), "to": end(key.split()[1])}
        return {"type": "relative", unit: key}

    return value


TABLES = [
    ("date", DATES, day),
    ("end_date", {"2027-04-30": "April|next month", "2027-03-14": "this week|Sunday|through Sunday"}, day),
    ("time", TIMES, clock),
    ("count", COUNTS, int),
    ("money", MONEY, lambda key: {"amount": key[0], "currency": key[1]}),
    ("date_period", DATE_PERIODS, period(day, "days")),
    ("time_period", TIME_PERIODS, period(clock, "minutes")),
]
CASES = [
    (slot_type, text, None if key is None else value(key))
    for slot_type, table, value in TABLES
    for key, texts in table.items()
    for text in texts.split("|")
]
READABLE = [case for case in CASES if case[2] is not None]
WORDS = sorted({word for _, text, _ in CASES for word in text.split()} | {"0", "²", "1/0", "9" * 30})


@pytest.mark.parametrize(("slot_type", "text", "value"), CASES, ids=[f"{case[0]}: {case[1]}" for case in CASES])
def test_spans(slot_type, text, value):
    assert canonical_value(text, slot_type, WEDNESDAY) == value


@pytest.mark.parametrize("fault", FAULTS, ids=[fault["text"] for fault in FAULTS])
def test_spans_that_are_easily_misread(fault):
    assert canonical_value(fault["text"], fault["type"], WEDNESDAY) in fault["right"]


def test_text_is_its_own_value():
    assert canonical_value("Café Ré " * 100, "text") == "Café Ré " * 100


def test_an_unknown_type_is_refused():
    with pytest.raises(ManyturnError, match="slot type"):
        canonical_value("7", "clock")


def test_the_default_reference_is_now():
    before, value, after = datetime.now(), canonical_value("today", "date"), datetime.now()
    assert before.date() <= datetime(**value).date() <= after.date()


def test_a_span_past_the_limit_is_not_read():
    assert canonical_value("7".ljust(MAX_CHARACTERS), "count") == 7
    assert canonical_value("7".ljust(MAX_CHARACTERS + 1), "count") is None


@pytest.mark.parametrize(
    ("text", "time"),
    [
        *[("7pm", "19:00"), ("9:30", "09:30"), ("18 : 00", "18:00"), ("half past six", "06:30"), ("1730", "17:30")],
        *[(text, None) for text in ("around 7", "after 19:00", "in an hour", "Friday at 7", "7pm|8pm", "")],
    ],
)
def test_clock_time(text, time):
    assert clock_time(text) == time


@pytest.mark.parametrize(
    ("text", "number"), [("Ten", 10), ("0", 0), ("two dozen", 24), ("4.0", 4), ("4.5", None), ("me", None), ("", None)]
)
def test_whole_number(text, number):
    assert whole_number(text) == number


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.sampled_from(READABLE), st.from_regex(r"[b-z]{2}q[a-z]{1,4}s?", fullmatch=True), st.data())
def test_an_unknown_word_leaves_the_value_or_gives_none(case, unknown_word, data):
    slot_type, text, value = case
    words = text.split()
    words.insert(data.draw(st.integers(0, len(words))), unknown_word)
    assert canonical_value(" ".join(words), slot_type, WEDNESDAY) in (value, None)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=5), st.sampled_from(SLOT_TYPES), st.datetimes())
def test_any_text_gives_plain_json(words, slot_type, now):
    value = canonical_value(" ".join(words), slot_type, now)
    assert json.loads(json.dumps(value, allow_nan=False)) == value


@settings(derandomize=True, deadline=None)
@given(
    st.dates(date(1950, 1, 1), date(2049, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%y", "%A %d %B %Y", "%b %d, %Y", "%d-%b-%y", "%Y.%m.%d"]),
)
def test_a_written_date_is_read_back(written, layout):
    assert canonical_value(written.strftime(layout), "date", WEDNESDAY) == day(written.isoformat())


@settings(derandomize=True, deadline=None)
@given(st.times(), st.sampled_from(["%H:%M", "%H%M", "%I.%M %p", "%H:%M:%S"]))
def test_a_written_time_is_read_back(written, layout):
    assert clock_time(written.strftime(layout)) == written.strftime("%H:%M")


@pytest.mark.parametrize("slot_type", ["money", "count", "time_period"])
def test_made_up_values_can_be_read(slot_type):
    from manyturn.modeling.nlu.synthetic_values import make_value

    texts = [make_value(slot_type, random.Random(seed)) for seed in range(100)]
    assert [text for text in texts if canonical_value(text, slot_type, WEDNESDAY) is None] == []


def test_the_grammar_is_well_formed():
    assert parser.problems() == []


def test_a_broken_rule_is_reported(monkeypatch):
    monkeypatch.setattr(parser, "_DEFINITIONS", dict(parser._DEFINITIONS))
    parser.alias("first_mistake", "on <missing>")
    parser.rule("second_mistake", "<weekday> <year>?")(lambda weekday, year: year)
    assert [problem.split(":")[0] for problem in parser.problems()] == ["first_mistake", "second_mistake"]


def test_reading_a_date_imports_nothing_slow():
    code = (
        "import sys; from manyturn.nlu.values import canonical_value; canonical_value('Friday', 'date');"
        "print(sorted({'torch', 'numpy', 'babel'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
