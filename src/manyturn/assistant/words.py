"""Comparing English words: their stems, their slips, and whether a text has them."""

import functools
import itertools
import re

from rapidfuzz.distance import OSA

SMALL_WORDS = frozenset(
    {
        *("a", "an", "the", "of", "for", "to", "at", "in", "on", "from", "with", "by", "about", "and", "or", "but"),
        *("i", "id", "ill", "im", "me", "my", "we", "us", "our", "you", "your", "it", "its", "that", "this", "one"),
        *("is", "are", "be", "do", "does", "can", "have", "has", "how", "what", "which", "whether", "there"),
        *("like", "want", "take", "go", "try", "book", "reserve", "see", "use", "prefer", "need", "called", "named"),
        *("please", "thanks", "then", "instead", "actually", "no", "yes", "ok", "will", "would", "should", "was"),
        *("if", "he", "hes", "she", "shes", "they", "ones"),
    }
)
_ENDING = re.compile(r"(.{3,}?)(?:ations?|ances?|ments?|ions?|ings?|ies|ied|als?|ed|es|s|e|y)")
_COMPOUNDS = {
    "arrive": re.compile(r"\bcheck(?:ing)? ?in\b"),
    "leave": re.compile(r"\bcheck(?:ing)? ?out\b"),
    "collect": re.compile(r"\bpick(?:ed|ing|s)? ?(?:(?:it|me|us|them) )?up\b"),
    "deliver": re.compile(r"\bdrop(?:ped|ping|s)? ?(?:(?:it|me|us|them) )?off\b"),
    "email": re.compile(r"\be mail\b"),
}
_SAME_WORDS = {
    "child": ("children", "kid"),
    "person": ("people",),
    "leave": ("depart", "departure"),
    "complain": ("complaint",),
    "phone": ("telephone", "mobile", "tel"),
    "taxi": ("cab",),
    "bike": ("bicycle",),
    "birth": ("born", "dob", "birthday"),
    "reference": ("ref",),
    "insure": ("insurance",),
}
_SHORTEST_MISSPELLING = 6


def plain(text: str) -> str:
    """Lower-case words, without punctuation.

    >>> plain("That's it, thanks!")
    'thats it thanks'
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower())))


def _without_ending(word: str) -> str:
    found = _ENDING.fullmatch(word)
    return re.sub(r"(\w)\1$", r"\1", found[1] if found else word)


_SAME_STEMS = {_without_ending(other): _without_ending(word) for word, same in _SAME_WORDS.items() for other in same}


@functools.lru_cache(2**14)
def stem(word: str) -> str:
    """What the forms of a lower-case `word` share with each other, and with its commonest synonyms.

    >>> stem("cancellation") == stem("cancel"), stem("kids") == stem("children")
    (True, True)
    """
    return _SAME_STEMS.get(_without_ending(word), _without_ending(word))


def stems_in_order(text: str) -> list[str]:
    """The stems of the words of `text` that carry meaning."""
    said = plain(text)
    for word, compound in _COMPOUNDS.items():
        said = compound.sub(word, said)
    return [stem(word) for word in said.split() if word not in SMALL_WORDS]


@functools.lru_cache(2**12)
def stems(text: str) -> frozenset[str]:
    """The same as a set."""
    return frozenset(stems_in_order(text))


def find_said(words: str, text: str) -> re.Match[str] | None:
    """Where `text` has `words`, whatever their case and spacing, and not as part of a longer word or number."""
    pattern = r"\s*".join(map(re.escape, "".join(words.split())))
    return re.search(rf"(?i)(?<![^\W_])(?<!\d[.,:]){pattern}(?![^\W_]|[.,:]\d)", text) if pattern else None


def is_said(words: str, text: str) -> bool:
    """Whether `find_said` finds `words` in `text`."""
    # Most words are not there, which is much quicker to see than a pattern is to compile.
    return "".join(words.casefold().split()) in "".join(text.casefold().split()) and bool(find_said(words, text))


def names_in_part(name: str, text: str) -> bool:
    """Whether `text` has some of a `name`'s words, perhaps with a slip, and not as part of some other name.

    >>> names_in_part("Golden Wok", "at the wok please"), names_in_part("Golden Wok", "at the Golden Dragon")
    (True, False)
    """
    own = plain(name).split()
    for clause in re.split(r"[,;!?]", text):
        for is_small, run in itertools.groupby(plain(clause).split(), key=lambda word: word in SMALL_WORDS):
            if not is_small and all(any(is_slip(word, meant) for meant in own) for word in run):
                return True
    return False


def is_slip(word: str, meant: str) -> bool:
    """Whether `word` is `meant` or, if it is long, has one letter missing, added or swapped with the next."""
    if max(len(word), len(meant)) < _SHORTEST_MISSPELLING or not word.isalpha():
        return word == meant
    return OSA.distance(word, meant) <= 1 and (len(word) != len(meant) or sorted(word) == sorted(meant))
