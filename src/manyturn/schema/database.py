"""Searching a schema's tables."""

import functools
import random
import string
from collections.abc import Mapping, Sequence
from datetime import date, datetime

import numpy as np

from manyturn.errors import ManyturnError, unknown
from manyturn.schema.delexicalization import Delexicalizer
from manyturn.schema.domains import Domains
from manyturn.schema.lexicalization import Lexicalizer
from manyturn.schema.matching import ColumnMatcher, magnitude
from manyturn.schema.schema import Schema
from manyturn.schema.table import Table
from manyturn.states import ABSENT, DONTCARE

Record = dict[str, str]  # a row, keyed by slot
Constraints = Mapping[str, str] | None
_REFERENCE_LENGTH = 8


class Database:
    """Finds the rows that meet a state, and turns their values into placeholders and back.

    Args:
        schema: The services, with their tables.
        reference_time: The moment from which dates such as "Friday" are counted. By default, that of each search.

    Attributes:
        domains: Follows a dialogue among the schema's services.
        searchable: The services that have a table.
    """

    def __init__(self, schema: Schema, reference_time: datetime | None = None) -> None:
        self.schema = schema
        self.reference_time = reference_time
        self.domains = Domains(schema)
        self.searchable = tuple(name for name, service in schema.services.items() if service.key)
        self._matcher = functools.lru_cache(1024)(self._make_matcher)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.schema, self.reference_time)

    def query(self, service: str, constraints: Constraints = None, limit: int | None = None) -> list[Record]:
        """The rows that meet every constraint on a column.

        Args:
            service: The service. One without a table has no rows.
            constraints: Values by slot. A slot that is no column, and the value `dontcare`, rule nothing out.
            limit: The most rows to give.

        Returns:
            Each row by slot. They are in the table's order or, under a bound, from the nearest to it.
        """
        usable = self._usable(service, constraints)
        positions = np.flatnonzero(self._select(service, usable))
        return [self._row(service, position) for position in self._in_order(service, positions, usable)[:limit]]

    def ranked(
        self, service: str, constraints: Constraints, slot: str, descending: bool, beyond: str | None = None
    ) -> Record | None:
        """The row that comes first by one cell's size, among those that `query` would give.

        Args:
            service: Whose table to search.
            constraints: The wanted values, by slot.
            slot: Reads the column to compare, which holds times, dates or quantities.
            descending: Whether the largest comes first.
            beyond: A value that the cell must come after in that order.
        """
        positions = np.flatnonzero(self._select(service, self._usable(service, constraints)))
        matcher, sign = self._matcher(service, slot, self._today()), -1 if descending else 1
        sizes = sign * matcher.magnitudes_at(positions)
        limit = None if beyond is None else magnitude(matcher.slot, beyond, self._today())
        eligible = np.flatnonzero(sizes > (-np.inf if limit is None else sign * limit))
        return self._row(service, positions[eligible[sizes[eligible].argmin()]]) if eligible.size else None

    def count(self, service: str, constraints: Constraints = None) -> int:
        """How many rows `query` would give.

        Args:
            service: Whose table to search.
            constraints: The wanted values, by slot.
        """
        return int(self._select(service, self._usable(service, constraints)).sum())

    def distinct(self, service: str, slot: str) -> list[str]:
        """The values in the column of `slot`, in order of first appearance. There are none if it reads no column."""
        column = self.schema.slot(f"{service}-{slot}").column
        return list(self._table(service).distinct(column)) if column and service in self.searchable else []

    def simulated_booking(self, service: str, rng: random.Random) -> Record:
        """What a booking that nobody made would give back: a made-up code for each slot that holds a reference.

        Args:
            service: What is booked.
            rng: Draws the codes.
        """
        return {slot: random_reference(rng) for slot in self.schema.service(service).reference_slots}

    def lexicalize(
        self,
        text: str,
        service: str | None,
        rows: Sequence[Mapping[str, object]] = (),
        values: Mapping[str, object] | None = None,
        missing: str | None = None,
    ) -> str:
        """Fill the placeholders in a reply about `service`. `Lexicalizer.fill` describes the other arguments."""
        return Lexicalizer(self.schema, service).fill(text, rows, values, missing)

    def delexicalizer(self, style: str = "adaptive") -> Delexicalizer:
        """What replaces this database's values with placeholders of `style`."""
        return Delexicalizer(self, style)

    def _usable(self, service: str, constraints: Constraints) -> list[tuple[str, str]]:
        """The `(slot, value)` pairs that can rule a row out."""
        slots = self.schema.service(service).slots
        usable = []
        for written, value in (constraints or {}).items():
            _, name = self.domains.reader.slot(service, written)
            if name not in slots:
                raise unknown(f"slot of {service}", written, slots)
            if slots[name].column and rules_out(str(value)):
                usable.append((name, str(value).strip()))
        return usable

    def _select(self, service: str, usable: list[tuple[str, str]]) -> np.ndarray:
        selected = np.ones(self._size(service), dtype=bool)
        for slot, value in usable if selected.size else ():
            selected &= self._matches(service, slot, value)
        return selected

    def _size(self, service: str) -> int:
        return len(self._table(service)) if service in self.searchable else 0

    def _matches(self, service: str, slot: str, value: str) -> np.ndarray:
        return self._matcher(service, slot, self._today()).rows(value)

    def _in_order(self, service: str, positions: np.ndarray, usable: list[tuple[str, str]]) -> np.ndarray:
        slots = self.schema.services[service].slots
        bounded = [slot for slot, _ in usable if slots[slot].bound]
        if not bounded or not positions.size:
            return positions
        slot = min(bounded, key=lambda name: slots[name].bound != "lower")
        magnitudes = self._matcher(service, slot, self._today()).magnitudes_at(positions)
        return positions[np.argsort(magnitudes if slots[slot].bound == "lower" else -magnitudes, kind="stable")]

    def _row(self, service: str, position: int) -> Record:
        cells = self._table(service)[position]
        return {name: cells[slot.column] for name, slot in self.schema.services[service].slots.items() if slot.column}

    def _table(self, service: str) -> Table:
        table = self.schema.services[service].table
        if table is None:
            raise ManyturnError(f"{service} has a table, but this schema was loaded without its rows")
        return table

    def _today(self) -> date:
        return (self.reference_time or datetime.now()).date()

    def _make_matcher(self, service: str, name: str, today: date) -> ColumnMatcher:
        slot = self.schema.services[service].slots[name]
        return ColumnMatcher(slot, self._table(service).index(str(slot.column)), today)


def rules_out(value: str) -> bool:
    """Whether a slot's value is a constraint, and neither absent nor "no preference"."""
    value = value.strip().lower()
    return value not in ABSENT and value not in DONTCARE


def random_reference(rng: random.Random) -> str:
    """A code that looks like a booking's reference."""
    return "".join(rng.choices(string.ascii_uppercase + string.digits, k=_REFERENCE_LENGTH))
