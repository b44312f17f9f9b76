"""Reading an utterance as the answer to a question about one slot, so that a bare "7" can be a party size."""

import re
from collections.abc import Iterator

from manyturn.modeling.utterances.label_phrases import name_forms
from manyturn.modeling.utterances.labels import Span
from manyturn.nlu.values import canonical_value, whole_number

# A number such as 7:30, 1,200 or £4.50 is one word, and so are "o'clock", "p.m." and an e-mail address.
_WORD = re.compile(
    r"[ap]\.m\.|(?:(?<!\w)[-−](?=\d))?[$£€#+]?\w+(?:(?:[-'’./:@+]|(?<=\d),(?=\d))\w+)*[$£€]?", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[,.;:!?–—]")
_COURTESIES = {
    *("um", "uh", "er", "erm", "hmm", "oh", "well", "ok", "okay", "yes", "yeah", "yep", "sure", "sorry", "please"),
    *("thanks", "thank", "you", "actually", "maybe", "probably"),
}
# Words that may stand on each side of an answer without changing what it answers. "Not" and "until" would.
_BEFORE = _COURTESIES | {
    *("it", "it's", "its", "that", "that's", "this", "there", "there's", "there'll", "we", "we're", "we'll", "i"),
    *("i'm", "i'd", "my", "is", "are", "am", "be", "would", "make", "say", "let's", "like", "just", "only"),
    *("about", "around", "for", "on", "under"),
}
_BEFORE_BY_TYPE = {"time": {"at"}, "count": {"will"}, "text": {"in", "at"}}
_AFTER = _COURTESIES | {"then", "instead", "works", "is", "would", "be", "fine", "good", "great"}
_AFTER_BY_TYPE = {"count": {"of", "us", "in", "total", "altogether"}}
_NO_ANSWER = {
    *("no", "nope", "not", "don't", "dont", "doesn't", "can't", "never", "nothing", "none", "any", "whatever"),
    *("what", "why", "which", "who", "how", "where", "when", "wait", "hi", "hello", "hey", "bye", "help", "stop"),
    *(
        "cancel",
        "dunno",
        "later",
        "hold",
        "hang",
        "moment",
        "minute",
        "second",
        "sec",
        "let",
        "check",
        "look",
        "forgot",
    ),
}
_MOST_TEXT_WORDS, _MOST_TYPED_WORDS = 4, 8


def with_expected_slot(text: str, spans: list[Span], slot: str, slot_type: str, means_otherwise: bool) -> list[Span]:
    """The slots of an utterance that was said in answer to a question about `slot`.

    Args:
        text: The utterance.
        spans: What the model found in it, which stands if `slot` is among it or if the text gives no clear answer.
        slot: The slot that was asked for.
        slot_type: Its type.
        means_otherwise: Whether the model found an intent or a typed value, which is then not taken as free text.

    >>> with_expected_slot("Just 7, please", [Span("time", 5, 6)], "people", "count", False)
    [Span(slot='people', start=5, end=6)]
    """
    if any(span.slot == slot for span in spans):
        return spans
    reply = _Reply(text, slot, slot_type)
    bare = reply.without_fillers()
    if slot_type == "text":
        answers = [bare] if bare and reply.could_be_free_text(bare) and not means_otherwise else []
    elif bare and reply.has_value(bare):
        answers = [bare]
    else:
        answers = [one for one in reply.values() if not any(_overlap(one, span) for span in spans)]
    if len(answers) != 1:
        return spans
    kept = [span for span in spans if not _overlap(span, answers[0])]
    return sorted([*kept, answers[0]], key=lambda span: span.start)


class _Reply:
    """The words of an utterance, as possible values of one slot."""

    def __init__(self, text: str, slot: str, slot_type: str) -> None:
        self.text, self.slot, self.slot_type = text, slot, slot_type
        self.matches = list(_WORD.finditer(text))
        self.words = [match[0].lower().replace("’", "'") for match in self.matches]
        own_words = set(name_forms(slot)[0].split())  # as in "my name is Ada" and "7 people"
        self.before = _BEFORE | _BEFORE_BY_TYPE.get(slot_type, set()) | own_words
        self.after = _AFTER | _AFTER_BY_TYPE.get(slot_type, set()) | (set() if slot_type == "text" else own_words)

    def without_fillers(self) -> Span | None:
        first, last = 0, len(self.words) - 1
        while first <= last and self.words[first] in self.before:
            first += 1
        while first <= last and self.words[last] in self.after:
            last -= 1
        return self._span(first, last) if first <= last else None

    def could_be_free_text(self, span: Span) -> bool:
        words = [word for word, match in zip(self.words, self.matches) if span.start <= match.start() < span.end]
        return len(words) <= _MOST_TEXT_WORDS and not _NO_ANSWER.intersection(words) and "?" not in self.text

    def has_value(self, span: Span) -> bool:
        words = self.text[span.start : span.end]
        if self.slot_type == "count" and not re.search(r"\bme\b", words, re.IGNORECASE):
            number = whole_number(words)  # the grammar would also count "2 minutes" and "a table"
            return number is not None and number >= 0
        return canonical_value(words, self.slot_type) is not None

    def values(self) -> Iterator[Span]:
        """The longest runs of words that can be read as the slot's type, and are no part of another phrase."""
        free_from = 0
        for first in range(len(self.words)):
            if first < free_from or not (self._is_break(first) or self.words[first - 1] in self.before):
                continue
            for last in reversed(range(first, min(first + _MOST_TYPED_WORDS, len(self.words)))):
                is_set_off = self._is_break(last + 1) or self.words[last + 1] in self.after
                if is_set_off and self.has_value(self._span(first, last)):
                    yield self._span(first, last)
                    free_from = last + 1
                    break

    def _is_break(self, index: int) -> bool:
        """Whether a clause begins or ends just before this word."""
        if index in (0, len(self.words)):
            return True
        return bool(_CLAUSE_END.search(self.text, self.matches[index - 1].end(), self.matches[index].start()))

    def _span(self, first: int, last: int) -> Span:
        return Span(self.slot, self.matches[first].start(), self.matches[last].end())


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end
