"""One spelling for tokenised and untokenised copies of the same text."""

import functools
import re
import unicodedata

# Tokenisers split these, so "dont" also arrives as "do nt".
_SPLIT_WORD = re.compile(
    r" (?:(?=nt\b)|(?<=\bcan )(?=not\b)|(?<=\bgon )(?=na\b)|(?<=\bgot )(?=ta\b)|(?<=\bi )(?=[md]\b)"
    r"|(?=(?:ve|re|ll)\b(?!-))|(?:(?<=\b[tw]hat )|(?<=\bthere ))(?=s\b))"
)
WORD = re.compile(
    r"\[\w+\]|n't\b|[^\W\d_]+?(?=n't\b)|'(?:s|m|d|re|ll|ve)\b|\d+(?:[:.]\d+|,\d{3}\b)+|\d+(?=[ap]\.?m\b)|[^\W_]+|\S"
)
_NEEDLESS_SPACE = re.compile(r" (?:(?=[.,?!;:)%/-]|(?:n't|'s|'m|'d|'re|'ll|'ve)\b)|(?<=[(/$£#-] ))")
_SAME_WORDS = {"&": "and", "center": "centre", "saint": "st", "street": "st", "road": "rd"}
KEY_WORD = re.compile(r"[^\W_]+|&")


@functools.lru_cache(64)  # an utterance without values is asked for again as its own delexicalised form
def normalize_text(text: str) -> str:
    """Lower case with ordinary spacing.

    >>> normalize_text("I do n't mind , it 's 10.50 .") == normalize_text("I don't mind,it's 10.50.")
    True
    """
    spaced = " ".join(map(_split_apart, text.lower().replace("’", "'").split()))
    return _NEEDLESS_SPACE.sub("", _SPLIT_WORD.sub("", spaced))


def tidy(text: str) -> str:
    """`text` with single ordinary spaces, and with each accented letter as one character, however it was saved."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def match_key(value: str) -> str:
    """Equal for values that differ only in case, spacing, punctuation or a usual abbreviation.

    >>> match_key("St. John's College") == match_key("saint johns college")
    True
    """
    return "".join(_SAME_WORDS.get(word, word) for word in KEY_WORD.findall(value.lower()))


def lower_in_place(text: str) -> str:
    """Lower case with every character where it was; "İ" alone would become two."""
    return text.replace("İ", "i").lower()


@functools.lru_cache(2**16)
def _split_apart(chunk: str) -> str:
    return " ".join(WORD.findall(chunk))
