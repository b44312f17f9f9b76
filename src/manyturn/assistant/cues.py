"""Stock English phrases other than a yes, recognised without a model."""

import re
from typing import Literal, NamedTuple

from manyturn.assistant.words import plain

THANKS = (
    r"(?:many )?(?:thanks|thank you|thankyou|cheers|thx|ta|ty)"
    r"(?: (?:a lot|so much|very much|for (?:your|the|all your) help))?"
)
FAREWELL = (
    r"good ?bye|bye|see you|nothing(?: else| more)?|im (?:done|good|all set)|have a (?:good|nice|great|lovely) day|"
    r"that(?:s| is| was| will be|ll be| would be) (?:all|everything|it(?= for))(?: i (?:need|want)(?:ed)?)?"
    r"(?: for (?:now|today))?|(?:i )?(?:dont|do not) need any(?:thing)? (?:else|more|further)"
)
_FILLER = rf"{THANKS}|please|oh|ah|well|and|then|sorry|wait|hmm+|um+|actually"
_DENIAL = (
    r"(?:thats |that is |its )?(?:not (?:right|correct|quite)|wrong|incorrect)|not (?:really|at (?:the moment|"
    r"this time))|"
    r"not (?:right |just |for )?(?:now|yet)|maybe (?:later|another time)|i (?:do not|dont)$|"
    r"no+|nope|nah|n"
)
_GREETING = r"(?:hello|hi|hey|hiya)(?: there)?|good (?:morning|afternoon|evening)"
_NO_PREFERENCE = re.compile(
    r"\b(?:dont (?:really )?(?:care|mind|know)|do not (?:care|mind|know)|(?:doesnt|does not) (?:really )?matter|"
    r"no (?:preference|idea)|not (?:fussed|bothered|fussy|sure|picky)|any(?:where|thing|one|body|time)(?! else)|"
    r"whatever|whichever|wherever|whoever|either|dunno|up to you|you (?:choose|pick)|"
    r"any(?: \w+){0,3} (?:is fine|will do|works)|"
    r"(?:^|in |at |try |ok |okay |fine |well |then )any(?: \w+){0,3}$)\b"
)
_DROP = re.compile(
    r"\b(?:never ?mind|nvm|forget (?:about )?(?:it|that|the (?:booking|order|whole))|(?:scrap|drop|leave) (?:it|"
    r"that)(?: for now| then| thanks)*$|"
    r"cancel|abort|^stop|start (?:over|again)|call it off|(?:dont|do not) (?:book|bother|order|go ahead|do (?:it|"
    r"that))|"
    r"(?:dont|do not|no longer) (?:want|need) (?:it|this|that|to book)|changed my mind$|^(?:no )?dont$)\b"
)
_SUPPOSING = re.compile(
    r"\b(?:(?:if|in case) (?:i|we) (?:(?:need|have|had|want|wanted|were|decide) to )?cancel\w*|"
    r"(?:cancell?ation|refund) (?:policy|fees?|charges?|terms|rules)|(?:fee|charge|cost|pay) (?:to|for) cancel\w*|"
    r"cancel (?:it )?(?:later|afterwards|for free|if(?! possible| you| (?:thats|its) (?:ok|poss|alr|not))))\b"
)
_REFUSING = re.compile(
    r"\b(?:dont|didnt|not|no longer)(?: (?:actually|really))?"
    r"(?: (?:want|wish|need|mean|trying|going|asking) to| wanna)? (\w+)(.*)"
)
_UNDO = re.compile(r"\b(?:cancel|undo|change|amend|move|make (?:it|that)|instead|reschedule)\b")
_REGRET = re.compile(
    r"\b(?:cant|cannot|wont|not|dont|no longer|stop|end|close|remove|delete|update|moved|push|refund|wrong|"
    r"different|off)\b"
)
_BACKING_OUT = re.compile(
    r"\b(?:(?:cant|cannot|wont be able to) (?:make|come|attend)|(?:dont|wont|no longer) (?:need|want))\b"
)
_WELCOME = re.compile(
    r"\b(?:(?:would|thatd|itd) be \w+|please|(?:i|we)(?:d|ll| will| would)? (?:do|am|are|have|need|like))\b"
)
_TAKING = re.compile(r"\b(?:(?:that|this) one|(?:take|have|like|love|want) (?:it|that|those|them)|(?:will|ll) do)\b")
_CHANGE = re.compile(
    r"\b(?:change|switch|update|make (?:it|that)|instead|actually|should (?:be|have)|wrong|meant?|rather|not)\b"
)
_SWAP = re.compile(r"\b(?:(?:other|wrong) way (?:a?round|about)|swap (?:them|those)|vice versa|backwards|reversed?)\b")
_ANOTHER = re.compile(
    r"\b(?:(?:there|got|you have|suggest|recommend|show me|find|find me|about|try|see) (?:another|a different)"
    r"(?! (?:day|date|time|night|week|name|way|number|question|booking|reservation|person|adult|child|ticket))|"
    r"another(?: one| option| please| instead| you| suggestion|$)|"
    r"(?:any|the|some|what) others?|others|(?:other|more) (?:\w+ )?(?:ones?|options?|"
    r"choices?)|(?:any|some) more$|different one|"
    r"(?:some|any) ?(?:thing|where|one|body) (?:else|different)|(?:what|who|where) else|next one|^next$|alternatives?|"
    r"not that one|anything (?:but|except))\b"
)
_HELP = re.compile(
    r"^help(?: me)?$|\b(?:what (?:else )?(?:can|do) you (?:do|help|offer)|how can you help|(?:who|what) are you$)"
)
_WISH = re.compile(
    r"\b(?:i(?:d| would| also| really| just)* (?:want|wanna|need|like|love)|(?:can|could) (?:i|we|you)|back to|"
    r"get me|looking for|lets)\b"
)
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "fifth": 4, "last": -1}
_POSITION = re.compile(rf"(?:\bthe |^)({'|'.join(_ORDINALS)})(?: (one|option)\b|(?: please| then| instead)?$)")
_QUESTION = re.compile(
    r"^(?:whats?|wheres?|when|who|why|which|how|is|are|does|do (?:you|they|i))\b|\b(?:tell|give) me\b|"
    r"\b(?:like|want|need) to know\b|\b(?:can|could|may) i (?:\w+ )?(?:get|have) (?:the|their|its)\b|\blet me know\b"
)
_SUGGESTION = re.compile(
    r"\b(?:(?:how|what) about|instead|(?:can|could) (?:i|we|you|it) (?!(?:\w+ )?(?:tell|give|get the|have the|get its|"
    r"have its|let me)))"
)
_ABOUT_IT = re.compile(
    r"\b(?:is|are|does|do|has|have|will) (?:it|they|that|this|he|she)\b(?! possible| (?:ok|okay|alright|fine|work)$)"
)
_NEGATION = re.compile(
    r"\b(?:not|dont|no|without|except|any(?:thing|where|one) but|instead of|rather than|other than|"
    r"(?:cant|cannot) (?:do|make)|"
    r"not (?:\w+ )?(?:keen|fond of|into|(?:a )?(?:big )?fan of)|(?:dont|doesnt|not) (?:really )?(?:like|fancy)|hates?|"
    r"no(?:thing|where)|dislikes?|rather (?:\w+ ){1,6}(?<!less )(?<!more )(?<!later )(?<!earlier )than)"
    r"(?: (?:want to|need to|want|need|in|at|on|for|the|an?|any|too))*$"
)
_ASKS_IN_GENERAL = re.compile(r"(?:(?:oh|so|also|btw|by the way) )*(?:do|does|are|is|will|whats?|when|why|how)\b")
_PROPOSES = re.compile(
    r"\b(?:instead|about|possible|available|availability|free|ok|okay|alright|fine|better|works?|have|got|there|any\w*|"
    r"able|mind|do (?:it|that))\b"
)
_OPENS_WITH_A_CHANGE = re.compile(
    r"(?:(?:oh|no|sorry|wait|hang on|please|can you|could you|can i|can we) )*"
    r"(?:actually|change|switch|make (?:it|that))\b"
)
_BROWSING = re.compile(r"\b(?:just|only) (?:looking|browsing)(?: (?:around|for now|for the moment|today|thanks))*$")
_CANCELLING_EARLIER = re.compile(r"\bcancel (?:my|our|an?|the (?:existing|earlier|other|last|old))\b")
_WHICH = re.compile(r"\b(?:(?:which|what) (?:other )?|list (?:all )?(?:the |your )?)(\w+s)\b")
_LIMIT = re.compile(r"\b(?:above|over|below|under|at (?:least|most)|(?:more|less|higher|lower|better) than) \d")
_OPENING_NO = re.compile(r"(?:no|nope|nah)$")
_NEGATION_REACH = 60  # characters
_NEGATIVE = re.compile(
    r"\b(?:no|nope|nah|not|non|none|never|without|(?:do|does|did|wo|is|are|have|has)nt|remove|skip|drop|lose|forget|"
    r"cancel|false|unnecessary|(?:take|leave) (?:\w+ ){0,2}(?:off|out))\b"
)


class Comparison(NamedTuple):
    """A wish for a row that is better in one way.

    Attributes:
        type: That of the slot to compare, or `rating` for a slot that is called one.
        descending: Whether more is better.
        is_relative: Whether it need only beat the row on offer, and not every row.
    """

    type: Literal["money", "time", "rating"]
    descending: bool
    is_relative: bool


_COMPARISONS = {
    "cheaper|less expensive": Comparison("money", False, True),
    "cheapest|least expensive|lowest price": Comparison("money", False, False),
    "(?<!no )earlier(?! than)|sooner": Comparison("time", False, True),
    "(?<!at the )earliest": Comparison("time", False, False),
    "(?<!no )(?<!you )(?<!be )(?<!maybe )(?<!it )later(?! than)": Comparison("time", True, True),
    "(?<!at the )latest": Comparison("time", True, False),
    "(?:better|higher) (?:rated|reviewed|rating)": Comparison("rating", True, True),
    "(?:best|highest|top) (?:rated|reviewed|rating|reviews)": Comparison("rating", True, False),
}


def is_no(text: str) -> bool:
    """Whether it is a refusal and nothing more."""
    return _is_only(text, _DENIAL)


def passes(text: str) -> bool:
    """Whether it declines to give a value, and does nothing more."""
    return _is_only(text, f"none|nothing|skip(?: it| that)?|no need|{_DENIAL}")


def is_thanks(text: str) -> bool:
    """Whether it is thanks and nothing more."""
    return _is_only(text, THANKS)


def is_greeting(text: str) -> bool:
    """Whether it is a greeting and nothing more."""
    return _is_only(text, _GREETING)


def is_goodbye(text: str) -> bool:
    """Whether it ends the conversation and does nothing more."""
    return _is_only(text, FAREWELL, f"{_DENIAL}|{_FILLER}|ok|okay|yes|yeah|great|perfect|lovely|brilliant|alright")


def is_finished(text: str) -> bool:
    """Whether it has a farewell in it."""
    return bool(re.search(rf"\b(?:{FAREWELL})\b", plain(text)))


def has_thanks(text: str) -> bool:
    """Whether it has thanks in it."""
    return bool(re.search(rf"\b(?:{THANKS})\b", plain(text)))


def welcomes(text: str) -> bool:
    """Whether it takes up an offer without saying yes, as "that would be handy" does."""
    return bool(_WELCOME.search(plain(text)))


def takes_it(text: str) -> bool:
    """Whether it chooses what is on offer."""
    return bool(_TAKING.search(plain(text)))


def backs_out(text: str) -> bool:
    """Whether it says that something is not wanted after all, without saying "cancel"."""
    return bool(_BACKING_OUT.search(plain(text)))


def regrets(text: str) -> bool:
    """Whether it gives any sign of wanting something changed or called off."""
    return undoes(text) or drops(text) or bool(_REGRET.search(plain(text)))


def is_negative(text: str) -> bool:
    """Whether it has any word that denies or removes."""
    return bool(_NEGATIVE.search(plain(text)))


def has_no_preference(text: str) -> bool:
    """Whether it says that any value will do."""
    return bool(_NO_PREFERENCE.search(plain(text)))


def drops(text: str) -> bool:
    """Whether it gives up the task in hand."""
    return bool(_DROP.search(without_supposing(text)))


def supposes(text: str) -> bool:
    """Whether it asks what cancelling would mean, which is not to ask for it."""
    return bool(_SUPPOSING.search(plain(text))) and (is_question(text) or plain(text).startswith(("can i", "can we")))


def without_supposing(text: str) -> str:
    """Its plain words, without those that only suppose a cancellation."""
    return _SUPPOSING.sub("", plain(text)) if supposes(text) else plain(text)


def refusals(text: str) -> list[tuple[str, str]]:
    """Each verb that it rules out, as "I don't want to cancel it" does, with the rest of that clause."""
    found = (_REFUSING.search(plain(clause)) for clause in re.split(r"[.,;!?]|\b(?:but|just)\b", text))
    return [(one[1], one[2]) for one in found if one]


def undoes(text: str) -> bool:
    """Whether it would change or cancel something, if that were already done."""
    return bool(_UNDO.search(plain(text)))


def corrects(text: str) -> bool:
    """Whether it puts right something that was said before."""
    return bool(_CHANGE.search(plain(text)))


def swaps(text: str) -> bool:
    """Whether it says that a start and an end are the wrong way round."""
    return bool(_SWAP.search(plain(text)))


def wishes(text: str) -> bool:
    """Whether it is worded as asking for something to be done."""
    return bool(_WISH.search(plain(text)))


def wants_another(text: str) -> bool:
    """Whether it asks for a different match."""
    return bool(_ANOTHER.search(plain(text)))


def wants_help(text: str) -> bool:
    """Whether it asks what the assistant can do."""
    return bool(_HELP.search(plain(text)))


def comparison(text: str) -> Comparison | None:
    """What "anything cheaper?" or "the earliest" asks for."""
    return next((one for words, one in _COMPARISONS.items() if re.search(rf"\b(?:{words})\b", plain(text))), None)


def kind_to_list(text: str) -> str | None:
    """The plural that "which salons are there?" or "list the options" asks for."""
    found = _WHICH.search(plain(text))
    return found[1] if found and found[1] not in ("is", "was", "has", "does") else None


def sets_a_limit(text: str) -> bool:
    """Whether it has a number as a limit, as in "above 4"."""
    return bool(_LIMIT.search(plain(text)))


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


def general_questions(text: str) -> list[str]:
    """Its clauses such as "do you open on Sundays?", which propose nothing. "Is Sunday possible?" is not one."""
    clauses = re.split(r"[.,;!?](?: |$)|\b(?:and|but)\b", text)
    return [one for one in clauses if _ASKS_IN_GENERAL.match(plain(one)) and not _PROPOSES.search(plain(one))]


def opens_with_a_change(text: str) -> bool:
    """Whether its first words go back to something that was said before."""
    return bool(_OPENS_WITH_A_CHANGE.match(plain(text)))


def is_browsing(text: str) -> bool:
    """Whether it ends by saying that nothing is wanted yet."""
    return bool(_BROWSING.search(plain(text)))


def cancels_earlier(text: str) -> bool:
    """Whether it would cancel something that exists already, as "cancel my order" may and "cancel that" would not."""
    return bool(_CANCELLING_EARLIER.search(without_supposing(text)))


def asks_about_it(text: str) -> bool:
    """Whether it is a question such as "Is it electric?", whose values are no constraints."""
    return is_question(text) and bool(_ABOUT_IT.search(plain(text)))


def negates_next(text: str) -> bool:
    """Whether the words that follow `text` are ruled out by it. A "no" that ends a clause or opens a message is not."""
    clause = plain(re.split(r"[.,;!]", text[-_NEGATION_REACH:])[-1])
    return bool(_NEGATION.search(clause)) and not _OPENING_NO.match(re.sub(r" (?:in|at|on|for|the)\b", "", plain(text)))


def _is_only(text: str, phrases: str, fillers: str = _FILLER) -> bool:
    rest, found = re.subn(rf"\b(?:{phrases})\b", "", plain(text))
    return found > 0 and not re.sub(rf"\b(?:{fillers})\b", "", rest).strip()
