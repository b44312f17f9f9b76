"""Whether a conversation met its goal, and what went wrong if it did not."""

import re
from collections.abc import Iterator

from manyturn.metrics.task_success.mentions import is_free_text
from manyturn.metrics.task_success.reading import Reader, Reading
from manyturn.metrics.task_success.records import Call, Fault, Task, Turn, Values
from manyturn.metrics.task_success.truth import MOST_NAMESAKES, FactChecker
from manyturn.metrics.task_success.values import same
from manyturn.schema import Service
from manyturn.schema.database import Record, rules_out
from manyturn.text import match_key


def judge(reader: Reader, tasks: list[Task], turns: list[Turn]) -> list[Fault]:
    """Everything that went wrong in a conversation, in order.

    Args:
        reader: Reads replies, and has the tables.
        tasks: The goal's.
        turns: The conversation.
    """
    checker, faults = FactChecker(reader), []
    progress = [_Progress(reader, task) for task in tasks]
    for position, turn in enumerate(turns):
        current = progress[turn["task"]]
        service = current.service.name
        reading = reader.read(turn["response"], service, own_values(current.service, turn["told"]))
        # The first reply of a task may still speak of the last one's transaction.
        if position > 1 and turns[position - 2]["task"] != turns[position - 1]["task"]:
            checker.start_task(turns[position - 1]["calls"])
        reasons = checker.check(turn, service, reading)
        faults += [Fault(kind="false_reply", turn=position, detail=reason) for reason in reasons[:1]]
        current.follow(position, turn, reading, checker.subject(service), is_true=not reasons)
        for call in turn["calls"]:
            if not any(one.takes(call) for one in reversed(progress[: turn["task"] + 1])):
                faults.append(
                    Fault(kind="unwanted_call", turn=position, detail=_written(call["name"], call["arguments"]))
                )
    for one in progress:
        # A task that the user never reached is a fault only if no earlier one explains it.
        if one.last or succeeded(faults):
            faults += one.shortfalls(len(turns) - 1)
    return sorted(faults, key=lambda fault: fault["turn"])


def succeeded(faults: list[Fault]) -> bool:
    """Whether a conversation with these `faults` met its goal. False replies are counted apart."""
    return all(fault["kind"] == "false_reply" for fault in faults)


def own_values(service: Service, values: Values) -> list[str]:
    """Those of a user's `values` for a `service` that no table or list knows."""
    return [value for name, value in values.items() if is_free_text(service.slots[name])]


def matching_rows(reader: Reader, service: Service, name: str, constraints: Values) -> list[Record]:
    """The rows of a `service` that have a `name` and meet the `constraints`, from the `reader`'s tables."""
    key = str(service.key)
    if key in constraints and not same(service.slots[key], constraints[key], name, reader.today):
        return []
    return reader.database.query(service.name, constraints | {key: name}, limit=MOST_NAMESAKES)


def tells(reader: Reader, reading: Reading, service: Service, slot: str, rows: list[Record]) -> bool:
    """Whether a reply gives a cell, or says that it is not known where the table lacks it.

    Args:
        reader: What read the reply.
        reading: The reply.
        service: The cell's service.
        slot: The cell's slot.
        rows: The row, and any others of its name that would do as well.
    """
    cells = [row[slot] for row in rows]
    if not all(cells) and any(sentence.admits for sentence in reading.sentences):
        return True
    statements = [one for one in reading.sentences if not one.admits and (one.names or not one.asks)]
    mentions = [mention for sentence in statements for mention in sentence.mentions]
    for cell in filter(None, cells):
        if any(reader.gives(mention, service.name, slot, cell) for mention in mentions):
            return True
        if reader.finders[service.name].roles[slot] == "flag":
            bare = re.match(r"(yes|no)\b", statements[0].text) if statements else None
            if bare and not any(slot in one.slots for one in mentions):
                return same(service.slots[slot], cell, bare[1], reader.today)
        elif len(match_key(cell)) > 3 and match_key(cell) in match_key(" ".join(one.text for one in statements)):
            return True  # a cell that reads as no one value, such as "4 pounds or 2 for children"
    return False


class _Progress:
    """How far one task has got."""

    def __init__(self, reader: Reader, task: Task) -> None:
        self.reader, self.task, self.service = reader, task, reader.schema.services[task["service"]]
        self.is_impossible = bool(task["search"]) and not reader.database.count(task["service"], task["constraints"])
        self.last: Turn | None = None
        self.position = 0
        self.was_denied = self.was_called = False
        self.answered: set[str] = set()

    def follow(self, position: int, turn: Turn, reading: Reading, subject: tuple[str, ...], is_true: bool) -> None:
        self.last, self.position = turn, position
        if reading.denies and is_true and self.is_impossible:
            self.was_denied |= not self.reader.database.count(
                self.service.name, turn["told"] or self.task["constraints"]
            )
        rows = self._rows()
        is_about_it = not subject or any(row[str(self.service.key)] in subject for row in rows)
        if rows and is_true and is_about_it:
            self.answered |= {slot for slot in turn["asks"] if tells(self.reader, reading, self.service, slot, rows)}

    def takes(self, call: Call) -> bool:
        """Whether a call is this task's transaction, which it then no longer waits for."""
        name = self.task["transaction"]
        if self.last is None or self.was_called or self.last["withdrawn"] or self.is_impossible:
            return False
        if name is None or call["name"] not in (name, f"{self.service.name}-{name}"):
            return False
        given = {
            slot: value for slot, value in call["arguments"].items() if value is not None and rules_out(str(value))
        }
        rows = self._rows() if self.task["search"] else [{}]
        self.was_called = any(self._are_wanted(name, given, row) for row in rows)
        return self.was_called

    def shortfalls(self, last_turn: int) -> Iterator[Fault]:
        turn, task, name = self.position if self.last else last_turn, self.task, self.service.name
        if self.is_impossible:
            if not self.was_denied:
                yield Fault(
                    kind="not_told", turn=turn, detail=f"that nothing meets {_written(name, task['constraints'])}"
                )
            return
        if task["search"] and not self._rows():
            yield Fault(kind="not_found", turn=turn, detail=_written(name, task["constraints"]))
            return
        if unanswered := [slot for slot in task["questions"] if slot not in self.answered]:
            yield Fault(kind="not_told", turn=turn, detail=f"the {' and '.join(unanswered)} of {name}")
        if task["transaction"] and not self.was_called and not (self.last and self.last["withdrawn"]):
            yield Fault(kind="missing_call", turn=turn, detail=self._wanted_call(task["transaction"]))

    def _wanted_call(self, transaction: str) -> str:
        """The call that was due, which has the row's name but not what the row was searched by."""
        row = self.last["row"] if self.last else None
        values = self._wanted() | ({str(self.service.key): row} if row else {})
        taken = self.service.intents[transaction].arguments
        return _written(transaction, {slot: values[slot] for slot in taken if slot in values})

    def _wanted(self) -> Values:
        """The goal's values. One that the user has not yet changed their mind about is still the earlier one."""
        told = self.last["told"] if self.last else {}
        standing = {slot: value for slot, value in self.task["earlier"].items() if told.get(slot) == value}
        return self.task["constraints"] | self.task["arguments"] | standing

    def _rows(self) -> list[Record]:
        """The row that the user settled on, if it is one that they wanted."""
        name = self.last["row"] if self.last else None
        return matching_rows(self.reader, self.service, name, self._wanted()) if name else []

    def _are_wanted(self, transaction: str, given: dict[str, object], row: Record) -> bool:
        intent, wanted = self.service.intents[transaction], self._wanted()
        if given.keys() - set(intent.arguments):
            return False
        for name in intent.arguments:
            slot, default = self.service.slots[name], intent.defaults.get(name)
            # A timetable's "Friday" is no proof of which Friday, and a row may meet a bound with another value.
            allowed = [wanted.get(name) or row.get(name) or default, row.get(name) if slot.bound else None]
            value = given.get(name, default)
            if value is None:
                is_implied = name in row and self.service.key in given
                if name in intent.required or (name in wanted and not is_implied):
                    return False
            elif not any(same(slot, one, value, self.reader.today) for one in allowed if one):
                return False
        return True


def _written(name: str, values: dict[str, object] | Values) -> str:
    return f"{name}({', '.join(f'{slot}={value}' for slot, value in values.items())})"
