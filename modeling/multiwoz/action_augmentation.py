"""Multi-action augmentation (Zhang, Ou and Yu, 2020): the actions seen under one state are all valid for it."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.sequences import Act, gold_turns, row_domains
from manyturn.multiwoz import Database
from manyturn.multiwoz.ontology import DOMAINS, SEARCHABLE_DOMAINS
from manyturn.multiwoz.state import State

MATCH_LEVELS = 5
_ACTIONS_PER_KIND = 3


def match_level(state: State, domain: str | None, database: Database) -> int:
    """0 to 3 for no match, one, two or three, and more; 4 where there is nothing to search."""
    if domain not in SEARCHABLE_DOMAINS:
        return 4
    count = database.count(str(domain), state.get(str(domain)))
    return (count > 0) + (count > 1) + (count > 3)


def augment_actions(rows: Iterable[Row], database: Database, seed: int = 0) -> list[Row]:
    """Copies of `rows` with the column `other_acts`: each turn's other valid actions, as (domain, act, slot) lists.

    They are up to three actions of every other combination of act types that `rows` have under the turn's state.
    Pass only dialogues that are trained on.
    """
    rows, rng = list(rows), random.Random(seed)
    situations = [list(_situations(row, database)) for row in rows]
    groups: dict[Hashable, dict[frozenset[str], set[tuple[Act, ...]]]] = defaultdict(lambda: defaultdict(set))
    for turns in situations:
        for key, acts in turns:
            if key:
                groups[key][_kind(acts)].add(tuple(acts))
    ordered = {key: {kind: sorted(map(list, seen)) for kind, seen in kinds.items()} for key, kinds in groups.items()}

    def others(key: Hashable, own: frozenset[str]) -> list[list[Act]]:
        kinds = [actions for kind, actions in ordered.get(key, {}).items() if kind != own]
        return [action for actions in kinds for action in rng.sample(actions, min(len(actions), _ACTIONS_PER_KIND))]

    return [
        {**row, "other_acts": [others(key, _kind(acts)) for key, acts in turns]} for row, turns in zip(rows, situations)
    ]


def sample_other_acts(row: Row, count: int, rng: random.Random) -> Row:
    """A turn can have hundreds of other actions, so each pass trains on a few."""
    sampled = [rng.sample(actions, min(count, len(actions))) for actions in row.get("other_acts") or ()]
    return {**row, "other_acts": sampled}


def _kind(acts: list[Act]) -> frozenset[str]:
    return frozenset(act for _, act, _ in acts)


def _situations(row: Row, database: Database) -> Iterator[tuple[Hashable, list[Act]]]:
    """Each turn's action, after its state; after None if it lacks acts or spans domains."""
    absent = [None] * len(row["user"])
    turns = zip(gold_turns(row), row_domains(row), row.get("user_acts") or absent, row.get("booked") or absent)
    for turn, domain, user_acts, booked in turns:
        named = {act[0] for act in turn.acts or ()} | {act["domain"] for act in user_acts or ()}
        if not turn.acts or user_acts is None or named & set(DOMAINS) - {domain}:
            yield None, []
            continue
        asked = frozenset((act["act"], act["slot"] if act["act"] == "request" else "") for act in user_acts)
        filled = frozenset(turn.state.get(domain or "", ()))
        yield (domain, filled, match_level(turn.state, domain, database), domain in (booked or ()), asked), turn.acts
