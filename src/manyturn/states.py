"""Dialogue states, in every form that users write them. The reader knows only the names that it is given."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from manyturn.errors import ManyturnError, wrong_type
from manyturn.files import parse_json, without_code_fence

State = dict[str, dict[str, str]]  # domain, slot, value
Slot = tuple[str, str]  # domain and name; the domain is "" where a slot has none
Entry = tuple[Slot, Sequence[str]]  # a slot and its alternative values, as written

ABSENT = frozenset({"", "none", "not mentioned", "null", "n/a"})
DONTCARE = frozenset({"dontcare", "don't care", "dont care", "do n't care", "do not care"})

_MAPPINGS = (dict, Mapping)  # asking for a dict first is several times quicker
_MOST_WORDS = 10_000
_MOST_REMEMBERED_PIECES = 2**14
_WRAPPERS = ("state", "belief_state", "dialog_state", "dialogue_state", "slot_values")
_RECORD_KEYS = {"domain", "service", "slot", "value", "values"}
_TAGGED_BELIEF = re.compile(r"<\|belief\|>(.*?)(?:<\|endofbelief\|>|$)", re.DOTALL)
_BRACKETED_DOMAIN = re.compile(r"\s*\[[^\W\d]\w*\]")  # no JSON, so it is refused as a belief string
_NAME = re.compile(r"[^\W\d]\w*")
_FLAT_NAME = re.compile(rf"({_NAME.pattern})-({_NAME.pattern}(?:-\w+)*)[:=]?")
_NOT_A_NAME_CHARACTER = re.compile(r"[\W_]+")


def clean_value(value: str) -> str:
    """Trim and lower-case a value, and give every spelling of "no preference" as `dontcare`."""
    value = value.strip().lower()
    return "dontcare" if value in DONTCARE else value


@functools.lru_cache(2**14)
def name_key(name: str) -> str:
    """What the spellings of one domain, slot or intent share.

    >>> name_key("Price Range") == name_key("price_range") == name_key("priceRange")
    True
    """
    return _NOT_A_NAME_CHARACTER.sub("", name.casefold())


def flat_name(slot: Slot) -> str:
    """A slot as flat states name it: `domain-slot`."""
    return "-".join(filter(None, slot))


def is_one_state(item: object) -> bool:
    """Whether `item` is certainly a single state, and not a dialogue's list of them.

    A list of belief strings, or an empty list, could be either, and counts as a dialogue.
    """
    if isinstance(item, str | Mapping):
        return True
    first = item[0] if isinstance(item, list | tuple) and item else None
    if isinstance(first, tuple):
        return len(first) in (2, 3) and isinstance(first[0], str) and len(first[0].split()) == 1
    return isinstance(first, _MAPPINGS) and isinstance(first.get("slot"), str) and len(first) > 1


def unwrap(turn: object) -> object:
    """The state in a turn such as `{"response": ..., "state": ...}`; anything else as it is.

    Raises:
        ManyturnError: If it is such a turn and has no state.
    """
    if not isinstance(turn, _MAPPINGS):
        return turn
    for key in _WRAPPERS:
        if key in turn:
            if turn[key] is None:
                raise ManyturnError("it has no state")
            return unwrap(turn[key])
    if "response" in turn:
        raise ManyturnError("it has no state")
    return turn


class StateReader:
    """Reads a state completely, or raises `ManyturnError`.

    A state is a flat or nested mapping; a list of records such as `{"slot", "values"}`, of `(slot, value)` pairs or
    of `(domain, slot, value)` triples; a belief string or a list of them; or any of these as JSON or under a `state`
    key. A name that differs from a known one only in case, spacing or punctuation gets the known spelling. Any other
    is kept, in lower case.

    >>> reader = StateReader({"bikes": ["area", "start_day"]}, {"bikes": {"day": "start_day"}})
    >>> reader.read("bikes-area North bikes-day friday")
    {'bikes': {'area': 'north', 'start_day': 'friday'}}

    Args:
        slots: Each known domain's slots.
        spellings: For each domain, other names for its slots, each with the slot that it means.
    """

    def __init__(
        self,
        slots: Mapping[str, Iterable[str]] | None = None,
        spellings: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self._domains: dict[str, str] = {}  # by `name_key`
        self._slots: dict[str, Slot] = {}  # by the `name_key` of domain and slot together
        self._resolved: dict[Slot, Slot] = {}  # known slots, by how they were written
        self._pieces: dict[str, list[Entry]] = {}  # of belief strings, which repeat from turn to turn
        for domain, names in (slots or {}).items():
            self._domains[name_key(domain)] = domain
            self._slots |= {name_key(domain + name): (domain, name) for name in names}
        for domain, meanings in (spellings or {}).items():
            self._domains.setdefault(name_key(domain), domain)
            self._slots |= {name_key(domain + other): (domain, name) for other, name in meanings.items()}

    def read(self, state: object) -> State:
        """A state as a nested mapping of cleaned values, without absent ones. Of alternatives it keeps the first."""
        nested: State = {}
        for (domain, name), values in self.entries(state):
            if values and (value := clean_value(values[0])) not in ABSENT:
                nested.setdefault(domain, {})[name] = value
        return nested

    def entries(self, state: object, one_value: bool = False) -> list[Entry]:
        """A state's slots in order, each with its values as written.

        Args:
            state: In any form.
            one_value: Refuse a mapping that gives a slot several values, as a prediction must commit to one.
        """
        known = self._resolved.get
        return [
            (known(written) or self.slot(*written), values)
            for written, values in self._written(state, one_value, learning=False)
        ]

    def learn(self, state: object) -> list[Entry]:
        """The `entries` of a gold state. Its names become known, so that predictions may spell them otherwise."""
        known = self._resolved.get
        return [
            (known(written) or self.learn_slot(*written), values)
            for written, values in self._written(state, one_value=False, learning=True)
        ]

    def domain(self, name: str) -> str:
        """A domain's known spelling, or else its name in lower case."""
        return self._domains.get(name_key(name)) or name.strip().lower()

    def slot(self, domain: str, name: str) -> Slot:
        """A slot's known spelling, or else its names in lower case. With `domain=""`, `name` may be `domain-slot`."""
        if known := self._resolved.get((domain, name)) or self._slots.get(name_key(domain + name)):
            self._resolved[domain, name] = known
            return known
        if not domain and "-" in name:
            domain, _, name = name.partition("-")
        return self.domain(domain), name.strip().lower()

    def learn_domain(self, name: str) -> str:
        """A domain's known spelling. A new domain is known from now on, spelt as it is here."""
        self._pieces.clear()  # a new name can change how one is read
        return self._domains.setdefault(name_key(name), name.strip())

    def learn_slot(self, domain: str, name: str) -> Slot:
        """As `slot`, and the slot is known from now on.

        Args:
            domain: The domain, as it was written.
            name: The slot, as it was written.
        """
        self._pieces.clear()
        slot = self.slot(domain, name)
        if slot[0]:
            self.learn_domain(slot[0])
        return self._slots.setdefault(name_key("".join(slot)), slot)

    def _written(self, state: object, one_value: bool, learning: bool) -> Iterable[Entry]:
        state = unwrap(state)
        if isinstance(state, _MAPPINGS):
            return _mapping_entries(state, one_value)
        if isinstance(state, str):
            if "```" in state:
                state = without_code_fence(state)
            if state.lstrip().startswith(("{", "[")) and not _BRACKETED_DOMAIN.match(state):
                return self._written(parse_json(state, "the state"), one_value, learning)
            return self._belief_entries(state, learning)
        if hasattr(state, "tolist"):  # pandas gives arrays for lists
            state = state.tolist()
        if not isinstance(state, list | tuple):
            raise wrong_type("a state such as {'domain-slot': 'value'}", state)
        entries: list[Entry] = []
        for item in state:
            if isinstance(item, str):
                entries += self._belief_entries(item, learning)
            else:
                entries.append(_record_entry(item))
        return entries

    def _belief_entries(self, text: str, learning: bool) -> Iterator[Entry]:
        """Read `domain slot value` or `domain-slot value`. Commas between slots are needed only in the first form."""
        if tagged := _TAGGED_BELIEF.search(text):
            text = tagged[1]
        for piece in text.split(","):
            if learning:
                # While the gold is being read not every domain is known yet, so only commas settle a doubt.
                yield from self._piece_entries(piece, is_doubtful="," not in text)
                continue
            entries = self._pieces.get(piece)
            if entries is None:
                if len(self._pieces) >= _MOST_REMEMBERED_PIECES:
                    self._pieces.clear()
                entries = self._pieces[piece] = list(self._piece_entries(piece, is_doubtful=False))
            yield from entries

    def _piece_entries(self, piece: str, is_doubtful: bool) -> Iterator[Entry]:
        words = piece.split()
        if len(words) > _MOST_WORDS:
            raise ManyturnError(
                f"a belief string has {len(words):,} words without a comma; the limit is {_MOST_WORDS:,}"
            )
        while words:
            slot, rest = self._leading_slot(words)
            end = self._end_of_value(rest, slot[0], is_doubtful)
            if not end:
                raise _not_a_belief(words)
            yield slot, (" ".join(rest[:end]).rstrip(" ;|"),)  # these may stand between slots
            words = rest[end:]

    def _leading_slot(self, words: list[str]) -> tuple[Slot, list[str]]:
        is_domain = name_key(words[0]) in self._domains
        if not is_domain and (flat := _FLAT_NAME.fullmatch(words[0])):
            domain, name, rest = flat[1], flat[2], words[1:]
        elif len(words) > 1 and (is_domain or _NAME.fullmatch(words[0])) and _NAME.fullmatch(words[1].rstrip(":=")):
            domain, name, rest = words[0], words[1].rstrip(":="), words[2:]
        else:
            raise _not_a_belief(words)
        # A known slot's name may be written as two words.
        if rest and _NAME.fullmatch(rest[0].rstrip(":=")) and name_key(domain + name + rest[0]) in self._slots:
            name, rest = f"{name} {rest[0]}", rest[1:]
        return (domain, name), rest[1:] if rest and rest[0] in (":", "=") else rest

    def _end_of_value(self, words: list[str], domain: str, is_doubtful: bool) -> int:
        for index, word in enumerate(words):
            flat = _FLAT_NAME.fullmatch(word) if "-" in word else None
            if flat and name_key(word) in self._slots:
                return index
            if flat and 0 < index < len(words) - 1:
                if name_key(flat[1]) in self._domains or name_key(flat[1]) == name_key(domain):
                    return index
                if is_doubtful:
                    raise ManyturnError(f"{word!r} may be a slot or part of a value; end each value with a comma")
            if index and index < len(words) - 2 and self._starts_triple(words, index):
                raise ManyturnError(f"a comma is missing before {' '.join(words[index:])!r} in a belief string")
        return len(words)

    def _starts_triple(self, words: list[str], index: int) -> bool:
        if name_key(words[index]) not in self._domains:
            return False
        return any(name_key("".join(words[index : index + length])) in self._slots for length in (2, 3))


def _not_a_belief(words: list[str]) -> ManyturnError:
    return wrong_type("'domain slot value' in a belief string", " ".join(words))


def _mapping_entries(state: Mapping[Any, Any], one_value: bool) -> list[Entry]:
    if "slot" in state and state.keys() <= _RECORD_KEYS and len(state) > 1:
        if isinstance(state["slot"], str):
            return [_record_entry(state)]
        return _column_entries(state)
    entries: list[Entry] = []
    for key, content in state.items():
        if type(content) is not str and isinstance(content, _MAPPINGS):
            entries += [_entry(key, name, value) for name, value in content.items()]
        else:
            entries.append(_entry("", key, content))
    if one_value:
        for slot, values in entries:
            if len(values) > 1:
                raise wrong_type(f"one value for {flat_name(slot)}", values)
    return entries


def _column_entries(columns: Mapping[str, Any]) -> list[Entry]:
    """Records turned into parallel lists, as some datasets store them."""
    try:
        records = [dict(zip(columns, fields)) for fields in zip(*columns.values(), strict=True)]
    except (TypeError, ValueError):
        raise wrong_type("slots and values in lists of one length", columns) from None
    return list(map(_record_entry, records))


def _record_entry(item: object) -> Entry:
    if type(item) is dict and len(item) == 2:  # the datasets' usual record, which is worth a short cut
        name, values = item.get("slot"), item.get("values")
        if type(name) is str and type(values) is list and len(values) == 1 and type(values[0]) is str:
            return ("", name), values
    if isinstance(item, _MAPPINGS) and "slot" in item and ("values" in item or "value" in item):
        domain = item.get("domain") or item.get("service") or ""
        return _entry(domain, item["slot"], item["values"] if "values" in item else item["value"])
    if isinstance(item, list | tuple) and len(item) == 2:
        return _entry("", *item)
    if isinstance(item, list | tuple) and len(item) == 3:
        return _entry(*item)
    raise wrong_type("{'slot': ..., 'values': [...]} or a belief string", item)


def _entry(domain: object, name: object, value: Any) -> Entry:
    if not isinstance(domain, str) or not isinstance(name, str):
        raise wrong_type("the name of a domain or slot", name if isinstance(domain, str) else domain)
    slot = domain, name
    if isinstance(value, str):
        return slot, (value,)
    if type(value) is not list:
        value = value.tolist() if hasattr(value, "tolist") else value
        value = value if isinstance(value, list | tuple) else [value]
    return slot, [one if type(one) is str else _as_text(slot, one) for one in value]


def _as_text(slot: Slot, value: object) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if value is None or (isinstance(value, Real) and value != value):  # pandas writes NaN for a missing value
        return ""
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    raise wrong_type(f"the value of {flat_name(slot)} to be text or a number", value)
