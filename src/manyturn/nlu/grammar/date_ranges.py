"""Ranges of days: "12-15 April", "since Monday", "the last 3 days"."""

from datetime import date, datetime, timedelta

from manyturn.nlu.grammar.calendar import ONE_DAY, Dates, Shift, Span, midnight, range_ends, starting
from manyturn.nlu.grammar.days import TODAY
from manyturn.nlu.grammar.lengths import MINUTES_IN_DAY, WEEK, YEAR, Length
from manyturn.nlu.grammar.named_periods import LAST_ONE
from manyturn.nlu.grammar.parser import alias, phrases, rule

alias("range_end", "on? <date_point>")


@rule("date_range", "<_from>? <start:range_end> <_to> <end:range_end> inclusive?")
@rule("date_range", "between <start:range_end> and|&|to|- <end:range_end> inclusive?")
def _date_range(start: Dates, end: Dates) -> Dates:
    def locate(now: datetime) -> Span | None:
        first, last = range_ends(start, end, now)
        return Span(first.first, last.last) if first and last else None

    return Dates(locate)


@rule("date_range", "<_from>? <start:day_of_month> <_to> <end:day_of_month> in <month>")
@rule("date_range", "between <start:day_of_month> and <end:day_of_month> in <month>")
@rule("date_range", "<month> from <start:day_of_month> <_to> <end:day_of_month>")
@rule("date_range", "<month> between <start:day_of_month> and <end:day_of_month>")
def _days_of_month(start: Dates, end: Dates, month: Dates) -> Dates:
    return _date_range(start.within(month), end)


@rule("date_range", "<_from>? <month:month_name> <start:day_of_month> <_to> <end:day_of_month> of|in? <year>")
@rule("date_range", "between <month:month_name> <start:day_of_month> and <end:day_of_month> of|in? <year>")
def _days_of_month_and_year(start: Dates, end: Dates, month: Dates, year: Dates) -> Dates:
    return _days_of_month(start, end, month.within(year))


@rule("date_range", "since <start:range_end>", "<start:current_unit> to date")
@rule("date_range", "so far this <start:current_unit>", "this <start:current_unit> so far")
def _since(start: Dates) -> Dates:
    return _date_range(start.most_recent(), TODAY)


@rule("date_range", "<start:plain_day> and|& <end:plain_day>")
def _two_days_running(start: Dates, end: Dates) -> Dates:
    return _date_range(start, end).then(lambda span: span if span.last - span.first == ONE_DAY else None)


@rule("date_range", "rest|remainder of <period:whole_period>", "remaining <period:current_unit>")
def _rest_of(period: Dates) -> Dates:
    def locate(now: datetime) -> Span | None:
        span = period.span(now)
        return Span(now.date(), span.last) if span and span.first <= now.date() <= span.last else None

    return Dates(locate)


@rule("date_range", "for? <length> starting|beginning|commencing on|from? <start:day>")
@rule("date_range", "<_from>? <start:day> for <length>", "for? <length> from <start:day>")
def _start_and_length(start: Dates, length: Length) -> Dates:
    return start.pinned().then(lambda span: Span(span.first, length.after(midnight(span.first)).date()))


@rule("date_range", "<position> <length> of|in <period:whole_period>")
def _first_or_last_days(position: int, length: Length, period: Dates) -> Dates | None:
    def cut(span: Span) -> Span | None:
        if position == LAST_ONE:
            part = Span(length.times(-1).after(midnight(span.last + ONE_DAY)).date(), span.last)
        else:
            part = starting(span.first, length)
        return part if span.first <= part.first <= part.last <= span.last else None

    return period.then(cut) if position in (1, LAST_ONE) else None


@rule("date_range", "<digits> s")
def _decade(digits: str) -> Dates | None:
    # "The 1900s" may be a century.
    if len(digits) != 4 or not digits.endswith("0") or digits.endswith("00"):
        return None
    return Dates(lambda _: starting(date(int(digits), 1, 1), YEAR.times(10)))


phrases("rolling_unit", {"fortnight": WEEK.times(2)})


@rule("days_from_now", "<shift> <length>", "<shift> <length:rolling_unit>")
def _days_from_now(shift: Shift, length: Length) -> Dates | None:
    if length.in_minutes() < MINUTES_IN_DAY or shift is Shift.THIS:
        return None
    if shift is Shift.LAST:
        return Dates(lambda now: Span(length.times(-1).after(now).date(), now.date()))
    return Dates(lambda now: Span(now.date() + timedelta(1), length.after(now).date()))
