"""Keeping a generated state to listed values and the dialogue's own words."""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.nlu.values import clock_time
from manyturn.schema import Schema, Slot
from manyturn.states import State
from manyturn.text import match_key

_CLOSE_ENOUGH = 75  # a partial ratio that allows for a misspelt or shortened name
_LONGEST_TIME = 4  # words, as in "a quarter past six"
_WORD = re.compile(r"\w+(?:[:.']\w+)*")
_HALF_OF_DAY = re.compile(r"(?<![a-z])[ap]\.?m\b|noon|night|morning|evening")
_CLEARLY_A_TIME = re.compile(rf"\d:\d\d|past|half|quarter|clock|{_HALF_OF_DAY.pattern}")


class TimeMention(NamedTuple):
    """The characters from `start` up to `end` are `words` that read as the `time`, such as `19:00`."""

    start: int
    end: int
    words: str
    time: str

    @property
    def is_clear(self) -> bool:
        """Whether the words can be nothing else, as a bare number can."""
        return bool(_CLEARLY_A_TIME.search(self.words.lower()))


def said_by(row: DialogRow, turn: int) -> list[str]:
    """A dialogue's utterances in order, up to the user's at `turn`."""
    earlier = zip(row["user"][:turn], row["system"])
    return [*itertools.chain.from_iterable(earlier), row["user"][turn]]


def grounded(state: State, said: Sequence[str], schema: Schema) -> State:
    """The state, with each value that is neither listed nor said mended or dropped.

    A time becomes the most similar one that was said. Any other text is dropped. Counts and dates are left, as they are
    often implied.

    Args:
        state: What a model wrote.
        said: Every utterance so far, normalised. The last is the user's.
        schema: Gives each slot's type and listed values.

    >>> schema = Schema.from_dict({"bikes": {"slots": {"shop": "its name", "time": {"type": "time"}}}})
    >>> grounded({"bikes": {"shop": "spokes", "time": "16:30"}}, ["two bikes for 7pm"], schema)
    {'bikes': {'time': '19:00'}}
    """
    kept: State = {}
    for name, slots in state.items():
        for slot, value in slots.items():
            if mended := _grounded_value(schema.services[name].slots[slot], value, said):
                kept.setdefault(name, {})[slot] = mended
    return kept


def _grounded_value(slot: Slot, value: str, said: Sequence[str]) -> str | None:
    if value == "dontcare" or any(value in utterance for utterance in said):
        return value
    listed = [*slot.values, *(word for words in slot.synonyms.values() for word in words)]
    if value in map(str.lower, listed):
        return value
    if slot.type == "time":
        return _grounded_time(value, said)
    if slot.type != "text":
        return value
    return value if fuzz.partial_ratio(match_key(value), "".join(map(_key, said))) >= _CLOSE_ENOUGH else None


def _grounded_time(value: str, said: Sequence[str]) -> str:
    mentions = [_times_in(utterance) for utterance in said]
    written = clock_time(value)
    if written and any(_could_mean(words, time, written) for own in mentions for words, time in own):
        return value
    # The user's latest words count first, then their earlier ones, then the system's. A bare number may be a count.
    clear = [[time for words, time in own if _CLEARLY_A_TIME.search(words)] for own in mentions]
    for utterances in (clear[-1:], clear[::-2], clear[::-1]):
        if times := [time for own in utterances for time in reversed(own)]:
            return max(times, key=lambda time: likeness(time, value))
    return value


def likeness(time: str, written: str) -> tuple[bool, int]:
    """Whether a said `time` has the hour of a `written` one, and then how many characters they share."""
    return time[:2] == written[:2], sum(mine == theirs for mine, theirs in zip(time, written))


def _could_mean(words: str, time: str, written: str) -> bool:
    """Without "am" or "pm", 2:15 may be 14:15."""
    later = f"{int(time[:2]) + 12}{time[2:]}"
    return written == time or (written == later and not _HALF_OF_DAY.search(words) and not words.startswith("0"))


_key = functools.lru_cache(2**14)(match_key)


@functools.lru_cache(2**14)
def _times_in(utterance: str) -> list[tuple[str, str]]:
    return [(mention.words, mention.time) for mention in time_mentions(utterance, _LONGEST_TIME)]


def time_mentions(text: str, most_words: int) -> list[TimeMention]:
    """Each longest run of up to `most_words` words of `text` that reads as a time."""
    words, found, first = list(_WORD.finditer(text)), [], 0
    while first < len(words):
        length = 1
        for tried in range(min(most_words, len(words) - first), 0, -1):
            run = words[first : first + tried]
            phrase = " ".join(word[0] for word in run)
            if time := clock_time(phrase):
                found.append(TimeMention(run[0].start(), run[-1].end(), phrase, time))
                length = tried
                break
        first += length
    return found
