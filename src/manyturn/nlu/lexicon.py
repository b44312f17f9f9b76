"""What files say of slot values besides their examples: synonyms, and tables of further values."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from manyturn.errors import ManyturnError
from manyturn.nlu.labels import label_key
from manyturn.nlu.slots import Slot
from manyturn.text import tidy


def wording_key(words: str) -> str:
    """What a synonym is found by, whatever its letter case and spacing."""
    return tidy(words).casefold().replace("’", "'")


@dataclass
class Lexicon:
    """Rasa's synonyms and lookup tables. As there, a synonym belongs to no slot, and a table's name need not be one.

    Attributes:
        synonyms: The value for each `wording_key`.
        lookups: The wordings in each table, by its name.
        unused: What else the files have, such as "the regular expression 'zip'".
    """

    synonyms: dict[str, str] = field(default_factory=dict)
    lookups: dict[str, list[str]] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)

    def add_synonym(self, words: str, value: str, place: str) -> None:
        """Let `words` stand for `value`, as the file says at `place`."""
        value = tidy(value)
        if words.strip() and (earlier := self.synonyms.setdefault(wording_key(words), value)) != value:
            raise ManyturnError(f"{place}: {words!r} is a synonym of both {earlier!r} and {value!r}")

    def add_lookup(self, name: str, words: str) -> None:
        """Put `words` in the table with this `name`."""
        if words.strip():
            self.lookups.setdefault(name, []).append(tidy(words))

    def slot_synonyms(self, types: Mapping[str, str], marked: Iterable[Slot]) -> dict[str, dict[str, str]]:
        """The value for each `wording_key`, in each slot that has any.

        Args:
            types: The type of each slot.
            marked: The slots of the training rows. One that gives its words a value makes a synonym, unless
                another gives them a different one.
        """
        given: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for slot in marked:
            # The value of a "tomorrow" holds only for the day on which it was labelled.
            if types.get(slot["slot"]) == "text" and (value := _text_value(slot)):
                given[slot["slot"]][wording_key(slot["text"])].add(value)
        by_slot = {}
        for name in types:
            agreed = {key: min(values) for key, values in given[name].items() if len(values) == 1}
            synonyms = self.synonyms | {key: value for key, value in agreed.items() if key != value}
            spellings = {wording_key(value): value for value in synonyms.values()}
            if synonyms:
                by_slot[name] = spellings | synonyms
        return by_slot

    def further_values(self, slots: Iterable[str], marked: Iterable[Slot]) -> tuple[dict[str, list[str]], list[str]]:
        """Wordings for training to put in place of the marked ones.

        A table goes to the slot of its name, and to those that are mostly marked on its wordings. A synonym goes to
        the slots that are known to take its value.

        Args:
            slots: The names of the slots.
            marked: The slots of the training rows.

        Returns:
            The wordings for each slot that has any, and the names of the tables that fit no slot.
        """
        known: dict[str, set[str]] = {name: set() for name in slots}
        for slot in marked:
            known.setdefault(slot["slot"], set()).add(wording_key(slot["text"]))
        values: defaultdict[str, list[str]] = defaultdict(list)
        unused = []
        for table, wordings in self.lookups.items():
            keys = set(map(wording_key, wordings))
            owners = [
                name
                for name, own in known.items()
                if label_key(table) in _name_forms(name) or 2 * len(own & keys) > len(own)
            ]
            unused += [] if owners else [table]
            for name in owners:
                values[name] += wordings
        for name, own in known.items():
            keys = own | set(map(wording_key, values[name]))
            taken = {value for key, value in self.synonyms.items() if key in keys or wording_key(value) in keys}
            values[name] += [*sorted(taken), *(key for key, value in self.synonyms.items() if value in taken)]
        return {name: list(dict.fromkeys(found)) for name, found in values.items() if found}, unused


def _name_forms(slot: str) -> tuple[str, ...]:
    name = label_key(slot)
    return name, f"{name}s", f"{name}es", f"{name.removesuffix('y')}ies"


def _text_value(slot: Slot) -> str | None:
    """NLU++'s format holds a value as JSON."""
    value = slot["value"]
    if value and value[0] in '"[{':
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    return tidy(value) if isinstance(value, str) else None
