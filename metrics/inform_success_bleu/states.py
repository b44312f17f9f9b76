"""The leaderboard's normalisation of states, and its estimate of the active domain."""

import functools
import re
from typing import Any

from manyturn.errors import wrong_type
from manyturn.multiwoz.ontology import ABSENT, TABLES
from manyturn.multiwoz.state import State, state_entries

_ALIASES = TABLES["value_aliases"]
TIME_SLOTS = ("arrive", "leave", "time")


def normalize_state(state: Any) -> State:
    normalized: State = {}
    if isinstance(state, dict):  # an empty domain still counts as present, and matches every venue
        normalized = {str(domain).strip().lower(): {} for domain, slots in state.items() if isinstance(slots, dict)}
    for domain, slot, value in state_entries(state):
        if not isinstance(value, str):
            if len(value) > 1 and isinstance(state, dict):
                raise wrong_type(f"one value for {domain}-{slot}", value)
            value = next(iter(value), "")
        slot, value = normalize_constraint(slot, value)
        normalized.setdefault(domain, {})[slot] = value
    return normalized


def gold_state(state: Any, version: str | None) -> State:
    """The policy setting's state. In the 2.1 files alternatives are one literal value, and the protocol keeps it."""
    gold: State = {}
    for domain, slot, values in state_entries(state):
        value = values if isinstance(values, str) else "|".join(values[:1] if version == "2.2" else values)
        if value not in ABSENT and value != "dontcare":
            slot, value = normalize_constraint(slot, value)
            gold.setdefault(domain, {})[slot] = value
    return gold


@functools.lru_cache(2**16)
def normalize_constraint(slot: str, value: str) -> tuple[str, str]:
    slot = slot.lower().replace(" ", "")
    slot = {"arriveby": "arrive", "leaveat": "leave"}.get(slot, slot)
    if slot in ("name", "departure", "destination"):
        value = re.sub(" ?& ?", " and ", value.strip().lower()).replace(" '", "'")
        value = _ALIASES["name"].get(value, value)
    elif slot in ("type", "food"):
        value = value.strip().lower() if slot == "food" else value
        value = _ALIASES[slot].get(value, value)
    elif slot in ("parking", "internet") and value == "free":
        value = "yes"
    elif slot in TIME_SLOTS:
        value = _normalize_time(value.strip().lower())
    return slot, value


def _normalize_time(value: str) -> str:
    if value in _ALIASES["time"]:
        return _ALIASES["time"][value]
    value = re.sub(r"^(by|after|afer)|(am|a\.m\.)$", "", value).strip()
    value, in_afternoon = re.subn(r"(pm|p\.m\.)$", "", value)
    value = re.sub(r"[.,?]$", "", value.strip())
    if value.isdecimal():
        value = f"{value[:2]}:{value[2:]}" if len(value) == 4 else f"{value}:00"
    if clock := re.fullmatch(r"(\d{1,9}) *: *(\d+)(.*)", value):
        return f"{int(clock[1]) + 12 * in_afternoon:02}:{clock[2].zfill(2)}{clock[3]}"
    return value


def estimate_active_domains(states: list[State]) -> list[list[str]]:
    active: list[list[str]] = []
    remembered: State = {}
    changed_before: list[str] = []
    current = None
    for state in states:
        changed = [domain for domain, slots in state.items() if not slots.items() <= remembered.get(domain, {}).items()]
        if not changed and current is None:
            active.append([])
            continue
        if not changed and len(changed_before) > 1:
            current = next((domain for domain in changed_before if domain in state and domain != current), current)
        elif changed and current not in changed:
            current = max(changed, key=lambda domain: len(state[domain]))
        active.append([str(current)])
        remembered, changed_before = state, changed
    return active
