"""Putting a service's replies into words, and finding them again in a reply that was made earlier."""

import re
from collections.abc import Iterable, Sequence

from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import spoken
from manyturn.schema import Service
from manyturn.schema.database import Record
from manyturn.schema.replies import DEFAULT_REPLIES, PLACEHOLDER
from manyturn.schema.service import in_words

_CLAUSE = re.compile(r"(?:whether|if|when|where|who|which|what|how|why)\b")
_FLAG = re.compile(r"^(?:boolean )?flag (?:indicating|for|to indicate) (?:if |whether )?")
_SEPARATOR = "; "
_NO_DETAILS = "no further details"
_GAP = "\0"  # stands for a value in a sentence that is to become a pattern


def listing(items: Sequence[str], joiner: str) -> str:
    """Items as a sentence lists them.

    >>> listing(["a", "b", "c"], "or")
    'a, b or c'
    """
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


class Wording:
    """One service's sentences.

    Args:
        service: The service, with any rewordings.
    """

    def __init__(self, service: Service) -> None:
        self.service = service
        self.templates = DEFAULT_REPLIES | service.replies

    def say(self, reply: str, /, **values: object) -> str:
        """The reply of that name, with its placeholders filled."""
        return PLACEHOLDER.sub(lambda found: str(values[found[1]]), self.templates[reply])

    def task(self, intent: str) -> str:
        """An intent as the words that follow "to"."""
        return _mid_sentence(self.service.intents[intent].description or in_words(intent))

    def question(self, name: str) -> str:
        """The question that asks for a slot."""
        description = self._description(name)
        if ask := self.service.slots[name].ask:
            return ask
        if description.startswith("number of "):
            return self.say("ask_count", things=description.removeprefix("number of "))
        return self.say("ask_clause" if _CLAUSE.match(description) else "ask", description=description)

    def fact(self, name: str, value: str, row: str | None = None) -> str:
        """The sentence that gives a slot's value. It names the `row`, in case the user meant another."""
        if row and name != key_slot(self.service):
            return self.say("inform_row", row=row, description=self.noun(name), value=value)
        return self.say("inform", description=self.noun(name), value=value)

    def noun(self, name: str) -> str:
        """A slot's cell as the words that follow "the"."""
        description = self._description(name)
        if self.service.slots[name].bound:
            return self.label(name)
        return f"answer for {self.label(name)}" if _CLAUSE.match(description) else description

    def label(self, name: str) -> str:
        """What a row's cell or a result is called. A bound, such as a budget, reads a cell such as a price."""
        slot = self.service.slots.get(name)
        return in_words(slot.column if slot and slot.bound and slot.column else name)

    def details(self, values: Record) -> str:
        """The user's values as a list of names and words."""
        said = {in_words(name): spoken(self.service.slots[name], value) for name, value in values.items()}
        return _pairs(said.items()) or _NO_DETAILS

    def cells(self, cells: Record) -> str:
        """A row's cells or an action's results as such a list."""
        return _pairs((self.label(name), cell) for name, cell in cells.items())

    def row(self, shown: Record) -> str:
        """A row's name, and its other cells in brackets."""
        key = str(key_slot(self.service))
        others = self.cells({name: cell for name, cell in shown.items() if name != key})
        return f"{shown[key]} ({others})" if others else shown[key]

    def find_offer(self, reply: str) -> Record | None:
        """The row that `reply` ends by offering."""
        key, found = key_slot(self.service), re.search(_pattern(self.say("offer", row=_GAP), ["(.+)"]) + "$", reply)
        if key is None or found is None:
            return None
        parts = re.fullmatch(rf"(.+?) \(((?:{self._labels()}): .*)\)", found[1])
        return {key: parts[1], **self._read_cells(parts[2])} if parts else {key: found[1]}

    def find_results(self, reply: str) -> Record:
        """The results that `reply` ends with."""
        found = re.search(_pattern(self.say("results", details=_GAP), ["(.+)"]) + "$", reply)
        return self._read_cells(found[1]) if found else {}

    def find_confirmation(self, reply: str, intent: str, expected: Record) -> tuple[Record, str | None] | None:
        """The words that `reply` ends by reading back for each slot, and its request code if it has one.

        Args:
            reply: An earlier reply.
            intent: The transaction.
            expected: Its arguments as they are remembered. The reply's own may differ, as "tomorrow" does overnight.
        """
        details = _pairs((in_words(name), _GAP) for name in expected) or _NO_DETAILS
        groups = [f"({re.escape(spoken(self.service.slots[name], value))}|[^;]+?)" for name, value in expected.items()]
        confirm = _pattern(self.say("confirm", task=self.task(intent), details=details), groups)
        code = _pattern(self.say("request_code", code=_GAP), [r"(\w+)"])
        found = re.search(f"{confirm}(?: {code})?$", reply)
        return (dict(zip(expected, found.groups())), found.groups()[-1]) if found else None

    def _description(self, name: str) -> str:
        description = _mid_sentence(self.service.slots[name].description or in_words(name))
        return re.sub(r"^(?:the|an?) ", "", _FLAG.sub("whether ", description))

    def _labels(self) -> str:
        return "|".join(re.escape(self.label(name)) for name in self.service.slots)

    def _read_cells(self, details: str) -> Record:
        names = {self.label(name): name for name in reversed(self.service.slots)}
        pairs = (pair.partition(": ") for pair in re.split(rf"{_SEPARATOR}(?=[\w ]+: )", details))
        return {names[label]: cell for label, _, cell in pairs if label in names}


def _pairs(pairs: Iterable[tuple[str, str]]) -> str:
    return _SEPARATOR.join(f"{label}: {value}" for label, value in pairs)


def _pattern(sentence: str, groups: Sequence[str]) -> str:
    first, *rest = map(re.escape, sentence.split(_GAP))
    return first + "".join(group + words for group, words in zip(groups, rest))


def _mid_sentence(phrase: str) -> str:
    """Without a full stop, or a capital that is only there because the phrase stood alone."""
    phrase = phrase.rstrip(".?")
    return phrase if phrase[1:2].isupper() else phrase[:1].lower() + phrase[1:]
