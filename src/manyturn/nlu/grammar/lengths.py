"""Lengths of time: "half an hour", "2 weeks and 3 days", "1h30"."""

from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from manyturn.nlu.grammar.numbers import Number
from manyturn.nlu.grammar.parser import alias, filler, phrases, rule

MINUTES_IN_DAY = 24 * 60


class Length(NamedTuple):
    """A length of time. Months are kept apart because they differ in length."""

    months: Number = 0
    minutes: Number = 0

    def times(self, factor: Number) -> "Length":
        """This length multiplied by `factor`."""
        return Length(self.months * factor, self.minutes * factor)

    def plus(self, other: "Length") -> "Length":
        """The sum of this length and `other`."""
        return Length(self.months + other.months, self.minutes + other.minutes)

    def in_minutes(self) -> Number:
        """The whole length in minutes, taking a year as 365 days and a month as 30."""
        years, months = divmod(self.months, 12)
        return (365 * years + 30 * months) * MINUTES_IN_DAY + self.minutes

    def after(self, moment: datetime) -> datetime:
        """The time this long after `moment`, or before it if the length is negative."""
        whole_months = int(self.months)
        if whole_months:
            moment += relativedelta(months=whole_months)
        return moment + timedelta(days=float(30 * (self.months - whole_months)), minutes=float(self.minutes))


MINUTE, HOUR, DAY = Length(minutes=1), Length(minutes=60), Length(minutes=MINUTES_IN_DAY)
WEEK, MONTH, QUARTER, YEAR = DAY.times(7), Length(months=1), Length(months=3), Length(months=12)

phrases(
    "unit",
    {
        "second|seconds|sec|secs": MINUTE.times(Fraction(1, 60)),
        "minute|minutes|min|mins": MINUTE,
        "hour|hours|hr|hrs|h": HOUR,
        "day|days|d|night|nights|nite|nites": DAY,
        "week|weeks|wk|wks|w": WEEK,
        "fortnight|fortnights": WEEK.times(2),
        "month|months|mo|mos|mth|mths": MONTH,
        "quarter|quarters": QUARTER,
        "year|years|yr|yrs|y": YEAR,
        "decade|decades": YEAR.times(10),
        "century|centuries": YEAR.times(100),
    },
)
# NLU++ takes "a few" as three.
phrases("unit_count", {"few|a few": 3, "another": 1})
alias("unit_count", "another? <quantity>")
filler("_more", "more|extra|additional|further|full|whole|calendar|consecutive")


class _Part(NamedTuple):
    length: Length
    units: frozenset[Length]


@rule("length_part", "<unit_count> <_more>? <unit>", "<unit_count> <unit> and <fraction>")
def _count_of_units(unit_count: Number, unit: Length, fraction: Number = 0) -> _Part:
    return _Part(unit.times(unit_count + fraction), frozenset([unit]))


@rule("length_parts", "<first:length_part> and|&? <rest:length_parts>")
def _sum(first: _Part, rest: _Part) -> _Part | None:
    # In "an hour and a quarter" the quarter is of an hour.
    if first.units & rest.units or QUARTER in rest.units:
        return None
    return _Part(first.length.plus(rest.length), first.units | rest.units)


@rule("length_parts", "<hours:small_number> h|hr|hrs|hour|hours <minutes:small_number> m?")
def _hours_and_minutes(hours: int, minutes: int) -> _Part | None:
    return _Part(Length(minutes=60 * hours + minutes), frozenset([HOUR, MINUTE])) if minutes < 60 else None


alias("length_parts", "<length_part>")


@rule("length", "<unit> and a half")
def _one_and_a_half(unit: Length) -> Length:
    return unit.times(Fraction(3, 2))


@rule("length", "<_about>? <length_parts>")
def _length(length_parts: _Part) -> Length:
    return length_parts.length


@rule("short_length", "<length>")
def _short_length(length: Length) -> Length | None:
    """A length that can move a clock: whole days say nothing about the time."""
    return length if not length.months and length.minutes % MINUTES_IN_DAY else None


@rule("short_length", "<number> m")
def _minutes(number: Number) -> Length:
    """Of a date, "2m" could as well be months."""
    return MINUTE.times(number)


phrases("from_now", {"ago|back|earlier|before now|previously": -1, "from now|after now|hence|ahead|time": 1})
phrases("plus_or_minus", {"+|plus": 1, "-|minus": -1})
phrases("before_or_after", {"before|prior to|ahead of|earlier than": -1, "after|from|following|later than": 1})
