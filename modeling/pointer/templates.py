"""Learning reply templates and a vocabulary from training dialogues alone."""

from collections import Counter, defaultdict

from manyturn.errors import ManyturnError
from manyturn.modeling.babi.lines import BabiRow, plain

Template = list[str | None]
MAX_TEMPLATES = 2000
_COPIED_SHARE = 0.98


def learn_templates(rows: list[BabiRow]) -> tuple[list[Template], set[str]]:
    """The templates, and the words that fill their gaps.

    A word fills a gap if the bot only ever repeats it from the user or the facts, and another word can take its
    place in the same reply.
    """
    said: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    replies: set[tuple[str, ...]] = set()
    for row in rows:
        heard: set[str] = set()
        for user, answers, facts in zip(row["user"], row["answers"], row["facts"]):
            heard.update(plain(word) for line in (user, *facts) for word in line.split())
            for answer in answers:
                replies.add(tuple(answer.split()))
                words = [plain(word) for word in answer.split()]
                said.update(words)
                copied.update(word for word in words if word in heard)
    repeated = {word for word, count in said.items() if copied[word] >= _COPIED_SHARE * count}
    by_shape = defaultdict(list)
    for reply in sorted(replies):
        by_shape[tuple(None if plain(word) in repeated else word for word in reply)].append(reply)
    if len(by_shape) > MAX_TEMPLATES:
        raise ManyturnError(f"the replies follow {len(by_shape)} templates; the pointer model takes {MAX_TEMPLATES}")
    templates = []
    fillers: set[str] = set()
    for alike in by_shape.values():
        places = [set(column) for column in zip(*alike)]
        templates.append([None if len(choices) > 1 else min(choices) for choices in places])
        fillers.update(plain(word) for choices in places if len(choices) > 1 for word in choices)
    return templates, fillers


def gap_words(template: Template, words: list[str]) -> list[str] | None:
    """The words of a reply that stand in the template's gaps, or None if the rest of it differs.

    >>> gap_words(["try", None], ["try", "Fjord"]), gap_words(["try", None], ["call", "Fjord"])
    (['Fjord'], None)
    """
    fillers = []
    for expected, word in zip(template, words, strict=True):
        if expected is None:
            fillers.append(word)
        elif expected != word:
            return None
    return fillers


def learn_vocabulary(rows: list[BabiRow], fillers: set[str], min_share: float) -> list[str]:
    """The words that keep their identity: those in `min_share` of the dialogues or more that never fill a gap."""
    dialogs_with: Counter[str] = Counter()
    for row in rows:
        facts = [fact for turn in row["facts"] for fact in turn]
        lines = [*row["user"], *(answers[0] for answers in row["answers"]), *facts]
        dialogs_with.update({plain(word) for line in lines for word in line.split()})
    common = {word for word, count in dialogs_with.items() if count >= max(2, min_share * len(rows))}
    return sorted(common - fillers)
