"""Finding in a message what the schema spells out: known values, dates, times, and the names of slots and intents."""

import itertools
import re
from collections.abc import Iterator
from datetime import datetime

from rapidfuzz.distance import OSA

from manyturn.assistant import cues
from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import MONTHS, WEEKDAYS, yes_and_no
from manyturn.nlu.values import DATE_TYPES, canonical_value
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words
from manyturn.spans import Phrases, Span, without_overlaps

_NUMBER = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_DAY_WORDS = "|".join(["today", "tomorrow", "tonight", *WEEKDAYS, *(month for month in MONTHS if month != "May")])
# Words that can only be part of a value of that type.
_ANCHORS = {
    "date": re.compile(rf"(?i)\b(?:{_DAY_WORDS}|\d+(?:st|nd|rd|th)? (?:of )?may|may \d+\w*|\d{{4}}-\d\d-\d\d)\b"),
    "time": re.compile(
        r"(?i)\d ?[ap]\.?m\b|\d:\d\d|\b(?:noon|midday|o.?clock|half past|quarter (?:past|to))\b|"
        rf"(?<=\bat )\d\d?(?=[.,!?]?$|[,!?]| (?:on|for|please|{_DAY_WORDS})\b)"
    ),
    "money": re.compile(r"(?i)[£$€] ?\d|\b(?:pounds|quid|dollars|euros)\b"),
}
_PEOPLE = re.compile(
    r"(?i)\b(?:people|persons|party|group size|guests|riders|diners|passengers|travell?ers|players|visitors|"
    r"attendees|participants|students|swimmers|climbers|seats|tickets)\b"
)
_OWN_NAME = re.compile(r"(?i:\b(?:name is|name's|under the name(?: of)?)) ((?:[A-Z][\w'’-]* )*[A-Z][\w'’-]*|[\w'’-]+$)")
_FIRST_DAY = re.compile(r"(?i)\b(\d\d?(?:st|nd|rd|th)?) (?:to|until|till|[-–]) $")  # of "3 to 5 April"
_UNTIL = re.compile(r"(?i)\b(?:until|till|through|(?:leav|depart|return)\w*|back|check(?:ing)?[ -]?out)(?: on| to)? $")
_CHANGE_TO = re.compile(r"(?i)\bto $")
_TOKEN = re.compile(r"[^\s,;!?]*[^\s,;!?.]")
_WORDS_AROUND = 3
_MOST_ANCHORS = 4
_PRICE_QUESTION = re.compile(r"\b(?:how much|costs?|price|charges?)\b")
_SAME_VERBS = ({"book", "reserve"}, {"find", "search", "looking", "recommend"}, {"buy", "purchase"})
_VAGUE_VERBS = frozenset({"get", "make", "do", "take", "have", "see", "a", "an", "the", "to", ""})
_SHORTEST_MISSPELLING = 6


class Spotter:
    """Spots one service's words. It makes up for some of what an untuned tracker misses.

    Args:
        service: The service, with its table.

    Attributes:
        stay: Its slots for a first day and a last, if it has one of each.
    """

    def __init__(self, service: Service) -> None:
        self.service = service
        starts, ends = (
            [name for name in service.state_slots if service.slots[name].type == kind] for kind in DATE_TYPES
        )
        self.stay = (starts[0], ends[0]) if len(starts) == len(ends) == 1 else None
        self._phrases = {
            name: Phrases((wording, name, None) for wording in self._wordings(name))
            for name in dict.fromkeys([*service.state_slots, *filter(None, [service.key])])
            if service.slots[name].type == "text" and not service.slots[name].bound
        }

    def values(self, text: str, asked: str | None, now: datetime) -> list[Span]:
        """Where `text` states a value that can only be one slot's, or that can be the `asked` one's."""
        found = [span for phrases in self._phrases.values() for span in phrases.find(text)]
        counts = list(self._counts(text, [span for span in found if self.service.slots[span.slot].values]))
        found += [*counts, *self._typed(text, counts, now), *self._own_name(text)]
        found = self._with_ends_apart(text, found, asked)
        spans = []
        for span in without_overlaps(found):
            slots = {other.slot for other in found if other[:2] == span[:2]}
            if not cues.negates_next(text[: span.start]) and (len(slots) == 1 or asked in slots):
                spans.append(span._replace(slot=str(asked)) if asked in slots else span)
        return spans

    def answers(self, text: str) -> dict[str, str]:
        """The yes-or-no slots that `text` names, as in "with helmets" or "no helmets", with their values."""
        found = {}
        for name in self.service.state_slots:
            answers = yes_and_no(self.service.slots[name])
            named = answers and re.search(rf"(?i)\b{re.escape(in_words(name).removesuffix('s'))}s?\b", text)
            if answers and named and cues.negates_next(text[: named.start()]):
                found[name] = answers[1]
            elif (
                answers
                and named
                and re.search(r"(?i)\b(?:with|add|need|want|like|plus|and) (?:\w+ )?$", text[: named.start()])
            ):
                found[name] = answers[0]
        return found

    def slots_named(self, text: str) -> list[str]:
        """The slots whose name or column `text` has, and those for money if it asks "how much"."""
        said, asks_price = stems(text), _PRICE_QUESTION.search(cues.plain(text))
        return [
            name
            for name, slot in self.service.slots.items()
            if any(words and words <= said for words in (stems(in_words(name)), stems(in_words(slot.column or ""))))
            or (asks_price and slot.type == "money")
        ]

    def intent_named(self, text: str) -> str | None:
        """The only intent that has `text` as an example, or whose verb `text` has."""
        words = cues.plain(text).split()
        words = [word for before, word in zip(["", *words], words) if before not in ("my", "our")]  # "my order"
        said = {word for index, word in enumerate(words) if not cues.negates_next(" ".join(words[:index][-4:]))}
        by_example, by_verb = [], []
        for name, intent in self.service.intents.items():
            if any(cues.plain(example) in cues.plain(text) for example in intent.examples):
                by_example.append(name)
            if self.verbs(name) & said:
                by_verb.append(name)
        named = by_example or by_verb
        return named[0] if len(named) == 1 else None

    def verbs(self, intent: str) -> set[str]:
        """The words that start an intent's name and its description, with their synonyms."""
        phrases = (in_words(intent), self.service.intents[intent].description)
        verbs = {cues.plain(phrase).partition(" ")[0] for phrase in phrases}
        return verbs.union(*(same for same in _SAME_VERBS if same & verbs)) - _VAGUE_VERBS

    def topical_words(self) -> set[str]:
        """The stems of the service's name and description, and of its intents' names."""
        return stems(
            " ".join([in_words(self.service.name), self.service.description, *map(in_words, self.service.intents)])
        )

    def _wordings(self, name: str) -> Iterator[str]:
        slot = self.service.slots[name]
        synonyms = [wording for wordings in slot.synonyms.values() for wording in wordings]
        for wording in () if yes_and_no(slot) else (*self.service.known_values(name), *synonyms):
            if len(wording) > 1 and not wording.isdigit() and wording.lower() not in cues.SMALL_WORDS:
                yield from [wording] if name == self.service.key else [wording, f"{wording}s"]

    def _typed(self, text: str, counts: list[Span], now: datetime) -> Iterator[Span]:
        """Around each anchor, the longest words that the grammar reads. The 6 of "Saturday, 6 people" is no day."""
        for name in self.service.state_slots:
            slot = self.service.slots[name]
            anchors = _ANCHORS.get("date" if slot.type in DATE_TYPES else slot.type)
            for anchor in itertools.islice(anchors.finditer(text), _MOST_ANCHORS) if anchors else ():
                for span in _spans_around(text, Span(*anchor.span(), name)):
                    if not any(map(span.overlaps, counts)) and _is_just_a_value(slot, text[span.start : span.end], now):
                        yield span
                        break

    def _with_ends_apart(self, text: str, found: list[Span], asked: str | None) -> list[Span]:
        """Give each date to the start or the end of a stay, by its order or by the word before it."""
        if self.stay is None:
            return found
        start, end = self.stay
        days = without_overlaps(span for span in found if span.slot == start)
        others = [span for span in found if span.slot not in self.stay]
        if len(days) == 2:
            return [*others, days[0], days[1]._replace(slot=end)]
        if len(days) != 1:
            return found
        before = text[: days[0].start]
        if first := _FIRST_DAY.search(before):
            return [*others, Span(*first.span(1), start), days[0]._replace(slot=end)]
        if _UNTIL.search(before):
            return [*others, days[0]._replace(slot=end)]
        return found if asked == end or _CHANGE_TO.search(before) else [*others, *days]

    def _counts(self, text: str, listed: list[Span]) -> Iterator[Span]:
        slots = [self.service.slots[name] for name in self.service.state_slots]
        counts = [slot for slot in slots if slot.type == "count"]
        for slot in counts:
            things = re.match(r"(?i)(?:the )?number of (\w+)", slot.description)
            nouns = {in_words(slot.name).rpartition(" ")[2], *(things.groups() if things else ())}
            noun = "|".join(re.escape(one.removesuffix("s")) for one in sorted(nouns))
            patterns = [rf"(?<![\d.,:-])\b({_NUMBER}) (?:{noun})s?\b"]
            if len(counts) == 1:  # "two large pizzas"
                before = (re.search(rf"(?i)(?<![\d.,:-])\b({_NUMBER}) $", text[: span.start]) for span in listed)
                yield from (Span(*found.span(1), slot.name) for found in before if found)
            if _PEOPLE.search(f"{in_words(slot.name)} {slot.description}"):
                patterns.append(rf"(?<![\d.,:-])\b({_NUMBER}) (?:people|persons|of us)\b")
                if len(counts) == 1:
                    patterns.append(rf"\bfor ({_NUMBER})(?=[,.!?]?$|[,.!?] | (?:at|on|in|please|next|{_DAY_WORDS})\b)")
            for pattern in patterns:
                yield from (Span(*found.span(1), slot.name) for found in re.finditer(pattern, text, re.IGNORECASE))

    def _own_name(self, text: str) -> Iterator[Span]:
        """The speaker's name, if just one open slot is for a name."""
        takers = [
            name
            for name in self.service.state_slots
            if is_open(self.service, name) and "name" in stems(f"{name} {self.service.slots[name].description}")
        ]
        if len(takers) == 1 and (found := _OWN_NAME.search(text)):
            yield Span(*found.span(1), takers[0])


def is_open(service: Service, name: str) -> bool:
    """Whether a slot takes any words at all."""
    slot = service.slots[name]
    return slot.type == "text" and not slot.values and not slot.column and name != key_slot(service)


def stems(text: str) -> set[str]:
    """The words of `text` that carry meaning, without a plural's ending."""
    return {word.removesuffix("s") for word in cues.plain(text).split() if word not in cues.SMALL_WORDS}


def is_said(words: str, text: str) -> bool:
    """Whether `text` has `words`, whatever their case and spacing, and not as part of a longer word or number."""
    pattern = r"\s*".join(map(re.escape, "".join(words.split())))
    return bool(pattern and re.search(rf"(?i)(?<![^\W_])(?<!\d[.,:]){pattern}(?![^\W_]|[.,:]\d)", text))


def names_in_part(name: str, text: str) -> bool:
    """Whether `text` has some of a name's words, perhaps with a slip, and not as part of some other name.

    >>> names_in_part("Golden Wok", "at the wok please"), names_in_part("Golden Wok", "at the Golden Dragon")
    (True, False)
    """
    own = cues.plain(name).split()
    for clause in re.split(r"[,;!?]", text):
        words = cues.plain(clause).split()
        for is_small, run in itertools.groupby(words, key=lambda word: word in cues.SMALL_WORDS):
            if not is_small and all(any(_is_slip(word, meant) for meant in own) for word in run):
                return True
    return False


def _spans_around(text: str, anchor: Span) -> list[Span]:
    """The runs of words that hold `anchor`, longest first."""
    tokens = list(_TOKEN.finditer(text))
    starts = [token.start() for token in tokens if token.start() <= anchor.start][-_WORDS_AROUND - 1 :]
    ends = [token.end() for token in tokens if token.end() >= anchor.end][: _WORDS_AROUND + 1]
    spans = (Span(start, end, anchor.slot) for start in starts for end in ends)
    return sorted(spans, key=lambda span: span.start - span.end)


def _is_slip(word: str, meant: str) -> bool:
    if len(word) < _SHORTEST_MISSPELLING or not word.isalpha():
        return word == meant
    return OSA.distance(word, meant) <= 1 and (len(word) != len(meant) or sorted(word) == sorted(meant))


def _is_just_a_value(slot: Slot, words: str, now: datetime) -> bool:
    """The grammar reads "Friday at 7pm" as a date and as a time, but each must keep to its own words."""
    own = "date" if slot.type in DATE_TYPES else slot.type
    has_another = any(anchors.search(words) for kind, anchors in _ANCHORS.items() if kind != own)
    has_an_hour = own == "date" and re.search(r"(?i)\b(?:at|for|from|to|until|till|and)\b|day, \d+$", words)
    return not has_another and not has_an_hour and canonical_value(words, slot.type, now) is not None
