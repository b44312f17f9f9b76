"""Which slots a message fills. A tracker's value counts only if the words or the schema bear it out."""

import functools
import re
from dataclasses import dataclass
from datetime import datetime

from rapidfuzz import fuzz

from manyturn.assistant import consent, cues, free_text
from manyturn.assistant.amending import Amendments
from manyturn.assistant.memory import NO_PREFERENCE, Memory, Tracked
from manyturn.assistant.rows import key_slot
from manyturn.assistant.scanning import NUMBER, with_days_respelt
from manyturn.assistant.spotting import Expected, Spotter
from manyturn.assistant.traits import is_free, is_open
from manyturn.assistant.values import canonical, half_of_day, halves_of_day, yes_and_no
from manyturn.assistant.words import find_said, is_said, names_in_part, plain, stem, stems
from manyturn.nlu.values import canonical_value, whole_number
from manyturn.schema import Database
from manyturn.schema.database import Record
from manyturn.spans import Span
from manyturn.states import DONTCARE

_NUMBER_OR_NAME = re.compile(r"\d|\b[A-Z][a-z]")
_LENGTHS = stems("night day week hour minute")
_RECURRING_DAY = re.compile(
    r"(?i)(?:on |the |following |next )*(?P<day>(?!to)[a-z]+day|mon|tues?|wed|thurs?|fri|sat|sun|\d\d?(?:st|nd|rd|th)?)"
)
_PARTS_OF_DAY = {"afternoon": "12:00", "evening": "17:00", "tonight": "17:00"}  # when each starts
_MOST_CHOICES = 200
_ALIKE = 80  # per cent
_LONGEST_NAME, _LONGEST_MISREADING = 5, 3  # words


@dataclass
class Grounding:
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
        self.text = with_days_respelt(self.text)

    @functools.cached_property
    def named_intent(self) -> str | None:
        """The intent that the message asks for in so many words."""
        return self.names.intent(self.text)

    @functools.cached_property
    def spans(self) -> list[Span]:
        """The values that can be told by sight."""
        spans = self.spotter.values(self.text, Expected(self.asked, self.topic.values, self._relevant), self.now)
        # "A room" says one only where no number has.
        counted = {*self.topic.values, *(span.slot for span in spans if not self._is_an_article(span))}
        return [span for span in spans if not self._is_an_article(span) or span.slot not in counted]

    @functools.cached_property
    def bare_answer(self) -> Record:
        """The slot that was asked for, if the whole message is a value that it can be seen to take."""
        if self.asked is None:
            return {}
        slot, words = self.service.slots[self.asked], free_text.bare(self.text)
        if answers := yes_and_no(slot):
            is_yes, is_no = consent.is_yes(self.text), cues.is_no(self.text)
            return {self.asked: answers[0] if is_yes else answers[1]} if is_yes or is_no else {}
        hour, half = self.topic.unclear.get(self.asked, ""), half_of_day(self.text)
        if half and not re.search(r"\d", self.text) and (times := halves_of_day(slot, hour, self.now, half)):
            return {self.asked: times[0]}
        is_checked = slot.type != "text" or self.service.known_values(self.asked)
        has_another = any(span.slot != self.asked and self._words(span) != words for span in self.spans)
        is_other_end = any(span.slot != self.asked and self.traits[span.slot].end for span in self.spans)
        is_a_length = self.traits[self.asked].end == "to" and slot.type != "text" and stems(words) & _LENGTHS
        is_doubtful = is_a_length or is_other_end or (has_another and slot.type != "text")
        is_alone = not is_doubtful and not cues.is_no(self.text)
        return {self.asked: words} if is_checked and is_alone and self.value(self.asked, words) else {}

    @functools.cached_property
    def free_answer(self) -> Span | None:
        """The words that answer the question for a slot that takes any."""
        asked, text = self.asked, self.text
        if asked is None or not is_free(self.service.slots[asked]):
            return None
        own = [span for span in self.spans if span.slot == asked]
        if own and self.traits[asked].shape != "place":
            return own[-1]
        is_asking = cues.is_question(text.rstrip("? "))
        if self.traits[asked].shape == "prose":
            is_aside = is_asking or (len(text.split()) <= _LONGEST_NAME and cues.drops(text))
        else:
            is_wish = cues.wishes(text) and self.named_intent not in (None, self.topic.intent)
            is_about_another = cues.corrects(text) and set(self.names.slots(text)) - {asked}
            is_aside = not own and bool(is_asking or is_wish or is_about_another or cues.drops(text))
        if is_aside or (cues.has_no_preference(text) and self.traits[asked].shape != "prose"):
            return None
        others = [span for span in self.spans if span.slot != asked and span.slot in self._relevant]
        if landmarks := [span for span in own if self.spotter.is_landmark(self._words(span))]:
            return landmarks[-1]
        found = free_text.answer(self.spotter, asked, text, others)
        for inner in (*own, *self._tracked_spans(asked)) if self.traits[asked].shape != "prose" else ():
            left_over = self._words(found).replace(self._words(inner), "") if found else ""
            # What is left over belongs to it if it has a number or a name, as "Flat 2" has and "send it to" has not.
            is_a_lead_in = found and found.end == inner.end and _NUMBER_OR_NAME.match(self._words(inner))
            is_wordy = (is_a_lead_in or len(left_over.split()) > 2) and not _NUMBER_OR_NAME.search(left_over)
            if (found is None or not found.overlaps(inner) or is_wordy) and not any(map(inner.overlaps, others)):
                return inner
        return found

    @functools.cached_property
    def stated(self) -> Record:
        """The words for each slot that the message fills."""
        if self.bare_answer:
            return self.bare_answer
        proposed = {slot: words for slot, words in self._proposed.items() if self._is_borne_out(slot, words)}
        spotted = self._spotted(proposed) or self._respelling()
        if self.asked not in spotted and (whole := self._named_in_part()):
            proposed = {slot: words for slot, words in proposed.items() if not is_said(words, whole)}
            spotted[str(self.asked)] = whole
        for slot, words in spotted.items():
            proposed = {
                other: rest
                for other, own in proposed.items()
                if other != slot and not self._is_within(own, words) and (rest := self._cut_at(other, own, slot, words))
            }
        stated = self._without_misreadings(proposed, spotted) | spotted
        if not self.free_answer:
            amendments = Amendments(self.spotter, self.text, self.topic.values, self.value, self.now)
            if changes := amendments.changes(self.asked):  # their numbers are no values themselves
                stated = {slot: words for slot, words in stated.items() if not NUMBER.fullmatch(words)}
            stated = amendments.with_nights(stated | amendments.range_ends(stated, self.asked) | changes)
        unknown = {} if self.free_answer else free_text.unknown_kinds(self.spotter, self.text, self.spans)
        stated = self._part_of_day() | unknown | stated | self._answers()
        return self._unknown_row(stated) | {slot: self._referred_to(slot, words) for slot, words in stated.items()}

    def has_listed_value(self) -> bool:
        """Whether the message has a value that the service's schema or table spells out."""
        return any(span.slot in self.spotter.listed for span in self.spans)

    def last_resort(self) -> Record:
        """The slot that was asked for, given a message that did nothing else."""
        if self.asked is None:
            return {}
        if cues.has_no_preference(self.text):
            return {self.asked: NO_PREFERENCE}
        if self.traits[self.asked].counted is not None and re.match(r"(?i)none\b", self.text):
            return {self.asked: "0"}
        slot, found = self.service.slots[self.asked], free_text.answer(self.spotter, self.asked, self.text, [])
        most_words = _LONGEST_NAME if slot.type == "text" else _LONGEST_MISREADING
        is_short = found and len(self._words(found).split()) <= most_words and not cues.is_negative(self.text)
        return {self.asked: self._words(found)} if found and is_short else {}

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
            if self.value(span.slot, self._words(span)) == self.topic.values.get(span.slot, ""):
                counted = re.match(r" [a-z]+", text[span.end :]) if self.traits[span.slot].counted else None
                is_its_noun = counted and stems(counted[0]) <= self.traits[span.slot].cues | stems("people")
                before = re.sub(r"(?i)\b(?:on|at|for|from) $", "", text[: span.start])
                text = before + text[span.end + (counted.end() if counted and is_its_noun else 0) :]
        return text

    @functools.cached_property
    def _relevant(self) -> tuple[str, ...]:
        named = self.named_intent
        is_mending = self.topic.intent and self.names.undoes(named)  # "change the name" may be about the task in hand
        intents = [named, self.topic.intent] if is_mending else [named or self.topic.intent]
        known = [self.service.intents[name] for name in intents if name]
        return tuple(dict.fromkeys(slot for one in known for slot in one.arguments)) or self.service.state_slots

    def _words(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def _is_an_article(self, span: Span) -> bool:
        return self._words(span).lower() in ("a", "an") and span.slot != self.asked

    def _tracked_spans(self, name: str) -> list[Span]:
        words = self._proposed.get(name, "")
        start = self.text.find(words) if words and free_text.fits(self.traits[name].shape, words) else -1
        return [Span(start, start + len(words), name)] if start >= 0 and stems(words) else []

    def _spotted(self, proposed: Record) -> Record:
        """What the words alone settle."""
        spans, answer = self.spans, self.free_answer
        free = [slot for slot in self._relevant if is_open(self.service, slot)]
        marked = free_text.unasked(self.spotter, self.text, free, spans)
        if answer and not any(span.slot != answer.slot and self.traits[span.slot].end for span in marked):
            marked = [answer, *(span for span in marked if span.slot != answer.slot and not span.overlaps(answer))]
        landmarks = [span for span in spans if self.spotter.is_landmark(self._words(span))]
        marked = [span for span in marked if span in landmarks or not any(map(span.overlaps, landmarks))]
        taken = [span for span in spans if not any(map(span.overlaps, marked))]
        longer = [
            words
            for slot, words in proposed.items()
            if is_said(words, self.text) and self.value(slot, words) and self.traits[slot].shape != "prose"
        ]
        spotted = {}
        for span in (*taken, *marked):
            words = self._words(span)
            # The tracker may know better: "road" is no kind of bicycle in the address "Mill Road".
            is_sure = span in marked or self.service.slots[span.slot].type != "text" or self.traits[span.slot].shape
            if is_sure or not any(is_said(words, other) and len(other) > len(words) for other in longer):
                spotted[span.slot] = words
        for offer in self.topic.offers:  # a search function's names are known only from its offers
            if self.key and is_said(offer[self.key], self.text) and self.service.table is None:
                spotted[self.key] = offer[self.key]
        return spotted

    def _named_in_part(self) -> str | None:
        """The only one of a few choices that the answer has some words of, as "Shah" is of "Dr Shah"."""
        slot = self.service.slots.get(self.asked or "")
        choices = self.service.known_values(slot.name) if slot and slot.type == "text" and not yes_and_no(slot) else ()
        if len(choices) > _MOST_CHOICES or cues.is_negative(self.text) or cues.is_question(self.text):
            return None
        named = [value for value in choices if stems(value) & stems(self.text) and names_in_part(value, self.text)]
        return named[0] if len(named) == 1 else None

    def _respelling(self) -> Record:
        """The open slot whose value the whole message is a slightly different one of, as in "no, Ann Oakley"."""
        words = free_text.bare(self.text)
        if self.memory.prompt.kind in ("confirm", "ask_change") and not cues.is_question(self.text):
            for slot, held in self.topic.values.items():
                is_alike = len(words.split()) >= len(held.split()) and fuzz.ratio(words.lower(), held.lower()) >= _ALIKE
                if is_open(self.service, slot) and is_alike:
                    return {slot: words}
        return {}

    def _without_misreadings(self, proposed: Record, spotted: Record) -> Record:
        """A tracker may give one answer to two slots, or words that are no value to a slot that is not in question."""
        if own := proposed.get(self.asked or ""):
            proposed = {slot: words for slot, words in proposed.items() if slot == self.asked or words != own}
        readable = {slot: words for slot, words in proposed.items() if self.value(slot, words)}
        used = {*readable.values(), *spotted.values()}
        return readable | {
            slot: words
            for slot, words in proposed.items()
            if not self.value(slot, words)
            and words not in used
            and not cues.comparison(words)
            and not is_free(self.service.slots[slot])
            and (slot in (self.asked, self.key) or not (self.asked and used) or self._is_named(slot))
        }

    def _answers(self) -> Record:
        """The yes-or-no slots."""
        is_naming = self.memory.prompt.kind == "ask_change" and len(stems(self.text)) == 1  # "the helmets"
        is_aside = is_naming and not cues.is_negative(self.text) and not re.match("(?i)with|add", self.text)
        is_prose = self.free_answer and self.traits[self.free_answer.slot].shape == "prose"
        is_asking = cues.is_question(self.text) and self.topic.intent is not None
        found = {} if is_aside or is_prose or is_asking else self.spotter.answers(self.text)
        answers = yes_and_no(self.service.slots[self.asked]) if self.asked else None
        if answers and not is_asking and not cues.has_no_preference(self.text):
            opening = re.split(r"[.,;!]", self.text)[0]
            if (
                consent.starts_with_yes(self.text) or (cues.welcomes(opening) and not self.spans)
            ) and not cues.is_negative(opening):
                found[str(self.asked)] = answers[0]
            elif cues.is_negative(opening) and not self.spans:
                found[str(self.asked)] = answers[1]
        return found

    def _part_of_day(self) -> Record:
        """The earliest time that "in the evening" allows."""
        slots = self.service.slots
        bounds = [name for name in self._relevant if (slots[name].type, slots[name].bound) == ("time", "lower")]
        part = re.search(rf"(?i)(?<!good )\b({'|'.join(_PARTS_OF_DAY)})\b", self.text)
        has_a_time = any(slots[span.slot].type == "time" for span in self.spans)
        return {bounds[0]: _PARTS_OF_DAY[part[1].lower()]} if bounds and part and not has_a_time else {}

    def _unknown_row(self, stated: Record) -> Record:
        """A name that the table lacks must be heard, or the row on offer would be booked in its place."""
        if self.service.table is None or self.key is None or self.key in stated or self.free_answer:
            return {}
        words = free_text.unknown_name(self.spotter, self.text, self.spans)
        is_used = words and any(is_said(words, own) or is_said(own, words) for own in stated.values())
        is_a_name = not any(map(str.isdigit, "".join(self.service.table[0][str(self.service.slots[self.key].column)])))
        if not words or is_used or not is_a_name or cues.is_question(self.text):
            return {}
        offered = [offer[self.key] for offer in self.topic.offers if names_in_part(offer[self.key], words)]
        return {self.key: offered[-1] if offered else words}

    def _referred_to(self, name: str, words: str) -> str:
        """The name of the row that "the hotel" means, where another service has chosen one."""
        found = re.fullmatch(r"(?:the|my|our|that) (\w+)|(\w+)", plain(words))
        for service, topic in self.memory.topics.items() if found and self.traits[name].shape == "place" else ():
            key = key_slot(self.database.schema.services[service]) or ""
            chosen = (topic.finished or {}) | (topic.offer or {}) | topic.values
            if found and stem(found[1] or found[2]) in stems(service) and service != self.service.name:
                return chosen.get(key, words)
        return words

    @functools.cached_property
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
        if words.lower() in ("a", "an"):  # the spotter knows whether its noun follows
            return False
        if is_said(words, self.text):
            is_stray = self.asked not in (None, name) and not self._is_named(name) and not _NUMBER_OR_NAME.search(words)
            if is_stray and is_open(self.service, name) and self.traits[name].shape != "place":
                return False  # the odd words around an answer are no name or note
            if slot.type != "text" and name in self.topic.values and not self._is_readable(name, words):
                return False
            return not cues.negates_next(self.text[: max(self.text.lower().rfind(words.lower()), 0)])
        value = self.value(name, words)
        if value is None:
            return False
        if self.memory.prompt.is_foreign and is_said(words, self.reply) and not cues.is_negative(self.text):
            return True  # someone else proposed it, and the user went on with it
        if slot.type == "count" or value.isdigit():  # the tracker gives a listed "2" for "two"
            if any(self.value(name, number[0]) == value for number in NUMBER.finditer(self.text)):
                return True
        elif name == self.service.key and slot.type == "text":
            return names_in_part(value, self.text)
        elif slot.type == "text" and self.service.known_values(name):
            # A listed value may be paraphrased, but a guess neither overrules the user nor comes from the reply.
            may_guess = name not in self.topic.values or self._is_named(name) or value.lower() in self.text.lower()
            is_guess = bool(slot.values) and may_guess and not is_said(value, self.reply) and not self.free_answer
            return names_in_part(value, self.text) or is_guess
        return name not in self.topic.values and self._was_said_before(words, value)

    def _is_readable(self, name: str, words: str) -> bool:
        meaning = canonical_value(words, self.service.slots[name].type, self.now)
        return meaning is not None or bool(self.value(name, words))

    def _was_said_before(self, words: str, value: str) -> bool:
        others = [topic for name, topic in self.memory.topics.items() if name != self.service.name]
        records = [record or {} for topic in others for record in (topic.values, topic.offer, topic.finished)]
        is_taken = value in self.topic.values.values()
        is_carried = any(value in record.values() for record in records)
        # An earlier number may have been a day or an hour.
        was_said = not value.isdigit() and any(is_said(words, text) for text in self.memory.recent)
        return not is_taken and (is_carried or was_said)

    def _is_named(self, name: str) -> bool:
        return bool(stems(self.text) & self.traits[name].cues - self.names.topical)

    def _is_within(self, words: str, longer: str) -> bool:
        """Whether the message has `words` only inside the `longer` ones. A number may be there as a word."""
        is_its_number = words.isdigit() and not is_said(words, self.text) and whole_number(longer) == int(words)
        return is_its_number or (is_said(words, longer) and not is_said(words, self.text.replace(longer, " ", 1)))

    def _cut_at(self, name: str, words: str, other: str, value: str) -> str:
        """A slot's `words` up to an `other` slot's `value` that cannot be part of them, as an amount cannot."""
        is_distinct = self.service.slots[other].type != "text" or self.traits[other].shape
        found = find_said(value, words) if is_distinct and self.traits[name].shape != "prose" else None
        return re.sub(r"(?i)(?:,| (?:at|on|for|in|to|from|and))* *$", "", words[: found.start()]) if found else words
