"""Times and counts in one spelling, so that a model copies them where it would otherwise have to convert them."""

import re

from manyturn.nlu.values import clock_time, whole_number

_TIME = re.compile(r"(?<![\d:.])\d\d?(?::\d\d(?: ?[ap]\.?m)?| ?[ap]\.?m)\b")
# Only before what is counted, since names have number words too.
_COUNT = re.compile(r"\b(?:one|two|three|four|five|six|seven|eight)(?=[ -](?:people|person|night|day|star|ticket))")


def with_plain_figures(normalized: str) -> str:
    """Write the times in normalised text as HH:MM, and its counts as digits.

    >>> with_plain_figures("two nights, from 9:15 or 5 pm, near restaurant two two")
    '2 nights, from 09:15 or 17:00, near restaurant two two'
    """
    timed = _TIME.sub(lambda time: clock_time(time[0]) or time[0], normalized)
    return _COUNT.sub(lambda count: str(whole_number(count[0])), timed)
