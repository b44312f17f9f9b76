"""Times of day: "7.30pm", "quarter to six in the evening", "in an hour"."""

import math
from typing import NamedTuple

from manyturn.nlu.grammar.clock import Clock, Form, Window
from manyturn.nlu.grammar.lengths import MINUTES_IN_DAY, Length
from manyturn.nlu.grammar.parser import alias, constant, filler, phrases, rule


class PartOfDay(NamedTuple):
    """A word such as "evening": where it puts a time, and the hours that it means alone, which are NLU++'s."""

    window: Window
    first_hour: int
    last_hour: int


MORNING, AFTERNOON = PartOfDay(Window(0), 0, 12), PartOfDay(Window(11), 12, 19)
EVENING, NIGHT, TONIGHT = PartOfDay(Window(13), 18, 0), PartOfDay(Window(18), 18, 0), PartOfDay(Window(16), 18, 0)
LUNCHTIME = PartOfDay(Window(11, hours=5), 12, 14)
NOW = Clock(0, Form.FROM_NOW)

phrases(
    "part_of_day",
    {
        "morning|morn|forenoon": MORNING,
        "afternoon|arvo": AFTERNOON,
        "evening": EVENING,
        "night|nite|nighttime|night time": NIGHT,
        "overnight|over night": PartOfDay(Window(18), 18, 6),
        "lunch|lunchtime|lunch time": LUNCHTIME,
    },
)
phrases("meridiem", {"am|a m|a": Window(0), "pm|p m|p": Window(12)})
phrases("named_time", {"noon|midday|mid day|noonday|high noon": Clock(12 * 60, Form.SETTLED)})
phrases("named_time", {"midnight|mid night": Clock(0, Form.SETTLED)})
filler("_oclock", "oclock|o clock")

# The face of the clock


def _face(hour: int, minute: int, form: Form) -> Clock | None:
    # Timetables go on to 24:59.
    if hour > 24 or minute > 59:
        return None
    if hour > 12:
        form = Form.SETTLED
    return Clock((60 * hour + minute) % MINUTES_IN_DAY, Form.PADDED if hour == 0 else form)


@rule("face", "<hour:digits> : <minute:digits>", "<hour:digits> : <minute:digits> : <second:numeral>")
@rule("face", "<hour:digits> h <minute:digits>?")
def _in_digits(hour: str, minute: str = "00", second: int = 0) -> Clock | None:
    if len(hour) > 2 or len(minute) != 2 or second >= 60:
        return None
    return _face(int(hour), int(minute), Form.PADDED if hour.startswith("0") else Form.OPEN)


@rule("face", "<dotted_digits>")
def _with_a_dot(dotted_digits: tuple[str, ...]) -> Clock | None:
    return _in_digits(dotted_digits[0], dotted_digits[1]) if len(dotted_digits) == 2 else None


@rule("bare_face", "<hour:small_number>", "<hour:small_number> <minute:spoken_pair>")
def _hour(hour: int, minute: int = 0) -> Clock | None:
    return _face(hour, minute, Form.OPEN)


@rule("bare_face", "<hour:small_words> <minute:ones>")
def _eleven_five(hour: int, minute: int) -> Clock | None:
    return _hour(hour, minute) if hour <= 12 else None


@rule("bare_face", "<hour:small_number> <digits>")
def _with_a_space(hour: int, digits: str) -> Clock | None:
    return _hour(hour, int(digits)) if len(digits) == 2 else None


@rule("military_face", "<digits>")
def _run_together(digits: str) -> Clock | None:
    return _in_digits(digits[:-2], digits[-2:]) if len(digits) in (3, 4) else None


@rule("military_face", "oh|o|zero? <hour:small_words> hundred", "oh|o|zero <hour:ones> <minute:spoken_pair>")
def _spoken_military(hour: int, minute: int = 0) -> Clock | None:
    return _face(hour, minute, Form.PADDED)


alias("bare_face", "<military_face>")
alias("any_face", "<face>", "<bare_face>")
alias(
    "marked_time", "t? <face> h|hr|hrs|hours?", "<military_face> h|hr|hrs|hours", "<any_face> <_oclock>", "<named_time>"
)


@rule("marked_time", "<face:any_face> <_oclock>? ish? in? <meridiem>")
def _with_meridiem(face: Clock, meridiem: Window) -> Clock | None:
    return face.inside(meridiem)


@rule("marked_time", "<face:any_face> <_oclock>? <meridiem>? <named_time>", "<named_time> <face:any_face>")
def _twelve_noon(face: Clock, named_time: Clock, meridiem: Window | None = None) -> Clock | None:
    agrees = face.minutes % (12 * 60) == 0 and (not meridiem or meridiem.holds(named_time.minutes))
    return named_time if agrees else None


# Minutes past or to an hour

alias("hour_time", "<marked_time>", "<bare_face>")
phrases("minutes_off", {"quarter|a quarter|one quarter|1/4": 15, "three quarters": 45})
alias("minutes_off", "<small_number> minute|minutes|min|mins")
phrases("past_or_to", {"past|after": 1, "to|till|til|until|before|of": -1})


@rule("offset_time", "<minutes:minutes_off> <direction:past_or_to> <hour_time>")
def _minutes_off(minutes: int, direction: int, hour_time: Clock) -> Clock:
    return hour_time.plus(direction * minutes)


@rule("offset_time", "<minutes:small_number> past|after <hour_time>", "half past|after? <hour_time>")
def _past_or_to(hour_time: Clock, minutes: int = 30, direction: int = 1) -> Clock | None:
    return hour_time.plus(direction * minutes) if 0 < minutes < 60 and hour_time.minutes % 60 == 0 else None


@rule("offset_time", "<minutes:small_number> to|till|til|before|of <hour_time>")
def _bare_minutes_to(minutes: int, hour_time: Clock) -> Clock | None:
    """Nobody means 4:51 by "9 to 5"."""
    return _past_or_to(hour_time, minutes, direction=-1) if minutes % 5 == 0 else None


@rule("offset_time", "<length:short_length> <direction:before_or_after> <hour_time>")
def _from_time(length: Length, direction: int, hour_time: Clock) -> Clock:
    return hour_time.plus(direction * int(length.minutes))


@rule("offset_time", "<hour:small_number> and a half")
def _and_a_half(hour: int) -> Clock | None:
    return _hour(hour, 30)


# A whole time. A bare one is a number that only its place shows to be a time.

alias("plain_time", "<marked_time>", "<offset_time>")
alias("any_plain_time", "<plain_time>", "<bare_face>")
alias("clear_time", "<plain_time>")


@rule("clear_time", "<time:any_plain_time> ish? in|at|this? early|late? <part_of_day>")
@rule("clear_time", "in|at? early|late? <part_of_day> at|@? <_about>? <time:any_plain_time>")
def _in_part_of_day(time: Clock, part_of_day: PartOfDay) -> Clock | None:
    return time.inside(part_of_day.window)


alias("clock", "<clear_time>", "<bare_face>")
phrases("time_from_now", {"now|right now|just now|immediately|right away|straight away|at once|asap": NOW})
phrases(
    "time_from_now", {"as soon as possible|at moment|at present|at this time|currently|this minute|this moment": NOW}
)


@rule("time_from_now", "in|after <length:short_length> time?", "in? <length:short_length> <direction:from_now>")
@rule("time_from_now", "now <direction:plus_or_minus> <length:short_length>", "+ <length:short_length>")
@rule("time_from_now", "<length:short_length> later")
def _from_now(length: Length, direction: int = 1) -> Clock:
    return Clock(math.floor(direction * length.minutes), Form.FROM_NOW)


filler("_sharp", "sharp|on dot|prompt")
constant("_at", True, "at|@|by|for <_about>?", "<_about> at?")
constant("_after_time", True, "-? <_or_so>", "<_sharp>")
