"""Which slots a message fills. A tracker's value counts only if the user's words or the schema bear it out."""

import re
from dataclasses import dataclass
from datetime import datetime

from rapidfuzz import fuzz

from manyturn.assistant import cues
from manyturn.assistant.memory import NO_PREFERENCE, Memory, Tracked
from manyturn.assistant.rows import key_slot
from manyturn.assistant.spotting import Spotter, is_open, is_said, names_in_part, stems
from manyturn.assistant.values import WEEKDAYS, canonical, canonical_text, halves_of_day, yes_and_no
from manyturn.nlu.values import SlotSpan, canonical_value, resolve_slots
from manyturn.schema import Database
from manyturn.schema.database import Record
from manyturn.states import DONTCARE

_LEAD_IN = re.compile(
    r"(?i)^(?:(?:no|um+|er+|oh|ok|okay|well|sure|yes|actually|maybe|make it|let['’]?s say|it['’]?s|it is|i['’]?m|i am|"
    r"(?:my|the|her|his) name(?: is|['’]s)|(?:put it )?under|in the|in|at|for)[, ]+)+"
)
_SIGN_OFF = re.compile(r"(?i)(?:[, ]+(?:please|thanks|thank you|then))?[.!? ]*$")
_HALVES = {"am": r"\b(?:a ?m|morning)\b", "pm": r"\b(?:p ?m|afternoon|evening|tonight|night|dinner)\b"}
_NUMBER_OR_NAME = re.compile(r"\d| [A-Z][a-z]")
_LENGTHS = {"night", "day", "week", "hour", "minute"}
_WEEKDAY = re.compile(rf"(?i)(?:on |the )*(?:{'|'.join(WEEKDAYS)})")
_ALIKE = 80  # per cent
_HESITATION = re.compile(r"(?i)(?:h+m+|u+m+|e+r+m*|wait|hold on|hang on|one (?:moment|sec\w*)|let me|sorry|pardon)\b")
_LONGEST_NAME, _LONGEST_MISREADING = 5, 3  # words


@dataclass
class Grounding:
    """Reads one message for one service.

    Attributes:
        database: The tables.
        spotter: The service's.
        memory: The conversation before the message.
        reply: What the assistant said last.
        text: The message.
        tracked: The tracker's output for it.
        now: When it was said.
    """

    database: Database
    spotter: Spotter
    memory: Memory
    reply: str
    text: str
    tracked: Tracked
    now: datetime

    def __post_init__(self) -> None:
        self.service = self.spotter.service
        self.topic = self.memory.topics[self.service.name]
        was_asked = self.memory.service == self.service.name and self.memory.prompt.kind == "ask"
        self.asked = self.memory.prompt.about if was_asked else None

    def stated(self) -> Record:
        """The words for each slot that the message fills."""
        if answer := self.bare_answer():
            return answer
        proposed = {slot: words for slot, words in self._proposed().items() if self._is_borne_out(slot, words)}
        if self.asked and proposed.get(self.asked) == self._bare_words():  # a tracker may give it to a second slot too
            proposed = {self.asked: proposed[self.asked]}
        spans = self.spotter.values(self.text, self.asked, self.now)
        if not spans and (whole := self._whole_message(proposed)):
            return whole
        spotted: Record = {}
        for span in spans:
            words = self.text[span.start : span.end]
            # The tracker may know better: "road" is no kind of bicycle in the address "Mill Road".
            if not any(is_said(words, other) and len(other) > len(words) for other in self._as_said(proposed)):
                spotted[span.slot] = words
        key = key_slot(self.service) or ""
        for offer in self.topic.offers:  # a search function's names are known only from its offers
            if is_said(offer[key], self.text) and self.service.table is None:
                spotted[key] = offer[key]
        for slot, words in spotted.items():
            proposed = {
                other: own for other, own in proposed.items() if other == slot or not self._is_within(own, words)
            }
        return self._with_stay_resolved(proposed | spotted) | self.spotter.answers(self.text)

    def bare_answer(self) -> Record:
        """The slot that was asked for, if the whole message is a value that it can be seen to take."""
        if self.asked is None:
            return {}
        slot, words = self.service.slots[self.asked], self._bare_words()
        if answers := yes_and_no(slot):
            is_yes, is_no = cues.is_yes(self.text), cues.is_no(self.text)
            return {self.asked: answers[0] if is_yes else answers[1]} if is_yes or is_no else {}
        hour = self.topic.unclear.get(self.asked, "")
        if halves_of_day(slot, hour, self.now) and (half := self._half_of_day()) and not re.search(r"\d", self.text):
            return {self.asked: halves_of_day(slot, hour, self.now)[0 if half == "am" else -1]}
        is_checked = slot.type != "text" or self.service.known_values(self.asked)
        return {self.asked: words} if is_checked and not cues.is_no(self.text) and self.value(self.asked, words) else {}

    def last_resort(self) -> Record:
        """The slot that was asked for, given a message that did nothing else."""
        if self.asked is None:
            return {}
        if cues.has_no_preference(self.text):
            return {self.asked: NO_PREFERENCE}
        words = self._bare_words()
        most_words = _LONGEST_NAME if self.service.slots[self.asked].type == "text" else _LONGEST_MISREADING
        rules_out = any(cues.negates_next(words[: word.start()]) for word in re.finditer(r"\w+", words))
        is_an_answer = is_open(self.service, self.asked) or (len(self.text.split()) <= most_words and not rules_out)
        return {self.asked: words} if is_an_answer and re.search(r"\w", words) and not _HESITATION.match(words) else {}

    def value(self, name: str, words: str) -> str | None:
        """The canonical value of `words`, or None if the slot cannot take them or they could mean two."""
        if words == NO_PREFERENCE:
            return words
        slot = self.service.slots[name]
        if slot.type == "count" and (stems(words) & _LENGTHS) - stems(f"{name} {slot.description}"):
            return None  # "two nights" is no number of guests
        if self.spotter.stay and name == self.spotter.stay[1]:
            first, last = self.topic.values.get(self.spotter.stay[0], ""), self.exact_value(name, words)
            # A weekday is the next one after arriving.
            if last and first[:4].isdigit() and last < first and _WEEKDAY.fullmatch(words):
                return canonical(self.database, self.service, name, words, datetime.fromisoformat(first))
        times = halves_of_day(slot, words, self.now)
        if len(times) > 1 and (half := self._half_of_day()):
            times = times[:1] if half == "am" else times[1:]
        possible = list(filter(None, (self.exact_value(name, one) for one in times or [words])))
        return possible[0] if len(possible) == 1 else None

    def exact_value(self, name: str, words: str) -> str | None:
        """The canonical value of words that need no guessing, such as a table's cell."""
        value = canonical(self.database, self.service, name, words, self.now)
        if value is None and name != self.service.key and words.endswith("s"):  # "e-bikes"
            return canonical(self.database, self.service, name, words[:-1], self.now)
        return value

    def _with_stay_resolved(self, stated: Record) -> Record:
        """The two ends of "3 to 5 April" share their month."""
        stay = self.spotter.stay or ()
        starts = [self.text.find(stated[slot]) for slot in stay if slot in stated]
        if len(starts) < 2 or not 0 <= starts[0] < starts[1]:
            return stated
        spans = [
            SlotSpan(slot, self.service.slots[slot].type, start, start + len(stated[slot]))
            for slot, start in zip(stay, starts)
        ]
        days = zip(stay, map(canonical_text, resolve_slots(self.text, spans, self.now)))
        return stated | {slot: day for slot, day in days if day}

    def _whole_message(self, proposed: Record) -> Record:
        """The open slot that the whole message is a value of, where the tracker cut it short or misplaced it."""
        bare = self._bare_words()
        if cues.is_question(self.text):
            return {}
        if self.asked and is_open(self.service, self.asked):
            pieces = [words for slot, words in proposed.items() if is_open(self.service, slot) and words in bare]
            # What is left over belongs to it if it has a number or a name, as "Flat 2" has and "send it to" has not.
            if len(pieces) == 1 and (pieces[0] == bare or _NUMBER_OR_NAME.search(bare.replace(pieces[0], ""))):
                return {self.asked: bare}
        elif self.memory.prompt.kind in ("confirm", "ask_change"):
            for slot, held in self.topic.values.items():
                is_alike = len(bare.split()) >= len(held.split()) and fuzz.ratio(bare.lower(), held.lower()) >= _ALIKE
                if is_open(self.service, slot) and is_alike:  # "no, 17 Park Row"
                    return {slot: bare}
        return {}

    def _proposed(self) -> Record:
        """The tracker's values that are new, or that it heard again."""
        name = self.service.name
        before = self.memory.tracked["state"].get(name, {}) if self.memory.tracked else {}
        informed = {act["slot"] for act in self.tracked["acts"] if (act["domain"], act["act"]) == (name, "inform")}
        return {
            slot: NO_PREFERENCE if words.lower() in DONTCARE else words
            for slot, words in self.tracked["state"].get(name, {}).items()
            if slot in self.service.state_slots
            and (
                words != before.get(slot)
                or ((slot in informed or slot not in self.topic.values) and is_said(words, self.text))
            )
        }

    def _is_borne_out(self, name: str, words: str) -> bool:
        slot = self.service.slots[name]
        if words == NO_PREFERENCE:
            return cues.has_no_preference(self.text) and (self.asked in (None, name) or self._is_named(name))
        if yes_and_no(slot):
            return name == self.asked or self._is_named(name)
        if is_said(words, self.text):
            if slot.type != "text" and name in self.topic.values and not self._is_readable(name, words):
                return False
            return not cues.negates_next(self.text[: max(self.text.lower().rfind(words.lower()), 0)])
        value = self.value(name, words)
        if value is None:
            return False
        if slot.type == "count" or value.isdigit():  # the tracker gives a listed "2" for "two"
            if any(
                self.value(name, word) == value for word in cues.plain(self.text).split() if word not in ("a", "no")
            ):
                return True
        elif name == self.service.key and slot.type == "text":
            return names_in_part(value, self.text)
        elif slot.type == "text" and self.service.known_values(name):
            # A listed value may be paraphrased, but a guess neither overrules the user nor comes from the reply.
            is_free = name not in self.topic.values or self._is_named(name) or value.lower() in self.text.lower()
            return names_in_part(value, self.text) or (bool(slot.values) and is_free and not is_said(value, self.reply))
        return name not in self.topic.values and self._was_said_before(words, value)

    def _is_readable(self, name: str, words: str) -> bool:
        return canonical_value(words, self.service.slots[name].type, self.now) is not None or bool(
            self.value(name, words)
        )

    def _was_said_before(self, words: str, value: str) -> bool:
        others = [topic for name, topic in self.memory.topics.items() if name != self.service.name]
        records = [record or {} for topic in others for record in (topic.values, topic.offer, topic.finished)]
        is_taken = value in self.topic.values.values()
        is_carried = any(value in record.values() for record in records)
        return not is_taken and (is_carried or any(is_said(words, text) for text in self.memory.recent))

    def _is_named(self, name: str) -> bool:
        slot = self.service.slots[name]
        return bool(stems(self.text) & stems(f"{name} {slot.description}") - self.spotter.topical_words())

    def _as_said(self, proposed: Record) -> list[str]:
        return [words for slot, words in proposed.items() if is_said(words, self.text) and self.value(slot, words)]

    def _is_within(self, words: str, longer: str) -> bool:
        """Whether the message has `words` only inside the `longer` ones."""
        return is_said(words, longer) and not is_said(words, self.text.replace(longer, " ", 1))

    def _bare_words(self) -> str:
        return _SIGN_OFF.sub("", _LEAD_IN.sub("", self.text))

    def _half_of_day(self) -> str | None:
        said = re.sub(r"\b(?:i am|good \w+)\b", "", cues.plain(self.text))
        halves = [half for half, words in _HALVES.items() if re.search(words, said)]
        return halves[0] if len(halves) == 1 else None
