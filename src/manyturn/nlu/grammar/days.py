"""Single days: "3 May", "2027-05-03", "the end of the month", "a week on Friday"."""

from dataclasses import replace
from datetime import datetime, timedelta

from manyturn.nlu.grammar.calendar import (
    Dates,
    Shift,
    Span,
    day_if_real,
    midnight,
    offset_from_now,
    one_day,
)
from manyturn.nlu.grammar.lengths import DAY, MONTH, WEEK, Length
from manyturn.nlu.grammar.named_periods import (
    LAST_ONE,
    UNITS_AHEAD,
    WEEKDAYS,
    full_year,
    month_dates,
    weekday_dates,
    year_dates,
)
from manyturn.nlu.grammar.parser import alias, filler, phrases, rule

TODAY, TOMORROW, YESTERDAY = (offset_from_now(DAY.times(days)) for days in (0, 1, -1))

# Days of the month


@rule("day_of_month", "<number:ordinal>", "<number:small_number>")
@rule("ordinal_day", "<number:ordinal>")
def _day_of_month(number: int) -> Dates | None:
    return Dates(lambda now: day_if_real(now.year, now.month, number), MONTH) if 1 <= number <= 31 else None


@rule("yearly_day", "<dates:day_of_month> of|-|/? <outer:month_name>", "<dates:ordinal_day> in <outer:month_name>")
@rule("yearly_day", "<outer:month_name> -|/? <dates:day_of_month>")
@rule("month_and_day", "<dates:day_of_month> of|in? <outer:shifted_month>")
@rule("month_and_day", "<outer:shifted_month> on? <dates:day_of_month>")
def _day_in_month(dates: Dates, outer: Dates) -> Dates:
    return replace(dates.within(outer), may_have_just_gone=True)


alias("month_and_day", "<day_of_month> of month")


@rule("shifted_month", "<shift> month")
def _month_away(shift: Shift) -> Dates:
    return offset_from_now(MONTH.times(UNITS_AHEAD[shift]))


@rule("month_and_day", "<day:day_of_month> of|-|/? <month:month_name> -|/? <short_year>")
@rule("month_and_day", "<month:month_name> -|/ <day:day_of_month> -|/ <short_year>")
@rule("month_and_day", "<month:month_name> <day:ordinal_day> <short_year>")
def _with_short_year(day: Dates, month: Dates, short_year: int) -> Dates:
    return day.within(month).within(year_dates(short_year))


@rule("month_and_day", "<first:digits> /|- <second:digits>")
@rule("month_and_day", "<first:digits> /|-|\\ <second:digits> /|-|\\ <third:digits>")
def _in_digits(first: str, second: str, third: str | None = None) -> Dates | None:
    """Day first, unless the year is, or only the American order makes a date."""
    if len(first) == 4 and third:
        return _day_month_year(third, second, first)
    british, american = _day_month_year(first, second, third), _day_month_year(second, first, third)
    if british:
        return replace(british, if_month_first=american)
    return replace(american, is_month_first=True) if american else None


def _day_month_year(day: str, month: str, year: str | None) -> Dates | None:
    day_of_month = _day_of_month(int(day))
    if not day_of_month or not 1 <= int(month) <= 12 or len(day) > 2 or len(month) > 2:
        return None
    yearly = _day_in_month(day_of_month, month_dates(int(month)))
    if not year:
        return yearly
    year_number = full_year(year)
    return yearly.within(year_dates(year_number)) if year_number else None


@rule("month_and_day", "<dotted_digits>")
def _with_dots(dotted_digits: tuple[str, ...]) -> Dates | None:
    return _in_digits(*dotted_digits) if len(dotted_digits) == 3 else None


@rule("date_point", "<dotted_digits>")
def _with_one_dot(dotted_digits: tuple[str, ...]) -> Dates | None:
    """Beside a day, "3.30" would be a time."""
    return _in_digits(*dotted_digits) if len(dotted_digits) == 2 else None


@rule("month_and_day", "<first:digits> /|-? <second:digits> <third:digits>")
def _with_spaces(first: str, second: str, third: str) -> Dates | None:
    return _in_digits(first, second, third) if 4 in (len(first), len(third)) else None


@rule("month_and_day", "<digits>")
def _run_together(digits: str) -> Dates | None:
    return _in_digits(digits[:4], digits[4:6], digits[6:]) if len(digits) == 8 else None


@rule("weekday_and_date", "<weekday_number> -? <day:month_and_day>", "<day:month_and_day> <weekday_number>")
@rule("weekday_and_date", "<weekday_number> <day:day_of_month>", "<day:near_day> <weekday_number>")
def _on_weekday(weekday_number: int, day: Dates) -> Dates:
    if day.cycle == MONTH:
        day = day.then(lambda span: span if span.first.weekday() == weekday_number else None)
    return replace(day, weekday=weekday_number)


@rule("weekday_and_date", "<said:weekday_in_week> <day:month_and_day>", "<said:weekday_in_week> <day:ordinal_day>")
@rule("weekday_and_date", "<said:near_day> <day:month_and_day>", "<said:near_day> <day:ordinal_day>")
def _said_twice(said: Dates, day: Dates) -> Dates:
    def locate(now: datetime) -> Span | None:
        span = said.span(now)
        return span if span and span == day.span(midnight(span.first)) else None

    return Dates(locate)


@rule("day_in_period", "<position> day of|in <outer:whole_period>")
def _nth_day(position: int, outer: Dates) -> Dates:
    def find(span: Span) -> Span | None:
        day = span.last if position == LAST_ONE else span.first + timedelta(position - 1)
        return one_day(day) if day <= span.last else None

    return outer.then(find)


phrases("edge", {"start|beginning": 1, "end": LAST_ONE})


@rule("edge_day", "<position:edge> of? <outer:whole_period>")
def _edge(position: int, outer: Dates) -> Dates:
    return _nth_day(position, outer.pinned())


# Days counted from another

phrases(
    "near_day",
    {
        "today|2day|tdy|this day|later today|earlier today|later on today": TODAY,
        "tomorrow|tommorow|tommorrow|tomorow|tomoz|tmrw|tmr|tmw|tomo|2moro|2morrow": TOMORROW,
        "yesterday|yday|previous day|last day|past day|day before": YESTERDAY,
        "day after next|overmorrow": offset_from_now(DAY.times(2)),
        "next day|following day|day after": replace(TOMORROW, follows_start=True),
    },
)


@rule("counted_day", "in|after <length> time?", "<length> <direction:from_now>", "in <length> from now")
@rule("offset_day", "now|today <direction:plus_or_minus> <length>", "+ <length>")
def _from_now(length: Length, direction: int = 1) -> Dates:
    return offset_from_now(length.times(direction))


@rule("counted_day", "<length> later")
def _later(length: Length) -> Dates:
    return replace(offset_from_now(length), follows_start=True)


phrases("one_unit", {"day": DAY, "night": DAY})


@rule("offset_day", "in? <length> <direction:before_or_after> <day:plain_day>")
@rule("counted_day", "<length:one_unit> <direction:before_or_after> <day:plain_day>")
@rule("offset_day", "<length> on? <day:near_day_ahead>", "<length> on <day:weekday>", "<day:weekday> in <length> time?")
@rule("offset_day", "<day:near_day> in <length> time?", "<day:near_day_ahead> <length:week_or_two>")
@rule("offset_day", "<day:weekday> <length:week_or_two>", "<day:weekday> <length> from now")
@rule("offset_day", "<length> <direction:from_now> <day:near_day>")
def _from_day(length: Length, day: Dates, direction: int = 1) -> Dates | None:
    return day.moved(length.times(direction)) if length.in_minutes() >= DAY.minutes else None


phrases("week_or_two", {"week": WEEK, "fortnight": WEEK.times(2)})
phrases("near_day_ahead", {"today": TODAY, "tomorrow": TOMORROW})


@rule("offset_day", "<weekday> <count:unit_count> week|weeks ago")
def _weekday_weeks_ago(weekday: Dates, count: int) -> Dates:
    return weekday.within(offset_from_now(WEEK.times(-count)))


phrases("plural_weekday", {f"{name.split('|')[0]}s": weekday_dates(day) for day, name in enumerate(WEEKDAYS.split())})


@rule("offset_day", "<count:ordinal>? <weekday> <direction:before_or_after> <day:plain_day>")
@rule("offset_day", "<count:small_number> <weekday:plural_weekday> <direction:before_or_after> <day:plain_day>")
@rule("offset_day", "<count:small_number> <weekday:plural_weekday> <direction:from_now>")
def _weekday_beside(weekday: Dates, direction: int, day: Dates = TODAY, count: int = 1) -> Dates:
    nearest = weekday.shifted(Shift.COMING if direction > 0 else Shift.LAST)
    first = day.pinned().then(lambda span: nearest.span(midnight(span.first)))
    return first.moved(WEEK.times(direction * (count - 1)))


@rule("offset_day", "<_this_time> <shift> <unit>")
def _this_time(shift: Shift, unit: Length) -> Dates:
    return offset_from_now(unit.times(UNITS_AHEAD[shift]))


filler("_this_time", "this time|same time|this day|same day|today")
alias("plain_day", "<near_day>", "<weekday>", "<weekday_in_week>", "<weekday_in_month>", "<weekday_and_date>")
alias("plain_day", "<month_and_day>", "<ordinal_day>", "<holiday>", "<day_in_period>")
alias("day", "<plain_day>", "<counted_day>", "<offset_day>")
