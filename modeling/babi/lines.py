"""A bAbI dialogue as lines of words, from a row or from chat messages."""

import functools
from collections.abc import Iterator
from typing import NamedTuple, NotRequired, TypedDict

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message

SILENCE = "<SILENCE>"
SPEAKERS = USER, BOT, FACT = range(3)
MAX_TURNS, MAX_WORDS, MAX_LINE_WORDS = 500, 20_000, 500


class BabiRow(TypedDict):
    """A dialogue. Each list has one item per turn."""

    dialog_id: NotRequired[str]
    user: list[str]
    answers: list[list[str]]  # the valid replies; the history holds the first
    facts: list[list[str]]  # the search results that arrive before the turn


class Line(NamedTuple):
    """An utterance, a reply or a fact."""

    turn: int  # the first that sees it
    speaker: int
    words: list[str]


def conversation_row(messages: list[Message]) -> BabiRow:
    """Chat messages as a row whose last answer is empty.

    Each line of a `tool` message is a fact. Where the user said nothing before a reply, that is a silence.
    """
    row: BabiRow = {"user": [], "answers": [], "facts": []}
    words: list[str] = []
    facts: list[str] = []
    for message in [*messages, {"role": "assistant", "content": ""}]:
        if message["role"] == "user":
            words += message["content"].split()
        elif message["role"] == "tool":
            facts += [line for line in message["content"].splitlines() if line.strip()]
        elif message["role"] == "assistant":
            row["user"].append(" ".join(words) or SILENCE)
            row["answers"].append([message["content"]])
            row["facts"].append(facts)
            words, facts = [], []
    return row


def dialog_texts(row: BabiRow) -> Iterator[tuple[int, int, str]]:
    """What the models read of a dialogue, in order: each line's turn, speaker and text."""
    for turn, (user, facts) in enumerate(zip(row["user"], row["facts"])):
        if turn > 0:
            yield turn, BOT, row["answers"][turn - 1][0]
        for fact in facts:
            yield turn, FACT, fact
        yield turn, USER, user


def dialog_lines(row: BabiRow) -> list[Line]:
    """The lines of `dialog_texts`, split into words. A dialogue that is too long for the models is refused."""
    lines = [Line(turn, speaker, text.split()) for turn, speaker, text in dialog_texts(row)]
    lengths = [len(line.words) for line in lines]
    _check_size(len(row["user"]), MAX_TURNS, "turns")
    _check_size(sum(lengths), MAX_WORDS, "words")
    _check_size(max(lengths), MAX_LINE_WORDS, "words in one line")
    return lines


def bare(word: str) -> str:
    """A word without the punctuation around it, unless that is all there is."""
    return word.strip(".,!?;:") or word


@functools.lru_cache(2**16)
def plain(word: str) -> str:
    """The form in which words are compared."""
    return bare(word).lower()


@functools.lru_cache(2**14)
def plain_line(text: str) -> str:
    """A line with every word in its plain form. The benchmarks repeat their lines often."""
    return " ".join(map(plain, text.split()))


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ManyturnError(f"a dialogue has {size} {unit}; the bAbI models take {limit}")
