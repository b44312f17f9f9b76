"""Finding the values in a message that can be told by sight, and deciding which slot each is for."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from rapidfuzz import fuzz

from manyturn.assistant import consent, cues
from manyturn.assistant.naming import Names
from manyturn.assistant.scanning import NUMBER, shaped_spans, typed_spans
from manyturn.assistant.traits import End, hours_of, is_free, read_traits, stay_of
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import SMALL_WORDS, plain, stems, stems_in_order
from manyturn.nlu.values import DATE_TYPES, whole_number
from manyturn.schema import Service
from manyturn.schema.database import Record
from manyturn.schema.service import in_words
from manyturn.spans import Phrases, Span, without_overlaps

_PREPOSITIONS: dict[End, re.Pattern[str]] = {
    "from": re.compile(r"\b(?:from|out of|between|(?:im|i am|were|we are) (?:at|in))(?: (?:the|my|our|on))?$"),
    "to": re.compile(r"\b(?:to|into|until|till|til|through|towards|(?:leaving|heading) for)(?: (?:the|my|our|on))?$"),
}
CHANGE_TO = re.compile(r"\b(?:change|switch|update|correct|set|(?:move|push) (?:it|that))\b(?!.* from ).* to(?: the)?$")
_LIMITS = {
    "lower": re.compile(r"\b(?:after|no earlier than|not before|at least|over|above)$"),
    "upper": re.compile(r"\b(?:(?<!not )before|by|no later than|at most|under|below|up to|(?:less|no more) than)$"),
}
_FIRST_DAY = re.compile(r"(?i)\b(\d\d?(?:st|nd|rd|th)?) (?:to|until|till|and|[-–]) $")  # of "3 to 5 April"
_LAST_DAY = re.compile(r"(?i) ?(?:to|until|till|[-–]) ?(\d\d?(?:st|nd|rd|th)?)\b(?! ?[:a-z]?m\b|:)")  # of "May 3 to 5"
_THINGS = re.compile(r"(?i)[ -](?:x )?((?:(?!(?:for|at|on|in|to|and|with|from|of)\b)[a-z][a-z'’-]* ?){1,3})")
_NONE_OR_ONE = re.compile(r"(?i)\b(?:no|an?(?: single)?)(?= [a-z])")
_OF_US = re.compile(r"(?i) (?:of us|of you|people|persons?|ppl|pax|adults?|guests?)\b")
_PARTY = re.compile(r"(?i)\b(?:for|party of|group of|we are|we['’]re|there(?: are|['’]s| will be|['’]ll be)) $")
_PARTY_ENDS = re.compile(
    r"(?i)[,.!?]|$| (?:at|on|in|please|next|this|to|from|and|under|with|instead|tonight|tomorrow|[a-z]+day)\b"
)
_COMPANY = re.compile(r"(?i)\b(?:me and my \w+|my \w+ and (?:i|me)|just (?:me|myself))\b(?!,| and\b)")
_NEW_NUMBER = re.compile(r"\b(?:make (?:it|that)(?: for)?|(?:change|move) (?:it|that) to)$")
_INSTEAD = re.compile(r"(?i) instead\b(?! of)")
_TAKING = re.compile(r"\b(?:take|have|get|buy|order|like|want|need)$")
_OWN = re.compile(r"(?i)\b(?:my|our|their) own\b")
_PROVIDED = re.compile(r"(?i)^(?!.*\bown\b).*\b(?:want|need|hire|rent|borrow)")
_OF_ANY_FLAG = stems("is has add include want need use flag option required with")
_MOST_WITH_PLURALS = 1000
_ALIKE = 70  # per cent
_CUE_REACH = 3  # words


class Expected(NamedTuple):
    """What the conversation so far suggests about the next message.

    Attributes:
        asked: The slot that was just asked for.
        held: The values so far.
        relevant: The slots of the task in hand.
    """

    asked: str | None = None
    held: Record = {}
    relevant: Sequence[str] = ()


class Mention(NamedTuple):
    """A value's place in a message, and the slots that could take it. A bare number `needs_a_sign` to be taken."""

    start: int
    end: int
    slots: tuple[str, ...]
    needs_a_sign: bool = False


class Spotter:
    """Spots one service's values. It makes up for much of what an untuned tracker misses or misplaces.

    Args:
        service: The service, with its table.

    Attributes:
        names: The service's words.
        traits: By slot.
        listed: The slots whose values the schema or the table spells out.
        stay: Its slots for a first day and a last, if it has one of each.
        hours: The same for the times at which something starts and ends.
        numbered_rows: The words that come before a number in rows' names, as in "Court 2".
        row_nouns: Those, and the words that end rows' names.
    """

    def __init__(self, service: Service) -> None:
        self.service, self.names = service, Names(service)
        self.traits, self.stay = read_traits(service), stay_of(service)
        self.hours = hours_of(service, self.traits)
        self._slots = {name: service.slots[name] for name in service.state_slots}
        self._phrases = {
            name: Phrases((wording, name, None) for wording in self._wordings(name))
            for name in dict.fromkeys([*service.state_slots, *filter(None, [service.key])])
            if service.slots[name].type == "text" and not service.slots[name].bound
        }
        self.listed = {name for name in self._phrases if not is_free(service.slots[name])}
        self._landmarks: list[Phrases] = []
        names = service.known_values(service.key)[:_MOST_WITH_PLURALS] if service.key else ()
        split = [words for name in names if len(words := plain(name).split()) > 1]
        self.numbered_rows = {words[-2] for words in split if words[-1].isdigit()}
        self.row_nouns = self.numbered_rows | {words[-1] for words in split}

    def learn_landmarks(self, others: Iterable["Spotter"]) -> None:
        """Take the names of the rows of the `others` as places, since a taxi may go to a hotel."""
        self._landmarks = [one._phrases[one.service.key] for one in others if one.service.key in one._phrases]

    def is_landmark(self, words: str) -> bool:
        """Whether `words` name one of those rows."""
        return any(words in names for names in self._landmarks)

    def values(self, text: str, expected: Expected, now: datetime) -> list[Span]:
        """Where `text` states a value whose slot is clear from its words or from what is `expected` at `now`."""
        mentions, slots, previous_end = self.mentions(text, now), {}, 0
        for mention in mentions:
            before, previous_end = text[previous_end : mention.start], mention.end
            if not cues.negates_next(text[: mention.start]):
                slots[mention] = self._by_words(mention, before)
        taken = {own[0] for own in slots.values() if len(own) == 1}
        bare_numbers = sum(mention.needs_a_sign and not own for mention, own in slots.items())
        spans = []
        for mention, own in slots.items():
            if mention.needs_a_sign and not own:
                own = self._for_bare_number(mention, text, expected) if bare_numbers == 1 else []
                own = [slot for slot in own if slot not in taken]
            elif len(own) > 1:
                own = self._by_context(mention, [slot for slot in own if slot not in taken], text, expected)
            if len(own) == 1:
                taken.add(own[0])
                spans.append(Span(mention.start, mention.end, own[0]))
        return spans

    def mentions(self, text: str, now: datetime) -> list[Mention]:
        """Every value in `text`, as said at `now`, in order."""
        listed = [span for phrases in self._phrases.values() for span in phrases.find(text)]
        listed += [*self._initials(text), *self._nones(text)]
        places = [name for name in self._slots if self.traits[name].shape == "place"]
        for landmarks in self._landmarks if places else ():
            listed += [span._replace(slot=name) for span in landmarks.find(text) for name in places]
        shaped = [
            span._replace(slot=name)
            for name in self._slots
            for span in shaped_spans(text, self.traits[name].shape, self._slots[name].examples)
        ]
        shaped = [self._without_postcode(text, span, shaped) if span.slot in places else span for span in shaped]
        sure = [span for span in shaped if self.traits[span.slot].shape != "code"]
        counts = [span for span in self._counts(text, listed) if not any(map(span.overlaps, [*sure, *listed]))]
        typed = list(self._typed(text, [*counts, *sure], now))
        codes = [span for span in shaped if not any(map(span.overlaps, [*typed, *counts, *listed]))]
        codes = [span for span in codes if self._may_be_a_code(span.slot, text[span.start : span.end])]
        quantities = [name for name, slot in self._slots.items() if slot.type in ("count", "money")]
        codes += [
            span._replace(slot=name) for span in codes if text[span.start : span.end].isdigit() for name in quantities
        ]
        found = [*listed, *sure, *counts, *typed, *codes]
        mentions = [
            Mention(*span[:2], tuple(dict.fromkeys(other.slot for other in found if other[:2] == span[:2])))
            for span in without_overlaps(found)
        ]
        numeric = tuple(
            name
            for name, slot in self._slots.items()
            if self.traits[name].counted is not None or slot.type in ("money", "time")
        )
        numbers = (Span(*number.span(), "") for number in NUMBER.finditer(text))
        bare = [Mention(*span[:2], numeric, True) for span in numbers if not any(map(span.overlaps, found))]
        return sorted([*mentions, *(one for one in bare if not _is_a_pronoun(text, one))])

    def answers(self, text: str) -> Record:
        """The yes-or-no slots that `text` names, as in "with helmets" or "no helmets", with their values."""
        found = {}
        for name, slot in self._slots.items():
            answers = yes_and_no(slot)
            for clause in re.split(r"(?i)(?<=[.;!?,])(?<!\d[.,])|\b(?:and|but|(?=with))", text) if answers else ():
                if answers and self.speaks_of(name, clause):
                    is_denied = cues.is_negative(re.sub(r"(?i)^\W*no (?=(?:i|we|add|with)\b)", "", clause))
                    has_their_own = _OWN.search(clause) and _PROVIDED.search(slot.description)
                    found[name] = answers[is_denied or bool(has_their_own)]
        return found

    def speaks_of(self, name: str, text: str) -> bool:
        """Whether `text` has the subject of the yes-or-no slot of that `name`, or a synonym of its yes."""
        slot, said = self.service.slots[name], stems(text)
        subjects = [one for one in slot.synonyms.get(slot.standard("yes"), ()) if not consent.is_yes(one)]
        return bool(said & self.own_words(name)) or any(stems(one) and stems(one) <= said for one in subjects)

    def _nones(self, text: str) -> Iterator[Span]:
        """The "no" of "no sauce", for a slot that lists none among its values."""
        for found in re.finditer(r"(?i)\b(no|without)(?: any)? (\w+)", text):
            for name, slot in self._slots.items():
                if slot.standard("none") in slot.values and stems(found[2]) & stems(in_words(name)):
                    yield Span(*found.span(1), name)

    def own_words(self, name: str) -> frozenset[str]:
        """The stems of a slot's `name` that no other slot of a state has, and that are not the service's own."""
        others = (stems(in_words(other)) for other in self.service.state_slots if other != name)
        words = [word for word in stems_in_order(in_words(name)) if word not in _OF_ANY_FLAG]
        own = frozenset(words).difference(self.names.topical, *others)
        return own or frozenset(words[:1] if len(words) > 1 else ())  # the "shared" of a ride-sharing service's flag

    def _wordings(self, name: str) -> Iterator[str]:
        slot = self.service.slots[name]
        synonyms = [wording for wordings in slot.synonyms.values() for wording in wordings]
        known = self.service.known_values(name) or (slot.examples if self.traits[name].shape is None else ())
        for wording in () if yes_and_no(slot) else (*known, *synonyms):
            if len(wording) > 1 and not wording.isdigit() and wording.lower() not in SMALL_WORDS:
                yield from [wording] if len(known) > _MOST_WITH_PLURALS else [wording, f"{wording}s"]

    def _may_be_a_code(self, name: str, words: str) -> bool:
        """Digits alone are no code where every example has a letter."""
        examples = self._slots[name].examples
        return not (words.isdigit() and examples and all(re.search("[A-Za-z]", one) for one in examples))

    def _initials(self, text: str) -> Iterator[Span]:
        """A value of one letter needs its slot's name before it, as in "size M"."""
        for name, slot in self._slots.items():
            if letters := "".join(value for value in slot.values if len(value) == 1 and value.isalpha()):
                found = re.finditer(rf"(?i)\b{re.escape(in_words(name))} (?:is |to )?([{letters}])(?![\w'’])", text)
                yield from (Span(*one.span(1), name) for one in found)

    def _without_postcode(self, text: str, span: Span, shaped: list[Span]) -> Span:
        """An address stops at a postcode that has a slot of its own."""
        postcodes = (other.start for other in shaped if self.traits[other.slot].shape == "postcode")
        end = next((start for start in postcodes if span.start < start < span.end), span.end)
        return span._replace(end=len(text[:end].rstrip(", ")))

    def _typed(self, text: str, taken: list[Span], now: datetime) -> Iterator[Span]:
        for kind, types in (("date", DATE_TYPES), ("time", ("time",)), ("money", ("money",))):
            names = [name for name, slot in self._slots.items() if slot.type in types]
            spans = list(typed_spans(text, kind, taken, now)) if names else []
            taken = [*taken, *spans]
            for span in spans:
                yield from (span._replace(slot=name) for name in names)
                if kind == "date" and self.stay:
                    ends = (_FIRST_DAY.search(text, 0, span.start), _LAST_DAY.match(text, span.end))
                    yield from (Span(*day.span(1), name) for day, name in zip(ends, self.stay) if day)

    def _counts(self, text: str, listed: list[Span]) -> Iterator[Span]:
        """The numbers that say what they count."""
        counts = {name: self.traits[name] for name in self._slots if self.traits[name].counted is not None}
        nouns = {name: self._nouns(name) for name in counts}
        people = [name for name, one in counts.items() if one.counts_people]
        others = [name for name in counts if name not in people]
        for number in (*NUMBER.finditer(text), *_NONE_OR_ONE.finditer(text)) if counts else ():
            things = _THINGS.match(text, number.end())
            is_a_word = number.re is _NONE_OR_ONE
            said = stems_in_order(things[1])[: 1 if is_a_word else None] if things else []
            slots = next(filter(None, ([name for name in nouns if word in nouns[name]] for word in said)), [])
            if is_a_word:
                is_the_noun = things and plain(things[1]).split()[0] not in SMALL_WORDS
                slots = [name for name in slots if is_the_noun and not self._slots[name].column]  # not "a star rating"
            elif (not slots and _OF_US.match(text, number.end())) or (
                not slots and _PARTY.search(text, 0, number.start()) and _PARTY_ENDS.match(text, number.end())
            ):
                slots = people
            elif not slots and any(span.start == number.end() + 1 for span in listed):  # "two large ones"
                slots = others or people
            yield from (Span(*number.span(), name) for name in slots)
        yield from (Span(*company.span(), name) for company in _COMPANY.finditer(text) for name in people)

    def _nouns(self, name: str) -> frozenset[str]:
        """The stems for what a slot counts: "tickets" and not "train", for train tickets."""
        phrases = (in_words(name), self.traits[name].counted or "")
        return stems(" ".join(phrase.rpartition(" ")[2] for phrase in phrases)) - stems("number count size")

    def _by_words(self, mention: Mention, before: str) -> list[str]:
        """The slots that the words `before` a value leave possible."""
        said = plain(re.split(r"[.;!?,]", before)[-1])
        limit = next((bound for bound, words in _LIMITS.items() if words.search(said)), None)
        slots = [name for name in mention.slots if limit is None or self.service.slots[name].bound in (None, limit)]
        end = next((end for end, words in _PREPOSITIONS.items() if words.search(said)), None)
        if mention.needs_a_sign and limit:  # "at most 50"
            bounds = [name for name in slots if self.service.slots[name].bound == limit]
            return _narrowed(self._by_cue(bounds, said), lambda name: self.service.slots[name].type != "time")
        if mention.needs_a_sign:
            return self._by_cue([name for name in slots if self._is_named(name, said)], said)
        if limit:
            slots = _narrowed(slots, lambda name: self.service.slots[name].bound == limit)
        if end and not CHANGE_TO.search(said):
            slots = _narrowed(slots, lambda name: self.traits[name].end in (end, None))
            slots = _narrowed(slots, lambda name: self.traits[name].end == end)
        return self._by_cue(slots, plain(before))

    def _is_named(self, name: str, said: str) -> bool:
        own = self.names.of_slot(name) - self.names.topical | self._nouns(name)
        return bool(own & set(stems_in_order(said)[-1:])) and bool(re.search(r"\b(?:is|be|to|are|of)$", said))

    def _by_cue(self, slots: list[str], said: str) -> list[str]:
        """The slots that the nearest telling word suggests."""
        for word in reversed(stems_in_order(said)[-_CUE_REACH:]):
            slots = _narrowed(slots, lambda name: word in self.traits[name].cues)  # noqa: B023
        return slots

    def _by_context(self, mention: Mention, slots: list[str], text: str, expected: Expected) -> list[str]:
        words, held = text[mention.start : mention.end].lower(), expected.held
        replaced = re.match(r"(?i),? (?:not|instead of|rather than) (.+)", text[mention.end :])
        slots = _narrowed(slots, lambda name: name in expected.relevant)
        slots = _narrowed(slots, lambda name: name == expected.asked)
        if not any(set(slots) <= set(intent.arguments) for intent in self.service.intents.values()):
            slots = _narrowed(slots, lambda name: name in held)  # they are different tasks' slots for one thing
            if _INSTEAD.match(text, mention.end):
                slots = _narrowed(slots, lambda name: "new" in self.traits[name].cues)
            elif not cues.regrets(text):
                slots = _narrowed(slots, lambda name: "new" not in self.traits[name].cues)
        if replaced:
            slots = _narrowed(slots, lambda name: name in held and held[name].lower() in replaced[1].lower())
        free = [name for name in slots if (self.traits[name].shape or words.isdigit()) and name in held]
        likeness = {name: fuzz.ratio(words, held[name].lower()) for name in free}
        slots = _narrowed(slots, lambda name: _ALIKE <= likeness.get(name, 0) == max(likeness.values()))
        slots = _narrowed(slots, lambda name: self.traits[name].shape == "code")
        if self.stay and set(slots) == set(self.stay):  # the first day comes first, unless it is a change
            return [self.stay[0]] if self.stay[0] not in held else _narrowed(slots, lambda name: name not in held)
        has_at = words.startswith("at ") or re.search(r"(?i)\bat $", text[: mention.start])
        is_a_new_time = has_at and not held.keys() & set(slots)
        if is_a_new_time and all(self.service.slots[name].type == "time" for name in slots):
            return _narrowed(slots, lambda name: self.traits[name].end == "from")
        return slots

    def _for_bare_number(self, mention: Mention, text: str, expected: Expected) -> list[str]:
        things = _THINGS.match(text, mention.end)
        if things and plain(things[1]).split()[0].endswith("s") and not re.match(r"(?i)(?:pls|thanks|is)\b", things[1]):
            return []  # it counts something else
        limit = re.search(r"\b(?:(from)|until|till|til)$", plain(text[: mention.start]))
        if limit and self.hours and self.hours[0] in expected.relevant:  # "I'm in till 6"
            return [self.hours[0] if limit[1] else self.hours[1]]
        if expected.asked in mention.slots:
            return [str(expected.asked)]
        counts = [name for name in mention.slots if self.traits[name].counted is not None]
        if _TAKING.search(plain(text[: mention.start])) and not things:
            return _narrowed(counts, lambda name: name in expected.relevant)
        words, held = text[mention.start : mention.end], expected.held
        if alike := [
            name for name in mention.slots if len(words) > 2 and fuzz.ratio(words, held.get(name, "")) >= _ALIKE
        ]:
            return alike
        number = whole_number(words)
        if number is None or not (
            _NEW_NUMBER.search(plain(text[: mention.start])) or _INSTEAD.match(text, mention.end)
        ):
            return []
        gaps = {name: self._gap(name, number, held[name]) for name in mention.slots if name in held}
        return [name for name, gap in gaps.items() if gap == min(gaps.values())]

    def _gap(self, name: str, number: int, held: str) -> float:
        """How far "make it 8" would move a slot. It is mostly said of a count, so an hour must be much nearer."""
        if self.service.slots[name].type == "time" and held[:2].isdigit() and number < 24:
            return 1.5 + 2 * abs(number % 12 - int(held[:2]) % 12)
        return abs(number - int(held)) if held.isdigit() and self.traits[name].counted is not None else math.inf


def _narrowed(slots: list[str], fits: Callable[[str], object]) -> list[str]:
    """The slots that fit, or all of them if none does."""
    return list(filter(fits, slots)) or slots


def _is_a_pronoun(text: str, number: Mention) -> bool:
    """Whether it is the "one" of "that one" or "one moment"."""
    before, after = plain(text[: number.start]).split()[-1:], plain(text[number.end :]).split()[:1]
    is_a_number = before in ([], ["just"], ["only"], ["be"], ["to"], ["it"], ["for"]) or "just the" in text.lower()
    is_a_pause = after in (["moment"], ["second"], ["sec"], ["minute"], ["more"], ["of"])
    return text[number.start : number.end].lower() == "one" and (is_a_pause or not is_a_number)
