"""Values that are given by way of other values: the end of a range, "a day later", "one more" and "17, not 7"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from manyturn.assistant.scanning import NUMBER, typed_spans
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.traits import is_free
from manyturn.assistant.values import canonical_text
from manyturn.assistant.words import find_said, is_said, stems
from manyturn.nlu.values import DATE_TYPES, SlotSpan, canonical_value, resolve_slots, whole_number
from manyturn.schema.database import Record
from manyturn.spans import without_overlaps

_AMOUNT = rf"\b(?P<amount>half an|an?|{NUMBER.pattern.removeprefix('(?i)')})"
_UNITS = {"minute": 1, "min": 1, "hour": 60, "hr": 60, "day": 1440, "night": 1440, "week": 10080}  # minutes
_LENGTH = rf"(?i)(?<!\bin ){_AMOUNT} (?P<unit>{'|'.join(_UNITS)})s?\b"
_SHIFT = re.compile(rf"{_LENGTH} (?P<way>later|earlier|longer|sooner)\b")
_NEIGHBOUR = re.compile(
    r"(?i)\bthe (?:(?:day|week) (?:before|after)(?: that)?|(?:next|following|previous) day)"
    r"(?= then| instead| please|\W*$)"
)
_MORE = re.compile(rf"(?i){_AMOUNT} (?P<way>more|extra|fewer|less)\b|\b(?P<another>another|an extra)(?= \w)")
_REPLACEMENT = re.compile(r"(?i)(?P<new>[\w:.'’-]+),? (?:not|instead of|rather than) (?P<old>[\w:'’-]+(?:\.\d+)?)\b")
_CLOCK = r"\d\d?(?:[:.]\d\d)?(?: ?[ap]m)?|noon|midday"
HOURS = re.compile(rf"(?i)(?<![\w:/-])({_CLOCK})(?: ?[-–] ?| (?:to|until|till|til|and) )({_CLOCK})(?![\w:/-])")
_UNTIL = re.compile(
    r"(?i)(?:\b(?P<day>\d\d?(?:st|nd|rd|th)?) )?(?<!\w)(?P<word>to|until|till|-|leaving|checking out)(?: on)? $"
)
_LONGEST = 1000 * _UNITS["day"]


@dataclass
class Amendments:
    """Works out such values for one message.

    Attributes:
        spotter: The service's.
        text: The message.
        held: The values so far.
        value: Gives the canonical value of some words for a slot, or None.
        now: When the message was said.
    """

    spotter: Spotter
    text: str
    held: Record
    value: Callable[[str, str], str | None]
    now: datetime

    def range_ends(self, stated: Record, asked: str | None) -> Record:
        """The ends of "3 to 5 April" share their month and those of "2-3pm" their half of the day.

        Args:
            stated: The words for each slot that the message is known to fill.
            asked: The slot that was asked for.
        """
        ends: Record = {}
        stay, hours = self.spotter.stay, self.spotter.hours
        if stay and all(is_said(stated.get(slot, ""), self.text) for slot in stay):
            places = [found.span() for slot in stay if (found := find_said(stated[slot], self.text))]
            ends |= self._resolved(stay, places) if places[0] < places[1] else {}
        if hours and (found := HOURS.search(self.text)):
            if re.search("(?i)[ap]m", found[0]):
                ends |= self._resolved(hours, [found.span(1), found.span(2)])
            elif ":" in found[0] or not is_said(found[2], " ".join(stated.values())):  # it may be "3 to 5 April"
                ends |= dict(zip(hours, found.groups()))
        for pair in filter(None, (stay, hours)):
            is_given = pair[1] in ends or self.value(pair[1], stated.get(pair[1], ""))
            may_change = (pair[1] not in self.held or asked is None) and not _SHIFT.search(self.text)
            if not is_given and (asked == pair[1] or may_change):
                ends |= self._after_length(pair, self.value(pair[0], stated.get(pair[0], "")) or self.held.get(pair[0]))
        return ends

    def with_nights(self, stated: Record) -> Record:
        """Where a stay is a first day and a number of nights, the `stated` words with a last day turned into that."""
        service, traits = self.spotter.service, self.spotter.traits
        days = [name for name in service.state_slots if service.slots[name].type in DATE_TYPES]
        nights = [name for name in service.state_slots if traits[name].counted == "nights"]
        spans = without_overlaps(typed_spans(self.text, "date", [], self.now)) if len(days) == len(nights) == 1 else []
        until = _UNTIL.search(self.text, 0, spans[-1].start) if spans else None
        if until is None:
            return stated
        ends = [span[:2] for span in spans[-2:]]
        if until["day"] and len(ends) == 1:
            ends.insert(0, until.span("day"))
        if len(ends) == 2:
            first, last = (self._resolved(("first", "last"), ends).get(end) for end in ("first", "last"))
        else:
            first = None if until["word"].lower() == "to" else self.held.get(days[0])  # "change it to Friday"
            words = self.text[slice(*ends[0])]
            last = first and canonical_text(canonical_value(words, "date", datetime.fromisoformat(first)))
        if not (first and last and first < last) or (len(ends) == 2 and re.search("(?i)change|move", self.text)):
            return stated
        return stated | {days[0]: first, nights[0]: str((date.fromisoformat(last) - date.fromisoformat(first)).days)}

    def changes(self, asked: str | None) -> Record:
        """The new words for the slots that "a day later", "one more" or "17, not 7" changes, unless one is `asked`."""
        is_a_length = any(pair[1] == asked for pair in filter(None, (self.spotter.stay, self.spotter.hours)))
        text = _NEIGHBOUR.sub(_as_a_shift, self.text) if asked is None else self.text
        return ({} if is_a_length else self._shifted(text)) | self._recounted() | self._replaced()

    def _resolved(self, pair: tuple[str, str], places: list[tuple[int, int]]) -> Record:
        kinds = ("time", "time") if pair == self.spotter.hours else DATE_TYPES
        spans = [SlotSpan(slot, kind, *place) for slot, kind, place in zip(pair, kinds, places)]
        ends = zip(pair, map(canonical_text, resolve_slots(self.text, spans, self.now)))
        return {slot: value for slot, value in ends if value}

    def _after_length(self, pair: tuple[str, str], first: str | None) -> Record:
        """The end that "for 3 nights" gives."""
        for length in re.finditer(_LENGTH, self.text):
            if first and _minutes(length) and (last := self._moved(pair[0], first, _minutes(length))):
                return {pair[1]: last}
        return {}

    def _shifted(self, text: str) -> Record:
        shift = _SHIFT.search(text)
        if shift is None:
            return {}
        minutes = _minutes(shift) * (-1 if shift["way"].lower() in ("earlier", "sooner") else 1)
        moved = {slot: value for slot, held in self.held.items() if (value := self._moved(slot, held, minutes))}
        if shift["way"].lower() == "longer":
            return {slot: value for slot, value in moved.items() if self.spotter.traits[slot].end == "to"}
        return {slot: moved[slot] for slot in self._named(list(moved))}

    def _recounted(self) -> Record:
        more, traits = _MORE.search(self.text), self.spotter.traits
        counts = [slot for slot, held in self.held.items() if traits[slot].counted is not None and held.isdigit()]
        if more is None or not counts:
            return {}
        things = stems(" ".join(self.text[more.end() :].split()[:1]))
        slots = [slot for slot in counts if things & traits[slot].cues]
        if not slots and (things & stems("person friend") or (not things and not more["another"])):
            slots = [slot for slot in counts if traits[slot].counts_people] or counts
        step = (whole_number(more["amount"] or "") or 1) * (-1 if more["way"] in ("fewer", "less") else 1)
        return {slots[0]: str(int(self.held[slots[0]]) + step)} if len(slots) == 1 else {}

    def _replaced(self) -> Record:
        found, slots, changed = _REPLACEMENT.search(self.text), self.spotter.service.slots, {}
        if found is None:
            return {}
        new, old = found["new"], found["old"]
        is_one_word = new.isdigit() == old.isdigit() and not re.search(r"\b[A-Z\d]\w* $", self.text[1 : found.start()])
        for slot, held in self.held.items():
            if is_free(slots[slot]) and is_one_word and stems(new) and (place := find_said(old, held)):
                changed[slot] = held[: place.start()] + new + held[place.end() :]
            elif slots[slot].type != "text" and self.value(slot, old) == held and self.value(slot, new):
                changed[slot] = new
        return changed if len(changed) == 1 else {}

    def _named(self, slots: list[str]) -> list[str]:
        """Those that the message has most words for, which is all of them if it has none."""
        hits = {slot: len(stems(self.text) & self.spotter.traits[slot].cues - stems("day time")) for slot in slots}
        return [slot for slot in slots if hits[slot] == max(hits.values())]

    def _moved(self, slot: str, value: str, minutes: int) -> str | None:
        """A day moves by days, and a time by less."""
        kind, is_days = self.spotter.service.slots[slot].type, minutes % _UNITS["day"] == 0
        if kind in DATE_TYPES and is_days and re.fullmatch(r"[12]\d{3}-\d\d-\d\d", value) and abs(minutes) < _LONGEST:
            return (date.fromisoformat(value) + timedelta(minutes=minutes)).isoformat()
        if kind == "time" and not is_days and re.fullmatch(r"\d\d:\d\d", value):
            moved = int(value[:2]) * 60 + int(value[3:]) + minutes
            return f"{moved // 60:02}:{moved % 60:02}" if 0 <= moved < _UNITS["day"] else None
        return None


def _as_a_shift(neighbour: re.Match[str]) -> str:
    """The words "a day earlier" for "the day before"."""
    words = neighbour[0].lower()
    return f"a {'week' if 'week' in words else 'day'} {'earlier' if re.search('before|previous', words) else 'later'}"


def _minutes(length: re.Match[str]) -> int:
    amount, unit = length["amount"].lower(), _UNITS[length["unit"].lower()]
    if amount in ("a", "an", "half an"):
        return unit // 2 if amount == "half an" else unit
    return unit * (whole_number(amount) or 0)
