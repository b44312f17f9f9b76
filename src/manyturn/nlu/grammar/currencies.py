"""The signs, codes and names of currencies. Babel supplies all but the everyday ones, on first use."""

import functools
from collections import defaultdict

from manyturn.nlu.grammar.parser import WORD, phrases, terminal
from manyturn.nlu.grammar.tokens import tokenize

AMBIGUOUS = "ambiguous"

# What these mean in English when nothing more is said.
_EVERYDAY_NAMES = {
    "GBP": "£|pound|pounds|quid|quids|sterling|pound sterling|pounds sterling|uk pounds|gb pounds|gb£",
    "USD": "$|us$|u s $|$us|dollar|dollars|buck|bucks|american dollar|american dollars|u s dollar|u s dollars",
    "EUR": "€|euro|euros",
    "JPY": "¥|円|yen",
    "CNY": "元|yuan|rmb|renminbi",
    "INR": "rupee|rupees|rs",
    "KRW": "won",
    "RUB": "₽|ruble|rubles|rouble|roubles",
    "CAD": "c$|can$",
    "AUD": "au$|aussie dollars",
    "SGD": "s$",
    "THB": "฿",
    "TRY": "₺",
    "NGN": "₦",
    "UAH": "₴",
    "CRC": "₡",
    "GEL": "₾",
    "GHS": "₵",
    "KZT": "₸",
    "LAK": "₭",
    "MNT": "₮",
    AMBIGUOUS: "kr|crown|crowns|mark|marks",
}
# Codes that are also English words, and so count only in capitals.
_WORDS = frozenset({"all", "bam", "bob", "cop", "cup", "gel", "mad", "mop", "pen", "rub", "sos", "top", "try"})
# A sign that several currencies use, and a word in each of their names.
_SHARED_SIGNS = {"USD": ("dollar", "peso"), "GBP": ("pound",), "JPY": ("yuan",), "INR": ("rupee",)}


@functools.cache
def _countries_by_code() -> dict[str, list[str]]:
    """The countries that use each of today's currencies."""
    from babel import Locale
    from babel.numbers import get_territory_currencies

    countries = defaultdict(list)
    for territory, name in Locale("en").territories.items():
        for code in get_territory_currencies(territory):
            countries[code].append(name)
    return dict(countries)


@functools.cache
def _full_names(code: str) -> list[str]:
    from babel.numbers import get_currency_name

    return [get_currency_name(code, count, locale="en").lower() for count in (1, 2)]


def _names() -> dict[str, str]:
    from babel import Locale

    english = Locale("en")
    # Codes that start with X are mostly metals and units of account.
    codes_ever_used = [str(code) for code in english.currencies if not str(code).startswith("X")]
    names = {name: code for code in codes_ever_used for name in _full_names(code)}
    names |= {sign: str(code) for code, sign in english.currency_symbols.items() if not sign.isalpha()}
    codes_by_unit = defaultdict(set)
    for code, countries in _countries_by_code().items():
        for name in _full_names(code):
            unit = tokenize(name)[-1]
            codes_by_unit[unit].add(code)
            names |= {f"{country.lower()} {unit}": code for country in countries} | {name: code}
    names |= {unit: codes.pop() if len(codes) == 1 else AMBIGUOUS for unit, codes in codes_by_unit.items()}
    return names | {name: code for code, spellings in _EVERYDAY_NAMES.items() for name in spellings.split("|")}


phrases("currency", _names)


@terminal("currency", WORD)
def _iso_code(token: str) -> str | None:
    if token.lower() in _WORDS and not token.isupper():
        return None
    return token.upper() if token.upper() in _countries_by_code() else None


def common_currency(first: str, second: str) -> str | None:
    """The currency of an amount that names two, as "$5 CAD" does.

    Args:
        first: An ISO code, or `AMBIGUOUS`.
        second: Another.

    Returns:
        The more exact of them, or None if they contradict each other.
    """
    for general, exact in ((first, second), (second, first)):
        if general in (exact, AMBIGUOUS):
            return exact
        if exact != AMBIGUOUS and _full_names(exact)[0].endswith(_SHARED_SIGNS.get(general, ())):
            return exact
    return None
