"""Numbers in digits and words: whole, decimal, fractional, scaled and ordinal."""

import re
from fractions import Fraction

from manyturn.nlu.grammar.parser import NUMERAL, alias, constant, filler, phrases, rule, terminal

Number = int | Fraction

_MOST_DIGITS = 24
_DOZEN = 12
_NUMERAL_STYLES = [  # each a pattern, the sign that groups thousands, and the decimal sign
    (re.compile(r"\d*\.?\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?|[1-9]\d?(,\d\d)+,\d{3}(\.\d+)?"), ",", "."),
    (re.compile(r"\d+,\d\d?|[1-9]\d{0,2}(\.\d{3})+(,\d\d?)?"), ".", ","),
]
_ONE_OR_A_THOUSAND = re.compile(r"[1-9]\d{0,2}\.\d00")


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


def plain(number: Number) -> int | float:
    """`number` as an int if it is whole, and otherwise as a float."""
    return int(number) if number.denominator == 1 else float(number)


filler(
    "_about",
    "about|abt|around|round|round about|around about|approximately|approx|roughly|circa|~|say|maybe|perhaps|probably"
    "|like|exactly|precisely|just|only|preferably|ideally",
)
filler("_or_so", "ish|or so|or thereabouts|approximately|approx|roughly|exactly|precisely|only|please|pls")
filler("_minus", "-|minus|negative")

# Digits


@terminal("digits", NUMERAL)
def _digits(token: str) -> str | None:
    return token if token.isdecimal() and len(token) <= _MOST_DIGITS else None


@terminal("dotted_digits", NUMERAL)
def _dotted_digits(token: str) -> tuple[str, ...] | None:
    parts = tuple(token.split("."))
    return parts if len(parts) > 1 and all(part.isdecimal() for part in parts) else None


@terminal("numeral", NUMERAL)
def _numeral(token: str) -> Number | None:
    if len(token) > _MOST_DIGITS or _ONE_OR_A_THOUSAND.fullmatch(token):
        return None
    if token.isdecimal():
        return int(token)
    for style, group_sign, decimal_sign in _NUMERAL_STYLES:
        if style.fullmatch(token):
            return Fraction(token.replace(group_sign, "").replace(decimal_sign, "."))
    return None


@terminal("thousands_group", NUMERAL)
def _last_group(token: str) -> str | None:
    return token if re.fullmatch(r"\d{3}([.,]\d\d?)?", token) else None


@rule("thousands_group", "<digits> <thousands_group>")
def _groups(digits: str, thousands_group: str) -> str | None:
    return digits + thousands_group if len(digits) == 3 else None


@rule("numeral", "<digits> <thousands_group>")
def _spaced_numeral(digits: str, thousands_group: str) -> Number | None:
    return _numeral(digits + thousands_group) if len(digits) <= 3 and int(digits) else None


# Words below a hundred

phrases("zero", {"zero|nought|naught|nil": 0})
phrases("ones", _numbered("one two three four five six seven eight nine", 1))
phrases("teens", _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10))
phrases("tens", _numbered("twenty thirty forty|fourty fifty sixty seventy eighty ninety", 20, step=10))
alias("two_digit_words", "<teens>", "<tens>")
alias("small_words", "<ones>", "<two_digit_words>", "<zero>")
alias("small_number", "<small_words>")


@rule("two_digit_words", "<tens> -? <ones>")
@rule("ordinal", "<tens> <ones:ordinal_ones>")
def _tens_and_ones(tens: int, ones: int) -> int:
    return tens + ones


@rule("small_number", "<digits>")
def _small_numeral(digits: str) -> int | None:
    return int(digits) if len(digits) <= 2 else None


@rule("spoken_pair", "oh|o|zero <ones>")
def _oh_five(ones: int) -> int:
    return ones


# The last two digits of a year or a time, as they are said.
alias("spoken_pair", "<two_digit_words>")

# Ordinals

phrases("ordinal_ones", _numbered("first second third fourth fifth sixth seventh eighth ninth", 1))
phrases("ordinal", _numbered("tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth", 10))
phrases("ordinal", {"eighteenth": 18, "nineteenth": 19, "twentieth": 20, "thirtieth": 30})
alias("ordinal", "<ordinal_ones>")


@rule("ordinal", "<digits> st|nd|rd|th")
def _ordinal_numeral(digits: str) -> int | None:
    return int(digits) or None


# Fractions and decimals

phrases("denominator", {"half|halves": 2, "third|thirds": 3, "quarter|quarters|fourth|fourths": 4})
phrases("denominator", {"fifth|fifths": 5, "eighth|eighths": 8, "tenth|tenths": 10})
phrases("fraction", {"half|½": Fraction(1, 2), "quarter|¼": Fraction(1, 4), "¾": Fraction(3, 4)})


@rule("fraction", "a|an <denominator>", "<numerator:small_number> <denominator>")
@rule("fraction", "<numerator:small_number> / <denominator:small_number>")
def _fraction(denominator: int, numerator: int = 1) -> Fraction | None:
    return Fraction(numerator, denominator) if 0 < numerator < denominator else None


@rule("decimal_places", "<digit:ones> <decimal_places>?", "<digit:zero> <decimal_places>?", "oh <decimal_places>?")
def _spoken_places(digit: int = 0, decimal_places: str = "") -> str:
    return f"{digit}{decimal_places}"


@rule("decimal", "<whole:below_thousand>? point <places:decimal_places>")
@rule("decimal", "<whole:below_thousand>? point <places:two_digit_words>")
@rule("decimal", "<whole:below_thousand>? point <places:digits>")
def _spoken_decimal(places: str | int, whole: Number = 0) -> Fraction | None:
    return whole + Fraction(f"0.{places}") if whole.denominator == 1 else None


@rule("decimal", "<whole:below_thousand> and|& <fraction>", "<whole:numeral> <fraction>")
def _mixed_number(whole: Number, fraction: Fraction) -> Fraction | None:
    return whole + fraction if whole.denominator == 1 else None


# Hundreds and larger scales

phrases("scale", {"dozen|dozens|doz": _DOZEN, "thousand|thousands": 10**3, "lakh|lakhs|lac|lacs": 10**5})
phrases("scale", {"million|millions": 10**6, "crore|crores": 10**7, "billion|billions": 10**9})
phrases("scale", {"trillion|trillions": 10**12})
phrases("short_scale", {"k|grand|thou": 10**3, "m|mm|mn|mil|mill|mln": 10**6, "b|bn|bil|bln": 10**9, "tn": 10**12})
phrases("number", {"dozen": _DOZEN, "thousand": 10**3, "million": 10**6, "billion": 10**9})
phrases("couple", {"couple|couple of|a couple|a couple of": 2})
alias("below_thousand", "<numeral>", "<small_words>")
alias("plain_number", "<below_thousand>", "<decimal>")
alias("number", "<plain_number>")

# What can stand before a scale, a unit or a currency: "two", "a", "half a", "three quarters of a".
constant("article", 1, "a|an")
alias("part_of_one", "<fraction> of? a|an?")
alias("multiplier", "<plain_number>", "<article>", "<part_of_one>", "<couple>")
alias("quantity", "<number>", "<article>", "<part_of_one>", "<couple>")


@rule("below_thousand", "<hundreds>", "<hundreds> and|&? <rest:small_number>")
def _hundreds_and_rest(hundreds: Number, rest: int = 0) -> Number:
    return hundreds + rest


@rule("hundreds", "a? hundred", "<count:couple> hundred", "<count:small_words> hundred|hundreds")
@rule("hundreds", "<count:numeral> hundred|hundreds")
def _hundreds(count: Number = 1) -> Number | None:
    return 100 * count if 0 < count < 100 else None


@rule("number", "<multiplier> <scale>", "<multiplier> <scale> ,? and|&? <rest:number>")
@rule("number", "<multiplier> <scale:short_scale>")
def _scaled(multiplier: Number, scale: int, rest: Number = 0) -> Number | None:
    # "Three hundred and two dozen" may be 324.
    if scale == _DOZEN and multiplier > 100:
        return None
    return multiplier * scale + rest if rest < scale and rest.denominator == 1 else None


@rule("number", "<multiplier> <scale> and <fraction>")
def _scaled_and_a_half(multiplier: Number, scale: int, fraction: Fraction) -> Number:
    return (multiplier + fraction) * scale


@rule("number", "<multiplier> <scale> <larger:scale>")
def _twice_scaled(multiplier: Number, scale: int, larger: int) -> Number | None:
    return multiplier * scale * larger if scale < larger else None


alias("signed_number", "+? <number>")


@rule("signed_number", "<_minus> <number>")
def _negative(number: Number) -> Number:
    return -number
