"""Whether a message is a yes. Every word must be accounted for, since any other might be a change or a condition.

No model has a say here, so no tracker's mistake can pass for consent.
"""

import re
from collections.abc import Set

from manyturn.assistant import cues
from manyturn.assistant.words import is_slip, plain, stem

_IT = r"(?:(?:all )?(?:that|this|it|everything)(?: all| one)?|you)(?:s|re|d|ll| is| are| would| will| should)?(?: be)?"
_VERY = r"(?:(?:all|exactly|just|quite|very|absolutely|totally|perfectly) )?"
_SURE_PRAISE = "correct|perfect|spot on|ideal"
_PRAISE = (
    rf"{_SURE_PRAISE}|right|fine|good|great|ok|okay|lovely|excellent|brilliant|wonderful|fantastic|awesome|amazing|"
    r"super|cool|nice|grand|fab|splendid|alright"
)
# A bare "ok" or "great" may only mean "I hear you". These mean yes.
_SURE = (
    rf"(?:{_IT} (?:(?:sounds?|looks?|seems?) )?|(?:sounds?|looks?|seems?|all) ){_VERY}(?:{_PRAISE})|"
    rf"{_VERY}(?:{_SURE_PRAISE})|(?:{_IT} )?(?:works?|suits)(?! out)|(?:do|confirm) (?:it|that|so)|go for it|"
    r"go (?:right )?ahead|go on|carry on|(?:please|i|we) do$|please do|i would$|(?:i |we )?(?:confirm|agree|approve)|"
    r"confirmed|agreed|i sure do|thats the plan|approved|thats about (?:it|right)|that was what|thats (?:it|"
    r"the one)|(?:that|it) is$|"
    r"you(?:ve)? got (?:it|that|everything)|of course|"
    r"that(?: will|ll) do|(?:that|this) is (?:exactly |just )?what|thats (?:exactly |just )?what|"
    r"(?:im|i am) (?:happy|fine|good|ok) with|sure thing|for sure|ye+s+|yeah+|yea|yeh|ya|yah|yh|yep+|yup+|yse|aye|y|"
    r"sure|absolutely|definitely|certainly|exactly|indeed|proceed|affirmative|deal"
)
_MILD = rf"{_VERY}(?:{_PRAISE})(?: stuff)?|k|kk|okey|sweet"
_POLITE = rf"{cues.THANKS}|please|pls|plz|oh|ah|well|now|and|then|lets|um+|er+"
_HARMLESS = frozenset(
    plain(
        f"""i id im ill ive we wed us me my our you youre youve your it its itll that thats thatll thatd this these
        them the is are am be will would should can could do does have has had got get to for with by of so as a all
        both everything one very much really just quite absolutely totally exactly perfectly indeed now asap away
        straight right ahead go going like love want wanted need needed said asked meant happy glad excited thing things
        stuff details information info what plan sounds sound looks look seem work works suits enough better mate man
        sir dear help helpful appreciate appreciated kind kindly sorry about see there forward looking unfortunately
        sadly afraid hurry quick quickly soon possible make finalise finalize complete submit continue book booking
        reserve reservation order place put through send lock in set try request requesting requested
        approval brill {_PRAISE}"""
    ).split()
)
_PLEASANTRY = re.compile(
    r"\b(?:(?:i )?cant wait|no (?:problem|worries|changes?)|why not|^got it|(?<=me )too|(?<=work )out|"
    r"(?:(?<=fine )|(?<=okay )|(?<=good )|(?<=works ))(?:too|as well)$)\b"
)
_REQUEST = re.compile(
    r"\b(?:correct (?:it|that|this|the|my|them)|(?:see|think) about|get back|what (?:is|are|do|does|will|would)|"
    r"(?:can|could|should) (?:i|we)|(?<!that )(?<!this )(?:is|are|will|does) (?:it|that|this)|(?:ill|will) (?:see|"
    r"have|look|try)|"
    r"(?:need|want|like|have) to (?:see|look|go|get|ask)|(?:need|have) to confirm|have a look|(?:two|one) more|"
    r"make (?:it|"
    r"that) (?:one|a))\b|"
    r"\b(?:for|just) (?:me|one)$(?<!works for me)(?<!good for me)(?<!fine for me)(?<!work for me)(?<!great for me)"
)
_SMILES = {
    "👍": " yes ",
    "👌": " yes ",
    "✅": " yes ",
    "&": " and ",
    **dict.fromkeys("🙂😊😀😁🙏🎉🏻🏼🏽🏾🏿\ufe0f", " "),
}
_LONG_WORDS = ("correct", "perfect", "confirm", "confirmed", "please", "thanks", "sounds", "absolutely", "definitely")

_LINK = r"(?:(?:and|or|also|oh|so|now|please|by the way|btw|one more thing)\b\W*)*"
_ASKING = (
    r"wh(?:at|ere|o|ich|en)(?:'?s)?|how|is(?= (?:it|there|the|this|that))|are (?:there|they|the|\w+s)|"
    r"(?:i|we)(?:'d| would)? (?:also )?(?:like|want|need) (?:to know|their)|do (?:they|you)|does|will (?:it|they|"
    r"there|i)|(?:can|could|would|will) you (?:\w+ ){0,2}(?:tell|give|get|let|find|send|provide) me|"
    r"(?:can|could|may) i (?:also )?(?:know|(?:have|get) (?:the|their|its|an?(?= address| phone)))|"
    r"(?:tell|give|get) me|let me know|(?:from|at|to|in) wh(?:at|ich)"
)
_FIRST_QUESTION = re.compile(
    rf"(?i)(?:(?:(?<=[.,;!])\s*|\b(?=(?:and|so)\b)){_LINK}(?:{_ASKING})|"
    rf"\b(?<!is )(?<!'s ){_LINK}(?:what'?s|how|where))\b"
)
_QUESTION_CLAUSE = re.compile(rf"(?i)\s*{_LINK}(?:(?:{_ASKING}|the|their|its|{cues.THANKS})\b|$)")
_SECOND_THOUGHTS = re.compile(
    r"\b(?:but|not|no|dont|though|first|before|wait|unless|only|instead|rather|actually|chang\w+|switch|swap|"
    r"mov(?:e|ing)|"
    r"make|add|cancel\w*|refund\w*|another|different|other|else|more|extra|later|earlier|cheaper|bigger|smaller|"
    r"(?:how|what) about|what if|possible|too late|mind|sure|right|correct|wrong|again|mean|discount)\b|\d"
)
_NO_SECOND_THOUGHT = re.compile(
    r"\b(?:one more thing|or not|(?:(?<=how long )|(?<=how many days ))before(?= (?:it|the)\b))\b"
)


def is_yes(text: str, verbs: Set[str] = frozenset(), nouns: Set[str] = frozenset()) -> bool:
    """Whether a message agrees, and does nothing more.

    Args:
        text: The message.
        verbs: Those of the task in question, which make "book it" a yes to a booking.
        nouns: The stems of other words that only repeat that task.

    >>> [is_yes(text) for text in ("Yes, that's what I need, thanks!", "yes but for 5", "thanks", "ok?")]
    [True, False, False, False]
    """
    text = re.sub(r":-?\)", " ", text).translate(str.maketrans(_SMILES))
    if re.search(r"[^\w\s.,;!'’–—-]", text):
        return False
    said = _PLEASANTRY.sub("", " ".join(map(_respelt, plain(text).split()))).strip()
    sure = "|".join([*(f"{re.escape(verb)} (?:it|that|them|me in|us in)" for verb in sorted(verbs)), _SURE])
    opening = re.match(rf"(?:(?:{_POLITE}) )*(?:{sure}|{_MILD})\b", said)
    if opening is None or _REQUEST.search(said):
        return False
    is_sure = re.search(rf"\b(?:{sure})\b", said)
    # "Ok, bye" is no yes, and nor is "ok, I need to go".
    closing = cues.FAREWELL if is_sure else "see you then|(?:to|by|with|for) me"
    rest = re.sub(rf"\b(?:{sure}|{_MILD}|{_POLITE}|{closing})\b", "", said)
    return all(is_sure and (word in _HARMLESS or word in verbs or stem(word) in nouns) for word in rest.split())


def question_after_yes(text: str, verbs: Set[str] = frozenset(), nouns: Set[str] = frozenset()) -> str | None:
    """What a message asks after a sure yes, if that is only for information. The arguments are those of `is_yes`.

    >>> [question_after_yes(text) for text in ("Yes. Where is it?", "Yes, but where?", "ok how much is it?")]
    ['Where is it?', None, None]
    """
    start = _FIRST_QUESTION.search(text.replace("’", "'"))
    if start is None:
        return None
    assent, question = text[: start.start()], text[start.start() :].strip().replace("’", "'")
    is_sure = re.search(rf"\b(?:{_SURE})\b", plain(assent)) and is_yes(assent, verbs, nouns)
    only_asks = all(map(_QUESTION_CLAUSE.match, re.split(r"[.,;!?]", question)))
    has_doubts = _SECOND_THOUGHTS.search(_NO_SECOND_THOUGHT.sub("", plain(question)))
    return question if is_sure and only_asks and not has_doubts else None


def starts_with_yes(text: str) -> bool:
    """Whether the first words of `text` are assent, whatever follows."""
    return bool(re.match(rf"(?:(?:oh|ah|well|um+) )?(?:{_SURE}|{_MILD})\b", plain(text)))


def says_yes(text: str) -> bool:
    """Whether `text` starts with a word that answers a question, where "great" may only greet some news."""
    return bool(re.match(r"(?:ye+s+|yeah|yep|yup|(?:(?:thats|that is) )?(?:correct|right|confirmed))\b", plain(text)))


def _respelt(word: str) -> str:
    return (
        word
        if word in (*_LONG_WORDS, "thank", "sound")
        else next((meant for meant in _LONG_WORDS if is_slip(word, meant)), word)
    )
