"""Days and times said together, and the whole of a `date` or `time` span: "Friday at 6pm", "8 tonight"."""

from dataclasses import replace
from typing import NamedTuple

from manyturn.nlu.grammar.calendar import Dates
from manyturn.nlu.grammar.clock import Clock
from manyturn.nlu.grammar.days import TODAY, YESTERDAY
from manyturn.nlu.grammar.parser import alias, constant, filler, phrases, rule
from manyturn.nlu.grammar.times import NIGHT, NOW, TONIGHT, PartOfDay


class Occasion(NamedTuple):
    """A day, and the part of it if one was named."""

    day: Dates
    part: PartOfDay | None = None


class Moment(NamedTuple):
    """A day and a time."""

    day: Dates
    time: Clock


phrases("part_of_a_day", {"tonight|tonite|2nite|to night|later tonight": Occasion(TODAY, TONIGHT)})
phrases("part_of_a_day", {"last night|last evening": Occasion(YESTERDAY, NIGHT)})


@rule("part_of_a_day", "<day> in|at? <part_of_day>", "in? <part_of_day> of|on? <day>")
@rule("part_of_a_day", "later|earlier? this <part_of_day>")
@rule("occasion", "<day>")
def _occasion(day: Dates = TODAY, part_of_day: PartOfDay | None = None) -> Occasion:
    return Occasion(day, part_of_day)


alias("occasion", "<part_of_a_day>")
# Beside these a bare number is an hour. Beside "3 May" it could be a year.
alias("plain_occasion", "<part_of_a_day>")
rule("plain_occasion", "<day:near_day>")(_occasion)


@rule("moment", "<occasion> -|t? <time:clear_time>", "<occasion> <_at> <time:clock>")
@rule("moment", "<time:clear_time> <_after_time>? on|of|-? <occasion>", "<time:bare_face> <_after_time>? on <occasion>")
@rule("moment", "<occasion:plain_occasion> <time:bare_face>")
@rule("moment", "<time:bare_face> <_after_time>? <occasion:plain_occasion>")
def _moment(occasion: Occasion, time: Clock) -> Moment | None:
    settled = time.inside(occasion.part.window) if occasion.part else time
    return Moment(occasion.day, settled) if settled else None


@rule("moment", "<weekday_number> <day:yearly_day> <time:clear_time> <year>")
def _as_computers_write(weekday_number: int, day: Dates, time: Clock, year: Dates) -> Moment:
    return Moment(replace(day.within(year), weekday=weekday_number), time)


# A value holds no zone, so one can only be read past where the day alone is wanted.
filler("_zone", "z|utc|gmt|bst|cet|cest|est|edt|et|cst|cdt|ct|mst|mdt|pst|pdt|pt|ist|aest|local time")


@rule("day_of", "<moment> <_zone>?")
@rule("day_of", "<moment:occasion>", "<moment:occasion> <hours:clear_time_range>")
@rule("day_of", "<hours:clear_time_range> on? <moment:occasion>")
@rule("days", "<moment:part_of_a_day>")
def _day_of(moment: Moment | Occasion, hours: tuple[Clock, Clock] | None = None) -> Dates:
    return moment.day


@rule("time_of", "<moment>")
def _time_of(moment: Moment) -> Clock:
    return moment.time


# "Early morning" has no agreed hours, but its day is clear.
filler("_early_or_late", "early|late|mid")
constant("_vague_part", True, "in|at? <_early_or_late> <part_of_day>")
alias("day_of", "<day> <_vague_part>")
constant("day_of", TODAY, "right|just? now", "asap|immediately", "at? this time")
filler("_on", "on|for|by|from|until|till|til|through|thru|as of|no later than|in|during|at|over")
filler("_on", "starting|starting on|starting from")
alias("date_point", "<day_of>", "<day_of_month>", "<edge_day>", "<named_period>")
alias("date", "<_on>? <_about>? <date_point> <_after_time>?", "<_on>? <days_from_now>")


@rule("date", "since <date_point>")
def _since(date_point: Dates) -> Dates:
    return date_point.most_recent()


alias("time_of", "<clock>", "<time_from_now>")
constant("time_of", NOW, "this|same time <occasion>")
alias("time", "<_at>? <time_of> <_after_time>?", "on|from|until|till|til <time_of> <_after_time>?")
