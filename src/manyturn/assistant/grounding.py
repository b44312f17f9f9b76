"""Which slots a message fills, from its own words and from those of the tracker's values that pass vetting."""

import functools
import re

from rapidfuzz import fuzz

from manyturn.assistant import consent, cues, free_text, persons, vetting
from manyturn.assistant.amending import Amendments
from manyturn.assistant.memory import NO_PREFERENCE
from manyturn.assistant.message import ANY_ROW, LONGEST_NAME, Message
from manyturn.assistant.rows import has_codes_for_names, key_slot
from manyturn.assistant.scanning import NUMBER
from manyturn.assistant.traits import is_open
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import is_said, names_in_part, plain, stem, stems
from manyturn.schema.database import Record

_PARTS_OF_DAY = {"afternoon": "12:00", "evening": "17:00", "tonight": "17:00"}  # when each starts
_MOST_CHOICES = 200
_ALIKE = 80  # per cent
_LONGEST_MISREADING = 3  # words


class Grounding(Message):
    """A message, with the slots that it fills."""

    @functools.cached_property
    def stated(self) -> Record:
        """The words for each slot that the message fills."""
        if self.bare_answer:
            return self.bare_answer
        proposed = {slot: words for slot, words in self.proposed.items() if vetting.is_borne_out(self, slot, words)}
        spotted = self._spotted(proposed) or self._respelling()
        if self.asked not in spotted and (whole := self._named_in_part()):
            proposed = {slot: words for slot, words in proposed.items() if not is_said(words, whole)}
            spotted[str(self.asked)] = whole
        for slot, words in spotted.items():
            proposed = {
                other: rest
                for other, own in proposed.items()
                if other != slot
                and not vetting.is_within(self, own, words)
                and (rest := vetting.cut_at(self, other, own, slot, words))
            }
        stated = vetting.without_misreadings(self, proposed, spotted) | spotted
        if not self.free_answer:
            amendments = Amendments(self.spotter, self.text, self.topic.values, self.value, self.now)
            if changes := amendments.changes(self.asked):  # their numbers are no values themselves
                stated = {slot: words for slot, words in stated.items() if not NUMBER.fullmatch(words)}
            stated = amendments.with_nights(stated | amendments.range_ends(stated, self.asked) | changes)
        unknown = {} if self.free_answer else free_text.unknown_kinds(self.spotter, self.text, self.spans)
        stated = self._part_of_day() | unknown | stated | self._persons(stated) | self._answers()
        stated = {
            slot: self._referred_to(slot, words)
            for slot, words in stated.items()
            if not self._is_only_asked_about(slot, words)
        }
        dictated = {self.dictation.slot: self.dictation.words} if self.dictation else {}
        return self._with_misspelt_row(self._unknown_row(stated) | stated) | dictated

    def last_resort(self) -> Record:
        """The slot that was asked for, given a message that did nothing else."""
        if self.asked is None:
            return {}
        if cues.has_no_preference(self.text):
            return {self.asked: NO_PREFERENCE}
        if self.traits[self.asked].counted is not None and re.match(r"(?i)none\b", self.text):
            return {self.asked: "0"}
        slot, found = self.service.slots[self.asked], free_text.answer(self.spotter, self.asked, self.text, [])
        most_words = LONGEST_NAME if slot.type == "text" else _LONGEST_MISREADING
        is_short = found and len(self.words(found).split()) <= most_words and not cues.is_negative(self.text)
        return {self.asked: self.words(found)} if found and is_short else {}

    def _is_only_asked_about(self, name: str, words: str) -> bool:
        """In the middle of a transaction, "do you deliver on Saturdays?" chooses no day."""
        intent = self.service.intents.get(self.topic.intent or "")
        if not (intent and intent.transactional) or self.service.slots[name].column or name == self.key:
            return False
        if name == self.asked or self.memory.prompt.kind == "ask_change":  # it may well be an answer
            return False
        rest = self.text
        for question in cues.general_questions(self.text):
            rest = rest.replace(question, " ")
        forms = (words, f"{words}s")
        return any(is_said(one, self.text) for one in forms) and not any(is_said(one, rest) for one in forms)

    def _spotted(self, proposed: Record) -> Record:
        """What the words alone settle."""
        spans, answer = self.spans, self.free_answer
        free = [slot for slot in self.relevant if is_open(self.service, slot)]
        marked = free_text.unasked(self.spotter, self.text, free, spans)
        if answer and not any(span.slot != answer.slot and self.traits[span.slot].end for span in marked):
            marked = [answer, *(span for span in marked if span.slot != answer.slot and not span.overlaps(answer))]
        landmarks = [span for span in spans if self.spotter.is_landmark(self.words(span))]
        marked = [span for span in marked if span in landmarks or not any(map(span.overlaps, landmarks))]
        taken = [span for span in spans if not any(map(span.overlaps, marked))]
        longer = [
            words
            for slot, words in proposed.items()
            if is_said(words, self.text) and self.value(slot, words) and self.traits[slot].shape != "prose"
        ]
        spotted = {}
        for span in (*taken, *marked):
            words = self.words(span)
            # The tracker may know better: "road" is no kind of bicycle in the address "Mill Road".
            is_sure = span in marked or self.service.slots[span.slot].type != "text" or self.traits[span.slot].shape
            if span.slot in spotted and self.value(span.slot, words) == self.topic.values.get(span.slot, ""):
                continue  # of two values, the one that is held already is the one to be replaced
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
        telling = stems(self.text) - ANY_ROW  # "this place" is no part of The Place
        named = [value for value in choices if stems(value) & telling and names_in_part(value, self.text)]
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

    def _persons(self, stated: Record) -> Record:
        """A name that follows other values with nothing to lead into it, or one that is respelt in part."""
        slots = [name for name in self.relevant if self.traits[name].shape == "person"]
        held = self.topic.values
        found = {name: persons.respelt(held[name], stated[name]) for name in slots if name in held and name in stated}
        if len(slots) == 1 and slots[0] not in held | stated and not self.free_answer:
            words = persons.after_values(self.spotter, slots[0], self.text, self.spans)
            if words and not any(is_said(words, own) for own in stated.values()):
                found[slots[0]] = words
        return found

    def _part_of_day(self) -> Record:
        """The earliest time that "in the evening" allows."""
        slots = self.service.slots
        bounds = [name for name in self.relevant if (slots[name].type, slots[name].bound) == ("time", "lower")]
        part = re.search(rf"(?i)(?<!good )\b({'|'.join(_PARTS_OF_DAY)})\b", self.text)
        has_a_time = any(slots[span.slot].type == "time" for span in self.spans)
        return {bounds[0]: _PARTS_OF_DAY[part[1].lower()]} if bounds and part and not has_a_time else {}

    def _unknown_row(self, stated: Record) -> Record:
        """A name that the table lacks must be heard, or the row on offer would be booked in its place."""
        if self.service.table is None or self.key is None or self.key in stated or self.free_answer:
            return {}
        words = free_text.unknown_name(self.spotter, self.text, self.spans)
        is_used = words and any(is_said(words, own) or is_said(own, words) for own in stated.values())
        if not words or is_used or has_codes_for_names(self.service) or cues.is_question(self.text):
            return {}
        offered = [offer[self.key] for offer in self.topic.offers if names_in_part(offer[self.key], words)]
        return {self.key: offered[-1] if offered else words}

    def _with_misspelt_row(self, stated: Record) -> Record:
        """The "red" of "red velvit" is part of a name, and no colour."""
        if self.service.table is None or self.key is None or self.key in stated or self.free_answer:
            return stated
        words = None if cues.is_question(self.text) else free_text.misspelt_row(self.spotter, self.text, self.spans)
        if not words or has_codes_for_names(self.service) or any(is_said(words, own) for own in stated.values()):
            return stated
        others = {slot: own for slot, own in stated.items() if not vetting.is_within(self, own, words)}
        return {self.key: words} | others

    def _referred_to(self, name: str, words: str) -> str:
        """The name of the row that "the hotel" means, where another service has chosen one."""
        found = re.fullmatch(r"(?:the|my|our|that) (\w+)|(\w+)", plain(words))
        if found is None or self.traits[name].shape != "place":
            return words
        noun, has_article = stem(found[1] or found[2]), found[1] is not None
        for service, topic in self.memory.topics.items():
            key = key_slot(self.database.schema.services[service]) or ""
            chosen = (topic.finished or {}) | (topic.offer or {}) | topic.values
            is_its_type = has_article and any(stem(cell.lower()) == noun for cell in chosen.values())  # "the museum"
            if (noun in stems(service) or is_its_type) and service != self.service.name:
                return chosen.get(key, words)
        return words
