"""The share of whole conversations that met their goal."""

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, cast

import numpy as np

from manyturn import multiwoz
from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import Scorer, Settings, Tally, each_turn, option, ratio
from manyturn.metrics.task_success.judging import judge, succeeded
from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.records import Call, Fault, Goal, Task, Turn
from manyturn.schema import Schema, Service

CAMBRIDGE = "cambridge"
_TASK_DEFAULTS: dict[str, object] = {
    "search": None,
    "constraints": {},
    "questions": [],
    "transaction": None,
    "arguments": {},
    "earlier": {},
}
_TURN_DEFAULTS = {"task": 0, "told": {}, "row": None, "asks": [], "withdrawn": False, "calls": []}


@dataclass(frozen=True)
class TaskSuccessScorer(Scorer):
    """A conversation succeeds when its calls are exactly the goal's and each fact asked for was told rightly."""

    name = "task_success"
    columns = ("goal",)
    answer_key = "turns"
    bare_mappings = True

    schema: Schema | str | Path | None = option(None, "the schema's file, or cambridge")  # noqa: RUF009

    def protocol(self) -> Settings:
        return {}

    def count(self, pairs: Pairs) -> Tally:
        return tally_verdicts(self.verdicts(pairs))

    def verdicts(self, pairs: Pairs) -> list[tuple[Goal, int, list[Fault]]]:
        """The goal, number of turns and faults of each conversation in `pairs`."""
        if not isinstance(self.schema, Schema | str | Path):
            raise wrong_type("schema= (--schema) to be the schema that the goals were drawn from", self.schema)
        schema = open_schema(self.schema)
        reader = functools.cache(functools.partial(Reader, schema))

        def verdict(prediction: object, reference: object) -> tuple[Goal, int, list[Fault]]:
            goal = _checked_goal(schema, reference)
            services = [schema.services[task["service"]] for task in goal["tasks"]]
            turns = each_turn(functools.partial(_checked_turn, services), as_list(prediction, "a list of turns"))
            if not turns:
                raise ManyturnError("the conversation has no turns")
            return goal, len(turns), judge(reader(date.fromisoformat(goal["today"])), goal["tasks"], turns)

        return self.each_row(pairs, verdict)


def open_schema(source: Schema | str | Path, db_dir: str | None = None) -> Schema:
    """The schema that a `source` is or names: a file, or `cambridge` for MultiWOZ's with the tables in `db_dir`."""
    if isinstance(source, Schema):
        return source
    return multiwoz.assistant_schema(db_dir) if source == CAMBRIDGE else Schema.load(source)


def tally_verdicts(verdicts: list[tuple[Goal, int, list[Fault]]]) -> Tally:
    """The counts of conversations, each given as its goal, its number of turns and its faults."""
    counts, kinds = [], Counter[str]()
    by_services: dict[str, list[bool]] = {}
    for goal, turns, faults in verdicts:
        own = Counter(fault["kind"] for fault in faults)
        counts.append([1, succeeded(faults), own["false_reply"] > 0, own["unwanted_call"] > 0, turns])
        kinds.update(own)
        for service in dict.fromkeys(task["service"] for task in goal["tasks"]):
            by_services.setdefault(service, []).append(succeeded(faults))
    details = {
        "goals": len(verdicts),
        "false_replies": kinds["false_reply"],
        "unwanted_calls": kinds["unwanted_call"],
        "missing_calls": kinds["missing_call"],
        "rows_not_found": kinds["not_found"],
        "facts_not_told": kinds["not_told"],
        "per_service": {
            service: {"goals": len(wins), "success": ratio(sum(wins), len(wins))}
            for service, wins in sorted(by_services.items())
        },
    }
    return Tally(np.array(counts, dtype=float), _figures, details)


def _figures(sums: np.ndarray) -> dict[str, float]:
    goals, successes, with_false_reply, with_unwanted_call, turns = sums
    return {
        "success": ratio(successes, goals),
        "with_false_reply": ratio(with_false_reply, goals),
        "with_unwanted_call": ratio(with_unwanted_call, goals),
        "turns": ratio(turns, goals),
    }


def _record(found: object, needed: tuple[str, ...], defaults: Mapping[str, object]) -> dict[str, Any]:
    """A mapping with its `needed` keys, and with each of the others like its default."""
    if not isinstance(found, Mapping) or not all(name in found for name in needed):
        raise wrong_type(f"a mapping with {' and '.join(needed)}", found)
    record = {**defaults, **found}
    for name, default in defaults.items():
        if not isinstance(record[name], str | None if default is None else type(default)):
            raise wrong_type(
                f"{name} to be {'text' if default is None else f'a {type(default).__name__}'}", record[name]
            )
    return record


def _check_slots(service: Service, values: Mapping[str, object], names: list[str]) -> None:
    for name in (*values, *names):
        if not isinstance(name, str) or name not in service.slots:
            raise unknown(f"slot of {service.name}", name, service.slots)
        if not isinstance(values.get(name, ""), str):
            raise wrong_type(f"the value of {name} to be text", values[name])
    if strays := [name for name in names if not service.slots[name].column]:
        raise ManyturnError(f"{strays[0]} is asked about, but is no column of {service.name}'s table")


def _checked_goal(schema: Schema, reference: object) -> Goal:
    goal = _record(reference, ("today", "tasks"), {"today": "", "tasks": []})
    try:
        date.fromisoformat(goal["today"])
    except ValueError:
        raise wrong_type("today to be like 2027-03-10", goal["today"]) from None
    tasks = []
    for number, written in enumerate(goal["tasks"]):
        with located(f"task {number}"):
            task = _record(written, ("service",), {"service": "", "habits": [], **_TASK_DEFAULTS})
            service = schema.service(task["service"])
            _check_slots(service, task["earlier"] | task["constraints"] | task["arguments"], task["questions"])
            for intent in {task["search"], task["transaction"]} - {None, *service.intents}:
                raise unknown(f"intent of {service.name}", intent, service.intents)
            tasks.append(cast(Task, task))
    return Goal(today=goal["today"], tasks=tasks)


def _checked_turn(services: list[Service], written: object) -> Turn:
    turn = _record(written, ("user", "response"), {"user": "", "response": "", **_TURN_DEFAULTS})
    if not 0 <= turn["task"] < len(services):
        raise ManyturnError(f"it is about task {turn['task']}, but the goal has {len(services)}")
    _check_slots(services[turn["task"]], turn["told"], turn["asks"])
    turn["calls"] = list(map(checked_call, turn["calls"]))
    return cast(Turn, turn)


def checked_call(written: object) -> Call:
    """A call that a system gave, or an error that says what is wrong with it."""
    call = _record(written, ("name", "arguments"), {"name": "", "arguments": {}})
    return Call(name=call["name"], arguments=call["arguments"], result=call.get("result"))
