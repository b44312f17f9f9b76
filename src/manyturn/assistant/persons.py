"""Telling somebody's name from any other word that the schema does not know."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from manyturn.assistant.spotting import Spotter
from manyturn.assistant.words import find_said, plain, stems, stems_in_order
from manyturn.spans import Span

# Common ones that are no ordinary English words, so that they are names even in lower case.
_GIVEN_NAMES_TEXT = """
aaron adam ahmed aisha alan alex ali alice amanda amelia amir amy ana andre andrea andrew andy angela ann anna anne
anthony barbara ben beth brian carl carla carlos carol caroline catherine charles charlie charlotte chloe chris claire
colin craig dan daniel dave david debbie deborah dev diana donna ed edward elena eleanor elizabeth ella ellie emily emma
eric ethan eva fatima fiona fred gary gemma george graham greg hannah harry hassan helen henry ian isabel isla ivan jack
jacob jake james jamie jane janet jason jeff jen jennifer jenny jess jessica jim jo joe john jon jonathan jose joseph
josh juan julia julie karen kate katherine katie keith kelly ken kevin kim kyle laura lauren lee leo lewis liam linda
lisa liz louise lucas lucy luis luke margaret maria marie martin mary matt matthew megan mei mia michael michelle mike
mohammed muhammad nadia nancy natalie nathan neil nick nicola nina noah oliver olivia omar oscar patrick paul pete peter
phil priya rachel raj rebecca richard rob robert ruth ryan sally sam samantha sandra sara sarah scott sean sharon simon
sofia sophie stephen steve steven stuart susan thomas tim tina tom tony victoria wei william yusuf zara zoe
"""
_GIVEN_NAMES = frozenset(_GIVEN_NAMES_TEXT.split()) | {"mr", "mrs", "ms", "dr"}
_INTRODUCTION = re.compile(r"\b(?:names?(?: is| of| should be| to)?|surname(?: is)?|under|called|named|call me)$")
_OF_ONESELF = re.compile(r"\b(?:im|i am|this is)$")
_BEFORE_A_THING = re.compile(
    r"\b(?:an?|the|some|any|our|own|need|want|hire|rent|borrow|bring|bringing|play|playing|do|have|get)$"
)
_AFTER_A_VALUE = re.compile(r"(?i)(?: (?:of us|people|persons?|ppl))?[,.]? ([a-z]+(?: [a-z'’-]+)?)[.! ]*")
_NO_SURNAMES = stems("too also only paying pays pls thx ta cheers here maybe sorry said says coming")
_NO_NAME = re.compile(
    r"(?:easter|christmas|xmas|new years?|halloween|eid|diwali|thanksgiving|valentines|(?:mothers|fathers) day|"
    r"birthday|half term|pressure|cover|control|budget|age|way|vegan|vegetarian|disabled|pregnant|allergic|"
    r"retired|interested|looking|sorry|new|english|british|american)\b"
)
_MOST_VALUES = 200  # of a slot, that a word is compared with
_ALIKE, _RESPELT = 85, 70  # per cent


def is_marked(spotter: Spotter, slot: str, words: str, text: str) -> bool:
    """Whether a message shows some of its words to be a name, though none was asked for.

    Args:
        spotter: The service's.
        slot: The one that would take the name.
        words: The name.
        text: The message.
    """
    found = find_said(words, text)
    if found is None or not plain(words):
        return False
    clause = re.split(r"[.,;!?]", text[: found.start()])[-1]
    before, parts = plain(clause), found[0].split()
    own = spotter.own_words(slot) | stems("name")
    if is_no_name(spotter, words):
        return False
    if _INTRODUCTION.search(before) or own.intersection(stems_in_order(before)[-1:]):
        return True
    if is_a_thing(words, text):
        return False
    if _starts_as_a_name(spotter, slot, words):
        return True
    has_capitals = all(part[0].isupper() for part in (parts[0], parts[-1])) and not text.isupper()
    is_ordinary = any(map(spotter.names.is_known, plain(words).split())) or words.endswith(("ing", "ed"))
    is_introduced = bool(_OF_ONESELF.search(before)) and len(parts) > 1 and not is_ordinary
    return is_introduced or (has_capitals and bool(before or len(parts) > 1))


def is_a_thing(words: str, text: str) -> bool:
    """Whether `text` has `words` where only a thing can stand, as in "we need rackets" or "rackets too"."""
    found = find_said(words, text)
    before = plain(re.split(r"[.,;!?]", text[: found.start()])[-1]) if found else ""
    is_like_a_name = _GIVEN_NAMES.intersection(plain(words).split()) or (words.istitle() and " " in words)
    is_wanted = _BEFORE_A_THING.search(before) or re.search(r"\b(?:need|want|like) to$", before)
    is_added = re.search(r"\b(?:too|as well)(?: please| thanks)?$", plain(text)) and not words.istitle()
    return bool(is_wanted or is_added) and not is_like_a_name


def is_no_name(spotter: Spotter, words: str) -> bool:
    """Whether `words` only stand as a name might, as in "for Easter", or are a slip for one of a `spotter`'s values."""
    if _NO_NAME.match(plain(words)):
        return True
    values = (one for name in spotter.listed for one in spotter.service.known_values(name)[:_MOST_VALUES])
    return any(fuzz.ratio(words.lower(), value.lower()) >= _ALIKE for value in values)


def after_values(spotter: Spotter, slot: str, text: str, others: Sequence[Span]) -> str | None:
    """The name that ends a terse message, as in "2 tom". The `others` are the values seen in it."""
    found = _AFTER_A_VALUE.fullmatch(text, max(span.end for span in others)) if others else None
    if found is None or not _starts_as_a_name(spotter, slot, found[1]):
        return None
    is_ordinary = any(map(spotter.names.is_known, plain(found[1]).split())) or stems(found[1]) & _NO_SURNAMES
    return None if is_ordinary else found[1]


def respelt(held: str, words: str) -> str:
    """The name that `words` make of the `held` one, which keeps its other parts if they only respell one.

    >>> respelt("Catherine Yu", "Katherine"), respelt("Catherine Yu", "Tom")
    ('Katherine Yu', 'Tom')
    """
    parts = held.split()
    alike = [part for part in parts if _RESPELT <= fuzz.ratio(part.lower(), words.lower()) < 100]
    if " " in words or len(alike) != 1:
        return words
    return " ".join(words if part == alike[0] else part for part in parts)


def _starts_as_a_name(spotter: Spotter, slot: str, words: str) -> bool:
    first = plain(words).partition(" ")[0]
    return first in _GIVEN_NAMES or any(first in plain(one).split() for one in spotter.service.slots[slot].examples)
