"""The leaderboard's normalisation of states, and its estimate of the active domain."""

import functools
import re

from manyturn.errors import unknown
from manyturn.metrics.pairing import as_list
from manyturn.multiwoz import Database
from manyturn.multiwoz.ontology import DOMAINS, TABLES
from manyturn.multiwoz.state import SCORED_SLOTS, UNSCORED_DOMAINS, state_reader
from manyturn.states import ABSENT, Slot, State, clean_value

_ALIASES = TABLES["value_aliases"]
_SHORT_NAMES = {"arriveby": "arrive", "leaveat": "leave"}
_TIME_SLOTS = ("arrive", "leave", "time", "booktime")
_ANSWERS = {"free": "yes", "true": "yes", "false": "no"}
_ACTIVE_DOMAINS = (*DOMAINS, "general", "booking")


class LeaderboardStates:
    """Reads states as every scorer does, and then normalises them as the leaderboard does.

    A query passes over a constraint that is no column, so a misspelt name would lower the score unseen. It is refused
    here. A real slot in the wrong domain, which published systems do predict, is not.

    Args:
        database: Its columns are slots too.
    """

    def __init__(self, database: Database) -> None:
        self._reader = state_reader()
        self._names = {name for _, name in SCORED_SLOTS}.union(*database.columns.values())
        for domain in _ACTIVE_DOMAINS:
            self._reader.learn_domain(domain)
        for domain, columns in database.columns.items():
            for column in columns:
                self._reader.learn_slot(domain, column)
        self._constraint = functools.cache(self._checked_constraint)

    def predicted(self, state: object) -> State:
        """A system's state, with its domains in the order given."""
        normalized: State = {}
        for slot, values in self._reader.entries(state, one_value=True):
            if values and (constraint := self._constraint(slot, values[0])):
                normalized.setdefault(slot[0], {})[constraint[0]] = constraint[1]
        return normalized

    def gold(self, state: object, version: str | None) -> State:
        """The policy setting's state. In version 2.1 alternatives are one literal value, which the protocol keeps."""
        normalized: State = {}
        for slot, values in self._reader.entries(state):
            constraint = self._constraint(slot, "|".join(values[:1] if version == "2.2" else values))
            if constraint and constraint[1] != "dontcare":
                normalized.setdefault(slot[0], {})[constraint[0]] = constraint[1]
        return normalized

    def active_domains(self, names: object) -> list[str]:
        """A turn's `active_domains`, however they are spelt."""
        domains = [self._reader.domain(str(name)) for name in as_list(names, "active_domains to be a list")]
        for domain in domains:
            if domain not in _ACTIVE_DOMAINS:
                raise unknown("active domain", domain, _ACTIVE_DOMAINS)
        return domains

    def _checked_constraint(self, slot: Slot, written: str) -> tuple[str, str] | None:
        (domain, name), value = slot, clean_value(written)
        if value in ABSENT:
            return None
        if domain not in DOMAINS:
            raise unknown("domain", domain or name, DOMAINS)
        if name not in self._names and domain not in UNSCORED_DOMAINS:
            raise unknown(f"{domain} slot", name, self._names)
        return normalize_constraint(name, value)


@functools.lru_cache(2**16)
def normalize_constraint(slot: str, value: str) -> tuple[str, str]:
    """A slot's name and its value as the leaderboard compares them.

    >>> normalize_constraint("leaveAt", "5 pm")
    ('leave', '17:00')
    """
    slot = slot.lower().replace(" ", "")
    slot = _SHORT_NAMES.get(slot, slot)
    if slot in ("name", "departure", "destination"):
        value = re.sub(" ?& ?", " and ", value.strip().lower()).replace(" '", "'")
        value = _ALIASES["name"].get(value, value)
    elif slot in ("type", "food"):
        value = value.strip().lower() if slot == "food" else value
        value = _ALIASES[slot].get(value, value)
    elif slot in ("parking", "internet"):
        value = _ANSWERS.get(value, value)
    elif slot in _TIME_SLOTS:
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
        hour = int(clock[1]) + (12 if in_afternoon else 0)  # even to 12
        return f"{hour:02}:{clock[2].zfill(2)}{clock[3]}"
    return value


def estimate_active_domains(states: list[State]) -> list[list[str]]:
    """Each turn's active domain, or none, from how a dialogue's normalised `states` change."""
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
