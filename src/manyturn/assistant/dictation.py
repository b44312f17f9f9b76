"""Words that are given to be taken down as they are: in quotes, or after a lead-in such as "the card should say"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from manyturn.assistant import cues
from manyturn.assistant.memory import NO_PREFERENCE
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.traits import is_open
from manyturn.assistant.words import plain, stems
from manyturn.schema.service import in_words

_QUOTED = re.compile(r"""(?<!\w)(?:["“]([^"“”]*\w[^"“”]*)["”]|['‘](\w(?:[^'‘’]|['’](?=\w))*)['’])(?!\w)""")
_LEAD_IN = re.compile(
    r"(?i)\b(?:(?:the|my|a|its) )?(?P<noun>[a-z]+)(?P<where> (?:on|in|for) the [a-z]+)?(?::|"
    r",?(?: (?:should|shud|can|could|would|must|will|needs to|has to|to|just))*"
    r" (?:(?P<says>says?|reads?|saying|reading|(?<=, )put|(?<=, )write)|is|be)\b(?: (?:just|simply)\b)?[:,]?) (?=\S)"
)
_WRITE_ON = re.compile(r"(?i)\b(?:put|write) (?P<words>[^.!?]+[!?]?) [oi]n the (?P<noun>[a-z]+)\b")
_NEXT_SENTENCE = re.compile(r"(?i)(?<=[.!?]) (?=[^.!?]*?\bthe (\w+))")
_REMARK = re.compile(
    r"(?i)(?:wrong|incorrect|not|misspel\w*|spel+[te]d?)\b|(?:right|correct|fine|ok|good)\b\W*(?:$|but|,)"
)
_NONE = re.compile(
    r"(?i)\b(?:no|without(?: an?)?|(?:dont|don['’]t) (?:need|want) an?) ([a-z]+(?: [a-z]+)??)"
    r"(?= ?(?:$|[,.!]|please|thanks|needed))"
)
_BLANK = re.compile(r"(?:just )?(?:leave (?:it|that) (?:blank|empty)|blank|skip(?: it| that)?)(?: please| thanks)?")
_TAKEN_OUT = '"…"'  # with this in it, what is left of a message is never a yes


class Dictation(NamedTuple):
    """A value that is not to be read for anything else.

    Attributes:
        slot: The one that takes it.
        words: The value, or `NO_PREFERENCE` where the user wants none.
        rest: The message without it.
    """

    slot: str
    words: str
    rest: str


def find_dictation(spotter: Spotter, text: str, slots: Sequence[str], asked: str | None) -> Dictation | None:
    """What a message dictates, if anything.

    Args:
        spotter: The service's.
        text: The message.
        slots: Those that it may be about.
        asked: The slot that was asked for.
    """
    free = [name for name in slots if is_open(spotter.service, name)]
    prose = [name for name in free if spotter.traits[name].shape == "prose"]
    found = [_quoted(spotter, text, free, asked), *(_led_in(spotter, text, name, asked) for name in prose)]
    return min(filter(None, found), key=lambda one: one.rest.index(_TAKEN_OUT), default=None)


def _quoted(spotter: Spotter, text: str, free: list[str], asked: str | None) -> Dictation | None:
    for quote in _QUOTED.finditer(text):
        words, lead_in = quote[quote.lastindex or 0].strip(), re.split(r"[.;!?,]|\band\b", text[: quote.start()])[-1]
        named = [name for name in free if stems(lead_in) & _words_for(spotter, name)]
        prose = [name for name in free if spotter.traits[name].shape == "prose"]
        is_said_to_be_written = stems(f"{lead_in} {text[quote.end() :]}") & stems("say saying read write put")
        # A quote within a longer answer is part of that answer.
        is_the_answer = asked in free and stems(text.replace(quote[0], " ")) <= stems("just say write put")
        slots = named or ([str(asked)] if is_the_answer else prose if is_said_to_be_written else [])
        if len(slots) == 1 and not cues.is_question(lead_in) and not cues.negates_next(text[: quote.start()]):
            return _taken_out(text, slots[0], words, quote.start(), quote.end())
    return None


def _led_in(spotter: Spotter, text: str, name: str, asked: str | None) -> Dictation | None:
    own, related = stems(in_words(name)), _words_for(spotter, name)
    for lead_in in _LEAD_IN.finditer(text):
        noun, words = lead_in["noun"].lower(), text[lead_in.end() :]
        # "The boiler is leaking" is the whole of a problem with the boiler.
        is_written = lead_in["says"] or lead_in[0].endswith(": ")
        is_named = stems(noun + (lead_in["where"] or "")) & related if is_written else stems(noun) & own
        is_its_pronoun = (
            name == asked and noun in ("it", "we", "you", "just") and lead_in["says"] and "says" not in lead_in[0]
        )
        is_asking = cues.is_question(re.split(r"[.;!?,]", text[: lead_in.end()])[-1])
        if (is_named or is_its_pronoun) and plain(words) and not is_asking and not _REMARK.match(words):
            if quote := _QUOTED.match(words):
                return _taken_out(text, name, quote[quote.lastindex or 0], lead_in.start(), lead_in.end() + quote.end())
            words = _before_other_slots(spotter, name, words)
            return _taken_out(text, name, words.rstrip(". "), lead_in.start(), lead_in.end() + len(words))
    if (found := _WRITE_ON.search(text)) and stems(found["noun"]) & related and not _QUOTED.search(found["words"]):
        return _taken_out(text, name, found["words"], *found.span())
    none = _NONE.search(text)
    if none and stems(none[1]) and stems(none[1]) <= related and (name != asked or _is_all_of(none[0], text)):
        return _taken_out(text, name, NO_PREFERENCE, *none.span()) if plain(none[0]) != "no problem" else None
    return Dictation(name, NO_PREFERENCE, _TAKEN_OUT) if name == asked and _BLANK.fullmatch(plain(text)) else None


def _before_other_slots(spotter: Spotter, name: str, words: str) -> str:
    """Unquoted words run on until a sentence such as "The day is Friday"."""
    others = stems("name").union(*(spotter.names.of_slot(slot) for slot in spotter.service.state_slots if slot != name))
    ends = (found.start() for found in _NEXT_SENTENCE.finditer(words) if stems(found[1]) & others)
    return words[: next(ends, None)]


def _is_all_of(words: str, text: str) -> bool:
    return stems(text) <= stems(f"{words} needed thank")


def _words_for(spotter: Spotter, name: str) -> frozenset[str]:
    return spotter.names.of_slot(name) - spotter.names.topical


def _taken_out(text: str, slot: str, words: str, start: int, end: int) -> Dictation:
    return Dictation(slot, words, f"{text[:start]}{_TAKEN_OUT}{text[end:]}")
