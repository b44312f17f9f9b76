"""Precision, recall and F1 of a system's transactions against those of recorded dialogues."""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import (
    ALLOW_PARTIAL,
    Scorer,
    Settings,
    Tally,
    each_turn,
    f1_figures,
    missing_parts,
    option,
    predicted_turns,
)
from manyturn.text import tidy

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")  # "007" is a code


class _Call(NamedTuple):
    service: str
    name: str
    arguments: frozenset[tuple[str, str]]


class _Intent(NamedTuple):
    service: str
    name: str
    transactional: bool
    defaults: Mapping[str, object]


class _Counts(NamedTuple):
    correct: int
    predicted: int
    recorded: int
    untimely: int  # predicted in a turn that has no recorded transaction


@dataclass(frozen=True)
class CallScorer(Scorer):
    """A transaction is right if the recorded system made it in the same turn, with the same name and arguments.

    Args:
        allow_partial: Score the dialogues and leading turns that are present, and count the rest.
    """

    name = "call_f1"
    columns = ("calls", "frames", "service_intents", "unseen_domains", "incomplete")
    benchmark = "sgd"

    allow_partial: bool = option(False, ALLOW_PARTIAL)

    def protocol(self) -> Settings:
        return {"calls": "transactions", "match": "uncased", "defaults": "filled", "partial": self.allow_partial}

    def count(self, pairs: Pairs) -> Tally:
        if lacking := [name for name in self.columns[:-1] if name not in pairs.columns]:
            raise ManyturnError(f"call_f1 needs the dataset's rows as references; these lack {', '.join(lacking)}")
        dialogs = self.each_row(pairs, self._count_dialog)
        # A last column of turns makes a dialogue without any call count as scored.
        counts = np.zeros((len(dialogs), 2 * len(_Counts._fields) + 1))
        by_service: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(_Counts._fields)))
        for row, turns, unseen in zip(counts, dialogs, pairs.column("unseen_domains")):
            row[-1] = len(turns)
            for service, own in (item for turn in turns for item in turn.items()):
                row[:-1].reshape(2, -1)[int(service in unseen)] += own
                by_service[service] += own
        total = _Counts(*map(int, counts[:, :-1].sum(axis=0).reshape(2, -1).sum(axis=0)))
        details: dict[str, Any] = {f"{name}_calls": number for name, number in total._asdict().items()}
        details["per_service"] = {
            service: {**f1_figures(*own[:3]), "calls": int(own[2])} for service, own in sorted(by_service.items())
        }
        turn_counts = list(map(len, dialogs))
        if self.allow_partial:
            details |= missing_parts(turn_counts, map(len, pairs.column("calls")))
        incomplete = pairs.distinct("incomplete")
        return Tally(counts, _figures, details | incomplete, {"data": "incomplete"} if incomplete else {}, turn_counts)

    def _count_dialog(
        self, prediction: object, calls: Any, frames: Any, service_intents: Any, *_: object
    ) -> list[dict[str, _Counts]]:
        intents = [
            _Intent(one["service"], one["name"], one["transactional"], _mapping(one["defaults"], "defaults"))
            for one in service_intents
        ]
        turns = predicted_turns(prediction, len(calls), self.allow_partial)
        return each_turn(functools.partial(_count_turn, intents), turns, calls, frames)


def _count_turn(intents: list[_Intent], turn: object, calls: object, services: list[str]) -> dict[str, _Counts]:
    """By service."""
    if isinstance(turn, Mapping) and "calls" in turn:  # a pipeline's reply
        turn = turn["calls"]
    predicted, recorded = (_transactions(side, intents, services) for side in (turn, calls))
    sides = (predicted & recorded, predicted, recorded, Counter() if recorded else predicted)
    return {
        service: _Counts(*(sum(times for call, times in side.items() if call.service == service) for side in sides))
        for service in {call.service for call in predicted + recorded}
    }


def _transactions(calls: object, intents: list[_Intent], services: list[str]) -> Counter[_Call]:
    """Searches are left out. A name that no intent has is a wrong transaction of the service under discussion."""
    found: Counter[_Call] = Counter()
    for call in as_list(calls, "a list of calls, or a reply with 'calls'"):
        if not isinstance(call, Mapping) or not isinstance(call.get("name"), str) or "arguments" not in call:
            raise wrong_type("a call with a 'name' and 'arguments'", call)
        name = f"{call['service']}-{call['name']}" if call.get("service") else call["name"]
        meant = [one for one in intents if name in (one.name, f"{one.service}-{one.name}")]
        meant.sort(key=lambda one: one.service not in services)
        intent = meant[0] if meant else _Intent(services[-1] if services else "", name, True, {})
        if intent.transactional:
            given = {slot: value for slot, value in _mapping(call["arguments"], "arguments").items() if _is_set(value)}
            arguments = frozenset((slot, _spelling(value)) for slot, value in {**intent.defaults, **given}.items())
            found[_Call(intent.service, intent.name, arguments)] += 1
    return found


def _mapping(value: object, kind: str) -> Mapping[str, object]:
    try:
        content = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        content = None
    if not isinstance(content, Mapping):
        raise wrong_type(f"{kind} to be a mapping, or one as JSON", value)
    return content


def _is_set(value: object) -> bool:
    return value is not None and value not in ("", "dontcare")


def _spelling(value: object) -> str:
    """What 720, "720.00" and `{"amount": 720.0, "currency": "USD"}` share. The records name no currency."""
    if isinstance(value, Mapping) and "amount" in value:
        value = value["amount"]
    text = tidy(str(value)).casefold()
    return f"{Decimal(text).normalize():f}" if _NUMBER.fullmatch(text) else text


def _figures(sums: np.ndarray) -> dict[str, float]:
    seen, unseen = sums[:-1].reshape(2, -1)
    groups = {"": seen + unseen} | {name: own for name, own in (("seen_", seen), ("unseen_", unseen)) if own.any()}
    return {prefix + name: value for prefix, own in groups.items() for name, value in f1_figures(*own[:3]).items()}
