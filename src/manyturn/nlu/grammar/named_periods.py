"""The named parts of the calendar: years, months, quarters, seasons, weeks and their days."""

from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta, weekdays

from manyturn.nlu.grammar.calendar import (
    Dates,
    Shift,
    Span,
    calendar_unit,
    midnight,
    one_day,
    starting,
)
from manyturn.nlu.grammar.lengths import DAY, MONTH, QUARTER, WEEK, YEAR, Length
from manyturn.nlu.grammar.parser import alias, constant, filler, phrases, rule

LAST_ONE = -1

_MONDAY, _THURSDAY, _SATURDAY, _SUNDAY = 0, 3, 5, 6
WEEKDAYS = "monday|mon tuesday|tue|tues wednesday|wed|weds thursday|thu|thur|thurs friday|fri saturday|sat sunday|sun"
_MONTHS = (
    "january|jan february|feb|febuary march|mar april|apr may june|jun july|jul august|aug september|sep|sept "
    "october|oct november|nov december|dec"
)
# The month and day on which each starts and ends. They overlap a little, as in NLU++.
_SEASONS = {
    "spring": ((3, 20), (6, 22)),
    "summer": ((6, 21), (9, 24)),
    "autumn|fall": ((9, 23), (12, 22)),
    "winter": ((12, 21), (3, 21)),
}
UNITS_AHEAD = {Shift.LAST: -1, Shift.THIS: 0, Shift.COMING: 1, Shift.NEXT: 1}
_YEARS = range(1500, 2200)
# Two digits from here on are a year of the last century.
_CENTURY_PIVOT = 50

phrases("weekday_number", {names: number for number, names in enumerate(WEEKDAYS.split())})
phrases("month_number", {names: number for number, names in enumerate(_MONTHS.split(), start=1)})
phrases(
    "shift",
    {
        "last|previous|prev|past|this past|this last|prior|preceding": Shift.LAST,
        "this|current|present": Shift.THIS,
        "coming|this coming|upcoming|this upcoming|following|forthcoming": Shift.COMING,
        "next|nxt|this next": Shift.NEXT,
    },
)
phrases("two_away", {"after next": 1, "before last": -1})
phrases("position", {"last|final": LAST_ONE})
alias("position", "<ordinal>")


def _calendar_units(symbol: str, words: str, unit: Length) -> None:
    """Define "this month", "next month" and "the month after next", or their like for another unit."""

    def units_away(count: int) -> Dates:
        return Dates(lambda now: calendar_unit(unit, unit.times(count).after(now).date()))

    rule(symbol, f"<shift> calendar? {words}")(lambda shift: units_away(UNITS_AHEAD[shift]))
    rule(symbol, f"{words} <two_away>")(lambda two_away: units_away(2 * two_away))
    constant("current_unit", units_away(0), words)


_calendar_units("week", "week|wk", WEEK)
_calendar_units("month", "month", MONTH)
_calendar_units("quarter", "quarter|qtr", QUARTER)
_calendar_units("year", "year|yr", YEAR)

# Years


def full_year(digits: str) -> int | None:
    """The year that two or four `digits` stand for, if any."""
    if len(digits) == 2:
        return int(digits) + (1900 if int(digits) >= _CENTURY_PIVOT else 2000)
    return int(digits) if len(digits) == 4 and int(digits) in _YEARS else None


@rule("year_number", "<digits>")
def _four_digit_year(digits: str) -> int | None:
    return full_year(digits) if len(digits) == 4 else None


@rule("year_number", "' <digits>")
@rule("short_year", "<digits>")
def _two_digit_year(digits: str) -> int | None:
    return full_year(digits) if len(digits) == 2 else None


@rule("year_number", "<century:two_digit_words> <rest:spoken_pair>")
@rule("year_number", "<century:teens> hundred", "<century:teens> hundred and? <rest:small_words>")
def _spoken_year(century: int, rest: int = 0) -> int | None:
    return 100 * century + rest if 100 * century + rest in _YEARS else None


@rule("year_number", "two thousand", "two thousand and? <rest:small_number>")
def _two_thousand(rest: int = 0) -> int:
    return 2000 + rest


@rule("year", "year? <year_number>")
def year_dates(year_number: int) -> Dates:
    """The days of the year `year_number`."""
    return Dates(lambda _: starting(date(year_number, 1, 1), YEAR))


def _in_year(symbol: str, yearly: str) -> None:
    """Let something that comes every year stand alone, or with a year, or after "next" or "last"."""
    alias(symbol, f"<{yearly}>")
    rule(symbol, f"<dates:{yearly}> of|in|-|/? <outer:year>", f"<outer:year> in|on|-|/? <dates:{yearly}>")(_within)
    rule(symbol, f"<shift> <dates:{yearly}>")(_shifted)
    rule(symbol, f"<dates:{yearly}> <two_away>")(_two_away)


def _within(dates: Dates, outer: Dates) -> Dates:
    return dates.within(outer)


@rule("weekend", "<shift> <dates:weekend_name>")
@rule("weekday_in_week", "<shift> <dates:weekday>", "<dates:weekday> <shift:trailing_shift>")
@rule("shifted_month", "<shift> <dates:month_name>")
def _shifted(dates: Dates, shift: Shift) -> Dates:
    return dates.shifted(shift)


@rule("weekend", "<dates:weekend_name> <two_away>")
@rule("weekday_in_week", "<dates:weekday> <two_away>")
def _two_away(dates: Dates, two_away: int) -> Dates:
    one_away = dates.shifted(Shift.NEXT if two_away > 0 else Shift.LAST)
    return one_away.then(lambda span: one_away.span(midnight(span.first)))


_in_year("month", "month_name")
_in_year("quarter", "quarter_name")
_in_year("season", "season_name")
_in_year("holiday", "holiday_name")
_in_year("month_and_day", "yearly_day")

# Months, quarters and seasons


def _months(first_month: int, length: Length) -> Dates:
    return Dates(lambda now: starting(date(now.year, first_month, 1), length), YEAR)


@rule("month_name", "<month_number>", "month of <month_number>")
def month_dates(month_number: int) -> Dates:
    """The days of the month `month_number`, in any year."""
    return _months(month_number, MONTH)


@rule("month", "<month:small_number> /|- <year_number>", "<year_number> /|- <month:small_number>")
def _month_in_digits(month: int, year_number: int) -> Dates | None:
    return month_dates(month).within(year_dates(year_number)) if 1 <= month <= 12 else None


@rule("month", "<position> month of|in <year>")
def _month_of_year(position: int, year: Dates) -> Dates | None:
    return month_dates(12 if position == LAST_ONE else position).within(year) if position <= 12 else None


@rule("quarter_name", "q <number:small_number>", "<number:ordinal> quarter|qtr", "<number:small_number> q")
def _quarter(number: int) -> Dates | None:
    return _months(3 * number - 2, QUARTER) if 1 <= number <= 4 else None


@rule("quarter", "last|final quarter of|in <year>")
def _last_quarter(year: Dates) -> Dates:
    return _months(10, QUARTER).within(year)


@rule("quarter_name", "h <number:small_number>", "<number:ordinal> half")
def _half_year(number: int) -> Dates | None:
    return _months(6 * number - 5, QUARTER.times(2)) if number in (1, 2) else None


def _season(start: tuple[int, int], end: tuple[int, int]) -> Dates:
    years_on = 1 if end < start else 0
    return Dates(lambda now: Span(date(now.year, *start), date(now.year + years_on, *end)), YEAR)


phrases("season_name", {names: _season(*ends) for names, ends in _SEASONS.items()})

# Weeks and weekends


@rule("weekday", "<weekday_number>")
def weekday_dates(weekday_number: int) -> Dates:
    """The day of any week that has `weekday_number`, from 0 for Monday."""
    return Dates(lambda now: one_day(now.date() + timedelta(weekday_number - now.weekday())), WEEK)


def _weekend_from(saturday: Span) -> Span:
    return starting(saturday.first, DAY.times(2))


def _week_around(day: Span) -> Span:
    return calendar_unit(WEEK, day.first)


_WEEKEND = weekday_dates(_SATURDAY).then(_weekend_from)
constant("weekend_name", _WEEKEND, "weekend|wknd|wkend", "week end")
alias("weekend", "<weekend_name>")
alias("month_or_longer", "<month>", "<quarter>", "<year>")
constant("month_or_longer", Dates(lambda now: calendar_unit(MONTH, now.date()), MONTH), "month")
constant("month_or_longer", Dates(lambda now: calendar_unit(YEAR, now.date()), YEAR), "year")
phrases("trailing_shift", {"last|gone|just gone": Shift.LAST, "next|coming": Shift.COMING})


@rule("weekday_in_week", "<weekday> of|in? <week>", "<week> on|s? <weekday>", "<weekday> of? <week:weekend>")
def _weekday_in_week(weekday: Dates, week: Dates) -> Dates:
    return replace(weekday.within(week.pinned()), names_week=True)


@rule("weekday_in_month", "<position> <weekday_number> of|in <outer:month_or_longer>")
def _nth_weekday(position: int, weekday_number: int, outer: Dates) -> Dates:
    def find(span: Span) -> Span | None:
        edge = span.last if position == LAST_ONE else span.first
        day = edge + relativedelta(weekday=weekdays[weekday_number](position))
        return one_day(day) if day <= span.last else None

    # Only the next May is searched for a fifth Monday.
    return (outer.pinned() if position > 4 else outer).then(find)


@rule("week", "<position> week of|in <outer:month_or_longer>")
def _nth_week(position: int, outer: Dates) -> Dates:
    """As in ISO 8601, a week belongs where its Thursday does."""
    return _nth_weekday(position, _THURSDAY, outer).then(_week_around)


@rule("week", "<position> full? week of|in <outer:month_or_longer>")
def _nth_full_week(position: int, outer: Dates) -> Dates:
    """Others count only full weeks. Where the two ways disagree, the span is not read."""
    return _nth_weekday(position, _SUNDAY if position == LAST_ONE else _MONDAY, outer).then(_week_around)


@rule("week", "week|wk number|no|#? <number:small_number>", "week|wk <number:small_number> of|in? <year>")
def _numbered_week(number: int, year: Dates | None = None) -> Dates | None:
    this_year = Dates(lambda now: calendar_unit(YEAR, now.date()))
    return _nth_week(number, year or this_year) if number else None


@rule("weekend", "<position> weekend of|in <outer:month_or_longer>")
def _nth_weekend(position: int, outer: Dates) -> Dates:
    return _nth_weekday(position, _SATURDAY, outer).then(_weekend_from)


alias("named_day", "<month_and_day>", "<holiday>", "<day_of_month>")


@rule("week", "week of <day:named_day>")
def _week_of(day: Dates) -> Dates:
    def week(span: Span) -> Span | None:
        # A Sunday ends a British week and starts an American one.
        return None if span.first.weekday() == _SUNDAY else _week_around(span)

    return day.pinned().then(week)


filler("_week_from", "week commencing|week beginning|week starting|week beginning on|week starting on|w/c")


@rule("week", "<_week_from> <weekday_number>? <day:named_day>")
def _week_from(day: Dates, weekday_number: int | None = None) -> Dates:
    return replace(day, weekday=weekday_number).pinned().then(lambda span: starting(span.first, WEEK))


@rule("weekend", "weekend of <day:named_day>", "<day:holiday> weekend")
def _weekend_of(day: Dates) -> Dates:
    def nearest_weekend(span: Span) -> Span | None:
        # A Monday belongs to the weekend before it.
        return _WEEKEND.locate(midnight(span.first - timedelta(1)))

    return day.pinned().then(nearest_weekend)


alias("named_period", "<week>", "<weekend>", "<month>", "<quarter>", "<season>", "<year>")
alias("whole_period", "<named_period>", "<current_unit>")
