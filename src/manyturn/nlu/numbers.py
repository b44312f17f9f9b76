"""Counts and amounts of money in English text."""

import re
from typing import Any

from text_to_num import alpha2digit

NUMBER = r"\d+(?:\.\d+)?"
_CURRENCIES = {
    "GBP": r"£|gbp|pound|quid|sterling|pence|penny",
    "EUR": r"€|eur",
    "USD": r"\$|usd|dollar|buck",
    "JPY": r"¥|jpy|yen",
}
_MULTIPLES = {"k": 1e3, "grand": 1e3, "m": 1e6}
_GROUP_SIZES = {r"none|no|nobody|without": 0, r"couple|pair|both|twins|parents": 2, r"half a dozen": 6, r"dozen": 12}


def with_digits(text: str) -> str:
    """Lower-case `text` and write its number words as digits.

    >>> with_digits("Twenty-five past Nine")
    '25 past 9'
    """
    text = re.sub(r"\ba (?=hundred|thousand|million|grand)", "one ", " ".join(text.lower().replace("’", "'").split()))
    text = re.sub(r"(?<=\d) (thousand|million)\b", lambda word: {"thousand": "k", "million": "m"}[word[1]], text)
    # "second" is left alone after a number, where it is a unit.
    return re.sub(r"(?<=\d )2nds?\b", "seconds", alpha2digit(text, "en", threshold=0))


def parse_count(text: str) -> int | None:
    """Add up the parts of a phrase; one without a number, like "my wife", is one."""
    total = 0
    phrase = re.sub(r"(?<=\d),(?=\d{3}\b)", "", with_digits(text))
    parts = [part for part in re.split(r",|&|\+|\b(?:and|with|plus)\b", phrase) if part.strip()]
    for part in parts:
        if re.search(r"\d\.\d|\b(few|several|some|many|lots)\b|\d ?(or|to|-) ?\d", part):
            return None
        sizes = (size for words, size in _GROUP_SIZES.items() if re.search(rf"\b(?:{words})\b", part))
        total += int(digits[0]) if (digits := re.search(r"\d+", part)) else next(sizes, 1)
    return total if parts else None


def parse_money(text: str) -> dict[str, Any] | None:
    # A full stop groups thousands only before a decimal comma, as in "1.234,50".
    text = re.sub(r"(?<=\d)(?:[, ](?=\d{3}\b)|\.(?=[\d.]{3,},\d\d?\b))", "", with_digits(text))
    text = re.sub(r"(?<=\d),(?=\d\d?\b)", ".", re.sub(r"^an? (?=[a-z]+$)", "1 ", text))
    if not (match := re.search(rf"({NUMBER}) ?({'|'.join(_MULTIPLES)})?(?![a-z]*\d)(?(2)\b)", text)):
        return None
    amount, rest = float(match[1]) * _MULTIPLES.get(match[2], 1), text[match.end() :]
    if re.match(r" ?(p|pence|penny|cents?)\b", rest):
        amount /= 100
    elif change := re.match(r" ?[a-z£$€]+ (?:and )?(\d\d?)\b", rest):
        amount += int(change[1]) / 100
    currency = next((code for code, signs in _CURRENCIES.items() if re.search(signs, text)), "ambiguous")
    return {"amount": round(amount, 2), "currency": "GBP" if rest.strip() == "p" else currency}
