"""Turning real turns into sentences with gaps, which any schema's values can fill."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from manyturn.metrics.task_success.roles import ROLES, VALUE
from manyturn.modeling.simulation.corpora import NO_PREFERENCE, Said
from manyturn.modeling.simulation.vocabulary import (
    AGREEING,
    BOOKING,
    CHANGING,
    DECLINING,
    NEUTRAL,
    OTHERS,
    stem,
    stems,
)

GAP = re.compile(r"\{(\w+)\}")
_DOMAINS_OF_A_STOCK_WORD = 4  # of about twenty. Words of a yes or a goodbye that occur in as many suit any
_LONGEST = 160
_NUMBER_WORDS = dict(zip("23456789", ("two", "three", "four", "five", "six", "seven", "eight", "nine")))
# For each act that gives no value, the words that it must have one of, and those that it must not have.
_STOCK = {
    "confirm": (frozenset(), DECLINING | CHANGING | stems("but")),
    "accept": (AGREEING | stems("please"), DECLINING | CHANGING | stems("but")),
    "select": (AGREEING - stems("thanks thank"), DECLINING | CHANGING | OTHERS | stems("but all")),
    "decline": (stems("no nope not don't"), frozenset()),
    "another": (OTHERS, frozenset()),
    "goodbye": (frozenset(), frozenset()),
}
_HARMLESS_THERE = re.compile(r"\b(?:(?:is|are|hi|hello) there|there (?:is|are))\b", re.IGNORECASE)
_ABOUT_A_ROW = re.compile(r"(?i)\b(?:does|do|is|are) (?:it|that|this|they)\b")  # a question, labelled as a wish
# Each word suits any subject, but together they are about a hired car or an outing.
_IDIOMS = re.compile(
    r"(?i)\b(?:pick(?:ing)? (?:it|one|them|the|up)|get it at|(?:interesting|things?|something) to do)\b"
)
_ANOTHER_CUE = re.compile(r"(?i)\b(?:to|from|by|in|on|with|of|my|the|into) \{")
_FEATURE = re.compile(r"(?i)\b(?:free )?(?:parking|wi-?fi|internet)\b")
_UNIT = r"(?: (?:bed ?rooms?|beds?|baths?|bathrooms?|rooms?|bags?))"
_ASKED = re.compile(
    r"(?i)\b(?:(?:tele)?phone number|contact number|(?:street )?address|post ?code|entrance fee|travel time|price range"
    r"|price|cost|fare|rating|area|arrival time|departure time)\b"
)
_TASK = re.compile(
    r"(?i)(?P<before>^|\b(?:to|you|help me|please|let's) )(?:find|search for|look for|book|reserve|rent|buy|schedule) "
    r"(?:me )?(?:an?|some) (?P<thing>[a-z]+(?: to [a-z]+)?)"
    r"(?= ?(?:[.,?!]|$)| (?:please|too|for me)\b| (?:for|in|on|at|from|to|with) (?:the )?\{)"
)


class Sentence(NamedTuple):
    """Something that a user can say.

    Attributes:
        act: What it does. With values: `begin` a task, `inform`, `answer` a question for that slot and nothing else,
            `correct` a read-back, `change` a search, say that `any` will do, or `ask`. Without: `confirm` a read-back,
            `accept` or `decline` an offer to do something, `select` a row, want `another`, or say `goodbye`.
        text: Its words. A gap such as `{date}` takes a value of that role, `{task}` an intent's description, and
            `{asked}` what is asked for.
        roles: Those of the values that it gives, in order, or of the slots that it asks for.
        words: The stems of its words that belong to some subject, and so do not suit every schema.
    """

    act: str
    text: str
    roles: tuple[str, ...]
    words: frozenset[str]


def extract(turns: list[Said]) -> list[Sentence]:
    """The distinct sentences that some `turns` give."""
    domains: dict[str, set[str]] = defaultdict(set)
    for turn in turns:
        for word in stems(turn.text) if turn.act in _STOCK else ():
            domains[word].add(turn.domain)
    stock = {word for word, found in domains.items() if len(found) >= _DOMAINS_OF_A_STOCK_WORD}
    stock -= BOOKING | stems("ticket seat room buy purchase appointment schedule visit rent")
    sentences: dict[tuple[str, str], Sentence] = {}
    for turn in turns:
        if len(turn.text) <= _LONGEST and not re.search(r"[{}]", turn.text):
            for act, text, roles in _forms(turn):
                words = stems(_HARMLESS_THERE.sub("", text)) - (stock if act in _STOCK else NEUTRAL)
                sentences.setdefault((act, text.lower()), Sentence(act, text, roles, frozenset(words)))
    return sorted(sentences.values(), key=lambda sentence: sentence[:2])


def _forms(turn: Said) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The act, text and roles of each sentence that can be made of a turn."""
    text = " ".join(turn.text.split())
    if turn.act in _STOCK:
        needed, barred = _STOCK[turn.act]
        is_a_stray_question = "?" in text and turn.act != "another"
        if (not needed or stems(text) & needed) and not stems(text) & barred and not is_a_stray_question:
            yield turn.act, text, ()
    elif turn.act == "ask":
        yield from _questions(text, turn.asked)
    elif [value for _, _, value in turn.values] == [NO_PREFERENCE]:
        if turn.act == "inform" and re.search(r"(?i)\b(?:matter|care|preference|any)\b", text) and "?" not in text:
            yield "any", text, ()
    elif gapped := _with_gaps(text, turn.values):
        roles = tuple(GAP.findall(gapped))
        if _ABOUT_A_ROW.search(gapped) or _IDIOMS.search(gapped):
            return
        if not all(_is_cued(gapped, role) for role in roles):
            if turn.act == "inform" and len(roles) == 1 and not _ANOTHER_CUE.search(gapped):
                yield "answer", gapped, roles
        elif turn.act == "begin" or (roles and stems(gapped) & BOOKING and turn.act == "inform"):
            yield "begin", gapped, roles
            task = _TASK.search(gapped)
            if task and stem(task["thing"].split()[-1].lower()) not in NEUTRAL and "somewhere" not in gapped:
                yield "begin", f"{gapped[: task.end('before')]}{{task}}{gapped[task.end() :]}", roles
        elif roles and (turn.act != "change" or not stems(gapped) & OTHERS):
            yield turn.act, gapped, roles


def _questions(text: str, asked: list[str]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    if asked and all(re.search(ROLES[role].asking, text.lower()) for role in asked):
        yield "ask", text, tuple(sorted(asked))
    gapped, count = _ASKED.subn("{asked}", text)
    if count == len(asked) == len(re.findall(r"(?:the|their|its|and|,) \{asked\}", gapped)):
        yield "ask", gapped, ("asked",) * count


def _with_gaps(text: str, values: list[tuple[str, str, str]]) -> str | None:
    """None if some value is not in the text word for word, or its role is unknown or repeated."""
    roles = [role for role, _, _ in values]
    if len(set(roles)) < len(roles) or "other" in roles:
        return None
    for role, _, value in sorted(values, key=lambda given: -len(given[2])):
        if role == "flag":
            pattern = _FEATURE.pattern if value == "yes" else "(?!)"
        elif value == "1":  # the words around it are in the singular
            return None
        else:
            spellings = "|".join(map(re.escape, filter(None, (value, _NUMBER_WORDS.get(value)))))
            pattern = rf"(?i)(?<![\w{{:])(?:{spellings})(?![\w}}:]){_UNIT if role == 'count' else ''}"
        text, count = re.subn(pattern, f"{{{role}}}", text)
        if count != 1:
            return None
    return re.sub(r"(?i)\bthe (?=\{(?:date|end_date|name|origin|destination)\})", "", text)


def _is_cued(text: str, role: str) -> bool:
    """Whether the words around a gap say what its value is for."""
    if role in ("flag", "count"):
        return bool(re.search(rf"\b(?:need|want|with|have|has|includes?|like|and) \{{{role}\}}", text))
    marked = GAP.sub(lambda gap: VALUE if gap[1] == role else "value", text.lower())
    return bool(re.search(ROLES[role].cue, marked))
