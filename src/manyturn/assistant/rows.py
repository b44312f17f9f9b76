"""A service's rows, whether they come from its table or from a search function."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from manyturn.assistant.actions import Actions
from manyturn.assistant.memory import NO_PREFERENCE
from manyturn.assistant.values import argument
from manyturn.errors import wrong_type
from manyturn.schema import Database, Intent, Schema, Service, Table
from manyturn.schema.database import Record
from manyturn.text import tidy

MOST_NAMESAKES = 200  # rows of one name that are looked through


class NoRows(Exception):
    """A service's rows cannot be had: its search failed, or it has neither a search function nor a table."""


def has_codes_for_names(service: Service) -> bool:
    """Whether a `service`'s rows go by codes. Nobody knows the number of the train that they want."""
    column = service.slots[service.key].column if service.key else None
    return bool(service.table and column and re.fullmatch(r"[A-Z\d -]*\d[A-Z\d -]*", service.table[0][column]))


def transactions(service: Service) -> list[str]:
    """The names of a service's transactional intents."""
    return [name for name, intent in service.intents.items() if intent.transactional]


def slots_taken(service: Service, transactional: bool) -> set[str]:
    """The slots that a service's transactions take, or that its searches do."""
    intents = [intent for intent in service.intents.values() if intent.transactional == transactional]
    return {slot for intent in intents for slot in intent.arguments}


def key_slot(service: Service) -> str | None:
    """The slot that names a row. For a service that searches but has no table, it is by default the first."""
    searches = len(transactions(service)) < len(service.intents)
    return service.key or (next(iter(service.slots), None) if searches else None)


def cell_text(cell: object) -> str:
    """A value from a function, as text."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else tidy(str(cell))


class Rows:
    """One service's rows during one turn, in which a search function is called at most once.

    Args:
        database: The tables.
        actions: The user's functions.
        service: The service.
        intent: Its active intent.
        values: The slots' values, for a search function.
        now: The time.

    Attributes:
        search: The intent whose function gives the rows, or None.
    """

    def __init__(
        self, database: Database, actions: Actions, service: Service, intent: str | None, values: Record, now: datetime
    ) -> None:
        self.actions, self.service, self.values, self.now = actions, service, values, now
        searches = [
            one for one in service.intents.values() if not one.transactional and actions.has(service.name, one.name)
        ]
        self.search = next((one for one in searches if one.name == intent), searches[0] if searches else None)
        self._database = database if service.table is not None and self.search is None else None
        self.exist = self.search is not None or self._database is not None

    def query(self, constraints: Record, limit: int | None) -> list[Record]:
        """The first rows that meet the constraints. A function's rows are checked like a table's."""
        return self._opened().query(self.service.name, constraints, limit)

    def count(self, constraints: Record) -> int:
        """How many rows meet the constraints."""
        return self._opened().count(self.service.name, constraints)

    def ranked(self, constraints: Record, slot: str, descending: bool, beyond: str | None) -> Record | None:
        """What `Database.ranked` gives."""
        return self._opened().ranked(self.service.name, constraints, slot, descending, beyond)

    def columns(self) -> list[str]:
        """The slots that the rows have cells for."""
        return [name for name, slot in self._opened().schema.services[self.service.name].slots.items() if slot.column]

    def _opened(self) -> Database:
        if self._database is None:
            if self.search is None:
                raise NoRows
            self._database = self._as_database(self._found(self.search))
        return self._database

    def _found(self, search: Intent) -> list[Mapping[str, Any]]:
        values = {slot: value for slot, value in (search.defaults | self.values).items() if value != NO_PREFERENCE}
        arguments = {
            slot: argument(self.service.slots[slot], values[slot], self.now)
            for slot in search.arguments
            if slot in values
        }
        outcome = self.actions.run(self.service.name, search, arguments)
        if outcome.status != "done":
            raise NoRows(outcome.value if outcome.status == "failed" else "")
        key = self.service.slots[str(key_slot(self.service))]
        # A look-up by name need not repeat the name.
        named = {key.column or key.name: values[key.name]} if key.name in search.required and key.name in values else {}
        found = [outcome.value] if isinstance(outcome.value, Mapping) else outcome.value or ()
        try:
            rows = [named | dict(row) for row in found]
            if all(cell_text(row[key.column or key.name]) for row in rows):
                return list(rows)
        except (KeyError, TypeError, ValueError):
            pass
        raise wrong_type(f"{search.name} to return rows as mappings, each with a {key.name!r}", outcome.value)

    def _as_database(self, rows: list[Mapping[str, Any]]) -> Database:
        key, slots, columns = key_slot(self.service), {}, {}
        for name, slot in self.service.slots.items():
            column = slot.column or name
            is_given = name == key or any(column in row for row in rows)
            slots[name] = replace(slot, column=column if is_given else None)
            if is_given:
                columns[column] = [cell_text(row.get(column)) for row in rows]
        service = replace(self.service, slots=slots, key=key, table=Table(columns))
        return Database(Schema({service.name: service}), self.now)
