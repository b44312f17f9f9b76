"""Which words suit any subject, and which may be said only where their meaning is wanted."""

import functools
import re

_WORD = re.compile(r"\{\w+\}|[^\W_]+(?:'\w+)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")


@functools.lru_cache(2**14)
def stem(word: str) -> str:
    """What the forms of a word share.

    >>> stem("leaving") == stem("leaves") == stem("leave")
    True
    """
    return _ENDING.sub("", word)


def stems(text: str) -> frozenset[str]:
    """The stems of the words in `text`, less any placeholder."""
    return frozenset(stem(word) for word in _WORD.findall(text.lower().replace("’", "'")) if not word.startswith("{"))


AGREEING = stems(
    "yes yeah yep yup ya sure ok okay alright great good fine perfect nice sounds works thanks thank right correct "
    "excellent wonderful awesome cool"
)
CHANGING = stems("no nope sorry actually instead change rather wait mind second thought")
DECLINING = stems("no nope not don't won't nothing later now yet")
OTHERS = stems("else other others another different more alternative alternatives")
INDIFFERENT = stems("no not don't doesn't matter care preference particular really whatever either fine good ok okay")
BOOKING = stems("book reserve reservation")
_SYNONYMS = [BOOKING, *map(stems, ("buy purchase", "rent hire rental", "taxi cab", "eat dine", "food cuisine"))]
# These suit any subject. None gives a value, refers to one, or turns a sentence's meaning round.
NEUTRAL = stems(
    "a able about ahead all also am an and any anything appreciate are arrange as ask assist assistance at available "
    "be because been better by can choice choose confirm could decided detail did do does exactly feel find finding "
    "for from get getting give go going got has have hello help hey hi hmm hope how i i'd i'll i'm i've idea if im in "
    "include info information interested into is it it's its just kindly know let let's like locate look love make "
    "maybe me might must my need of oh on option out place plan please possible prefer preferably provide really "
    "recommend recommendation require search seem set should show so some something somewhere sort specific "
    "specifically still suggest suggestion suit suitable tell that that'll that's the their them there's they thing "
    "think this though to too try up us use wanna want was we we'll we're well were what what's which will wish with "
    "wonder would you your"
)
# In a schema's descriptions, these say nothing of what it is about either.
GENERAL = NEUTRAL | stems(
    "or may such between whether one two three next last same first new day night time there here"
)


def with_synonyms(words: frozenset[str]) -> frozenset[str]:
    """Some stems, and those that mean the same."""
    return words.union(*(group for group in _SYNONYMS if group & words))
