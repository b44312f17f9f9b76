"""The leaderboard's normalisation of responses."""

import functools
import re
import unicodedata
from collections import Counter

from manyturn.multiwoz.ontology import PLACEHOLDER_CLASSES

_PLACEHOLDER = re.compile(r"\[([^\[\]]*)\](?:-?e?s)?")
_LETTER = r"[^\W\d_]"
# A word keeps its hyphens, single full stops, commas between digits, and an apostrophe after a digit.
_BODY = rf"(?:[^\W_]|[`-]|\.(?!\.)|(?<=\d),(?=\d)|(?<=\d)'(?!s)(?={_LETTER}))+"
_TOKEN = re.compile(rf"\.\.+|(?:(?<={_LETTER})'(?={_LETTER})|(?<=\d)'(?=s))?{_BODY}|[^\x00-\x1f]")
_PLAIN, _CLOSING, _OPENING, _QUOTE = range(4)


def placeholders_in(response: str) -> list[str]:
    """The names in brackets in a `response`, known or not."""
    return _PLACEHOLDER.findall(response.lower())


def normalize_response(response: str) -> str:
    """Placeholders become their class, and spacing becomes that of a Moses tokenise-detokenise round trip.

    >>> normalize_response("[hotel_name] has 4 star -s . It's [value_pricerange]-ly priced [oops] .")
    "NAME has 4 star. it's PRICE priced."
    """
    text = _PLACEHOLDER.sub(lambda match: PLACEHOLDER_CLASSES.get(match[1], ""), response.lower())
    return respace(text.replace("-s", "").replace("-ly", ""))


def respace(text: str) -> str:
    """Space `text` as tokenising and detokenising it with Moses would."""
    pieces: list[str] = []
    gap = ""
    quotes: Counter[str] | None = None
    for word in text.split():
        for token, kind in _tokens(word):
            if kind == _QUOTE:
                quotes = quotes or Counter()
                mark = '"' if token[0] in "„“”" else token
                if token == "'" and not quotes[mark] % 2 and pieces and pieces[-1].endswith("s"):
                    kind = _CLOSING  # a possessive, as in "queens' college"
                else:
                    kind = _CLOSING if quotes[mark] % 2 else _OPENING
                    quotes[mark] += 1
            pieces.append(token if kind == _CLOSING else gap + token)
            gap = "" if kind == _OPENING else " "
    return "".join(pieces)


@functools.lru_cache(2**17)
def _tokens(word: str) -> list[tuple[str, int]]:
    return [(token, _kind(token)) for token in _TOKEN.findall(word)]


def _kind(token: str) -> int:
    if token in "([{¿¡" or unicodedata.category(token[0]) == "Sc":
        return _OPENING
    if not token.strip(",.?!:;\\%}])") or re.match(f"'{_LETTER}", token):
        return _CLOSING
    return _PLAIN if token.strip("'\"„“`") else _QUOTE
