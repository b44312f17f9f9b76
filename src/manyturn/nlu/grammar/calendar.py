"""What words for dates mean: runs of days that are found from a reference time, and may recur."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import Enum
from typing import NamedTuple

from manyturn.nlu.grammar.lengths import DAY, MONTH, WEEK, YEAR, Length

ONE_DAY = timedelta(days=1)
# How many cycles a search covers: enough for "Friday the 13th" and for the 29th of February.
_CYCLES_SEARCHED = {WEEK: 2, MONTH: 14, YEAR: 8}
_A_FORTNIGHT = timedelta(days=14)
_ONE_MONTH, _THREE_MONTHS, _HALF_A_YEAR = timedelta(days=31), timedelta(days=92), timedelta(days=183)


class Span(NamedTuple):
    """A run of days, with both ends included."""

    first: date
    last: date


class Shift(Enum):
    """A word that picks one occurrence of something that recurs."""

    LAST = "last"
    THIS = "this"
    COMING = "coming"
    NEXT = "next"


@dataclass(frozen=True)
class Dates:
    """A day or a run of days, before the reference time is known.

    Attributes:
        locate: Gives the days from the reference time, or None if there are none. For dates that recur, it gives
            their occurrence in the week, month or year of any time that it is given.
        cycle: How often they recur: `WEEK` for "Friday", `MONTH` for "the 3rd", `YEAR` for "May", or None.
        weekday: The day of the week that they were said to start on, if that needs checking.
        names_week: Whether a bare weekday that starts a range belongs to their week: "Monday to Friday next week".
        follows_start: Whether, as the end of a range, they count from its start: "the next day".
        may_have_just_gone: Whether they are a day and a month, which can mean one in the past fortnight.
        is_month_first: Whether they are digits that only the American order makes a date of: "6/15".
        if_month_first: What digits that can be read both ways mean in the American order.
    """

    locate: Callable[[datetime], Span | None]
    cycle: Length | None = None
    weekday: int | None = None
    names_week: bool = False
    follows_start: bool = False
    may_have_just_gone: bool = False
    is_month_first: bool = False
    if_month_first: "Dates | None" = None

    def span(self, now: datetime) -> Span | None:
        """The days meant at the time `now`. What recurs has not yet ended, and a bare weekday is never today."""
        if not self.cycle:
            return self._checked(self.locate(now))
        today = now.date()
        if self.cycle == WEEK:
            return self.earliest(now, lambda span: span.last >= today and span != (today, today))
        if self.may_have_just_gone and self.weekday is None:
            return self.earliest(now, lambda span: span.last >= today - _A_FORTNIGHT)
        upcoming = self.earliest(now, lambda span: span.last >= today)
        if self.weekday is None or (upcoming and upcoming.first - today <= _ONE_MONTH):
            return upcoming
        # The weekday can show that a date has just gone. Any longer ago, it is more likely a slip.
        past = self.latest(now, lambda span: span.last < today)
        recent = _ONE_MONTH if self.cycle == MONTH else _THREE_MONTHS
        return past if past and today - past.last <= recent else upcoming

    def earliest(self, near: datetime, fits: Callable[[Span], bool]) -> Span | None:
        """The first occurrence that `fits`, searching forwards from `near`."""
        return self._checked(next(filter(fits, self._occurrences(near, 1)), None))

    def latest(self, near: datetime, fits: Callable[[Span], bool]) -> Span | None:
        """The last occurrence that `fits`, searching backwards from `near`."""
        return self._checked(next(filter(fits, self._occurrences(near, -1)), None))

    def then(self, change: Callable[[Span], Span | None]) -> "Dates":
        """The dates that `change` makes of each occurrence of these."""

        def locate(now: datetime) -> Span | None:
            span = self.locate(now)
            return change(span) if span else None

        return Dates(locate, self.cycle)

    def written_like(self, others: Iterable["Dates"]) -> "Dates":
        """These dates in the American order, if one of the `others` shows that their writer uses it."""
        if self.if_month_first and any(other.is_month_first for other in others):
            return replace(self.if_month_first, weekday=self.weekday)
        return self

    def pinned(self) -> "Dates":
        """The one occurrence that these dates mean when said alone."""
        return Dates(self.span)

    def within(self, outer: "Dates") -> "Dates":
        """The occurrence of these dates in `outer`, which is one of their cycles: the 3rd within May."""
        inner = outer.then(lambda span: self.locate(midnight(span.first)))
        return replace(inner, weekday=self.weekday)

    def moved(self, length: Length) -> "Dates":
        """The day that comes `length` after these dates."""
        return self.pinned().then(lambda span: one_day(length.after(midnight(span.first)).date()))

    def shifted(self, shift: Shift) -> "Dates":
        """The occurrence that `shift` picks."""

        def locate(now: datetime) -> Span | None:
            today = now.date()
            if shift is Shift.LAST:
                return self.latest(now, lambda span: span.last < today)
            if shift is Shift.NEXT and self.cycle == WEEK:
                return self.locate(WEEK.after(now))
            if shift is not Shift.THIS:
                return self.earliest(now, lambda span: span.first > today)
            # In March "this January" is over, but in December it is to come.
            this_year = self.locate(now) if self.cycle == YEAR else None
            if this_year and today - _HALF_A_YEAR <= this_year.last < today:
                return self._checked(this_year)
            return self.earliest(now, lambda span: span.last >= today)

        return Dates(locate)

    def most_recent(self) -> "Dates":
        """The occurrence that began most recently, as "since" picks it."""
        return Dates(lambda now: self.latest(now, lambda span: span.first <= now.date())) if self.cycle else self

    def _occurrences(self, near: datetime, direction: int) -> Iterator[Span]:
        assert self.cycle
        # One cycle the other way comes first, because a winter that began last year may still be going on.
        for step in range(-1, _CYCLES_SEARCHED[self.cycle] + 1):
            if span := self.locate(self.cycle.times(step * direction).after(near)):
                yield span

    def _checked(self, span: Span | None) -> Span | None:
        return span if span and self.weekday in (None, span.first.weekday()) else None


def midnight(day: date) -> datetime:
    """The start of `day`."""
    return datetime.combine(day, time())


def one_day(day: date) -> Span:
    """The span of `day` alone."""
    return Span(day, day)


def day_if_real(year: int, month: int, day: int) -> Span | None:
    """The span of one day, or None if that `month` of that `year` has no such `day`."""
    try:
        return one_day(date(year, month, day))
    except ValueError:
        return None


def starting(first: date, length: Length) -> Span:
    """The span that begins on the day `first` and lasts for `length`."""
    return Span(first, length.after(midnight(first)).date() - ONE_DAY)


def calendar_unit(unit: Length, day: date) -> Span:
    """The calendar `unit`, such as the week from Monday or the quarter, that holds `day`."""
    if unit.months:
        months_since_year_zero = 12 * day.year + day.month - 1
        year, month = divmod(months_since_year_zero - months_since_year_zero % int(unit.months), 12)
        return starting(date(year, month + 1, 1), unit)
    return starting(day if unit == DAY else day - timedelta(day.weekday()), unit)


def offset_from_now(length: Length) -> Dates:
    """The day that comes `length` after the reference time."""
    return Dates(lambda now: one_day(length.after(now).date()))


def range_ends(start: Dates, end: Dates, now: datetime) -> tuple[Span | None, Span | None]:
    """Find the two ends of a range together, so that the vaguer one takes its month or year from the other.

    Args:
        start: What was said of the start.
        end: What was said of the end.
        now: The reference time.

    Returns:
        The days of each end. The end is None if it can only lie before the start.
    """
    start, end = start.written_like([end]), end.written_like([start])
    first, last = start.span(now), end.span(now)
    if last and start.cycle and _rarity(end) > _rarity(start) and not end.follows_start:
        # In "from Friday to the 20th" the start is still the coming Friday.
        stands_alone = start.cycle == WEEK and not end.names_week and first and first.first <= last.last
        if not stands_alone:
            deadline = last.last
            first = start.latest(midnight(deadline), lambda span: span.first <= deadline)
    elif first and end.cycle:
        opening = first.first
        # "Friday to Friday" is a week, but "3 June to 3 June" is a day.
        soonest = opening if end.cycle == YEAR else opening + ONE_DAY
        last = end.earliest(midnight(opening), lambda span: span.last >= soonest)
    elif first and end.follows_start:
        last = end.span(midnight(first.first))
    if first and last and last.last < first.first:
        return first, None
    return first, last


def _rarity(dates: Dates) -> float:
    return float(dates.cycle.in_minutes()) if dates.cycle else float("inf")
