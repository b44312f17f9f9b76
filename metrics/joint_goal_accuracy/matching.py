"""When two slot values are equal. Each rule takes a slot's name, and a gold and a predicted value in lower case."""

import functools
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from manyturn.metrics.inform_success_bleu.search import partial_ratio
from manyturn.metrics.inform_success_bleu.states import normalize_constraint
from manyturn.nlu.values import clock_time, whole_number
from manyturn.states import ABSENT, DONTCARE, name_key

Match = Callable[[str, str, str], bool]

_FUZZY_ABOVE = 95
_LONGEST_TIME_OR_NUMBER = 60  # characters
_SYNONYMS = {"true": "yes", "false": "no"} | dict.fromkeys(map(name_key, DONTCARE), "dontcare")
_EMPTY = {name_key(word) for word in ABSENT if word}
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?")
_BARE_DIGITS = re.compile(r"\d+(?:\.\d+)?")
# Punctuation that means something: within or before a number, as in "1.5", "2-3" and "-5", and in "c#" and "5%".
# A dash between long groups of digits, as in a phone number, does not.
_MEANINGFUL_MARK = re.compile(r"((?<=\d)[.,:/](?=\d)|(?<=\d)(?<!\d{3})-(?=\d)|^[-.](?=\d)|[#%@])")


def is_absent_when_normalized(value: str) -> bool:
    """Whether a value is one of the words for an empty slot, however it is spaced or punctuated."""
    return _spelling(value) in _EMPTY


def _exact(slot: str, gold: str, predicted: str) -> bool:
    return gold == predicted


@functools.lru_cache(2**16)
def _fuzzy(slot: str, gold: str, predicted: str) -> bool:
    return partial_ratio(normalize_constraint(slot, predicted)[1], normalize_constraint(slot, gold)[1]) > _FUZZY_ABOVE


@functools.lru_cache(2**16)
def _normalized(slot: str, gold: str, predicted: str) -> bool:
    if _spelling(gold) == _spelling(predicted):
        return True
    if max(len(gold), len(predicted)) > _LONGEST_TIME_OR_NUMBER:
        return False
    # "7" and "9.30" are times only beside something that can be nothing but a time.
    if _is_plain_number(gold) and _is_plain_number(predicted):
        return _number(gold) is not None and _number(gold) == _number(predicted)
    return _time(gold) is not None and _time(gold) == _time(predicted)


@functools.lru_cache(2**16)
def _spelling(value: str) -> str:
    """A value without its case, its spaces and the punctuation that carries no meaning."""
    text = "".join(unicodedata.normalize("NFKC", value).casefold().replace("&", "and").split())
    pieces = _MEANINGFUL_MARK.split(text)
    pieces[::2] = map(_without_punctuation, pieces[::2])
    spelling = "".join(pieces) or text
    return _SYNONYMS.get(spelling, spelling)


def _without_punctuation(text: str) -> str:
    return "".join(character for character in text if not unicodedata.category(character).startswith("P"))


def _is_plain_number(value: str) -> bool:
    return _number(value) is not None or bool(_BARE_DIGITS.fullmatch(value))


@functools.lru_cache(2**16)
def _number(value: str) -> Decimal | None:
    """Digits with a leading zero are a code, and no number."""
    if _DECIMAL.fullmatch(value):
        return Decimal(value.replace(",", ""))
    number = None if _BARE_DIGITS.fullmatch(value) else whole_number(value)
    return None if number is None else Decimal(number)


_time = functools.lru_cache(2**16)(clock_time)

MATCHES: dict[str, Match] = {"normalized": _normalized, "exact": _exact, "fuzzy": _fuzzy}
