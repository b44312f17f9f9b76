"""Finding a schema's values in a reply, and the slots that they are given for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from manyturn.assistant.values import MONTHS, WEEKDAYS
from manyturn.metrics.task_success.roles import ROLES, VALUE, feature, noun, roles, unit
from manyturn.metrics.task_success.values import text_key
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words
from manyturn.spans import Phrases as KnownValues

_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_WEEKDAY = "|".join(WEEKDAYS)
_DATE = rf"(?:(?:{_WEEKDAY}),? (?:the )?)?(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY}|\d{{4}}-\d\d-\d\d)"
_AMOUNT = r"\d[\d,]*(?:\.\d+)?"
_NUMBER_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_TYPED = re.compile(
    rf"(?<![\w:.])(?:(?P<date>{_DATE}(?:,? \d{{4}})?|{_WEEKDAY}|today|tomorrow)"
    r"|(?P<time>\d{1,2}(?:[:.]\d\d)? ?[ap]\.?m|\d{1,2}:\d\d)"
    rf"|(?P<money>[£$€] ?{_AMOUNT}(?<!,)|{_AMOUNT} ?(?:pounds?|gbp|dollars?|usd|euros?|eur))"
    r"|(?P<time_period>\d+ hours? (?:and )?\d+ minutes?|\d+ (?:minutes?|hours?))"
    rf"|(?P<count>\d+(?:\.\d+)?|{_NUMBER_WORDS}))(?!\w)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,4}(?:\.\d+)?")
_CLAUSE_END = re.compile(r"[;.?!()\n]|\bbut\b")
_NEGATION = re.compile(r"\b(?:no|not|without|neither|nor|lacks?)\b|n't\b")
# Only words of no weight may stand between a negation and the value that it rules out.
_RULING_OUT = re.compile(
    r"(?:\b(?:not|no|neither|nor|rather than|instead of)|n't)"
    r"(?: (?:have|offer|do|serve|located|based|in|at|on|an?|any|the))* $"
)
_ALTERNATIVE = re.compile(r"(?: \w+)?,? or(?: (?:in|at|on|an?|any|the))* ")
_ANSWER = re.compile(r"^[\w ]*?(?::| is| are) *\**(yes|true|no|false|not|any)\b")
_AS_THE = re.compile(r"\W*(?:or \w+ )?as (?:the |your )?")  # "with 4 as the star rating"
_POINTING = re.compile(r"\b(?:this|that|a|another) $")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_SAME_FEATURE = ("internet", "wifi", "wi-fi")
# A reply may give any time of a row, and not only after a word such as "by".
_CUES_IN_REPLIES = {
    "leave_after": r"\b(?:leav|depart|pick)\w*[^§]*§",
    "leave_at": r"\b(?:leav|depart|pick)\w*[^§]*§",
    "arrive_by": r"\barriv\w*[^§]*§",
}


class Span(NamedTuple):
    """Some of a reply's characters."""

    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        """Whether all of the `other` span is inside this one."""
        return self.start <= other.start and other.end <= self.end


class Mention(NamedTuple):
    """A value in a reply.

    Attributes:
        span: Where it is.
        value: The value.
        kind: Its slot type, which is `count` for any bare number.
        slots: The slots that it may be given for. There are none for a number that nothing explains.
        is_labelled: Whether the words around it say which slot is meant.
        is_negated: Whether it is ruled out, as in "not in the south".
    """

    span: Span
    value: str
    kind: str
    slots: tuple[str, ...]
    is_labelled: bool
    is_negated: bool = False


class Phrases:
    """Finds known phrases in text, whatever their case, spacing and punctuation.

    Args:
        phrases: What to look for.
    """

    def __init__(self, phrases: Iterable[str]) -> None:
        self._keys = KnownValues((key, key, None) for key in map(text_key, phrases) if key)

    def find(self, text: str) -> Iterator[tuple[Span, str]]:
        """The place and `text_key` of the longest phrase that starts at each word of `text`."""
        return ((Span(start, end), key) for start, end, key, _ in self._keys.find(text))


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """The longest of each set of overlapping `spans`, in the text's order."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if all(span.end <= other.start or span.start >= other.end for other in kept):
            kept.append(span)
    return sorted(kept)


class MentionFinder:
    """Finds the values of one service.

    Args:
        service: The service, with its table.

    Attributes:
        roles: Each slot's role.
        labels: For each slot, a pattern for the words that name it.
    """

    def __init__(self, service: Service) -> None:
        self.service, self.roles = service, roles(service)
        self.labels = {name: re.compile(_label(slot)) for name, slot in service.slots.items()}
        self._values: dict[str, dict[str, str]] = defaultdict(dict)  # by text key, then by slot
        for name, slot in service.slots.items():
            if self.roles[name] != "flag" and slot.type == "text":
                synonyms = [word for words in slot.synonyms.values() for word in words]
                for wording in (*service.known_values(name), *synonyms):
                    if name == service.key or not _NUMBER.fullmatch(wording):
                        self._values[text_key(wording)].setdefault(name, slot.standard(wording))
                    if self.roles[name] == "category":
                        self._values[text_key(f"{wording}s")].setdefault(name, slot.standard(wording))
        # A value inside one of these, as in "kind of place, such as a park", is not being given.
        descriptions = [slot.description for slot in service.slots.values()]
        descriptions += [intent.description for intent in service.intents.values()]
        self._phrases = Phrases([*self._values, *(text for text in descriptions if " " in text)])

    def find(self, text: str, own_values: Iterable[str] = (), other_names: Iterable[Span] = ()) -> list[Mention]:
        """The values in a reply, in order.

        Args:
            text: The reply, in lower case.
            own_values: Free text that the user gave, such as their name, which no table knows.
            other_names: Where it names rows of other services, whose words are no values of this one.
        """
        found: dict[Span, tuple[str, dict[str, str]]] = dict.fromkeys(other_names, ("text", {}))
        for match in _TYPED.finditer(text):
            kind = str(match.lastgroup)
            found[Span(*match.span())] = kind, dict.fromkeys(self._takers(kind), match[0])
        for span, key in self._phrases.find(text):
            values = self._values.get(key, {})
            has_article = any(value.lower().startswith("the ") for value in values.values())
            if not (has_article and _POINTING.search(text, 0, span.start)):  # "this place" is not The Place
                found[span] = "text", values
        free = [name for name, slot in self.service.slots.items() if is_free_text(slot)]
        quotes = [Span(*quote.span(1)) for quote in _QUOTED.finditer(text)]
        for own, _ in Phrases(own_values).find(text):
            # Quotation marks show where a value ends, so any other words inside them are part of it.
            span = next((quote for quote in quotes if quote.holds(own)), own)
            found[span] = "text", dict.fromkeys(free, text[span.start : span.end])
        spans = without_overlaps(found)
        mentions = list(self._flags(text, [span for span in spans if found[span][1]]))
        previous_end, is_negated = 0, False
        for span in spans:
            kind, values = found[span]
            if values or kind != "text":
                between = text[previous_end : span.start]
                is_negated = bool(_RULING_OUT.search(between) or (is_negated and _ALTERNATIVE.fullmatch(between)))
                mentions.append(self._mention(text, span, previous_end, kind, values)._replace(is_negated=is_negated))
                previous_end = span.end
        return sorted(mentions)

    def label_ends(self, name: str, text: str) -> list[int]:
        """Where `text` names the slot `name`. "The colour of the flowers" does not name a slot called flowers."""
        spans = [Span(*found.span()) for label in self.labels.values() for found in label.finditer(text)]
        own = [Span(*found.span()) for found in self.labels[name].finditer(text)]
        return [span.end for span in own if not any(other != span and other.holds(span) for other in spans)]

    def _takers(self, kind: str) -> list[str]:
        slots = self.service.slots
        if kind == "count":
            return [
                name for name, slot in slots.items() if slot.type in ("count", "money") or self._lists_numbers(name)
            ]
        return [name for name, slot in slots.items() if slot.type in (DATE_TYPES if kind == "date" else (kind,))]

    def _lists_numbers(self, name: str) -> bool:
        slot, table = self.service.slots[name], self.service.table
        known = slot.values or (table.index(slot.column).cells[:5] if table and slot.column else ())
        return slot.type == "text" and any(map(_NUMBER.fullmatch, known))

    def _mention(self, text: str, span: Span, previous_end: int, kind: str, values: dict[str, str]) -> Mention:
        before, after = _CLAUSE_END.split(text[previous_end : span.start])[-1], text[span.end : span.end + 80]
        closeness = {name: self._closeness(name, before, after) for name in values}
        best = max(closeness.values(), default=0)
        slots = tuple(name for name in values if closeness[name] == best and (best or kind != "count"))
        return Mention(span, values[slots[0]] if slots else text[span.start : span.end], kind, slots, best > 0)

    def _closeness(self, name: str, before: str, after: str) -> int:
        """How strongly the words around a value give it to a slot. A label counts for more the nearer it ends."""
        role, counted = self.roles[name], unit(self.service.slots[name])
        if (trailing := _AS_THE.match(after)) and (label := self.labels[name].match(after, trailing.end())):
            return 2000 + label.end()
        lead, gap, tail = (self.service.slots[name].phrase or "").lower().partition("{value}")
        if gap and (lead or tail) and before.endswith(lead) and after.startswith(tail):
            return 1500 + len(lead + tail)
        label_ends = [found.end() for found in self.labels[name].finditer(before)]
        if label_ends and re.fullmatch(r"\W*(?::|is|are)\W*", before[label_ends[-1] :]):
            return 1000 + label_ends[-1]
        if counted and after.lstrip().startswith(counted[:-1]):
            return 900
        is_cued = role not in ("price_range", "category") and re.search(
            _CUES_IN_REPLIES.get(role, ROLES[role].cue), f"{before}{VALUE}{after[:20]}"
        )
        if is_cued:
            return 500 + is_cued.start()
        if self.service.slots[name].type == "money" and re.search(r"\b(?:costs?|price|fee|fare)\b", before):
            return 1
        return label_ends[-1] if label_ends else 0

    def _flags(self, text: str, taken: list[Span]) -> Iterator[Mention]:
        for name in (name for name, role in self.roles.items() if role == "flag"):
            words = feature(self.service.slots[name])
            spellings = _SAME_FEATURE if words in _SAME_FEATURE else (words.removesuffix("s"),)
            for found in re.finditer(rf"\b(?:{'|'.join(map(re.escape, spellings))})s?\b", text):
                before, after = _CLAUSE_END.split(text[: found.start()])[-1], text[found.end() :]
                answer = _ANSWER.match(after)
                if any(span.start <= found.start() < span.end for span in taken) or (answer and answer[1] == "any"):
                    continue
                if not answer and re.search(r"\b(?:whether|if)\b", before):
                    continue
                own_clause = re.split(r",|:|\band\b|\bwith\b", before)[-1]
                is_no = answer[1] not in ("yes", "true") if answer else _NEGATION.search(own_clause)
                value = self.service.slots[name].standard("no" if is_no else "yes")
                yield Mention(Span(*found.span()), value, "text", (name,), True)


def is_free_text(slot: Slot) -> bool:
    """Whether a slot takes any words, as a customer's name does."""
    return slot.type == "text" and not slot.values and not slot.column


def _label(slot: Slot) -> str:
    names = {in_words(slot.name), in_words(slot.column or slot.name), noun(slot), slot.description.lower().rstrip(".")}
    names.add((slot.label or "").lower())
    return rf"\b(?:{'|'.join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))})\b"
