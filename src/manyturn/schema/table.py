"""A service's rows, indexed by column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manyturn.errors import unknown


class ColumnIndex(NamedTuple):
    """A column's distinct cells, and each row's position among them."""

    cells: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Sequence[str]) -> "ColumnIndex":
        """Index `cells`, which has one item per row."""
        positions: dict[str, int] = {}
        codes = [positions.setdefault(cell, len(positions)) for cell in cells]
        return cls(list(positions), np.array(codes, dtype=np.intp))

    def rows_where(self, accepts: Callable[[str], bool]) -> np.ndarray:
        """A mask of the rows whose cell `accepts` passes. It is asked once per distinct cell."""
        return np.array([accepts(cell) for cell in self.cells], dtype=bool)[self.codes]


class Table:
    """Rows of text. An empty cell is a fact that the table does not know.

    Args:
        columns: Each column's cells, one per row.

    >>> table = Table({"shop": ["Spokes", "Gears"], "area": ["north", "north"]})
    >>> len(table), table.distinct("area"), table[1]
    (2, ('north',), {'shop': 'Gears', 'area': 'north'})
    """

    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self.columns = tuple(columns)
        self._indexes = {name: ColumnIndex.of(cells) for name, cells in columns.items()}
        self._length = len(next(iter(columns.values()), ()))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, row: int) -> dict[str, str]:
        return {name: index.cells[index.codes[row]] for name, index in self._indexes.items()}

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Table({len(self)} rows of {', '.join(self.columns)})"

    def index(self, column: str) -> ColumnIndex:
        """The index of `column`."""
        if column not in self._indexes:
            raise unknown("column", column, self.columns)
        return self._indexes[column]

    def distinct(self, column: str) -> tuple[str, ...]:
        """The values in `column`, in order of first appearance and without the empty cell."""
        return tuple(filter(None, self.index(column).cells))
