"""Dialogue states, in every form that users write them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from manyturn.errors import ManyturnError, wrong_type
from manyturn.multiwoz.ontology import ABSENT, DONTCARE, slot_name

State = dict[str, dict[str, str]]  # domain, slot, value
Entry = tuple[str, str, Any]  # domain, slot as written, and a value or a list of alternatives

_BELIEF = re.compile(r"<\|belief\|>(.*?)(?:<\|endofbelief\|>|$)", re.DOTALL)
_TRIPLE = re.compile(r"([a-z]\w*)[ -]((?:book |price (?=range)|leave (?=at )|arrive (?=by ))?[a-z]\w*) (.+)")


def state_entries(state: Any) -> Iterator[Entry]:
    """Read a flat or nested mapping, the dataset's list of `{"slot", "values"}`, or belief strings."""
    if isinstance(state, Mapping):
        for key, value in state.items():
            if not isinstance(key, str):
                raise wrong_type("a slot or domain name", key)
            if isinstance(value, Mapping):
                yield from (_entry(key, slot, one) for slot, one in value.items())
            else:
                yield _flat_entry(key, value)
    elif isinstance(state, str):
        yield from _belief_entries(state)
    elif isinstance(state, list | tuple):
        for item in state:
            if isinstance(item, str):
                yield from _belief_entries(item)
            elif isinstance(item, Mapping) and isinstance(item.get("slot"), str) and "values" in item:
                yield _flat_entry(item["slot"], item["values"])
            else:
                raise wrong_type("{'slot': ..., 'values': [...]} or a belief string", item)
    else:
        raise wrong_type("a state such as {'hotel-area': 'north'}", state)


def read_state(state: Any) -> State:
    """Any written form as a nested mapping with standard slot names, keeping the first of any alternatives.

    >>> read_state("hotel area North , hotel book day friday , hotel name not mentioned")
    {'hotel': {'area': 'north', 'bookday': 'friday'}}
    """
    nested: State = {}
    for domain, slot, value in state_entries(state):
        value = clean_value(value if isinstance(value, str) else next(iter(value), ""))
        if value not in ABSENT:
            nested.setdefault(domain, {})[slot_name(domain, slot)] = value
    return nested


def clean_value(value: str) -> str:
    value = value.strip().lower()
    return "dontcare" if value in DONTCARE else value


def _entry(domain: str, slot: Any, value: Any) -> Entry:
    if not isinstance(slot, str):
        raise wrong_type("a slot name", slot)
    if not (isinstance(value, str) or (isinstance(value, list | tuple) and all(isinstance(v, str) for v in value))):
        raise wrong_type(f"the value of {domain}-{slot} to be a string", value)
    return domain.strip().lower(), slot, value


def _flat_entry(key: str, value: Any) -> Entry:
    domain, dash, slot = key.partition("-")
    return _entry(domain, slot, value) if dash else _entry("", key, value)


def _belief_entries(text: str) -> Iterator[Entry]:
    if tagged := _BELIEF.search(text):
        text = tagged[1]
    for piece in filter(None, (" ".join(piece.lower().split()) for piece in text.split(","))):
        if not (triple := _TRIPLE.fullmatch(piece)) or triple[2] == "book":
            raise ManyturnError(f"{piece!r} in a belief string is not 'domain slot value'")
        yield triple[1], triple[2], triple[3]
