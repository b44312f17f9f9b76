"""What a reply says, from its words alone. The simulated user and the judge both read replies this way."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time

from manyturn.metrics.task_success.mentions import Mention, MentionFinder, Phrases, Span, without_overlaps
from manyturn.metrics.task_success.roles import ROLES
from manyturn.metrics.task_success.values import same, text_key
from manyturn.schema import Database, Schema
from manyturn.schema.replies import PLACEHOLDER
from manyturn.text import lower_in_place

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n+")
_QUESTION = re.compile(
    r"\?\W*$|^(?:please|kindly|just) (?:tell|give|provide|confirm|specify|let me know|choose|say)"
    r"|\bi(?: will|'ll| just| still)* need (?:to know|your|the|a)\b|^let me know (?:wh|how|your|the)"
)
_NOT = r"(?:do not|don't|does not|doesn't|did not|didn't|cannot|can not|can't|could not|couldn't|unable to|not able to)"
_ADMISSION = re.compile(
    rf"{_NOT} (?:know|say|tell|see|answer|have (?:\w+ ){{0,3}}(?:information|details?|record))"
    r"|(?:not|n't) (?:listed|known|sure|specified|provided|recorded)|\bis unknown\b|\bno (?:\w+ )?information"
)
_DENIAL = re.compile(
    rf"\b(?:found|find|have|is|are|there's) (?:nothing|none|no (?!other|more|further))"
    r"|\bno (?:\w+ ){1,3}(?:match|fit|meet)|\bgot no\b|(?:not|n't) (?:appear|seem|look like) (?:that )?there"
    rf"|{_NOT} (?:seem to )?(?:find|locate|have any|see any)|(?:isn't|aren't|is not|are not) (?:any|an?) "
    r"|\bno (?:match|result)|\bnothing (?:match|fit|meet)"
)
_NOT_A_ROW = (
    r"nothing real|\bno (?:\w+ )?(?:problem|worries|booking|reservation|reason|number|fee|charge)\b"
    r"|\bno (?:\w+ )?(?:tables?|seats?|rooms?)\b|\btime ?slot|at that time"
)
_NO_MORE = re.compile(r"\b(?:no|any) (?:other|more|further)\b|\bonly (?:one|match|option)\b|nothing else")
_YES_OR_NO = re.compile(
    r"\bconfirm|\b(?:right|correct|ok|okay)\W*\?|\b(?:shall|should|may|can) i\b|go ahead|proceed"
    r"|\b(?:would|do) you (?:like|want|wish) (?:me |us )?to\b|would you like an? (?:reservation|booking|ticket)"
)
_OPEN_QUESTION = re.compile(r"\b(?:what|which|how|when|where|who)\b(?! about)")
_DONE = re.compile(
    r"\b(?:booking|reservation|order|appointment) (?:was|is|has been) (?:successful|confirmed|complete|made|placed)"
    r"|\b(?:i|we)(?: have|'ve)?(?: now| successfully)? (?:booked|reserved|scheduled|ordered|made (?:your|the|that|a) "
    r"(?:booking|reservation))|\b(?:are|'re|is|been) (?:now |all |successfully )?(?:booked|reserved)\b(?! (?:up|out))"
    r"|\bhas gone through|\bthat(?: is|'s) done|\bwas able to (?:book|reserve)|\bbooking completed?\b"
    r"|\bhave (?:you|your \w+) (?:booked|reserved)|^(?:booked|reserved)\b|\breference (?:number |code )?(?:is|:)"
    r"|\byou(?: are|'re) all set\b"
)
_CHANGE_OF_SUBJECT = re.compile(r"\b(?:but|however|although|though|so)\b|;")
_WANTING_A_YES = ("confirm", "offer_intent")
_NEGATION = re.compile(r"\b(?:no|not|nothing|unable|cannot|once|if|when|before|sorry|unfortunately)\b|n't\b")


@dataclass(frozen=True)
class Sentence:
    """One sentence of a reply.

    Attributes:
        text: Its words, in lower case.
        mentions: The values in it.
        names: The rows of the service that it names.
        other_service: The service whose row it names instead, if it does.
        reworded: The name of the reply that it is part of, if the schema has its own wording for that.
        asides: Those of the mentions that stand in an earlier clause than the first name, and so are not about it.
    """

    text: str
    mentions: tuple[Mention, ...]
    names: tuple[str, ...]
    other_service: str | None
    reworded: str | None
    asides: tuple[Mention, ...]

    @property
    def asks(self) -> bool:
        """Whether it asks the user for something."""
        return self.reworded in _WANTING_A_YES or bool(_QUESTION.search(self.text))

    @property
    def admits(self) -> bool:
        """Whether it says that something is not known."""
        return self.reworded == "not_known" or bool(_ADMISSION.search(self.text))

    @property
    def denies(self) -> bool:
        """Whether it says that no row matches."""
        if self.reworded:
            return self.reworded == "no_match"
        is_about_a_row = re.match(r"(?:\w+, )?(?:it|they|this|that)\b", self.text) or (
            self.names and not re.search(r"\b(?:find|found|match|locate|sorry)", self.text)
        )
        is_about_an_outcome = re.search(_NOT_A_ROW, self.text)
        return bool(_DENIAL.search(self.text)) and not (
            is_about_a_row or is_about_an_outcome or self.admits or _NO_MORE.search(self.text)
        )

    @property
    def claims_a_transaction(self) -> bool:
        """Whether it says that a transaction has been made."""
        found = _DONE.search(self.text)
        return bool(found and not self.asks and not _NEGATION.search(self.text[: found.end()]))


@dataclass(frozen=True)
class Reading:
    """A reply, as someone who wants one service understands it.

    Attributes:
        sentences: Its sentences.
        requested: The slots that it asks for.
    """

    sentences: tuple[Sentence, ...]
    requested: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """The rows that it puts forward."""
        return [name for sentence in self.sentences if not sentence.denies for name in sentence.names]

    @property
    def mentions(self) -> list[Mention]:
        """The values in it."""
        return [mention for sentence in self.sentences for mention in sentence.mentions]

    @property
    def denies(self) -> bool:
        """Whether it says that no row matches."""
        return any(sentence.denies for sentence in self.sentences)

    @property
    def wants_a_yes(self) -> bool:
        """Whether it asks for leave to go ahead with something."""
        if any(sentence.reworded in _WANTING_A_YES for sentence in self.sentences):
            return True
        questions = [one.text for one in self.sentences if one.asks and _YES_OR_NO.search(one.text)]
        return any(not _OPEN_QUESTION.match(text) and "anything else" not in text for text in questions)


class Reader:
    """Reads the replies about a schema.

    Args:
        schema: The services, with their tables.
        today: The day from which dates are counted.

    Attributes:
        database: Searches the tables.
        finders: By service.
    """

    def __init__(self, schema: Schema, today: date) -> None:
        self.schema, self.today = schema, today
        self.database = Database(schema, datetime.combine(today, time()))
        self.finders = {name: MentionFinder(service) for name, service in schema.services.items()}
        self._owners: dict[str, list[str]] = defaultdict(list)  # the services that have a row of each name
        for name, service in schema.services.items():
            for row in service.known_values(service.key) if service.key else ():
                self._owners[text_key(row)].append(name)
        self._names = Phrases(self._owners)
        self._rewordings = {
            name: [(reply, _wording_pattern(wording)) for reply, wording in service.replies.items()]
            for name, service in schema.services.items()
        }

    def read(self, reply: str, service: str, own_values: Iterable[str] = ()) -> Reading:
        """Read a reply.

        Args:
            reply: Its words.
            service: The service that the user is talking about.
            own_values: Free text that the user gave, such as their name.
        """
        text = _plain(reply)
        others = {
            span: self._owners[key][0] for span, key in self._names.find(text) if service not in self._owners[key]
        }
        mentions = self.finders[service].find(text, own_values, others)
        key, sentences = self.schema.services[service].key, []
        wordings = {name: found for name, pattern in self._rewordings[service] if (found := pattern.search(text))}
        for start, end in _sentence_spans(text, without_overlaps([*others, *(one.span for one in mentions)])):
            inside = tuple(mention for mention in mentions if start <= mention.span.start < end)
            names = tuple(dict.fromkeys(mention.value for mention in inside if key in mention.slots))
            other = next((owner for span, owner in others.items() if start <= span.start < end), None)
            reworded = next((name for name, at in wordings.items() if at.start() < end and start < at.end()), None)
            named_at = next((mention.span.start for mention in inside if key in mention.slots), start)
            asides = tuple(one for one in inside if _CHANGE_OF_SUBJECT.search(text, one.span.end, named_at))
            words = text[start:end].strip()
            sentences.append(Sentence(words, inside, names, None if names else other, reworded, asides))
        return Reading(tuple(sentences), self._requested(sentences, service))

    def gives(self, mention: Mention, service: str, slot: str, wanted: str) -> bool:
        """Whether a `mention` can be the `wanted` value of a `slot` of a `service`."""
        is_for_it = (slot in mention.slots or not mention.slots) and not mention.is_negated
        return is_for_it and same(self.schema.services[service].slots[slot], wanted, mention.value, self.today)

    def _requested(self, sentences: list[Sentence], service_name: str) -> tuple[str, ...]:
        service, finder = self.schema.services[service_name], self.finders[service_name]
        slots = {name: service.slots[name] for name in service.state_slots}
        whole = " ".join(sentence.text for sentence in sentences)
        if exact := [name for name, slot in slots.items() if slot.ask and slot.ask.lower() in whole]:
            return tuple(exact)
        requested: list[str] = []
        for sentence in sentences:
            if sentence.reworded in (*_WANTING_A_YES, "offer"):
                continue
            is_an_offer = sentence.names or sentence.other_service or _YES_OR_NO.search(sentence.text)
            if not sentence.asks or (is_an_offer and not _OPEN_QUESTION.search(sentence.text)):
                continue
            named = {
                name: max((found.span() for found in re.finditer(pattern, sentence.text)), key=_length, default=None)
                for name in slots
                for pattern in [f"{finder.labels[name].pattern}|{ROLES[finder.roles[name]].asking}"]
            }
            spans = {name: Span(*span) for name, span in named.items() if span}
            # "Departure time" does not ask for the departure, but "where from and where to" asks for both.
            wholes = [span for name, span in spans.items() if finder.roles[name] not in ("origin", "destination")]
            requested += [name for name, span in spans.items() if not any(_is_part(span, whole) for whole in wholes)]
        return tuple(dict.fromkeys(requested))


def _wording_pattern(wording: str) -> re.Pattern[str]:
    """Finds a reply that the schema words itself. Its values are taken to stay within one sentence."""
    return re.compile(r"(?:(?![.?!] ).){1,400}?".join(map(re.escape, PLACEHOLDER.split(_plain(wording))[::2])))


def _plain(reply: str) -> str:
    return lower_in_place(reply).replace("’", "'").replace("*", "")


def _is_part(span: Span, whole: Span) -> bool:
    return whole.holds(span) and span != whole


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _sentence_spans(text: str, values: list[Span]) -> list[Span]:
    """A full stop inside a value, as in "St. Ives", ends no sentence."""
    ends = [
        found.end()
        for found in _SENTENCE_END.finditer(text)
        if not any(value.start < found.start() < value.end for value in values)
    ]
    return [Span(start, end) for start, end in zip([0, *ends], [*ends, len(text)]) if text[start:end].strip()]
