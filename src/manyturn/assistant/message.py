"""One message as one service sees it: the values in plain sight, its answer to a question, and what they mean."""

import functools
import re
from dataclasses import dataclass
from datetime import datetime

from manyturn.assistant import consent, cues, free_text, persons
from manyturn.assistant.amending import HOURS
from manyturn.assistant.dictation import find_dictation
from manyturn.assistant.memory import NO_PREFERENCE, Memory, Tracked
from manyturn.assistant.rows import key_slot
from manyturn.assistant.scanning import with_days_respelt
from manyturn.assistant.spotting import Expected, Spotter
from manyturn.assistant.traits import is_free
from manyturn.assistant.values import canonical, half_of_day, halves_of_day, yes_and_no
from manyturn.assistant.words import find_said, is_said, stems
from manyturn.schema import Database
from manyturn.schema.database import Record
from manyturn.spans import Span
from manyturn.states import DONTCARE

NUMBER_OR_NAME = re.compile(r"\d|\b[A-Z][a-z]")
_LENGTHS = stems("night day week hour minute")
_RECURRING_DAY = re.compile(
    r"(?i)(?:on |the |following |next )*(?P<day>(?!to)[a-z]+day|mon|tues?|wed|thurs?|fri|sat|sun|\d\d?(?:st|nd|rd|th)?)"
)
LONGEST_NAME = 5  # words
ANY_ROW = stems("place spot venue shop hotel restaurant")


@dataclass
class Message:
    """Reads one message for one service. Each reading is made once, before the message changes the memory.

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
        self.service, self.names, self.traits = self.spotter.service, self.spotter.names, self.spotter.traits
        self.topic, self.key = self.memory.topics[self.service.name], key_slot(self.service)
        was_asked = self.memory.service == self.service.name and self.memory.prompt.kind in ("ask", "suggest")
        self.asked = self.memory.prompt.about if was_asked else None
        intent = self.service.intents.get(self.topic.intent or "")
        slots = intent.arguments if intent and intent.transactional else self.service.state_slots
        self.dictation = find_dictation(self.spotter, self.text, slots, self.asked)
        if self.dictation:
            self.text = self.dictation.rest
        if self.dictation or self.asked is None or self.traits[self.asked].shape != "prose":
            self.text = with_days_respelt(self.text)

    @functools.cached_property
    def named_intent(self) -> str | None:
        """The intent that the message asks for in so many words."""
        return self.names.intent(self.text)

    @functools.cached_property
    def relevant(self) -> tuple[str, ...]:
        """The slots of the task that it is about."""
        named = self.named_intent
        is_mending = self.topic.intent and self.names.undoes(named)  # "change the name" may be about the task in hand
        intents = [named, self.topic.intent] if is_mending else [named or self.topic.intent]
        known = [self.service.intents[name] for name in intents if name]
        return tuple(dict.fromkeys(slot for one in known for slot in one.arguments)) or self.service.state_slots

    @functools.cached_property
    def spans(self) -> list[Span]:
        """The values that can be told by sight."""
        spans = self.spotter.values(self.text, Expected(self.asked, self.topic.values, self.relevant), self.now)
        spans = [span for span in spans if not self._means_the_row_in_hand(self.words(span))]
        # "A room" says one only where no number has.
        counted = {*self.topic.values, *(span.slot for span in spans if not self._is_an_article(span))}
        return [span for span in spans if not self._is_an_article(span) or span.slot not in counted]

    @functools.cached_property
    def proposed(self) -> Record:
        """The tracker's values that are new, or that it heard again."""
        name = self.service.name
        before = self.memory.tracked["state"].get(name, {}) if self.memory.tracked else {}
        informed = {act["slot"] for act in self.tracked["acts"] if (act["domain"], act["act"]) == (name, "inform")}
        return {
            slot: NO_PREFERENCE if words.lower() in DONTCARE else words
            for slot, words in self.tracked["state"].get(name, {}).items()
            if slot in self.service.state_slots
            and not self._means_the_row_in_hand(words)
            and (
                words != before.get(slot)
                or ((slot in informed or slot not in self.topic.values) and is_said(words, self.text))
            )
        }

    @functools.cached_property
    def bare_answer(self) -> Record:
        """The slot that was asked for, if the whole message is a value that it can be seen to take."""
        if self.asked is None or self.dictation:
            return {}
        slot, words = self.service.slots[self.asked], free_text.bare(self.text)
        if answers := yes_and_no(slot):
            is_yes, is_no = consent.is_yes(self.text), cues.is_no(self.text)
            return {self.asked: answers[0] if is_yes else answers[1]} if is_yes or is_no else {}
        hour, half = self.topic.unclear.get(self.asked, ""), half_of_day(self.text)
        if half and not re.search(r"\d", self.text) and (times := halves_of_day(slot, hour, self.now, half)):
            return {self.asked: times[0]}
        is_checked = slot.type != "text" or self.service.known_values(self.asked)
        has_another = any(span.slot != self.asked and self.words(span) != words for span in self.spans)
        is_other_end = any(span.slot != self.asked and self.traits[span.slot].end for span in self.spans)
        is_a_length = self.traits[self.asked].end == "to" and slot.type != "text" and stems(words) & _LENGTHS
        is_a_range = self.asked in (self.spotter.hours or ()) and HOURS.search(self.text)
        is_doubtful = is_a_range or is_a_length or is_other_end or (has_another and slot.type != "text")
        is_alone = not is_doubtful and not cues.is_no(self.text)
        return {self.asked: words} if is_checked and is_alone and self.value(self.asked, words) else {}

    @functools.cached_property
    def free_answer(self) -> Span | None:
        """The words that answer the question for a slot that takes any."""
        asked, text = self.asked, self.text
        if asked is None or not is_free(self.service.slots[asked]) or self.dictation:
            return None
        own = [span for span in self.spans if span.slot == asked]
        if own and self.traits[asked].shape != "place":
            return own[-1]
        is_asking = cues.is_question(text.rstrip("? "))
        if self.traits[asked].shape == "prose":
            is_mending = cues.opens_with_a_change(text) and any(span.slot in self.topic.values for span in self.spans)
            has_a_code = any(self.traits[span.slot].shape == "code" for span in self.spans)
            is_undoing = has_a_code and cues.undoes(text) and not self.names.undoes(self.topic.intent)
            is_aside = is_asking or is_mending or is_undoing or (len(text.split()) <= LONGEST_NAME and cues.drops(text))
        else:
            is_wish = cues.wishes(text) and self.named_intent not in (None, self.topic.intent)
            is_about_another = cues.corrects(text) and set(self.names.slots(text)) - {asked}
            is_aside = not own and bool(is_asking or is_wish or is_about_another or cues.drops(text))
        if is_aside or (cues.has_no_preference(text) and self.traits[asked].shape != "prose"):
            return None
        others = [span for span in self.spans if span.slot != asked and span.slot in self.relevant]
        if landmarks := [span for span in own if self.spotter.is_landmark(self.words(span))]:
            return landmarks[-1]
        found = free_text.answer(self.spotter, asked, text, others)
        for inner in (*own, *self._tracked_spans(asked)) if self.traits[asked].shape != "prose" else ():
            left_over = self.words(found).replace(self.words(inner), "") if found else ""
            # What is left over belongs to it if it has a number or a name, as "Flat 2" has and "send it to" has not.
            is_a_lead_in = found and found.end == inner.end and NUMBER_OR_NAME.match(self.words(inner))
            is_wordy = (is_a_lead_in or len(left_over.split()) > 2) and not NUMBER_OR_NAME.search(left_over)
            if (found is None or not found.overlaps(inner) or is_wordy) and not any(map(inner.overlaps, others)):
                return inner
        return found

    def has_listed_value(self) -> bool:
        """Whether the message has a value that the service's schema or table spells out."""
        return any(span.slot in self.spotter.listed for span in self.spans)

    def value(self, name: str, words: str) -> str | None:
        """The canonical value of `words`, or None if the slot cannot take them or they could mean two."""
        if words in (NO_PREFERENCE, ""):
            return words or None
        slot, traits, stay = self.service.slots[name], self.traits[name], self.spotter.stay
        if not free_text.fits(traits.shape, words):
            return None
        if traits.counted is not None and (stems(words) & _LENGTHS) - traits.cues:
            return None  # "two nights" is no number of guests
        times = halves_of_day(slot, words, self.now, half_of_day(self.text))
        possible = list(filter(None, (self.exact_value(name, one) for one in times or [words])))
        if len(possible) > 1 and slot.column and not slot.bound and self.service.table:
            listed = [time for time in possible if self.database.count(self.service.name, {name: time})]
            possible = listed or possible
        held, hours = self.topic.values.get(name, ""), self.spotter.hours
        if len(possible) > 1 and hours and name == hours[1]:  # an end follows its start
            possible = [time for time in possible if time > self.topic.values.get(hours[0], "24")][:1]
        elif len(possible) > 1 and held[:2].isdigit():  # "make it 8" stays near 19:30
            possible = [min(possible, key=lambda time: abs(int(time[:2]) - int(held[:2])))]
        first = self.topic.values.get(stay[0], "") if stay and name == stay[1] else ""
        if first[:4].isdigit() and possible and possible[0] < first and (day := _RECURRING_DAY.fullmatch(words)):
            return canonical(self.database, self.service, name, day["day"], datetime.fromisoformat(first))
        return possible[0] if len(possible) == 1 else None

    def exact_value(self, name: str, words: str) -> str | None:
        """The canonical value of words that need no guessing, such as a table's cell."""
        value = canonical(self.database, self.service, name, words, self.now)
        if value is None and words.endswith("s"):  # "e-bikes"
            return canonical(self.database, self.service, name, words[:-1], self.now)
        return value

    def without_repeats(self) -> str:
        """The message without the values that it only repeats, as "Yes, Friday" may."""
        text = self.text
        for span in reversed(self.spans):
            if self.value(span.slot, self.words(span)) == self.topic.values.get(span.slot, ""):
                counted = re.match(r" [a-z]+", text[span.end :]) if self.traits[span.slot].counted else None
                is_its_noun = counted and stems(counted[0]) <= self.traits[span.slot].cues | stems("people")
                before = re.sub(r"(?i)\b(?:on|at|for|from) $", "", text[: span.start])
                text = before + text[span.end + (counted.end() if counted and is_its_noun else 0) :]
        return text

    def words(self, span: Span) -> str:
        """The text of a `span`."""
        return self.text[span.start : span.end]

    def is_named(self, name: str) -> bool:
        """Whether the message has a word that suggests the slot of that `name`."""
        return bool(stems(self.text) & self.traits[name].cues - self.names.topical)

    def _means_the_row_in_hand(self, words: str) -> bool:
        """In "the address of the place?" it does, even if some row has that name."""
        if not (stems(words) and stems(words) <= ANY_ROW and cues.is_question(self.text)):
            return False
        said = find_said(words, self.text)
        is_a_name = said and (said[0].istitle() or re.search(r"(?:called|named) $", self.text[: said.start()]))
        return not is_a_name and any(topic.offer or topic.values for topic in self.memory.topics.values())

    def _is_an_article(self, span: Span) -> bool:
        return self.words(span).lower() in ("a", "an") and span.slot != self.asked

    def _tracked_spans(self, name: str) -> list[Span]:
        words = self.proposed.get(name, "")
        if self.traits[name].shape == "person" and persons.is_a_thing(words, self.text):
            return []
        start = self.text.find(words) if words and free_text.fits(self.traits[name].shape, words) else -1
        return [Span(start, start + len(words), name)] if start >= 0 and stems(words) else []
