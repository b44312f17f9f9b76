"""Ranges of times: "7-9pm", "tomorrow morning", "the next two hours"."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from manyturn.nlu.grammar.calendar import Shift
from manyturn.nlu.grammar.clock import Clock, Form, Window, clock_range
from manyturn.nlu.grammar.lengths import HOUR, MINUTE, MINUTES_IN_DAY, Length
from manyturn.nlu.grammar.moments import Occasion
from manyturn.nlu.grammar.parser import alias, phrases, rule
from manyturn.nlu.grammar.times import NOW, PartOfDay


class Hours(NamedTuple):
    """A range of times, before the reference time is known."""

    locate: Callable[[datetime], tuple[Clock, Clock]]


alias("time_end", "<_about>? <time_of> ish?")


@rule("time_range", "<_from>? <start:time_end> <_to> <end:time_end>")
@rule("time_range", "between <start:time_end> and|&|to|- <end:time_end>")
@rule("clear_time_range", "at|from? <start:clock> <_to> <end:clear_time>", "between <start:clock> and <end:clear_time>")
@rule("clear_time_range", "from? <start:clear_time> <_to> <end:bare_face>")
@rule("led_time_range", "from <start:clock> <_to> <end:clock>", "between <start:clock> and|to|- <end:clock>")
def _time_range(start: Clock, end: Clock) -> tuple[Clock, Clock]:
    return start, end


@rule("hours", "<time_range>")
def _hours(time_range: tuple[Clock, Clock], window: Window | None = None) -> Hours:
    start, end = time_range
    return Hours(lambda now: clock_range(start.at(now), end.at(now), window))


@rule("hours", "since <start:time_end>")
def _hours_since(start: Clock) -> Hours:
    return _hours((start, NOW))


@rule("hours", "on? <occasion> <time_range:led_time_range>", "<time_range> on? <occasion:plain_occasion>")
@rule("hours", "on? <occasion> <time_range:clear_time_range>")
def _hours_on_day(time_range: tuple[Clock, Clock], occasion: Occasion) -> Hours:
    return _hours(time_range, window=occasion.part.window if occasion.part else None)


@rule("hours", "in? <part_of_day> <time_range:led_time_range>")
def _hours_in_part(time_range: tuple[Clock, Clock], part_of_day: PartOfDay) -> Hours:
    return _hours(time_range, window=part_of_day.window)


@rule("hours", "for? <length:short_length> from|starting at|from? <start:clock>")
@rule("hours", "from|at? <start:clock> for <length:short_length>")
def _hours_from(start: Clock, length: Length) -> Hours:
    return Hours(lambda _: (start, start.plus(int(length.minutes))))


@rule("hours", "<part_of_day>")
def _part_of_day(part_of_day: PartOfDay) -> Hours:
    first, last = (Clock(60 * hour, Form.SETTLED) for hour in (part_of_day.first_hour, part_of_day.last_hour))
    return Hours(lambda _: (first, last))


@rule("hours", "<part_of_a_day>")
def _part_of_a_day(part_of_a_day: Occasion) -> Hours | None:
    return _part_of_day(part_of_a_day.part) if part_of_a_day.part else None


phrases("clock_unit", {"hour": HOUR, "minute": MINUTE})


@rule("hours", "<shift> <length>", "<shift> <length:clock_unit>")
def _hours_from_now(shift: Shift, length: Length) -> Hours | None:
    minutes = int(length.in_minutes())
    if not 0 < minutes <= MINUTES_IN_DAY or shift is Shift.THIS:
        return None

    def locate(now: datetime) -> tuple[Clock, Clock]:
        clock = NOW.at(now)
        if shift is Shift.LAST:
            return clock.plus(-minutes), clock
        # As in NLU++, what lies ahead starts with the next whole hour or minute.
        start = clock.plus(60 - now.minute if minutes % 60 == 0 else 1)
        return start, start.plus(minutes)

    return Hours(locate)
