"""Multi-action augmentation (Zhang, Ou and Yu, 2020): the actions seen under one state are all valid for it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.sequences import match_level
from manyturn.modeling.dialogs.turns import Act, bookings, gold_turns, row_domains
from manyturn.schema import Database

_ACTIONS_PER_KIND = 3

Kind = frozenset[str]  # the types of an action's acts


class _Situation(NamedTuple):
    """What turns must share for their actions to be interchangeable."""

    domain: str | None
    filled_slots: frozenset[str]
    match_level: int
    is_booked: bool
    user_acts: frozenset[tuple[str, str]]  # each type, with the slot if it is a request


def augment_actions(rows: Iterable[DialogRow], database: Database, seed: int = 0) -> list[DialogRow]:
    """Find each turn's other valid actions.

    They are up to three actions of every other combination of act types that `rows` have in the turn's situation.

    Args:
        rows: Dialogues with `acts` and `user_acts`. Pass only those that are trained on.
        database: The tables, and through them the schema.
        seed: Seeds the choice among a combination's actions.

    Returns:
        Copies of `rows` with the column `other_acts`: for each turn, a list of lists of (domain, act, slot).
    """
    rows, rng = list(rows), random.Random(seed)
    dialogs = [list(_situations(row, database)) for row in rows]
    seen: dict[_Situation, dict[Kind, set[tuple[Act, ...]]]] = defaultdict(lambda: defaultdict(set))
    for turns in dialogs:
        for situation, acts in turns:
            if situation:
                seen[situation][_kind(acts)].add(tuple(acts))
    ordered = {
        situation: {kind: sorted(map(list, actions)) for kind, actions in kinds.items()}
        for situation, kinds in seen.items()
    }

    def other_actions(situation: _Situation | None, own: list[Act]) -> list[list[Act]]:
        others, own_kind = [], _kind(own)
        for kind, actions in ordered[situation].items() if situation else ():
            if kind != own_kind:
                others += actions if len(actions) <= _ACTIONS_PER_KIND else rng.sample(actions, _ACTIONS_PER_KIND)
        return others

    return [{**row, "other_acts": [other_actions(*turn) for turn in turns]} for row, turns in zip(rows, dialogs)]


def sample_other_acts(row: DialogRow, count: int, rng: random.Random) -> DialogRow:
    """A turn can have hundreds of other actions, so each pass trains on `count` of them."""
    sampled = [rng.sample(actions, min(count, len(actions))) for actions in row.get("other_acts") or ()]
    return {**row, "other_acts": sampled}


def _kind(acts: list[Act]) -> Kind:
    return frozenset(act.act for act in acts)


def _situations(row: DialogRow, database: Database) -> Iterator[tuple[_Situation | None, list[Act]]]:
    """`(situation, action)` for each turn. A turn that lacks acts or spans domains has no situation."""
    domains = database.domains
    turns = gold_turns(row, domains)
    all_user_acts = row.get("user_acts") or [None] * len(turns)
    all_booked = row.get("booked") or bookings(turns)
    for turn, domain, user_acts, booked in zip(turns, row_domains(row, domains), all_user_acts, all_booked):
        named = {act.domain for act in turn.acts or ()} | {act["domain"] for act in user_acts or ()}
        other_domains = named.intersection(domains.names) - {domain}
        if not turn.acts or user_acts is None or other_domains:
            yield None, []
            continue
        asked = frozenset((act["act"], act["slot"] if act["act"] == "request" else "") for act in user_acts)
        filled = frozenset(turn.state.get(domain or "", ()))
        yield _Situation(domain, filled, match_level(turn.state, domain, database), domain in booked, asked), turn.acts
