"""Whether a reply that somebody else worded reads a transaction back, and with which arguments.

It must ask for a go-ahead, have every argument that the replies just before it do not leave standing, and have no other
value of their kinds. A tracker says only which of its words go with which slot.
"""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime

from manyturn.assistant import cues, free_text
from manyturn.assistant.memory import Proposal
from manyturn.assistant.spotting import Expected, Spotter
from manyturn.assistant.traits import is_free
from manyturn.assistant.values import MONTHS, WEEKDAYS, canonical, half_of_day, halves_of_day
from manyturn.assistant.words import find_said, is_said, plain, stems
from manyturn.schema import Database, Intent
from manyturn.schema.database import Record, rules_out
from manyturn.spans import Span

_CHECKING = re.compile(
    r"\b(?:confirm(?:ing|ation)?|verify|recap|review|(?:double |to |me )check(?! ?(?:in|out))|make sure|"
    r"to be (?:sure|clear)|correct(?:ly)?|(?:that|this|it|all|everything) (?:all )?(?:right|ok|okay|alright|fine|good)|"
    r"(?<=\w )(?:right|ok|okay|yes)$|sounds? (?:right|good|ok|okay)|go ahead|proceed|(?:that|this) work|details|"
    r"ensure|what i (?:heard|have))\b"
)
_PROPOSING = re.compile(
    r"^(?:(?:ok|okay|alright|sure|great|so) )*(?:so|you(?:d| would)? (?:want|like|wish|need)|(?:book|reserv|order|"
    r"schedul)ing)\b"
)
_FOR_A_VALUE = re.compile(r"\b(?:what(?! about)|which(?! is| \w+s\b)|where|when|who|how (?!about|does|is))\b")
_OTHER_QUESTION = re.compile(
    r"\b(?:else|anything|more|hear (?:about|of|the|their|its)|know|tell you|other|another|add|also|too|"
    r"or (?!not)|change|wrong|(?<!youd )rather|prefer)\b"
)
SENTENCE = re.compile(r"(?:[^.!?]|[.!?](?=\w)|(?<=\b[A-Z])\.|(?<=\b[DMS][rst])\.)+[.!?]*")
_NOT_OF_A_NAME = "|".join(["I", "Is", *WEEKDAYS, *MONTHS])
_NAME_GOES_ON = re.compile(rf"(?:['’]s)?(?: & \w+|(?: -)? (?!(?:{_NOT_OF_A_NAME})\b)[A-Z][\w'’]*| ?# ?\d\w*)*")
_NAME_STARTED = re.compile(rf"(?<=[a-z,] )(?:(?!(?:{_NOT_OF_A_NAME})\b)[A-Z][\w'’]* )+$")
_CAPITALISED = re.compile(rf"(?<=[a-z] )(?!(?:{_NOT_OF_A_NAME})\b)[A-Z][a-z]+")
_AFTER_A_PLACING_WORD = re.compile(r"\b(?:at|in|from|under|with|it to|that to|go to) (?:the )?([a-z]{3,})\b")
_OF_A_TIME = ("morning", "afternoon", "evening", "night", "next", "this", "today", "tomorrow", "check")
_LONGEST_CHECK = 2000  # characters
_NOTHING = ("no", "false", "none", "0")


def last_question(reply: str) -> str:
    """The last sentence of a `reply` that is a question, if there is one."""
    return next((one for one in reversed(SENTENCE.findall(reply)) if one.endswith("?")), "")


def asks_for_a_value(question: str) -> bool:
    """Whether a `question` cannot be answered by a yes."""
    return bool(_FOR_A_VALUE.search(plain(question)))


def asks_for_a_check(reply: str) -> bool:
    """Whether a `reply` asks the user to confirm something."""
    return any(_CHECKING.search(plain(sentence)) for sentence in SENTENCE.findall(reply[-_LONGEST_CHECK:]))


def asks_for_go_ahead(reply: str, verbs: Set[str], was_asked_for: bool, may_be_a_statement: bool = False) -> bool:
    """Whether a yes to a reply would be a yes to a transaction.

    Args:
        reply: The reply.
        verbs: The transaction's.
        was_asked_for: Whether the user had asked for it, so that any proposal of values is about it.
        may_be_a_statement: Whether a reply that only states values is then a proposal too.
    """
    said, question = plain(reply), plain(last_question(reply))
    if ("cancel" in said) != ("cancel" in verbs) or re.search(r"\banything (?:else|wrong)\b", question):
        return False
    if not _CHECKING.search(question) and (asks_for_a_value(question) or _OTHER_QUESTION.search(question)):
        return False
    return asks_for_a_check(reply) or (was_asked_for and bool(question or may_be_a_statement or _PROPOSING.match(said)))


@dataclass
class ReadBack:
    """Finds a transaction's arguments in a reply.

    Attributes:
        database: The tables.
        spotter: The service's.
        reply: The reply.
        beliefs: What the slots are thought to hold, the likeliest first.
        now: The time.
        alone: What a tracker makes of the reply by itself, once it has been asked.
    """

    database: Database
    spotter: Spotter
    reply: str
    beliefs: Sequence[Mapping[str, str]]
    now: datetime
    alone: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        self.service = self.spotter.service

    def arguments(self, intent: Intent) -> Record | None:
        """The canonical arguments of the `intent` that the reply has, or None if it has any other value."""
        arguments, rest = {}, self.reply
        free = [name for name in intent.arguments if self._is_free(name)]
        # The longest goes first, as a hotel's name may have its town in it.
        for name in sorted(free, key=lambda name: -len(next(iter(self._believed(name)), ""))):
            if span := self._free(name, intent, rest):
                arguments[name] = rest[span.start : span.end]
                rest = rest[: span.start] + "_" * (span.end - span.start) + rest[span.end :]
        checked = self._checked([name for name in intent.arguments if name not in free], rest)
        return None if checked is None else arguments | checked

    def is_whole(self, intent: Intent, arguments: Record) -> bool:
        """Whether `arguments` lack nothing that the `intent` would be called with. Only "none" may go unsaid."""
        for name in set(intent.arguments) - arguments.keys():
            held = [
                *(one[name] for one in self.beliefs if rules_out(one.get(name, ""))),
                intent.defaults.get(name, "no"),
            ]
            if name in intent.required or plain(held[0]) not in _NOTHING or plain(held[-1]) not in _NOTHING:
                return False
        return True

    def amended(self, earlier: Proposal, said: Record, correction: str) -> Record:
        """What stands read back once the reply is added to the replies just before it.

        Args:
            earlier: What those replies read back.
            said: The arguments that this one has.
            correction: The user's message between them.
        """
        before, held = earlier.arguments, self.beliefs[-1]
        news = [name for name in said if said[name] != before.get(name)]
        if not news:  # whatever the user objected to has not been mended
            return said
        doubted = self._contradicted(before | said, correction)
        doubted |= {name for name in before if held.get(name) not in (before[name], earlier.held.get(name))}
        has_other_name = any(self._has_other_name(text, before | said) for text in (self.reply, correction))
        if has_other_name or any(map(self._may_be_misplaced, news)):
            doubted |= {name for name in before if self._is_free(name) or name == self.service.key}
        return {name: value for name, value in before.items() if name not in doubted} | said

    def _may_be_misplaced(self, name: str) -> bool:
        """Whether only a tracker says that a new name is this slot's, and does not replace another's."""
        traits = self.spotter.traits[name]
        return self._is_free(name) and not traits.end and not traits.cues & stems(self.reply)

    def _contradicted(self, arguments: Record, text: str) -> set[str]:
        """The slots for which `text` may give a value that is not among the `arguments`."""
        slots = {name for name, value in self.spotter.answers(text).items() if arguments.get(name) != value}
        for mention in self.spotter.mentions(text, self.now):
            words = text[mention.start : mention.end]
            values = {name: self._value(name, words, text) for name in mention.slots if name in arguments}
            is_in_a_name = any(is_said(words, value) for name, value in arguments.items() if self._is_free(name))
            if words.lower() not in ("a", "an") and not is_in_a_name and not values.items() & arguments.items():
                slots |= values.keys()
        return slots

    def _has_other_name(self, text: str, arguments: Record) -> bool:
        """Whether `text` names something that no argument accounts for, which a tracker may have missed."""
        values = [text[one.start : one.end] for one in self.spotter.mentions(text, self.now)]
        accounted = {*plain(" ".join([*arguments.values(), *values])).split(), *_OF_A_TIME}
        words = plain(" ".join([*_CAPITALISED.findall(text), *_AFTER_A_PLACING_WORD.findall(text)])).split()
        return any(word not in accounted and not self.spotter.names.is_known(word) for word in words)

    def _is_free(self, name: str) -> bool:
        return is_free(self.service.slots[name])

    def _believed(self, name: str) -> list[str]:
        return [one[name] for one in (*self.beliefs, self.alone or {}) if rules_out(one.get(name, ""))]

    def _free(self, name: str, intent: Intent, text: str) -> Span | None:
        """Where `text` has a value that the slot is believed to hold, in the slot's own role."""
        traits, believed = self.spotter.traits[name], self._believed(name)
        shorter = [words.partition(",")[0] for words in believed]  # "Fresno, CA"
        default = "" if self.alone is None else intent.defaults.get(name, "")  # the last thing to be tried
        for words in (*believed, *shorter, default):
            found = find_said(words, text) if is_said(words, text) else None
            is_ordinary = words != default and all(map(self.spotter.names.is_known, plain(words).split()))
            if found is None or is_ordinary or not free_text.fits(traits.shape, words):  # "the therapist" is no name
                continue
            # Part of a name would be a near value, so the whole of it is taken.
            started, goes_on = _NAME_STARTED.search(text, 0, found.start()), _NAME_GOES_ON.match(text, found.end())
            start, end = started.start() if started else found.start(), goes_on.end() if goes_on else found.end()
            end += text[start:end].count("(") > text[start:end].count(")") and text[end : end + 1] == ")"
            end += bool(re.search(r"\.\w$", text[:end]) and text[end : end + 1] == ".")  # "D.C."
            if not traits.end or plain(text[:start]).split()[-1:] != ["to" if traits.end == "from" else "from"]:
                return Span(start, end, name)
        return None

    def _checked(self, slots: list[str], text: str) -> Record | None:
        """The arguments that can be told by sight."""
        spotted = {span[:2]: span.slot for span in self.spotter.values(text, Expected(relevant=slots), self.now)}
        arguments = {name: value for name, value in self.spotter.answers(text).items() if name in slots}
        mentions = self.spotter.mentions(text, self.now)
        for mention in sorted(mentions, key=lambda one: self._doubt(text[one.start : one.end], one[:2] in spotted)):
            words = text[mention.start : mention.end]
            values = {name: self._value(name, words, text) for name in mention.slots if name in slots}
            takers = [name for name, value in values.items() if value and name not in arguments]
            believed = [name for name in takers if values[name] in self._believed_values(name)]
            if spotted.get(mention[:2]) in takers:
                takers = [spotted[mention[:2]]]
            elif believed or mention.needs_a_sign:
                takers = believed[:1]
            is_a_repeat = any(arguments.get(name, "") == value for name, value in values.items())
            if len(takers) == 1 and not cues.negates_next(text[: mention.start]):
                arguments[takers[0]] = str(values[takers[0]])
            elif values and not is_a_repeat and words.lower() not in ("a", "an"):
                return None
        return arguments

    def _doubt(self, words: str, is_spotted: bool) -> tuple[bool, bool]:
        """The "a" of "a ticket for two" comes last."""
        return words.lower() in ("a", "an"), not is_spotted

    def _believed_values(self, name: str) -> list[str | None]:
        return [self._value(name, words, "") for words in self._believed(name)]

    def _value(self, name: str, words: str, text: str) -> str | None:
        times = halves_of_day(self.service.slots[name], words, self.now, half_of_day(text))
        if len(times) > 1:  # "at 7" can only repeat what was settled
            return next((time for time in times if time == self.beliefs[-1].get(name)), None)
        return canonical(self.database, self.service, name, times[0] if times else words, self.now)
