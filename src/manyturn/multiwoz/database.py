"""The venue and train database, indexed by column."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from manyturn import schema, sources
from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_json
from manyturn.multiwoz.domains import MultiwozDomains
from manyturn.multiwoz.lexicalization import lexicalize
from manyturn.multiwoz.ontology import DOMAINS, SEARCHABLE_DOMAINS, TABLES, schema_without_tables, slot_name
from manyturn.schema.database import Constraints, rules_out
from manyturn.schema.table import ColumnIndex
from manyturn.text import match_key

if TYPE_CHECKING:
    from manyturn.multiwoz.delexicalization import Delexicalizer

Venue = dict[str, Any]  # a row as in the files, where a few cells are lists or mappings
_FILES = {domain: f"{domain}_db.json" for domain in DOMAINS if domain != "bus"}
_ALIASES = {name: alias for kind in ("name", "type") for name, alias in TABLES["value_aliases"][kind].items()}
_MATCHED_IN_PART = ("name", "food", "departure", "destination")
_MINUTES_A_DAY = 24 * 60


def clock_minutes(value: str) -> int | None:
    """The minutes since midnight of a time as the corpus writes it, which may be as late as `24:45`."""
    match = re.fullmatch(r"(\d\d?)(?:[:.]?(\d\d))? ?(?:([ap])\.?m\.?)?", value.strip().lower())
    if not match:
        return None
    hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return hour * 60 + minute


def database_folder(db_dir: str | Path | None = None, data_dir: str | Path | None = None) -> Path | None:
    """`db_dir`, else `db` in or beside `data_dir`, else under `$MANYTURN_DATA`. None means a download."""
    if db_dir is None and data_dir is not None:
        given = Path(data_dir).expanduser().resolve()
        db_dir = next((folder for folder in (given / "db", given.parent / "db") if folder.is_dir()), None)
    return sources.local_folder("multiwoz/db", db_dir)


def database_files(folder: Path) -> dict[str, Path]:
    """The file of each domain in `folder`, which must have those that can be searched."""
    if missing := [_FILES[domain] for domain in SEARCHABLE_DOMAINS if not (folder / _FILES[domain]).is_file()]:
        raise ManyturnError(f"{folder} lacks {', '.join(missing)}; pass the database's folder as db_dir")
    return {domain: folder / name for domain, name in _FILES.items() if (folder / name).is_file()}


class Database(schema.Database):
    """Keeps every column of the files, and matches values as loosely as the corpus's annotators wrote them.

    Columns are named like slots: `trainid`, `leaveat`, `entrancefee`. `leaveat` is a lower bound and `arriveby` an
    upper one, and the train nearest the bound comes first.

    Args:
        tables: Each domain's rows.
    """

    def __init__(self, tables: Mapping[str, list[Venue]]) -> None:
        super().__init__(schema_without_tables())
        self.domains = MultiwozDomains(self.schema)
        self.tables = {domain: [_standard_row(domain, row) for row in rows] for domain, rows in tables.items()}
        self.columns = {domain: {name for row in rows for name in row} for domain, rows in self.tables.items()}
        self.index = functools.cache(self._index)
        self.minutes = functools.cache(self._column_minutes)
        self._remembered_matches = functools.lru_cache(8192)(self._constraint_matches)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.tables,)

    @classmethod
    def load(cls, db_dir: str | Path | None = None, data_dir: str | Path | None = None) -> "Database":
        """The official database, read once and shared until one of its files changes.

        Args:
            db_dir: Its folder.
            data_dir: The corpus's folder, in or beside which a folder `db` is looked for. Without either, the
                database comes from `$MANYTURN_DATA` or a download.
        """
        if folder := database_folder(db_dir, data_dir):
            files = database_files(folder)
        else:
            files = {domain: sources.download("multiwoz_db", name, "db_dir") for domain, name in _FILES.items()}
        return _read(tuple((domain, path, path.stat().st_mtime_ns) for domain, path in files.items()))

    def distinct(self, service: str, slot: str) -> list[str]:
        return list(filter(None, self.index(service, slot).cells)) if service in self.tables else []

    def lexicalize(
        self,
        text: str,
        service: str | None,
        rows: Sequence[Mapping[str, object]] = (),
        values: Mapping[str, object] | None = None,
        missing: str | None = None,
    ) -> str:
        return lexicalize(text, rows, values, missing)

    def delexicalizer(self, style: str = "adaptive") -> "Delexicalizer":
        from manyturn.multiwoz.delexicalization import Delexicalizer  # which imports this module

        return Delexicalizer(self, style)

    def rows_where(self, domain: str, column: str, accepts: Callable[[str], bool]) -> np.ndarray:
        """A mask over the domain's rows. `accepts` is asked once per distinct cell of `column`."""
        return self.index(domain, column).rows_where(accepts)

    def _index(self, domain: str, column: str) -> ColumnIndex:
        return ColumnIndex.of([str(row.get(column, "")) for row in self.tables[domain]])

    def _usable(self, service: str, constraints: Constraints) -> list[tuple[str, str]]:
        if service not in DOMAINS and service not in self.tables:
            raise unknown("domain", service, self.tables)
        pairs = ((slot_name(service, slot), str(value).strip().lower()) for slot, value in (constraints or {}).items())
        columns = self.columns.get(service, ())
        return [(slot, value) for slot, value in pairs if slot in columns and rules_out(value)]

    def _size(self, service: str) -> int:
        return len(self.tables.get(service, ()))

    def _matches(self, service: str, slot: str, value: str) -> np.ndarray:
        return self._remembered_matches(service, slot, value)

    def _in_order(self, service: str, positions: np.ndarray, usable: list[tuple[str, str]]) -> np.ndarray:
        if service != "train" or not positions.size:
            return positions
        slots = {slot for slot, _ in usable}
        latest_first = "arriveby" in slots and "leaveat" not in slots
        minutes = -self.minutes(service, "arriveby") if latest_first else self.minutes(service, "leaveat")
        return positions[np.argsort(minutes[positions], kind="stable")]

    def _row(self, service: str, position: int) -> Venue:
        return dict(self.tables[service][position])

    def _constraint_matches(self, domain: str, column: str, value: str) -> np.ndarray:
        if column in ("leaveat", "arriveby"):
            return self._trains_within(domain, column, clock_minutes(value))
        if value == "free" and column in ("parking", "internet"):
            value = "yes"
        value = _ALIASES.get(value, value)
        key = match_key(value.removeprefix("the "))
        exact = self.rows_where(domain, column, lambda own: match_key(own.lower().removeprefix("the ")) == key)
        if exact.any() or not key or column not in _MATCHED_IN_PART:
            return exact
        return self.rows_where(domain, column, lambda own: key in match_key(own) or _contains(value, own))

    def _trains_within(self, domain: str, column: str, bound: int | None) -> np.ndarray:
        leaves, arrives = self.minutes(domain, "leaveat"), self.minutes(domain, "arriveby")
        if bound is None:  # such as "morning", which rules nothing out
            return np.ones(len(leaves), dtype=bool)
        if column == "leaveat":
            return leaves >= bound
        # A train that arrives after midnight is not early.
        return np.where(arrives < leaves, arrives + _MINUTES_A_DAY, arrives) <= bound

    def _column_minutes(self, domain: str, column: str) -> np.ndarray:
        values, codes = self.index(domain, column)
        return np.array([clock_minutes(value) or 0 for value in values])[codes]


def _contains(value: str, words: str) -> bool:
    return bool(words) and f" {words.lower().removeprefix('the ')} " in f" {value} "


def _standard_row(domain: str, row: Venue) -> Venue:
    row = {name.lower().replace(" ", ""): value for name, value in row.items()}
    if domain == "attraction" and row.get("type") == "mutliple sports":
        row["type"] = "multiple sports"
    return row


@functools.lru_cache(4)
def _read(files: tuple[tuple[str, Path, int], ...]) -> Database:
    """Each file comes with its time of change, so that an edit is not served from this cache."""
    tables = {domain: read_json(path) for domain, path, _ in files}
    for domain, path, _ in files:
        if not isinstance(tables[domain], list) or not all(isinstance(row, dict) for row in tables[domain]):
            raise ManyturnError(f"{path}: {wrong_type('a list of objects', tables[domain])}")
    return Database(tables)
