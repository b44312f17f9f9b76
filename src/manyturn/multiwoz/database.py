"""The venue and train database, indexed by column."""

import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manyturn import sources
from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_json
from manyturn.multiwoz.ontology import ABSENT, DOMAINS, DONTCARE, SEARCHABLE_DOMAINS, TABLES, slot_name

Venue = dict[str, Any]
_FILES = {domain: f"{domain}_db.json" for domain in DOMAINS if domain != "bus"}
_SAME_WORDS = {"&": "and", "center": "centre", "saint": "st", "street": "st", "road": "rd"}
_ALIASES = {name: alias for kind in ("name", "type") for name, alias in TABLES["value_aliases"][kind].items()}


def match_key(value: str) -> str:
    """Equal for values that differ only in case, spacing, punctuation or a usual abbreviation.

    >>> match_key("St. John's College") == match_key("saint johns college")
    True
    """
    return "".join(_SAME_WORDS.get(word, word) for word in re.findall(r"[^\W_]+|&", value.lower()))


def clock_minutes(value: str) -> int | None:
    match = re.fullmatch(r"(\d\d?)(?:[:.]?(\d\d))? ?(?:([ap])\.?m\.?)?", value.strip().lower())
    if not match:
        return None
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
    return hour * 60 + int(match[2] or 0)


def database_folder(db_dir: str | Path | None = None, data_dir: str | Path | None = None) -> Path | None:
    """`db_dir`, else `db` in or beside `data_dir`, else under `$MANYTURN_DATA`. None means a download."""
    if db_dir is None and data_dir is not None:
        given = Path(data_dir).expanduser().resolve()
        db_dir = next((folder for folder in (given / "db", given.parent / "db") if folder.is_dir()), None)
    return sources.local_folder("multiwoz/db", db_dir)


def database_files(folder: Path) -> dict[str, Path]:
    if missing := [_FILES[domain] for domain in SEARCHABLE_DOMAINS if not (folder / _FILES[domain]).is_file()]:
        raise ManyturnError(f"{folder} lacks {', '.join(missing)}; pass the database's folder as db_dir")
    return {domain: folder / name for domain, name in _FILES.items() if (folder / name).is_file()}


class Database:
    """Columns are named like slots: `trainid`, `leaveat`, `entrancefee`."""

    def __init__(self, tables: Mapping[str, list[Venue]]) -> None:
        self.tables = {domain: [_standard_row(domain, row) for row in rows] for domain, rows in tables.items()}
        self.columns = {domain: {name for row in rows for name in row} for domain, rows in self.tables.items()}
        self.index = functools.cache(self._index)
        self.minutes = functools.cache(self._column_minutes)
        self._matches = functools.lru_cache(8192)(self._constraint_matches)

    @classmethod
    def load(cls, db_dir: str | Path | None = None, data_dir: str | Path | None = None) -> "Database":
        """The official database, read once and shared until one of its files changes."""
        if folder := database_folder(db_dir, data_dir):
            files = database_files(folder)
        else:
            files = {domain: sources.download("multiwoz_db", name, "db_dir") for domain, name in _FILES.items()}
        return _read(tuple((domain, path, path.stat().st_mtime_ns) for domain, path in files.items()))

    def query(self, domain: str, constraints: Mapping[str, str] | None = None) -> list[Venue]:
        """The rows that meet every constraint which names a column.

        `leaveat` is a lower bound and `arriveby` an upper one, and the train nearest the bound comes first.
        """
        rows = [dict(self.tables[domain][row]) for row in np.flatnonzero(self._select(domain, constraints))]
        if domain == "train":
            bounds = {name for name, _ in self._usable(domain, constraints)}
            order = ("arriveby", True) if bounds & {"arriveby", "leaveat"} == {"arriveby"} else ("leaveat", False)
            rows.sort(key=lambda row: clock_minutes(row.get(order[0], "")) or 0, reverse=order[1])
        return rows

    def count(self, domain: str, constraints: Mapping[str, str] | None = None) -> int:
        return int(self._select(domain, constraints).sum())

    def rows_where(self, domain: str, column: str, accepts: Callable[[str], bool]) -> np.ndarray:
        """A mask over the domain's rows. `accepts` is asked once per distinct value."""
        values, codes = self.index(domain, column)
        return np.array([accepts(value) for value in values], dtype=bool)[codes]

    def _index(self, domain: str, column: str) -> tuple[list[str], np.ndarray]:
        """A column's distinct values, and each row's position among them."""
        positions: dict[str, int] = {}
        codes = [positions.setdefault(str(row.get(column, "")), len(positions)) for row in self.tables[domain]]
        return list(positions), np.array(codes, dtype=np.intp)

    def _usable(self, domain: str, constraints: Mapping[str, str] | None) -> list[tuple[str, str]]:
        if domain not in DOMAINS and domain not in self.tables:
            raise unknown("domain", domain, self.tables)
        pairs = ((slot_name(domain, slot), str(value).strip().lower()) for slot, value in (constraints or {}).items())
        columns = self.columns.get(domain, ())
        return [(slot, value) for slot, value in pairs if slot in columns and value not in ABSENT | DONTCARE]

    def _select(self, domain: str, constraints: Mapping[str, str] | None) -> np.ndarray:
        selected = np.ones(len(self.tables.get(domain, ())), dtype=bool)
        for column, value in self._usable(domain, constraints):
            selected &= self._matches(domain, column, value)
        return selected

    def _constraint_matches(self, domain: str, column: str, value: str) -> np.ndarray:
        if column in ("leaveat", "arriveby"):
            if (bound := clock_minutes(value)) is None:  # such as "morning", which rules nothing out
                return self.rows_where(domain, column, lambda _: True)
            leaves, arrives = (self.minutes(domain, name) for name in ("leaveat", "arriveby"))
            # A train that arrives after midnight is not early.
            return leaves >= bound if column == "leaveat" else arrives + 1440 * (arrives < leaves) <= bound
        value = "yes" if value == "free" and column in ("parking", "internet") else _ALIASES.get(value, value)
        key = match_key(value.removeprefix("the "))
        exact = self.rows_where(domain, column, lambda own: match_key(own.lower().removeprefix("the ")) == key)
        if exact.any() or not key or column not in ("name", "food", "departure", "destination"):
            return exact
        return self.rows_where(domain, column, lambda own: key in match_key(own) or _contains(value, own))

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
    tables = {domain: read_json(path) for domain, path, _ in files}
    for domain, path, _ in files:
        if not isinstance(tables[domain], list) or not all(isinstance(row, dict) for row in tables[domain]):
            raise ManyturnError(f"{path}: {wrong_type('a list of objects', tables[domain])}")
    return Database(tables)
