"""What words for times mean: a reading of the clock that may still be morning or evening."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from manyturn.nlu.grammar.lengths import MINUTES_IN_DAY

_HALF_A_DAY = MINUTES_IN_DAY // 2


class Form(Enum):
    """How much the way a time is written says about its half of the day."""

    OPEN = auto()  # "8:30": other words of the utterance may settle it
    PADDED = auto()  # "08:30": only a word in the span itself may move it
    SETTLED = auto()  # "8pm", "20:30"
    FROM_NOW = auto()  # "in an hour": the minutes count from the reference time


class Window(NamedTuple):
    """The hours in which a time can lie when a word such as "evening" goes with it."""

    first_hour: int
    hours: int = 12

    def holds(self, minutes: int) -> bool:
        """Whether the time `minutes` after midnight is in the window."""
        return (minutes - 60 * self.first_hour) % MINUTES_IN_DAY < 60 * self.hours


class Clock(NamedTuple):
    """A time of day, in minutes after midnight as it was written."""

    minutes: int
    form: Form

    @property
    def is_open(self) -> bool:
        """Whether it could as well be twelve hours later."""
        return self.form is Form.OPEN

    def at(self, now: datetime) -> "Clock":
        """The same time, no longer counted from the reference time `now`."""
        if self.form is not Form.FROM_NOW:
            return self
        return Clock(60 * now.hour + now.minute, Form.SETTLED).plus(self.minutes)

    def plus(self, minutes: int) -> "Clock":
        """The time that many `minutes` later."""
        return Clock((self.minutes + minutes) % MINUTES_IN_DAY, self.form)

    def inside(self, window: Window) -> "Clock | None":
        """The reading that lies in `window`, or None if there is none."""
        if self.form is Form.FROM_NOW:
            return None
        possible = [self.minutes] if self.form is Form.SETTLED else self._both_halves()
        return next((Clock(minutes, Form.SETTLED) for minutes in possible if window.holds(minutes)), None)

    def first_after(self, other: "Clock") -> "Clock":
        """The reading that comes soonest after `other`."""
        return self._closest(lambda minutes: (minutes - other.minutes - 1) % MINUTES_IN_DAY)

    def last_before(self, other: "Clock") -> "Clock":
        """The reading that comes last before `other`."""
        return self._closest(lambda minutes: (other.minutes - minutes - 1) % MINUTES_IN_DAY)

    def nearest(self, other: "Clock") -> "Clock":
        """The reading nearest to `other` on the same day."""
        return self._closest(lambda minutes: abs(minutes - other.minutes))

    def _closest(self, distance: Callable[[int], int]) -> "Clock":
        return Clock(min(self._both_halves(), key=distance), Form.SETTLED) if self.is_open else self

    def _both_halves(self) -> list[int]:
        return [self.minutes, (self.minutes + _HALF_A_DAY) % MINUTES_IN_DAY]


def clock_range(start: Clock, end: Clock, window: Window | None = None) -> tuple[Clock, Clock]:
    """Settle the two ends of a range of times together.

    Args:
        start: The start, which does not count from the reference time.
        end: The end, likewise.
        window: The part of the day that the range was said to be in, if any.

    Returns:
        The ends, each in the half of the day that makes the range shortest.
    """
    if window and start.is_open and end.is_open:
        start = start.inside(window) or start
    if start.is_open and not end.is_open:
        return start.last_before(end), end
    return start, end.first_after(start)
