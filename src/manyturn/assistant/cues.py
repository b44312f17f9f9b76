"""Stock English phrases, recognised without a model, so that no tracker's mistake can pass for consent."""

import re
from collections.abc import Iterable

_GOOD = (
    r"(?:(?:that|this|it|everything)(?: all)?(?:s| is| would be|d be| will be|ll be)? )?"
    r"(?:(?:sounds?|looks?|seems) )?(?:(?:all|exactly|just|quite|very) )?"
    r"(?:right|correct|fine|good|great|perfect|ok|okay|lovely|excellent|brilliant|wonderful|spot on)"
    r"(?: (?:to|for|by|with) me)?"
)
_ASSENT = (
    rf"{_GOOD}|(?:(?:that|it) )?works(?: for (?:me|us))?|(?:do|confirm) (?:it|that)|go for it|"
    r"go ahead|(?:please|i) do|i would|(?:i )?confirm(?:ed)?|thats (?:it|the one)|(?:that|it) is|you got it|of course|"
    r"that(?: will|ll) do|sure thing|yes|yeah|yea|yep|yup|aye|y|sure|alright|absolutely|definitely|certainly|exactly|"
    r"indeed|proceed"
)
_THANKS = r"(?:many )?(?:thanks|thank you|cheers|thx|ta)(?: (?:a lot|so much|very much|for (?:your|the) help))?"
_FILLER = rf"{_THANKS}|please|oh|ah|well|and|then|lets"
_DENIAL = (
    r"(?:thats |that is |its )?(?:not (?:right|correct|quite)|wrong|incorrect)|not (?:now|yet|really|at the moment)|"
    r"no|nope|nah|n"
)
_FAREWELL = (
    r"good ?bye|bye|see you|nothing(?: else| more)?|im (?:done|good|all set)|have a (?:good|nice) day|"
    r"that(?:s| is| will be|ll be) (?:all|everything)(?: i need(?:ed)?)?(?: for (?:now|today))?"
)
_GREETING = r"(?:hello|hi|hey|hiya)(?: there)?|good (?:morning|afternoon|evening)"
_NO_PREFERENCE = re.compile(
    r"\b(?:dont (?:really )?(?:care|mind|know)|do not (?:care|mind)|(?:doesnt|does not) (?:really )?matter|"
    r"no preference|not (?:fussed|bothered|fussy|sure)|any(?:where|thing|one|time)|whatever|whichever|wherever|either|"
    r"up to you|you (?:choose|pick)|any(?: \w+){0,3} (?:is fine|will do|works)|(?:^|in |at |try )any(?: \w+){0,3}$)\b"
)
_DROP = re.compile(
    r"\b(?:never ?mind|forget (?:about )?(?:it|that|the (?:booking|order|whole))|(?:scrap|drop|leave) (?:it|that)$|"
    r"cancel|abort|^stop|start (?:over|again)|call it off|(?:dont|do not) (?:book|bother|order|go ahead)|"
    r"(?:dont|do not|no longer) (?:want|need) (?:it|this|that|to book)|changed my mind$)\b"
)
_UNDO = re.compile(r"\b(?:cancel|undo|change|amend|move|make (?:it|that)|instead|reschedule)\b")
_ANOTHER = re.compile(
    r"\b(?:another(?: one| option|$)|(?:any|the|some|what) others?|other (?:ones?|options?|choices?)|different one|"
    r"(?:some|any)(?:thing|where|one) (?:else|different)|(?:what|who|where) else|next one|^next$|alternatives?|"
    r"not that one)\b"
)
_HELP = re.compile(
    r"^help(?: me)?$|\b(?:what (?:else )?(?:can|do) you (?:do|help|offer)|how can you help|(?:who|what) are you$)"
)
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "fifth": 4, "last": -1}
_POSITION = re.compile(rf"(?:\bthe |^)({'|'.join(_ORDINALS)})(?: (one|option)\b|(?: please| then| instead)?$)")
_QUESTION = re.compile(
    r"^(?:whats?|wheres?|when|who|why|which|how|is|are|does|do (?:you|they|i))\b|\b(?:tell|give) me\b"
)
_SUGGESTION = re.compile(r"\b(?:(?:how|what) about|instead|(?:can|could) (?:i|we|you) (?!tell|give|get the|have the))")
_ABOUT_IT = re.compile(r"\b(?:is|are|does|do|has|have|will) (?:it|they|that|this|he|she)\b(?! possible)")
# The price is not among these, since a yes may depend on it.
_SIDE_QUESTION = re.compile(
    r"(?:(?:whats|what is|(?:can|could) (?:i (?:have|get)|you (?:give|tell) me)) (?:the|their|its) "
    r"(?:phone number|number|phone|address|postcode|reference))$"
)
_NEGATION = re.compile(
    r"\b(?:not|dont|no|without|except|anything but|instead of|rather than|other than)"
    r"(?: (?:want|need|in|at|on|the|an?|any))*$"
)
_NEGATION_REACH = 60  # characters
SMALL_WORDS = frozenset(
    {
        *("a", "an", "the", "of", "for", "to", "at", "in", "on", "from", "with", "by", "about", "and", "or", "but"),
        *("i", "id", "ill", "im", "me", "my", "we", "us", "our", "you", "your", "it", "its", "that", "this", "one"),
        *("is", "are", "be", "do", "does", "can", "have", "has", "how", "what", "which", "whether", "there"),
        *("like", "want", "take", "go", "try", "book", "reserve", "see", "use", "prefer", "need", "called", "named"),
        *("please", "thanks", "then", "instead", "actually", "no", "yes", "ok"),
    }
)


def plain(text: str) -> str:
    """Lower-case words, without punctuation.

    >>> plain("That's it, thanks!")
    'thats it thanks'
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower())))


def is_yes(text: str, verbs: Iterable[str] = ()) -> bool:
    """Whether every word is assent or politeness. Anything more might be a change or a condition.

    Args:
        text: The message.
        verbs: Those of the task in question, which make "book it" a yes to a booking.

    >>> [is_yes(text) for text in ("Yes, that's right, thanks!", "yes but for 5", "thanks", "ok?")]
    [True, False, False, False]
    """
    assent = "|".join([*(f"{re.escape(verb)} (?:it|that|them)" for verb in verbs), _ASSENT])
    fillers = f"{_FILLER}|{_FAREWELL}" if plain(text).startswith("ye") else _FILLER  # "ok, bye" is no yes
    return not re.search(r"[^\w\s.,;!'’–—-]", text) and _is_only(text, assent, fillers)


def is_yes_with_question(text: str) -> bool:
    """Whether a yes is followed by nothing but a stock question, such as "What is their address?"."""
    question = _SIDE_QUESTION.search(plain(text))
    return question is not None and plain(text).startswith("ye") and is_yes(plain(text)[: question.start()])


def starts_with_yes(text: str) -> bool:
    """Whether the first words are assent, whatever follows."""
    return bool(re.match(rf"(?:{_ASSENT})\b", plain(text)))


def is_no(text: str) -> bool:
    """Whether it is a refusal and nothing more."""
    return _is_only(text, _DENIAL)


def is_thanks(text: str) -> bool:
    """Whether it is thanks and nothing more."""
    return _is_only(text, _THANKS)


def is_greeting(text: str) -> bool:
    """Whether it is a greeting and nothing more."""
    return _is_only(text, _GREETING)


def is_goodbye(text: str) -> bool:
    """Whether it ends the conversation and does nothing more."""
    return _is_only(text, _FAREWELL, f"{_DENIAL}|{_ASSENT}|{_FILLER}")


def has_no_preference(text: str) -> bool:
    """Whether it says that any value will do."""
    return bool(_NO_PREFERENCE.search(plain(text)))


def drops(text: str) -> bool:
    """Whether it gives up the task in hand."""
    return bool(_DROP.search(plain(text)))


def undoes(text: str) -> bool:
    """Whether it would change or cancel something, if that were already done."""
    return bool(_UNDO.search(plain(text)))


def wants_another(text: str) -> bool:
    """Whether it asks for a different match."""
    return bool(_ANOTHER.search(plain(text)))


def wants_help(text: str) -> bool:
    """Whether it asks what the assistant can do."""
    return bool(_HELP.search(plain(text)))


def position(text: str, could_be_a_date: bool) -> int | None:
    """The match that "the second" means, from 0, or -1 for the last. Where it `could_be_a_date`, it needs its "one"."""
    found = _POSITION.search(plain(text))
    if found is None or ((could_be_a_date or f"on {found[0]}" in plain(text)) and not found[2]):
        return None
    return _ORDINALS[found[1]]


def is_question(text: str) -> bool:
    """Whether it asks for a fact. "How about Friday?" does not."""
    clauses = map(plain, re.split(r"[.,;!]|\b(?:and|but)\b", text))
    asks = text.rstrip().endswith("?") or any(_QUESTION.search(clause) for clause in clauses)
    return asks and not _SUGGESTION.search(plain(text))


def asks_about_it(text: str) -> bool:
    """Whether it is a question such as "Is it electric?", whose values are no constraints."""
    return is_question(text) and bool(_ABOUT_IT.search(plain(text)))


def negates_next(text: str) -> bool:
    """Whether the words that follow `text` are ruled out by it. A "no" that ends a clause rules nothing out."""
    clause = plain(re.split(r"[.,;!]", text[-_NEGATION_REACH:])[-1])
    return bool(_NEGATION.search(clause))


def _is_only(text: str, phrases: str, fillers: str = _FILLER) -> bool:
    rest, found = re.subn(rf"\b(?:{phrases})\b", "", plain(text))
    return found > 0 and not re.sub(rf"\b(?:{fillers})\b", "", rest).strip()
