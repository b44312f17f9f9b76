"""Finding slot values in text that has no annotated spans."""

import functools
import re
from collections.abc import Iterator

from manyturn.multiwoz.database import Database, clock_minutes
from manyturn.multiwoz.ontology import TABLES, VENUE_DOMAINS
from manyturn.spans import Phrases, Span, word_key
from manyturn.states import State
from manyturn.text import lower_in_place

IDENTIFIERS = frozenset({"name", "address", "phone", "postcode", "ref", "trainid"})

_COMMON_VALUES = {
    "day": "monday,tuesday,wednesday,thursday,friday,saturday,sunday",
    "pricerange": "cheap,moderate,expensive,moderately priced,moderately,cheaply priced,inexpensive",
    "area": "north,south,east,west,centre,city centre,town centre,centre of town",
    "choice": "several,many,a few,a number of,a lot of,lots of,a couple,plenty",
    "entrancefee": "free,no entrance fee",
    "type": "guest house,guest houses,churches,swimming pool,concert hall",
}
# What is left of a name without its last words, where that is also an everyday word or another value.
_NOT_NAMES = {"ask", "j", "place", "worth", "bridge", "autumn", "cambridge", "bar", "varsity", "peking", "grafton"}
_GENERIC_ENDING = r" (guest ?house|hotel|restaurant|bed and breakfast|restaurant (and )?(coffee )?bar|cinema|co)$"
_STREET = r"(?:road|street|lane|way|avenue|drive|terrace|place|parade|rd|st)"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBER = rf"(?:\d+(?:,\d\d\d)?|{_NUMBER_WORDS.replace(' ', '|')})"
_CAPITALS = r"(?-i:[A-Z]{8})"
_SHAPES = {
    "trainid": r"tr ?\d{3,4}",
    "postcode": r"(?:cb|pe) ?\d\d? ?\d ?[a-z]{2}|cb\d[a-z0-9]{3}",
    "phone": r"\d{9,12}|0\d{4}[ -]+\d{3}[ -]*\d{3}|0\d{2,3}[ -]+\d{3,4}[ -]+\d{4}",
    "duration": r"\d+ ?min(?:ute)?s?",
    "price": r"\d+(?:\.\d+)? ?(?:pounds?|gbp)|\d+\.\d\d?",
    "ref": rf"(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{{8}}|{_CAPITALS}",
    "time": r"\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m",
    "address": rf"\d{{1,3}}[a-z]? (?:(?!min|star|people|of |on |in |at |to |other )[a-z]+ ){{1,2}}{_STREET}",
    "number": _NUMBER,
}
_DIGIT = re.compile(r"\d")
_ANNOUNCED_REF = re.compile(r"(?:reference|confirmation)[^.?]{0,40}?(?:is|#|:)[ :#]+(?=([a-z0-9]{7,9}) ?(?:[.,!]|$))")
_ADDRESS_PART = re.compile(r"[^,\s](?:[^,]*[^,\s])?")
_COUNTED = {
    "stars": r"[ -]*star",
    "bookpeople": r" (people|person|ticket|seat|guests|passenger|adult)",
    "bookstay": r" (night|day)s?\b",
}
_CUES = {
    "leaveat": r"leav|depart|after|pick",
    "arriveby": r"arriv|\bby\b|get(?:s|ting)? (?:you|in|to|there)",
    "departure": r"from|leav|depart|out of",
    "destination": r"\bto\b|arriv|into|for\b",
}
_LOOK_BEHIND, _LOOK_AHEAD = 60, 40  # characters
_CUE_PATTERNS = {slot: re.compile(f".*({words})", re.DOTALL) for slot, words in _CUES.items()}


def _any_of(shapes: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{name}>{pattern})" for name, pattern in shapes.items())
    return re.compile(rf"(?<!\w)(?:{groups})(?!\w)", re.IGNORECASE)


_ANY_SHAPE = _any_of(_SHAPES)
_SHAPE_WITHOUT_DIGITS = _any_of({"ref": _CAPITALS, "number": _NUMBER})  # a much quicker search, for most utterances


class ValueMatcher:
    """Knows the database's values. The longest match wins, so a word inside a name is no value of its own."""

    def __init__(self, database: Database) -> None:
        self.phrases = Phrases(_known_values(database))

    def find(self, text: str, state: State, domain: str | None) -> list[Span]:
        """Possibly overlapping spans. `state` and `domain` settle what a time or a place stands for."""
        lower = lower_in_place(text)
        shapes = _ANY_SHAPE if _DIGIT.search(text) else _SHAPE_WITHOUT_DIGITS
        found = [Span(*match.span(), str(match.lastgroup)) for match in shapes.finditer(text)]
        found += [Span(*match.span(1), "ref") for match in _ANNOUNCED_REF.finditer(lower) if _is_code(match[1])]
        slots = state.get(domain or "", {})
        spans = []
        for span in [*self._phrases_in(lower, slots), *found]:
            if slot := _slot_in_context(span, lower, slots, domain):
                own_domain = span.domain if span.slot in ("name", "address") and slot == span.slot else None
                spans.append(Span(span.start, span.end, slot, own_domain or domain or span.domain))
        return spans

    def _phrases_in(self, text: str, slots: dict[str, str]) -> Iterator[Span]:
        spans = list(self.phrases.find(text))
        # The state adds what the user asked for and the database lacks.
        stated = [(slots[slot], slot) for slot in ("name", "food") if slots.get(slot, "dontcare") != "dontcare"]
        if asked := tuple((value, slot) for value, slot in stated if value not in self.phrases):
            by_start: dict[int, Span] = {}
            for span in [*spans, *_asked_phrases(asked).find(text)]:
                if span.start not in by_start or span.end > by_start[span.start].end:
                    by_start[span.start] = span
            spans = sorted(by_start.values())
        for span in spans:
            if span.slot == "address":
                # Annotators marked each comma-separated part of an address on its own.
                parts = _ADDRESS_PART.finditer(text, span.start, span.end)
                yield from (span._replace(start=part.start(), end=part.end()) for part in parts)
            else:
                yield span


@functools.lru_cache(64)
def _asked_phrases(asked: tuple[tuple[str, str], ...]) -> Phrases:
    return Phrases((value, slot, None) for value, slot in asked)


def _is_code(word: str) -> bool:
    """Random letters have fewer vowels than a word of their length."""
    return any(map(str.isdigit, word)) or len(re.findall("[aeiou]", word)) < 3


def _known_values(database: Database) -> Iterator[tuple[str, str, str | None]]:
    """Value, slot and domain; of two readings of one value, the earlier wins."""
    for slot, values in _COMMON_VALUES.items():
        yield from ((value, slot, None) for value in values.split(","))
    for end in {"departure", "destination"} & database.columns.get("train", set()):
        yield from ((station, "station", "train") for station in database.index("train", end)[0])
    for row in database.tables.get("taxi", []):
        for make in row.get("taxi_types", []):
            yield from ((f"{colour} {make}", "type", "taxi") for colour in ["", *row.get("taxi_colors", [])])
    yield from ((row["department"], "department", "hospital") for row in database.tables.get("hospital", []))
    venues = [(domain, row) for domain in (*VENUE_DOMAINS, "police") for row in database.tables.get(domain, [])]
    for domain, row in venues:
        yield from ((name, "name", domain) for name in _name_forms(row.get("name", "").lower()))
        if "food" in row:
            yield row["food"], "food", domain
        elif "type" in row:
            yield from ((row["type"] + ending, "type", domain) for ending in ("", "s"))
    for domain, row in venues:
        yield from ((address, "address", domain) for address in _address_forms(row.get("address", "").lower()))
    yield from ((name, "name", None) for name in TABLES["value_aliases"]["name"])


def _name_forms(name: str) -> set[str]:
    bare = name.removeprefix("the ")
    short = re.sub(_GENERIC_ENDING, "", bare)
    forms = {name, bare, short, bare.replace("bed and breakfast", "b and b"), bare.removeprefix("cambridge ")}
    forms |= {name.removesuffix("s"), re.sub(_GENERIC_ENDING, "", name)}
    return {form for form in forms if form and form.removeprefix("the ") not in _NOT_NAMES}


def _address_forms(address: str) -> set[str]:
    streets = re.findall(rf"(?:\d+[a-z]? )?(?:[a-z']+ ){{1,2}}{_STREET}\b", address)
    forms = {address, *address.split(", "), *streets, *(re.sub(r"^\d+[a-z]? ", "", street) for street in streets)}
    return {form for form in forms if " " in form.strip()}


def _slot_in_context(span: Span, text: str, slots: dict[str, str], domain: str | None) -> str | None:
    """The slot that a match stands for where it stands, or None if there it is just a word."""
    value = text[span.start : span.end]
    before = text[max(0, span.start - _LOOK_BEHIND) : span.start]
    after = text[span.end : span.end + _LOOK_AHEAD]
    if span.slot == "number":
        if counted := next((slot for slot, noun in _COUNTED.items() if re.match(noun, after)), None):
            return counted
        if re.search(r"(table|party|booking|reservation|booked) (for|of) $", before):
            return "bookpeople"
        is_count = value != "one" or re.search(r"(have|is|found|only|'s|just) $", before)
        return "choice" if is_count and not after.startswith(":") else None
    if span.slot == "time":
        if domain not in ("train", "taxi"):
            return "booktime"
        stated = [
            slot for slot in ("leaveat", "arriveby") if clock_minutes(slots.get(slot, "")) == clock_minutes(value)
        ]
        return _last_cue(before, "leaveat", "arriveby") or next(iter(stated), "leaveat")
    if span.slot == "station" or (span.slot == "name" and domain == "taxi"):
        if span.slot == "station" and domain != "train" and (value == "cambridge" or domain != "taxi"):
            return None
        stated = [slot for slot in ("departure", "destination") if word_key(slots.get(slot, "")) == word_key(value)]
        cue = _last_cue(before, "departure", "destination")
        return next(iter(stated), cue or ("destination" if span.slot == "station" else "name"))
    if span.slot == "type" and span.domain != "taxi":
        # "the hotel" refers to a venue; "a hotel" and "hotels" name a type.
        refers_or_asks = re.search(r"\b(the|this|that|your|which|what|of|or) $", before) or after.startswith(" or ")
        return None if refers_or_asks else "type"
    if span.slot == "entrancefee":
        return span.slot if domain == "attraction" and not before.endswith("feel ") else None
    if span.slot == "area" and re.search(r"(info|help) $", before):
        return None
    if span.slot == "choice":
        return None if before.endswith("how ") else "choice"
    if span.slot == "price" and domain == "attraction":
        return "entrancefee"
    return "bookday" if span.slot == "day" and domain != "train" else span.slot


def _last_cue(before: str, *slots: str) -> str | None:
    """Of `slots`, the one whose cue word comes last in `before`."""
    places = {match.start(1): slot for slot in slots if (match := _CUE_PATTERNS[slot].match(before))}
    return places[max(places)] if places else None
