"""What a slot's name and description say about it: the shape of its values, and its part in a journey or a stay."""

import re
from dataclasses import dataclass
from typing import Literal

from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import plain, stem, stems
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words

Shape = Literal["email", "phone", "postcode", "code", "place", "person", "name", "prose"]
End = Literal["from", "to"]

_PERSONS = (
    "customer|guest|patient|owner|client|member|user|caller|passenger|travell?er|student|attendee|visitor|holder|"
    "applicant|driver|contact|payee|recipient|receiver|sender|person|parent|employee|tenant|buyer"
)
_SHAPES: dict[Shape, str] = {
    "email": r"\be ?mail(?: address)?$|\be ?mail address\b",
    "phone": r"^(?:contact |\w+ )?(?:phone|telephone|mobile|tel)$|\b(?:phone|telephone|mobile|contact) (?:number|no)\b",
    "postcode": r"\b(?:post ?code|postal code|zip)\b",
    "code": r"\b(?:code|ref|reference|id|digits|plate|registration|number(?! of (?!the|your)))\b",
    "prose": r"\b(?:reason|notes?|message|comments?|description|issue|problem|details|instructions|feedback|"
    r"symptoms?)\b",
    "place": r"^where\b|\b(?:address|location|place(?! name)|destination|origin|pick ?up|drop ?off|city|town|"
    r"station)\b",
    "person": rf"^who |^(?:(?:full|your|first|last) )?(?:sur)?name$|^(?:{_PERSONS})$|"
    rf"\b(?:{_PERSONS})s? (?:full )?name\b|"
    rf"\bname (?:of (?:the )?(?:\w+ )?(?:{_PERSONS})|(?:for|on) the (?:booking|order|reservation))\b",
    "name": r"\b(?:name|title|called)\b",
}
STAND_INS: dict[Shape, tuple[str, ...]] = {  # made-up values, for trying out a slot that gives no examples
    "email": ("ann@example.com", "raj@example.org"),
    "phone": ("01632 960123", "07700 900456"),
    "postcode": ("CB1 2AB", "LS2 7HY"),
    "code": ("AB1234", "ZK5702"),
    "place": ("4 Park Row", "Leeds"),
    "person": ("Ann Lee", "Raj Patel"),
    "name": ("Juniper", "Pepper"),
    "prose": ("Just a test", "Only a trial run"),
}
_ENDS: dict[End, str] = {
    "from": r"\b(?:from|origin|source|depart\w*|leav\w*|pick(?:ed|s)? ?up|collect(?:ion)?|start(?:ing)?|old|"
    r"original)\b",
    "to": r"\bto$|^to\b|\b(?:destination|drop(?:ped)? ?off|deliver\w*|arriv\w*|end|finish\w*|until|recipient|new)\b",
}
_LAST_DAY = re.compile(r"\b(?:return\w*|check ?out|end|until|last|back)\b|\bto$")
_COMING_OR_GOING = re.compile(r"\b(?:depart|leav|drop ?off)")
_PEOPLE = re.compile(
    r"\b(?:people|persons|party|group size|guests|riders|diners|passengers|travell?ers|players|visitors|adults|"
    r"attendees|participants|students|swimmers|climbers|seats|tickets|covers)\b"
)
_COUNTED = re.compile(r"\b(?:number of|how many|num|in(?= (?:days|nights|hours|minutes|weeks)$)) (?!the |your )(.+)")
_NOUN_ENDS = re.compile(r" (?:of|for|to|in|at|on|that|who|are|is|will|\w+ing|\w+ed)\b.*")
_CUES = {
    "lower": "after earliest onwards over above least minimum",
    "upper": "before latest under below most maximum max until",
    "from": "leave collect start",
    "to": "arrive deliver there end",
    "first day": "arrive start come begin",
    "last day": "leave until till through back return end home",
}


@dataclass(frozen=True)
class Traits:
    """What is known about a slot beyond its type.

    Attributes:
        shape: What its values look like, if it takes any words.
        end: Whether it is the start or the end of something.
        cues: The stems of the words that suggest it.
        counted: What it counts, in the plural. None unless it is a number of things.
        counts_people: Whether "for two" or "the two of us" may fill it.
    """

    shape: Shape | None
    end: End | None
    cues: frozenset[str]
    counted: str | None
    counts_people: bool


def read_traits(service: Service) -> dict[str, Traits]:
    """The traits of each of a `service`'s slots."""
    stay, window, traits = stay_of(service), _window_of(service), {}
    for name, slot in service.slots.items():
        phrases = (in_words(name), plain(slot.description))
        cues, end = stems(" ".join([*phrases, _CUES.get(slot.bound or "", "")])), _end(phrases)
        if window and name in window:
            end = "from" if name == window[0] else "to"
        elif end and slot.type in ("time", "text"):
            cues |= stems(_CUES[end])
        if stay and name in stay:
            is_first = name == stay[0]
            other = service.slots[stay[is_first]]
            cues |= stems(_CUES["first day" if is_first else "last day"]) - stems(_about(other))
            end = "from" if is_first else "to"
        counted = _counted(slot, phrases)
        counts_people = counted is not None and bool(_PEOPLE.search(f"{phrases[0]} {counted}"))
        traits[name] = Traits(_shape(slot, phrases), end, cues, counted, counts_people)
    return traits


def stay_of(service: Service) -> tuple[str, str] | None:
    """A `service`'s slots for a first day and a last, if one of its intents takes such a pair."""
    for intent in service.intents.values():
        days = [service.slots[name] for name in intent.arguments if service.slots[name].type in DATE_TYPES]
        if len(days) == 2:
            first, last = sorted(days, key=_is_surely_last)
            if _is_surely_last(last) or _COMING_OR_GOING.search(f"{_about(first)} {_about(last)}"):
                return first.name, last.name
    return None


def hours_of(service: Service, traits: dict[str, Traits]) -> tuple[str, str] | None:
    """A `service`'s slots for a time that starts something and one that ends it, from their `traits`."""
    for intent in service.intents.values():
        slots = [service.slots[name] for name in intent.arguments]
        times = {traits[slot.name].end: slot.name for slot in slots if slot.type == "time" and not slot.bound}
        if "from" in times and "to" in times and stems("end finish until") & stems(_about(service.slots[times["to"]])):
            return times["from"], times["to"]
    return _window_of(service)


def _window_of(service: Service) -> tuple[str, str] | None:
    """A `service`'s slots for an earliest time and a latest, if an intent takes both and neither is a bound."""
    for intent in service.intents.values():
        slots = (service.slots[name] for name in intent.arguments)
        times = [slot for slot in slots if slot.type == "time" and not slot.bound]
        first, last = ([slot.name for slot in times if word in _about(slot)] for word in ("earliest", "latest"))
        if len(first) == len(last) == 1 and first != last:
            return first[0], last[0]
    return None


def is_free(slot: Slot) -> bool:
    """Whether neither the schema nor a table says which values a `slot` takes."""
    return slot.type == "text" and not slot.values and not slot.column


def is_open(service: Service, name: str) -> bool:
    """Whether the slot of that `name` takes any words at all. One that names a `service`'s rows does not."""
    return is_free(service.slots[name]) and name != key_slot(service)


def _about(slot: Slot) -> str:
    return f"{in_words(slot.name)} {plain(slot.description)}"


def _is_surely_last(slot: Slot) -> bool:
    """Otherwise the schema's order decides, since a car is dropped off last and a dog first."""
    return slot.type == "end_date" or any(map(_LAST_DAY.search, (in_words(slot.name), plain(slot.description))))


def _shape(slot: Slot, phrases: tuple[str, str]) -> Shape | None:
    if not is_free(slot):
        return None
    if phrases[0] == "name":  # which does not say whose
        phrases = (phrases[1], phrases[1])
    elif re.fullmatch(_PERSONS, phrases[0]):  # who may go by a number
        phrases = (phrases[1], phrases[0])
    shape = next((shape for phrase in phrases for shape, signs in _SHAPES.items() if re.search(signs, phrase)), None)
    has_digits = [any(map(str.isdigit, example)) for example in slot.examples]
    if shape in ("phone", "postcode", "code") and not all(has_digits):
        return None
    is_coded = slot.examples and all(has_digits) and all(example == example.upper() for example in slot.examples)
    return "code" if shape is None and is_coded else shape


def _end(phrases: tuple[str, str]) -> End | None:
    for phrase in phrases:
        if len(ends := [end for end, signs in _ENDS.items() if re.search(signs, phrase)]) == 1:
            return ends[0]
    return None


def _counted(slot: Slot, phrases: tuple[str, str]) -> str | None:
    is_listed_number = slot.type == "text" and bool(slot.values) and all(map(str.isdigit, slot.values))
    if (slot.type != "count" and not is_listed_number) or yes_and_no(slot):
        return None
    last_word = phrases[0].rpartition(" ")[2]
    is_plural = last_word.endswith("s") or (stem(last_word) != last_word and last_word in ("people", "children"))
    things = next(filter(None, map(_COUNTED.search, phrases)), None)
    if is_plural and (things is None or last_word in things[1].split()):
        return last_word
    return _NOUN_ENDS.sub("", things[1]) if things else ""
