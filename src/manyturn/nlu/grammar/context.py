"""Settles the dates and times of one utterance by each other and by the words around them."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from manyturn.nlu.grammar.calendar import Dates, Span, midnight, range_ends
from manyturn.nlu.grammar.clock import Clock, Window, clock_range
from manyturn.nlu.grammar.lengths import MONTH
from manyturn.nlu.grammar.times import AFTERNOON, EVENING, LUNCHTIME, MORNING, NIGHT, TONIGHT

# How far from a slot a word can be and still bear on it, in characters.
_REACH = 200
_A_WEEK = timedelta(days=7)
_START_WORDS = {"from", "start", "begin", "since"}
_END_WORDS = {"to", "end", "until", "out", "checkout", "return", "dropoff"}
_ARRIVAL_WORDS = {"arrival", "arrive", "arriving"}
_DEPARTURE_WORDS = {"departure", "depart", "departing", "leave", "leaving"}
_OTHER_DAY = r"tomorrow|yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_TO = re.compile(r"\s*(?:(?:up )?(?:to|until|'?till?)|through(?: to)?|thru|[-–—~])\s*(?:the\s*)?", re.IGNORECASE)
_AND = re.compile(r"\s*(?:and|&)\s*(?:the\s*)?", re.IGNORECASE)
_BETWEEN = re.compile(r"\bbetween\s+(?:the\s+)?$", re.IGNORECASE)
_SINCE = re.compile(r"\bsince\s+(?:the\s+)?$", re.IGNORECASE)
_LISTED = re.compile(r"\s*(?:,|,?\s*(?:or|and|&))\s*(?:on\s+)?(?:the\s*)?", re.IGNORECASE)
# The verb must lead straight to the date: "I paid for a room on Friday" may speak of a Friday to come.
_HAPPENED_ON = re.compile(
    r"""(?<!if\ ) \b
    (?: (?:i|we|it) \s (?:paid|spent|withdrew|transferred|ordered|called|rang|stayed|arrived|happened)
      | (?:i|we|it) \s (?:was|were|got) \s (?:charged|billed|debited|paid|refunded|stolen|delivered) )
    (?: \s (?:it|you|twice|[£$€]?\d[\d.,]*) )* \s on \s+ (?:the\s+)? $""",
    re.IGNORECASE | re.VERBOSE,
)
_COMPARATIVE = re.compile(r"\b(?:earlier|later)\W*$", re.IGNORECASE)
_CHANGE = _words(r"(?:mov|chang|reschedul|switch|shift|push|postpon|amend|rebook)(?:e|ed|ing)?|bring|modify")
_NEW_TOPIC = _words("and|but|then")
_DAY = _words(_OTHER_DAY)
_PARTS_OF_DAY = {
    _words("tonight|tonite"): TONIGHT.window,
    _words(r"(?<!good )morning"): MORNING.window,
    _words(r"(?<!good )afternoon"): AFTERNOON.window,
    _words(r"(?<!good )evening"): EVENING.window,
    # Not "one night" or "per night".
    _words(rf"(?:{_OTHER_DAY}|last|at) night"): NIGHT.window,
}
_ACTIVITIES = {
    _words("breakfast|wake|alarm"): Window(4, hours=8),
    _words("lunch"): LUNCHTIME.window,
    _words("dinner|supper"): Window(17, hours=6),
}


class SlotSpan(NamedTuple):
    """A slot found in an utterance.

    Attributes:
        slot: Its name. Words such as `from` and `to`, or `in` and `out`, mark the ends of a range.
        type: One of `SLOT_TYPES`.
        start: The offset of its first character.
        end: The offset after its last character.
    """

    slot: str
    type: str
    start: int
    end: int


class _Pair(NamedTuple):
    first: SlotSpan
    second: SlotSpan
    is_range: bool  # or else a change, as in "move it from Friday to Thursday"


def settle_dates(text: str, meanings: dict[SlotSpan, Dates], now: datetime) -> dict[SlotSpan, Span | None]:
    """Find the days that the date slots of an utterance mean.

    Args:
        text: The utterance.
        meanings: What each slot says by itself.
        now: The reference time.

    Returns:
        The days of each slot.
    """
    meanings = {slot: dates.written_like(meanings.values()) for slot, dates in meanings.items()}
    meanings = {slot: dates.most_recent() if _is_past(text, slot) else dates for slot, dates in meanings.items()}
    settled = {slot: None if is_comparative(text, slot) else dates.span(now) for slot, dates in meanings.items()}
    for first, second, is_range in _date_pairs(text, list(meanings)):
        if is_range:
            # "Arriving on Monday and leaving on Friday next week" says nothing of Monday's week.
            end = meanings[second] if _are_joined(text, first, second) else replace(meanings[second], names_week=False)
            settled[first], settled[second] = range_ends(meanings[first], end, now)
            continue
        for vague, other in ((first, second), (second, first)):
            if meanings[vague].cycle == MONTH and meanings[other].cycle != MONTH and (month := settled[other]):
                beside = _day_beside(meanings[vague], month.first)
                if beside and beside.last >= now.date():
                    settled[vague] = beside
    return settled


def _day_beside(day_of_month: Dates, other: date) -> Span | None:
    """A bare day is in the other date's month, unless it lies just over the border: "30 May or the 1st"."""
    close = day_of_month.earliest(midnight(other), lambda span: abs(span.first - other) <= _A_WEEK)
    return close or day_of_month.locate(midnight(other))


def settle_times(text: str, meanings: dict[SlotSpan, Clock], on_one_day: bool) -> dict[SlotSpan, Clock]:
    """Put the time slots of an utterance in their half of the day.

    Args:
        text: The utterance.
        meanings: What each slot says by itself, no longer counted from the reference time.
        on_one_day: Whether the utterance has at most one date.

    Returns:
        The time of each slot.
    """
    windows = {slot: _window_around(text, slot, list(meanings)) for slot in meanings}
    settled = dict(meanings)
    for slot, window in windows.items():
        if window and meanings[slot].is_open:
            settled[slot] = meanings[slot].inside(window) or meanings[slot]
    for first, second, is_range in _time_pairs(text, list(meanings), on_one_day):
        if is_range:
            end = settled[second] if windows[second] != windows[first] else meanings[second]
            settled[first], settled[second] = clock_range(meanings[first], end, windows[first] or windows[second])
        elif settled[second].is_open:
            settled[second] = settled[second].nearest(settled[first])
        else:
            settled[first] = settled[first].nearest(settled[second])
    return settled


def is_comparative(text: str, slot: SlotSpan) -> bool:
    """Whether a `slot` of `text` counts from something other than now, as "make it an hour later" does."""
    return bool(_COMPARATIVE.search(text[slot.start : slot.end]))


def _is_past(text: str, slot: SlotSpan) -> bool:
    before = _before(text, slot)
    return bool(_SINCE.search(before) or _HAPPENED_ON.search(before))


def _before(text: str, slot: SlotSpan) -> str:
    return text[max(slot.start - _REACH, 0) : slot.start]


def _are_joined(text: str, first: SlotSpan, second: SlotSpan) -> bool:
    joint = text[first.end : second.start]
    return bool(_TO.fullmatch(joint) or (_AND.fullmatch(joint) and _BETWEEN.search(_before(text, first))))


def _joined_pairs(text: str, slots: Sequence[SlotSpan]) -> tuple[list[_Pair], list[SlotSpan]]:
    """The pairs of slots that "to" or "between ... and" joins, and the slots left over."""
    pairs, unpaired = [], set(slots)
    for first, second in itertools.pairwise(sorted(slots, key=lambda slot: slot.start)):
        if first in unpaired and _are_joined(text, first, second):
            unpaired -= {first, second}
            named_as_range = _is_end(second) and not _is_end(first)
            pairs.append(_Pair(first, second, is_range=named_as_range or not _CHANGE.search(_before(text, first))))
    return pairs, list(unpaired)


def _named_pair(slots: Sequence[SlotSpan]) -> list[_Pair]:
    """The range that the names of the slots mark, if there is one start and one end."""
    ends, others = [slot for slot in slots if _is_end(slot)], [slot for slot in slots if not _is_end(slot)]
    starts = [slot for slot in others if _name_words(slot) & _START_WORDS] or others
    return [_Pair(starts[0], ends[0], is_range=True)] if len(starts) == len(ends) == 1 else []


def _date_pairs(text: str, slots: Sequence[SlotSpan]) -> list[_Pair]:
    pairs, unpaired = _joined_pairs(text, slots)
    return pairs + (_named_pair(unpaired) or _neighbouring_dates(text, unpaired))


def _neighbouring_dates(text: str, slots: Sequence[SlotSpan]) -> list[_Pair]:
    """An arrival and a departure, or a list such as "the 3rd or 4th of June"."""
    pairs = []
    for first, second in itertools.pairwise(sorted(slots, key=lambda slot: slot.start)):
        is_stay = _name_words(first) & _ARRIVAL_WORDS and _name_words(second) & _DEPARTURE_WORDS
        # A departure that is said first may start a journey or end a stay, so the order is not known.
        is_journey = _name_words(first) & _DEPARTURE_WORDS and _name_words(second) & _ARRIVAL_WORDS
        if is_stay or is_journey or _LISTED.fullmatch(text[first.end : second.start]):
            pairs.append(_Pair(first, second, is_range=bool(is_stay)))
    return pairs


def _time_pairs(text: str, slots: Sequence[SlotSpan], on_one_day: bool) -> list[_Pair]:
    """Times far apart in the words may be on different days, as a check-in and a check-out are."""
    pairs, unpaired = _joined_pairs(text, slots)
    named = [pair for pair in _named_pair(unpaired) if on_one_day and _name_words(pair.first) & _START_WORDS]
    return pairs + named


def _name_words(slot: SlotSpan) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", slot.slot)}


def _is_end(slot: SlotSpan) -> bool:
    return slot.type == "end_date" or bool(_name_words(slot) & _END_WORDS)


def _window_around(text: str, slot: SlotSpan, time_slots: Sequence[SlotSpan]) -> Window | None:
    """The part of the day that the words near a time put it in, if they agree on one."""
    # "Check in tonight and check out at 10" has two topics, but "between 7 and 8 tonight" has one.
    low, high = max(slot.start - _REACH, 0), slot.end + _REACH
    for word in _NEW_TOPIC.finditer(text, low, high):
        if any(0 <= other.start - word.end() <= 1 for other in time_slots):
            continue
        if word.end() <= slot.start:
            low = word.end()
        elif word.start() >= slot.end:
            high = min(high, word.start())
    before, after = text[low : slot.start], text[slot.end : high]
    clause = f"{re.split('[,.;!?] ', before)[-1]} {re.split('[,.;!?] ', after)[0]}"
    topic = f"{before} {after}"
    searches = [(clause, _PARTS_OF_DAY), (clause, _ACTIVITIES)]
    if not _DAY.search(clause):
        searches += [(topic, _PARTS_OF_DAY), (topic, _ACTIVITIES)]
    for words, cues in searches:
        if windows := [window for cue, window in cues.items() if cue.search(words)]:
            return windows[0] if len(windows) == 1 else None
    return None
