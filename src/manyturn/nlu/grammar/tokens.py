"""Cuts a span into the words, numerals and signs that the grammar reads."""

import re
import unicodedata

_TOKEN = re.compile(
    r"""
    \d+ (?: \.\d+ | ,\d{1,3}(?!\d) )*   # 1,250.50 or 2027.4.9, but not the comma of "May 3,2027"
    | (?<![\w.]) \.\d+                  # .75
    | [^\W\d_]{3,}(?=ish\b)            # the seven of sevenish
    | [^\W\d_]+
    | '(?=\d)                           # '27
    | [^\s.'"!?()\[\]]                  # any other sign, bar those that say nothing about a value
    """,
    re.VERBOSE,
)
_APOSTROPHE_IN_WORD = re.compile(r"(?<=[^\W\d])'(?=[^\W\d])")
_PLAIN_SIGNS = str.maketrans("’‘`´“”–—−‑⁄＄￡￥：", "''''\"\"----/$£¥:")
_ACCENTS_AND_EMOJI = {"Mn", "Sk", "So", "Cf"}


def tokenize(text: str) -> list[str]:
    """Split text into tokens, keeping their case.

    Args:
        text: Any text.

    Returns:
        Its words, numerals and signs, without accents, emoji, quotes, brackets or full stops.

    >>> tokenize("Fri. 3rd, at 7.30 o'clock!")
    ['Fri', '3', 'rd', ',', 'at', '7.30', 'oclock']
    """
    text = text.translate(_PLAIN_SIGNS)
    if not text.isascii():
        characters = unicodedata.normalize("NFD", text)
        text = "".join(sign for sign in characters if unicodedata.category(sign) not in _ACCENTS_AND_EMOJI)
    return _TOKEN.findall(_APOSTROPHE_IN_WORD.sub("", text))
