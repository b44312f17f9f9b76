"""Finding the files, sheets and splits that hold a user's utterances, and opening each as records."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError, unknown
from manyturn.files import JSON_SUFFIXES, read_lines, split_part, stream_records
from manyturn.nlu import rasa
from manyturn.nlu.columns import NAMING_HINT, NO_COLUMN, SETTINGS, TEXT_HINT, Columns, FieldOf, is_further_intent
from manyturn.nlu.dataset_records import HUB_PREFIX, dataset_records, is_dataset, load_splits, parquet_records
from manyturn.nlu.lexicon import Lexicon
from manyturn.nlu.splits import by_split, is_split, usual_split
from manyturn.states import name_key
from manyturn.tables import Header, NoHeaderError, Rows, open_tables, with_results
from manyturn.workbooks import WORKBOOK_SUFFIXES, is_workbook

PREDICTED_BY = "predicted_by"
"""An answer can look just like a labelled row, so each line that `manyturn predict` writes has this key."""

_EVERY_PART = "*"
_TABLE_SUFFIXES = (".csv", ".tsv", ".numbers", *WORKBOOK_SUFFIXES)
_HUB_ID = re.compile(r"\w[\w.-]*/[\w-]+")
_MOST_FILES = 100_000
_NAMES_SHOWN = 8


class Part(NamedTuple):
    """One file, sheet or split, with its `(location, record)` pairs. A table's records hold only text."""

    name: str
    records: Iterable[tuple[str, dict[str, Any]]]
    is_table: bool = False


def has_parts(name: str) -> bool:
    """Whether `name` is of a kind that may have splits, and does not yet say which is meant."""
    return split_part(name)[1] is None and (is_dataset(name) or os.path.isdir(name) or is_workbook(name))


class Source:
    """All that the user has named as one set of utterances.

    Args:
        names: One name or a list. A name is a file, a folder, a pattern like `data/*.csv`, `hf:owner/name[:config]`
            for a Hub dataset, or several of those with commas between them. `#` and a sheet or a split may follow
            each, and `#*` takes them all.
        columns: The headings to read in place of the usual ones.
        split: The split to read where there are several, and the name does not say.
        labelled: Whether tables must have intents or else nothing but slots. If not, a file of plain lines will do too.

    Attributes:
        lexicon: The synonyms and lookup tables that have been read so far.
        remarks: Which files, splits and columns have been chosen or passed over so far.
        files: The files that have been opened so far.
        other_splits: If there is one name, its splits that are not read.
    """

    def __init__(self, names: str | Path | Sequence[str], columns: Columns, split: str, labelled: bool = True) -> None:
        listed = [str(names)] if isinstance(names, str | Path) else names
        self._names = [name for written in listed for name in _expanded(written)]
        self._columns, self._split, self._labelled = columns, split, labelled
        self._keys: dict[str, None] = {}
        self._opened: set[tuple[str, str | None]] = set()
        self.lexicon = Lexicon()
        self.remarks: list[str] = []
        self.files: list[str] = []
        self.other_splits: list[str] = []

    def parts(self) -> Iterator[Part]:
        """Open each part in turn. Read its records before asking for the next."""
        for name in self._names:
            path, part = split_part(name)
            if is_dataset(path):
                splits = load_splits(path)
                for split in self._chosen_splits(path, splits, part):
                    name = f"{path}#{split}"
                    yield Part(name, dataset_records(name, splits[split], self._columns, self._labelled))
            elif os.path.isdir(path):
                yield from self._folder(Path(path), part)
            else:
                yield from self._file(name)

    def fields(self, keys: Collection[str]) -> FieldOf:
        """What each of a part's `keys` holds."""
        self._keys |= dict.fromkeys(keys)
        return self._columns.fields(keys)

    def check_named_columns(self) -> None:
        """Once `fields` has seen every part's keys, report a named column that none of them has."""
        found = set(map(name_key, self._keys))
        for field, heading in self._columns.named.items():
            if heading != NO_COLUMN and name_key(heading) not in found and field not in self._columns.recalled:
                message = f"{_some(self._names)}: {unknown(SETTINGS[field], heading, filter(None, self._keys))}"
                if self._columns.required:
                    raise ManyturnError(message)
                self.remarks.append(f"{_some(self._names)}: no column {heading!r}, so the usual headings are read")

    def _chosen_splits(self, name: str, splits: Collection[str], part: str | None) -> list[str]:
        if part == _EVERY_PART or (part is None and len(splits) == 1):
            return list(splits)
        wanted = part or self._split
        chosen = [split for split in splits if split == wanted]
        chosen = chosen or [split for split in splits if usual_split(split) == usual_split(wanted)][:1]
        if not chosen:
            raise ManyturnError(f"{name}: no split {wanted!r}; name one of {_some(splits)}, as in {name}#SPLIT")
        if part is None:
            others = [split for split in splits if split not in chosen]
            self.remarks.append(f"{name}: reading the split {chosen[0]!r}, and not {_some(others)}")
            self.other_splits += map(usual_split, others) if len(self._names) == 1 else ()
        return chosen

    def _folder(self, folder: Path, part: str | None) -> Iterator[Part]:
        is_used = {name: self._holds_utterances(folder / name) for name in _files_in(folder)}
        names = [name for name, used in is_used.items() if used]
        if not names:
            hint = "" if self._labelled else f"; name files of plain lines as in '{folder}/*.txt'"
            raise ManyturnError(f"{folder}: no file of utterances is in this folder{hint}")
        splits = by_split(names) or {"train": names}
        chosen = [name for split in self._chosen_splits(str(folder), splits, part) for name in splits[split]]
        self.remarks.append(f"{folder}: reading {_some(chosen)}")
        if passed_over := [name for name, used in is_used.items() if not used]:
            self.remarks.append(f"{folder}: not using {_some(passed_over)}")
        for name in chosen:
            yield from self._file(str(folder / name))

    def _holds_utterances(self, path: Path) -> bool:
        """A table always counts, so that one with a misspelt header is reported and not lost."""
        suffix = path.suffix.lower()
        if suffix in rasa.YAML_SUFFIXES:
            return rasa.has_nlu_data(path)
        if suffix in JSON_SUFFIXES:
            place, first = next(stream_records(path), ("", {PREDICTED_BY: None}))
            is_one_object = suffix == ".json" and ", item " not in place.removeprefix(str(path))
            keys = {*self._columns.fields(first).values(), *first}
            return PREDICTED_BY not in first and (
                not is_one_object or bool(keys & {"text", "messages", "rasa_nlu_data"})
            )
        if suffix == ".txt":
            return self._begins_with_header(_first_line(path))
        return suffix in (*_TABLE_SUFFIXES, ".parquet")

    def _file(self, name: str) -> Iterator[Part]:
        path, part = split_part(name) if is_workbook(name) else (name, None)
        if not os.path.exists(path):
            is_id = _HUB_ID.fullmatch(path) and not Path(path).parent.exists()
            raise ManyturnError(
                f"{path}: no such file" + (f"; for a Hub dataset, write {HUB_PREFIX}{path}" if is_id else "")
            )
        if (os.path.realpath(path), part) in self._opened:
            return
        self._opened.add((os.path.realpath(path), part))
        self.files.append(path)
        suffix = Path(path).suffix.lower()
        if suffix in rasa.YAML_SUFFIXES:
            yield Part(path, rasa.yaml_records(path, self.lexicon))
        elif suffix in JSON_SUFFIXES:
            yield Part(path, rasa.unwrapped(stream_records(path), self.lexicon))
        elif suffix == ".parquet":
            yield Part(path, parquet_records(path, self._columns, self._labelled))
        elif self._labelled or suffix in _TABLE_SUFFIXES or self._is_table_in_text(path):
            yield from self._tables(path, part)
        else:
            yield Part(path, _plain_lines(path))

    def _is_table_in_text(self, path: str) -> bool:
        """Excel saves a table with tabs as ".txt". A pipe can be read only once, so it is a table only on request."""
        is_requested = bool(self._columns.text) and "text" not in self._columns.recalled
        return is_requested or (os.path.isfile(path) and self._begins_with_header(_first_line(path)))

    def _begins_with_header(self, line: str) -> bool:
        fields = list(self._columns.fields(re.split(r"[,;|\t]", line.strip())).values())
        return "text" in fields and ("\t" in line or None not in fields)

    def _tables(self, path: str, part: str | None) -> Iterator[Part]:
        tables = self._open_tables(path) if part in (None, _EVERY_PART) or is_split(part) else {}
        chosen, splits = list(tables), by_split(list(tables))
        if splits and part not in tables:
            chosen = [sheet for split in self._chosen_splits(path, splits, part) for sheet in splits[split]]
        elif part not in (None, _EVERY_PART):
            tables = self._open_tables(f"{path}#{part}")
            chosen = list(tables)
        elif part is None and len(tables) > 1:
            raise ManyturnError(
                f"{path}: the sheets {_some(chosen)} each have utterances; name one as in {path}#{chosen[0]}, "
                f"or all as in {path}#{_EVERY_PART}"
            )
        for header, rows in map(tables.__getitem__, chosen):
            yield Part(str(header.path), self._table_records(header, rows), is_table=True)

    def _open_tables(self, name: str) -> dict[str, tuple[Header, Rows]]:
        try:
            return open_tables(name, *self._columns.expected(self._labelled))
        except NoHeaderError as error:
            if not self._labelled:
                raise ManyturnError(f"{error}; {TEXT_HINT}") from None
            if tables := self._tables_of_slots(name):
                return tables
            raise ManyturnError(
                f"{error}; {NAMING_HINT}; if the file has only slots, give intent_column={NO_COLUMN}"
            ) from None

    def _tables_of_slots(self, name: str) -> dict[str, tuple[Header, Rows]]:
        """The tables without intents. One with an unknown heading is not among them, as that may be its intents'."""
        if not os.path.isfile(split_part(name)[0]):  # a pipe cannot be read again
            return {}
        try:
            tables = open_tables(name, *self._columns.expected(labelled=False))
        except NoHeaderError:
            return {}
        return {
            sheet: (header, rows)
            for sheet, (header, rows) in tables.items()
            if all(self._columns.fields(filter(None, header.headings)).values())
        }

    def _table_records(self, header: Header, rows: Rows) -> Iterator[tuple[str, dict[str, str]]]:
        field_of = self._columns.fields(header.headings)
        for field, setting in SETTINGS.items():
            headings = [key for key in field_of if field_of[key] == field and not is_further_intent(key)]
            try:
                header.column(field, headings)
            except ManyturnError as error:
                option = f"--{setting.replace('_', '-')}"
                ways = f"{setting}= or {option}" if self._labelled else option
                raise ManyturnError(f"{error}; choose with {ways}") from None
        needed = SETTINGS.keys() if self._labelled else {"text", "id"}
        rows = with_results(header, rows, [heading for heading in field_of if field_of[heading] in needed])
        return ((header.at(line), dict(zip(header.headings, cells))) for line, cells in rows)


def _expanded(written: str) -> list[str]:
    """The names in a list with commas, and the files that a pattern matches. A file's own name comes first."""
    if os.path.exists(split_part(written)[0]) and "," not in (split_part(written)[1] or ""):
        return [written]
    if "," in written:
        listed = written[1:-1] if written[0] + written[-1] == "[]" else written
        return [name for one in listed.split(",") if one.strip() for name in _expanded(one.strip())]
    written = os.path.expanduser(written)
    if written.startswith(HUB_PREFIX) or not re.search(r"[*?[]", split_part(written)[0]):
        return [written]
    matches = sorted(name for name in glob.glob(written, recursive=True) if _is_users(name) and os.path.isfile(name))
    if not matches:
        raise ManyturnError(f"{written}: no file matches")
    return matches


def _files_in(folder: Path) -> list[str]:
    """At any depth, in the same order on every system."""
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = filter(_is_users, folders)
        names += [Path(parent, file).relative_to(folder).as_posix() for file in filter(_is_users, files)]
        if len(names) > _MOST_FILES:
            raise ManyturnError(f"{folder}: more files than the limit of {_MOST_FILES:,}; name a narrower folder")
    return sorted(names)


def _is_users(path: str) -> bool:
    """Not hidden, nor the lock of an open workbook, nor what macOS adds to an archive."""
    return not os.path.basename(path).startswith((".", "~$", "__MACOSX"))


def _first_line(path: str | Path) -> str:
    return next((line for line in read_lines(path) if line.strip()), "")


def _plain_lines(path: str) -> Iterator[tuple[str, dict[str, str]]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            yield f"{path}, line {number}", {"text": line.removesuffix("\n")}


def _some(names: Collection[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(list(names)[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
