"""Finding the dates, times, amounts, numbers and codes in a message, whichever slots they are for."""

import itertools
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from manyturn.assistant.traits import Shape
from manyturn.assistant.values import MONTHS, WEEKDAYS
from manyturn.assistant.words import is_slip
from manyturn.nlu.values import canonical_value
from manyturn.spans import Span

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_HOUR = rf"(?:\d\d?|{_UNITS}|ten|eleven|twelve)"
_SPELT = (
    rf"(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:[ -](?:{_UNITS}))?|{_UNITS}|ten|eleven|twelve|"
    r"(?:thir|four|fif|six|seven|eigh|nine)teen|zero|(?:half )?a dozen|a couple"
)
NUMBER = re.compile(rf"(?i)(?<![\w£$€#/:.-])(?:\d+(?:,\d{{3}})*(?:\.\d\d?)?|{_SPELT})(?![^\W_]|[.,:/-]\d|['’])")
_DAY_WORDS = "|".join(["today", "tomorrow", "tonight", *WEEKDAYS])
_MONTH = "|".join([*MONTHS, *(month[:3] for month in MONTHS), "sept"])
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# Words that can only be part of a value of that type.
_ANCHORS = {
    "date": re.compile(
        rf"(?i)\b(?:{_DAY_WORDS}|{_DAY} ?(?:of )?(?:{_MONTH})|(?:{_MONTH})\.? (?:the )?{_DAY}|\d{{4}}-\d\d-\d\d|"
        rf"\d\d?/\d\d?|mon|tues?|weds|thur?s?|fri|(?:on|this|next) (?:sat|sun|wed)|{_DAY} of (?:this|next) month|"
        r"the \d\d?(?:st|nd|rd|th)(?= *$|[,.!?]| (?:at|for|to|until|and|please|instead|not|then|is|if|would)\b)|"
        rf"in (?:a|{_HOUR}) (?:days?|weeks?))\b"
    ),
    "time": re.compile(
        r"(?i)\d ?[ap]\.?m\b|\d:\d\d|\b\d\d?ish\b|\b(?:noon|midday|midnight|o.?clock|half past|quarter (?:past|to))\b|"
        r"(?:(?<=day )|(?<=tomorrow )|(?<=tonight )|(?<=\bat )|(?<=\b(?:mon|tue|wed|thu|fri|sat|sun) ))"
        r"(?:[01]\d|2[0-3])[0-5][05](?=[.!?]?$|[,.] | (?:on|for|please|instead|with|under|\d\d?)\b)|"
        rf"\bhalf {_HOUR}\b|\b{_HOUR}(?= [ap]\.?m\b| in the (?:morning|afternoon|evening)| tonight| at night)|"
        rf"(?:(?<=\bat )|(?<=\bby )|(?<=\bafter )|(?<=\bbefore )|(?<=\baround )|(?<=morning )|(?<=evening )|"
        rf"(?<=afternoon )){_HOUR}(?:\.\d\d| thirty)?"
        rf"(?=[.,!?]?$|[,!?]|\. | (?:on|for|please|instead|with|to|from|and|if|this|next|under|{_DAY_WORDS})\b)"
    ),
    "money": re.compile(r"(?i)[£$€] ?\d|\b(?:pounds?|quid|dollars?|bucks|euros?|gbp|usd|eur)\b"),
}
_STREET = (
    "road|rd|street|st|lane|ln|avenue|ave|close|drive|dr|way|row|place|square|terrace|crescent|court|gardens|grove|"
    "hill|boulevard|blvd|mews|walk|park|parade|green"
)
_POSTCODE = r"[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}"
_SHAPES: dict[Shape, re.Pattern[str]] = {
    "email": re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "phone": re.compile(r"(?<![\w-])(?!\d{4}-\d\d-\d\d\b)\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?![\w:])"),
    "postcode": re.compile(rf"(?i)(?<![\w/#-])(?:{_POSTCODE}|\d{{5}}(?:-\d{{4}})?)\b"),
    "place": re.compile(
        rf"(?i)\b(?:(?:flat|apt|apartment|unit|suite) \w+,? )?\d+[a-z]? (?:(?!(?:to|at|on|for|in|from|of|and|[ap]m)\b)"
        rf"[a-z'’]+ ){{1,3}}(?:{_STREET})\b(?-i:(?:,? (?!I\b|{_DAY_WORDS})[A-Z][a-z]+\b)*)(?:,? {_POSTCODE}\b)?"
    ),
    "code": re.compile(
        r"(?<![\w£$€@.:/-])(?!\d+(?i:st|nd|rd|th|[ap]m|ish)\b|\d{4}-\d\d-\d\d)(?:[A-Z]{2,4} (?=\d))?"
        r"(?=[\w/-]{3})(?=[\w/-]*\d)\w+(?:[/-]\w+)*(?: (?:[A-Z]{3}|\d{3,})\b)*(?![\w@]|[.:]\d)"
    ),
}
_SHORTHAND = {"tmrw": "tomorrow", "tmr": "tomorrow", "tomoz": "tomorrow", "tommorow": "tomorrow", "tonite": "tonight"}
_OFTEN_MISSPELT = [word.lower() for word in ("tomorrow", *WEEKDAYS, *MONTHS[:2], *MONTHS[8:])]
_TOKEN = re.compile(r"[^\s,;!?]*[^\s,;!?.]")
_WORDS_AROUND = 3
_MOST_ANCHORS = 6


def with_days_respelt(text: str) -> str:
    """A `text` with its slips in the names of days and months put right, and with a range's dash set apart.

    >>> with_days_respelt("tomorow, Firday or 2-5 April")
    'tomorrow, friday or 2 - 5 April'
    """

    def respelt(found: re.Match[str]) -> str:
        word = found[0].lower()
        meant = _SHORTHAND.get(word) or next((one for one in _OFTEN_MISSPELT if is_slip(word, one)), word)
        is_a_name = word in ("monda", "frida", "sunda", "moday")  # too short to be sure of
        return found[0] if meant == word or is_a_name else meant

    text = re.sub(rf"(?i)(?<![\d-])({_DAY})[-–]({_DAY} (?:of )?(?:{_MONTH}))\b", r"\1 - \2", text)
    return re.sub(r"(?<![\w@.-])[A-Za-z]{3,12}(?![\w@-]|\.\w)", respelt, text)


def typed_spans(text: str, kind: str, taken: Sequence[Span], now: datetime) -> Iterator[Span]:
    """Around each sure sign of a value, the longest words that the grammar reads. Each span's `slot` is the `kind`.

    Args:
        text: The message.
        kind: `date`, `time` or `money`.
        taken: What is known to be something else, as the 6 of "Saturday, 6 people" is.
        now: When it was said.
    """
    for anchor in itertools.islice(_ANCHORS[kind].finditer(text), _MOST_ANCHORS):
        for span in _spans_around(text, Span(*anchor.span(), kind)):
            if not any(map(span.overlaps, taken)) and _is_just_a_value(kind, text[span.start : span.end], now):
                yield span
                break


def shaped_spans(text: str, shape: Shape | None, examples: Sequence[str] = ()) -> list[Span]:
    """Where `text` has something of a `shape`, or a code like the `examples`. Each span's `slot` is the shape."""
    found = list(_SHAPES[shape].finditer(text)) if shape in _SHAPES else []
    for example in examples if shape == "code" else ():
        if re.search("[A-Za-z]", example):  # the pattern for any code misses a short one, and a lower-case part
            parts = re.findall(r"\d+|.", example)
            like = (r"\d+" if one.isdigit() else "[a-z]" if one.isalpha() else re.escape(one) for one in parts)
            found += re.finditer(rf"(?i)(?<![\w-]){''.join(like)}(?![\w-])", text)
    found = [one for one in found if not any(other.end() > one.end() > other.start() for other in found)]
    return [Span(*one.span(), str(shape)) for one in found]


def _spans_around(text: str, anchor: Span) -> list[Span]:
    """The runs of words that hold `anchor`, longest first."""
    tokens = list(_TOKEN.finditer(text))
    starts = [token.start() for token in tokens if token.start() <= anchor.start][-_WORDS_AROUND - 1 :]
    ends = [token.end() for token in tokens if token.end() >= anchor.end][: _WORDS_AROUND + 1]
    spans = (Span(start, end, anchor.slot) for start in starts for end in ends)
    return sorted(spans, key=lambda span: span.start - span.end)


def _is_just_a_value(kind: str, words: str, now: datetime) -> bool:
    """The grammar reads "Friday at 7pm" as a date and as a time, but each must keep to its own words."""
    if any(anchors.search(words) for other, anchors in _ANCHORS.items() if other != kind):
        return False
    reaches_too_far = {
        "date": r"(?i)\b(?:at|for|from|to|until|till|and|by|morning|afternoon|evening|night)\b| - |day,? \d+$|"
        r"^\d+ (?:on )?\w+day",
        "time": r"(?i)^(?:for|from|by|until)\b",
        "money": r"(?i)^(?:for|to)\b",
    }
    is_dangling = re.search(r"(?i)\bthe$|\. [A-Za-z]", words)
    return (
        not (is_dangling or re.search(reaches_too_far[kind], words)) and canonical_value(words, kind, now) is not None
    )
