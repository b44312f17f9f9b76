"""Drawing goals from a schema and its tables."""

import random
import re
import string
from datetime import timedelta

from manyturn.assistant.traits import STAND_INS, read_traits
from manyturn.errors import ManyturnError
from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.records import Goal, Task, Values
from manyturn.metrics.task_success.values import same, size
from manyturn.modeling.simulation.ordering import in_order
from manyturn.modeling.simulation.own_sentences import PEOPLE
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Intent, Service
from manyturn.schema.database import Record, rules_out

# How often a goal or task has each trait, where its schema allows it.
TASKS_IN_A_GOAL = {1: 0.5, 2: 0.35, 3: 0.15}
TRANSACTION, BY_NAME, OPTIONAL_ARGUMENT = 0.65, 0.2, 0.5
NO_MATCH, NO_MATCH_AT_FIRST, CHANGE_OF_MIND = 0.07, 0.1, 0.25
HABITS = {"asks_for_another": 0.15, "withdraws": 0.05}
_MOST_OPTIONAL_CONSTRAINTS = 3
_TRIES = 20
_DAYS_AHEAD = 14
_LATEST_LIMIT = "23:45"
_PLACES = ("origin", "destination", "place")


class GoalDrawer:
    """Draws goals.

    Args:
        reader: Has the schema, its tables and the day.

    Attributes:
        left_out: Why no goal has an intent, by `service-intent`.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader, self.database, self.today = reader, reader.database, reader.today
        self.left_out: dict[str, str] = {}
        self._intents: dict[str, list[Intent]] = {}
        for service in reader.schema.services.values():
            for intent in service.intents.values():
                if reason := self._obstacle(service, intent):
                    self.left_out[f"{service.name}-{intent.name}"] = reason
                else:
                    self._intents.setdefault(service.name, []).append(intent)
        if not self._intents:
            reasons = "; ".join(f"{name} {reason}" for name, reason in self.left_out.items())
            raise ManyturnError(f"no goal can be drawn: {reasons or 'the schema has no intents'}")

    def draw(self, rng: random.Random) -> Goal:
        """A goal with a task for each of some services, chosen by `rng`."""
        (count,) = rng.choices(list(TASKS_IN_A_GOAL), list(TASKS_IN_A_GOAL.values()))
        names = rng.sample(list(self._intents), min(count, len(self._intents)))
        return Goal(
            today=self.today.isoformat(), tasks=[self._task(self.reader.schema.services[name], rng) for name in names]
        )

    def _obstacle(self, service: Service, intent: Intent) -> str | None:
        if not intent.transactional and not service.table:
            return "has no table to search"
        lacking = [name for name in intent.required if not self._choices(service, name)]
        return f"has no values or examples for {lacking[0]}" if lacking else None

    def _task(self, service: Service, rng: random.Random) -> Task:
        intents = self._intents[service.name]
        searches = [one for one in intents if not one.transactional]
        transactions = [one for one in intents if one.transactional]
        transaction = (
            rng.choice(transactions) if transactions and (not searches or rng.random() < TRANSACTION) else None
        )
        has_row = service.table and (not transaction or any(service.slots[one].column for one in transaction.arguments))
        search = (rng.choice(searches) if searches else transaction) if has_row else None
        row = self._row(service, search, rng) if search else {}
        constraints = self._constraints(service, search, transaction, row, rng) if search else {}
        task = Task(
            service=service.name,
            search=search.name if search else None,
            constraints=constraints,
            questions=self._questions(service, constraints, transaction, rng) if search else [],
            transaction=transaction.name if transaction else None,
            arguments=self._arguments(service, transaction, constraints, rng) if transaction else {},
            earlier={},
            habits=[habit for habit, share in HABITS.items() if rng.random() < share],
        )
        task["habits"] += rng.choice([[], [], ["asks_during"], ["asks_after"]]) if transaction else []
        self._add_a_twist(service, task, rng)
        return task

    def _row(self, service: Service, search: Intent, rng: random.Random) -> Record:
        """A row, with its required cells known if such a one comes up."""
        assert service.table is not None
        for _ in range(_TRIES):
            cells = service.table[rng.randrange(len(service.table))]
            row = {name: cells[slot.column] for name, slot in service.slots.items() if slot.column}
            if all(row.get(name, "any") for name in search.required):
                break
        return row

    def _constraints(
        self, service: Service, search: Intent, transaction: Intent | None, row: Record, rng: random.Random
    ) -> Values:
        key, needed = str(service.key), [*search.required, *(transaction.required if transaction else ())]
        can_name = key in (*search.arguments, *(transaction.arguments if transaction else ()))
        is_unique = self.database.count(service.name, {key: row[key]}) == 1 and not re.search(r"\d{3}", row[key])
        optional = [name for name in search.optional if row.get(name) and name != key]
        required = [
            name
            for name in needed
            if name != key and (name in row or (name in search.required and search is not transaction))
        ]
        must_name = key in search.required or not (optional or required)
        if can_name and (must_name or (is_unique and rng.random() < BY_NAME)):
            names = [key, *(name for name in required if not transaction or name in transaction.required)]
        else:
            count = rng.randint(0 if required else 1, _MOST_OPTIONAL_CONSTRAINTS)
            optional = self._one_time(service, rng.sample(optional, len(optional)))
            names = [*required, *optional[:count]]
        values: Values = {}
        for name in names:
            values[name] = (
                self._meeting(service, name, row[name], rng) if name in row else self._fresh(service, name, values, rng)
            )
        return values

    def _one_time(self, service: Service, names: list[str]) -> list[str]:
        """People say when they must leave or when they must arrive, and seldom both."""
        roles = self.reader.finders[service.name].roles
        return [
            name
            for name in names
            if name not in [one for one in names if roles[one].startswith(("leave", "arrive"))][1:]
        ]

    def _meeting(self, service: Service, name: str, cell: str | None, rng: random.Random) -> str:
        """A value that a cell meets: itself or, for a bound, a round one on the right side of it."""
        slot = service.slots[name]
        if not cell:
            return rng.choice(self._choices(service, name))
        if slot.bound and slot.type == "time" and cell >= _LATEST_LIMIT and re.fullmatch(r"\d\d:\d\d", cell):
            return _LATEST_LIMIT  # a timetable may run past 24:00, but nobody speaks so
        amount = size(slot.type, cell, self.today) if slot.bound else None
        if amount is None or slot.type not in ("time", "money"):
            return slot.standard(cell)
        step = 15 if slot.type == "time" else 5
        steps = amount // step - rng.randint(0, 2) if slot.bound == "lower" else -(-amount // step) + rng.randint(0, 2)
        limit = int(steps * step)
        if slot.type == "money":
            return re.sub(r"\d[\d,.]*", str(limit), cell) if limit > 0 else cell
        return min(f"{limit // 60:02}:{limit % 60:02}", _LATEST_LIMIT) if limit >= 0 else cell

    def _questions(
        self, service: Service, constraints: Values, transaction: Intent | None, rng: random.Random
    ) -> list[str]:
        by_column = {slot.column: name for name, slot in service.slots.items() if slot.column and name != service.key}
        known = {service.slots[name].column for name in constraints if not service.slots[name].bound}
        askable = [name for column, name in by_column.items() if column not in known]
        # Most questions are about what an offer leaves out, such as a phone number.
        weights = [1 if name in service.state_slots else 4 for name in askable]
        count = rng.randint(0, 2) if transaction else rng.randint(1, 2)
        return list(dict.fromkeys(rng.choices(askable, weights, k=count))) if askable else []

    def _arguments(self, service: Service, intent: Intent, constraints: Values, rng: random.Random) -> Values:
        optional = [
            name for name in intent.optional if self._choices(service, name) and rng.random() < OPTIONAL_ARGUMENT
        ]
        arguments: Values = {}
        for name in (*intent.required, *self._one_time(service, rng.sample(optional, len(optional)))):
            if name not in constraints and not (service.table and service.slots[name].column):
                arguments[name] = self._fresh(service, name, constraints | arguments, rng)
        return arguments

    def _fresh(self, service: Service, name: str, others: Values, rng: random.Random) -> str:
        """A value that goes with the others: no journey ends where it starts, and no stay before it begins."""
        slot, choices = service.slots[name], self._choices(service, name)
        if slot.type == "end_date" and not slot.values:
            return (self.today + timedelta(_DAYS_AHEAD + rng.randint(1, 7))).isoformat()
        unused = (
            [value for value in choices if value not in others.values()]
            if slot.type == "text" and not slot.values
            else []
        )
        return rng.choice(in_order(service, name, unused or choices, others, self.today))

    def _add_a_twist(self, service: Service, task: Task, rng: random.Random) -> None:
        """Sometimes nothing matches, or nothing does at first, or the user changes their mind."""
        draw, constraints = rng.random(), task["constraints"]
        if draw < NO_MATCH:
            task["constraints"] = constraints | self._variation(service, constraints, rng, matches=False)
        elif draw < NO_MATCH + NO_MATCH_AT_FIRST:
            task["earlier"] = self._variation(service, constraints, rng, matches=False)
        elif draw < NO_MATCH + NO_MATCH_AT_FIRST + CHANGE_OF_MIND:
            if task["arguments"] and rng.random() < 0.7:
                name = rng.choice(list(task["arguments"]))
                values = constraints | task["arguments"]
                other = self._fresh(service, name, values, rng)
                task["earlier"] = {} if same(service.slots[name], other, values[name], self.today) else {name: other}
            else:
                task["earlier"] = self._variation(service, constraints, rng, matches=True)

    def _variation(self, service: Service, constraints: Values, rng: random.Random, matches: bool) -> Values:
        """Another value for one of the constraints, with which some row `matches` or none does. There may be none."""
        names = [name for name in constraints if service.slots[name].column and name != service.key]
        for _ in range(_TRIES if names else 0):
            name = rng.choice(names)
            other = {name: self._meeting(service, name, rng.choice(self._choices(service, name)), rng)}
            is_new = other[name] not in constraints.values()
            if is_new and bool(self.database.count(service.name, constraints | other)) == matches:
                return other
        return {}

    def _choices(self, service: Service, name: str) -> list[str] | tuple[str, ...]:
        """The values that a user may want for a slot."""
        slot, role = service.slots[name], self.reader.finders[service.name].roles[name]
        if known := service.known_values(name):
            return known[:8] if role in ("people", "nights") else known
        if slot.type in DATE_TYPES:
            return [(self.today + timedelta(days)).isoformat() for days in range(1, _DAYS_AHEAD + 1)]
        if slot.type == "time":
            return [f"{hour:02}:{minute:02}" for hour in range(9, 21) for minute in (0, 0, 15, 30, 30, 45)]
        if slot.type == "count":
            return [str(number) for number in range(1, 7)]
        if slot.examples:
            return slot.examples
        if slot.type != "text":
            return {"money": ("£20", "£45", "£150"), "time_period": ("30 minutes", "2 hours")}.get(slot.type, ())
        if role in _PLACES:  # a journey is between the places that other services know
            tabled = [other for other in self.reader.schema.services.values() if other.key and other.table]
            names = [name for other in tabled for name in other.known_values(str(other.key))[:500]]
            if places := [name for name in names if rules_out(name) and not set(name) & set(string.digits)]:
                return places
        return PEOPLE if role == "person" else _stand_ins(service, name)


def _stand_ins(service: Service, name: str) -> tuple[str, ...]:
    """Made-up values for a slot without which a transaction could not be tested, if their shape is known."""
    is_needed = any(name in intent.required for intent in service.intents.values() if intent.transactional)
    shape = read_traits(service)[name].shape if is_needed and service.slots[name].column is None else None
    return STAND_INS[shape] if shape else ()
