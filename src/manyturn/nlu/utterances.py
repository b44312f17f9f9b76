"""Reading labelled utterances from the records in users' files."""

import dataclasses
import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from manyturn.errors import ManyturnError, located, wrong_type
from manyturn.nlu.columns import FIELD_OF, NAMING_HINT, Columns, FieldOf, is_further_intent
from manyturn.nlu.labels import as_one_label, commonest_first, label_key, read_labels
from manyturn.nlu.lexicon import Lexicon
from manyturn.nlu.slots import Slot, near_marks, read_listed_slots, unmark
from manyturn.nlu.sources import Part, Source
from manyturn.states import name_key

MAX_CHARACTERS = 100_000
_USUAL_SLOTS = {"date", "time", "name", "city", "people", "count", "money", "amount"}
_FORMULA_ERRORS = {"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#SPILL!", "#ERROR!"}
_FEWEST_MERGED_ROWS = 3  # for each intent, on average

Record = Mapping[str, Any]  # a JSON object, or a table's cells by heading


class UnreadableTextError(ManyturnError):
    """An utterance that a model cannot read. Whoever knows where its `text` came from can name the place."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class Utterance(TypedDict):
    """A labelled utterance. It has an `id` if its file gives one, and a `file` number if it is from NLU++."""

    text: str
    intents: list[str]
    slots: list[Slot]
    id: NotRequired[str | int]
    file: NotRequired[int]


@dataclass
class UtteranceFile:
    """What a file of labelled utterances holds.

    Attributes:
        rows: The utterances.
        places: Where each stands, for use in messages.
        remarks: What else the file has, and what was made of it.
        choices: Which files and splits were read, where there was a choice.
        lexicon: Its synonyms and lookup tables.
        other_splits: The names of the splits that were not read.
        split_cells: The cells that were read as several intents but could be one label, with their numbers of rows.
        lacks_intents: Whether it has no column or key for intents, though the user has not said to do without.
    """

    rows: list[Utterance]
    places: list[str]
    remarks: list[str]
    choices: list[str]
    lexicon: Lexicon
    other_splits: list[str]
    split_cells: Counter[str] = dataclasses.field(default_factory=Counter)
    lacks_intents: bool = False


def read_utterances(path: str | Path) -> list[Utterance]:
    """The rows of a file of labelled utterances, in the form of the `nlupp` dataset.

    Args:
        path: Anything that `read_utterance_file` takes.
    """
    return read_utterance_file(path).rows


def read_utterance_file(path: str | Path, columns: Columns | None = None, split: str = "train") -> UtteranceFile:
    """The rows that `read_utterances` gives, with where they stand and what was passed over.

    Args:
        path: A file, a folder, a pattern, a dataset or several of those, as `Source` describes them.
        columns: The headings to read in place of the usual ones.
        split: Which split to read, where there are several and `path` names none.
    """
    columns = columns or Columns()
    source = Source(path, columns, split)
    file = UtteranceFile([], [], [], source.remarks, source.lexicon, source.other_splits)
    without_intents, has_intents = [], False
    for part in source.parts():
        records = list(part.records)
        field_of = source.fields(dict.fromkeys(key for _, record in records for key in record))
        _check_records(part, records, field_of, columns)
        for place, record in records:
            with located(place):
                file.rows.append(_utterance(record, field_of))
            file.places.append(place)
            if len(intents := file.rows[-1]["intents"]) > 1:
                cells = (as_one_label(record[key], intents) for key in record if field_of[key] == "intents")
                file.split_cells.update(filter(None, cells))
        if "intents" in field_of.values():
            has_intents = True
        elif records and "intents" not in columns.left_out:
            without_intents.append(part.name)
            if part.is_table and not any(row["slots"] for row in file.rows[-len(records) :]):
                raise ManyturnError(f"{part.name}: no column 'intents', and no slot is marked; {NAMING_HINT}")
        if unused := [repr(key) for key, meaning in field_of.items() if key and meaning is None]:
            file.remarks.append(f"{part.name}: not using {', '.join(unused)}")
    if not file.rows:
        raise ManyturnError(f"{path}: no utterances")
    source.check_named_columns()
    if has_intents and without_intents:
        raise ManyturnError(
            f"{without_intents[0]}: no row has 'intents', as those of the other files do; label it or leave it out, "
            "or give it empty 'intents' if it is all out of scope"
        )
    file.lacks_intents = bool(without_intents)
    if source.lexicon.unused:
        file.remarks.append(f"{path}: not using {', '.join(source.lexicon.unused)}")
    _check_near_marks(file)
    return file


def _check_records(part: Part, records: Sequence[tuple[str, Record]], field_of: FieldOf, columns: Columns) -> None:
    if part.is_table:
        _refuse_damaged_cells(records, field_of)
        _refuse_merged_cells(records, field_of)
    if None in field_of.values():
        _refuse_misspelt_keys(records, field_of, columns.left_out)


def _refuse_damaged_cells(records: Sequence[tuple[str, Record]], field_of: FieldOf) -> None:
    for place, record in records:
        for heading, cell in record.items():
            if cell in _FORMULA_ERRORS and field_of[heading]:
                raise ManyturnError(f"{place}: {heading!r} holds the spreadsheet's error {cell}; type that cell again")


def _refuse_merged_cells(records: Sequence[tuple[str, Record]], field_of: FieldOf) -> None:
    """A spreadsheet saves a merged cell in its first row only, and the rows below would be learnt as no intent."""
    headings = [heading for heading in field_of if field_of[heading] == "intents"]
    cells = ["".join(record[heading] for heading in headings) for _, record in records]
    filled = [cell for cell in cells if cell]
    each_once = len(set(filled)) == len(filled) > 1
    if cells[0] and each_once and len(cells) >= _FEWEST_MERGED_ROWS * len(filled):
        raise ManyturnError(
            f"{records[cells.index('')][0]}: each intent is written once, with blank cells below it, as merged cells "
            "are saved; write the intent in every row, or - for none"
        )


def count_labels(rows: Iterable[Utterance]) -> Counter[str]:
    """How often `rows` have each spelling of an intent or a slot."""
    return Counter(name for row in rows for name in [*row["intents"], *(slot["slot"] for slot in row["slots"])])


def spelling_remarks(rows: Iterable[Utterance]) -> list[str]:
    """A sentence on each label that `rows` spell in several ways."""
    counts = count_labels(rows)
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for name in commonest_first(counts):
        spellings[label_key(name)].append(f"{name!r} ({counts[name]:,})")
    return [f"{' and '.join(names)} are one label" for names in spellings.values() if len(names) > 1]


def unify_spelling(rows: Sequence[Utterance], known: Iterable[str] = ()) -> list[Utterance]:
    """Give the labels that share a `label_key` one spelling.

    Args:
        rows: Labelled utterances, which are left as they are.
        known: The spellings to use. Any other label gets its commonest spelling in `rows`.
    """
    names = dict.fromkeys(known)
    commonest_last = reversed(commonest_first(count_labels(rows)))
    spellings = {label_key(name): name for name in [*commonest_last, *names]}

    def spelt(name: str) -> str:
        return name if name in names else spellings[label_key(name)]

    return [
        {
            **row,
            "intents": list(dict.fromkeys(map(spelt, row["intents"]))),
            "slots": [{**slot, "slot": spelt(slot["slot"])} for slot in row["slots"]],
        }
        for row in rows
    ]


def _utterance(record: Record, field_of: FieldOf) -> Utterance:
    keys: dict[str | None, str] = {}
    further_intents = []
    for key, value in record.items():
        field = field_of[key]
        if field == "intents" and is_further_intent(key):
            further_intents += read_labels(value)
        elif field and keys.setdefault(field, key) != key and record[keys[field]] != value:
            raise ManyturnError(f"both {keys[field]!r} and {key!r} could hold the {field}")
    fields = {field: record[key] for field, key in keys.items()}
    if "text" not in fields:
        raise ManyturnError(f"no key 'text'; it has {', '.join(map(repr, record)) or 'none'}; {NAMING_HINT}")
    written = fields["text"]
    if isinstance(written, dict) and "0" in written:
        raise ManyturnError('this holds columns, as pandas saves them by default; save it with orient="records"')
    if not isinstance(written, str) or not written.strip():
        raise wrong_type("the text of an utterance", written)
    if len(written) > MAX_CHARACTERS:
        raise ManyturnError(f"the text has {len(written):,} characters; the limit is {MAX_CHARACTERS:,}")
    text, marked = unmark(written)
    if marked and fields.get("slots") not in (None, [], {}, "", "[]", "{}"):
        raise ManyturnError(f"slots are both marked in the text and listed under {keys['slots']!r}; keep one of them")
    slots = marked or read_listed_slots(text, fields.get("slots"))
    intents = list(dict.fromkeys(read_labels(fields.get("intents")) + further_intents))
    row = Utterance(text=text, intents=intents, slots=sorted(slots, key=lambda slot: slot["start"]))
    if fields.get("id") not in (None, ""):
        row["id"] = fields["id"]
    return row


def _refuse_misspelt_keys(records: Iterable[tuple[str, Record]], field_of: FieldOf, left_out: set[str]) -> None:
    """A row may have keys of the user's own, but none that stands in place of its intents or its slots."""
    rows = [(place, record, {field_of[key] for key in record}) for place, record in records]
    beside_intents = {key for _, record, fields in rows if "intents" in fields for key in record}
    resembles = {key: _resembled_field(key) for key, field in field_of.items() if field is None}
    for place, record, fields in rows:
        for key in record.keys() & resembles.keys():
            value = record[key]
            if isinstance(value, list) and any(isinstance(one, dict) and "start" in one for one in value):
                meant: str | None = "slots"
            elif beside_intents and key not in beside_intents and isinstance(value, str | list):
                meant = resembles[key] or "intents"
            else:
                meant = resembles[key]
            if value and meant and meant not in fields | left_out:
                raise ManyturnError(f"{place}: unknown key {key!r}, and no {meant!r}; did you mean that?")


def _resembled_field(key: str) -> str | None:
    close = difflib.get_close_matches(name_key(key), FIELD_OF.keys() - {"id"}, n=1, cutoff=0.8)
    return FIELD_OF[close[0]] if close else None


def _check_near_marks(file: UtteranceFile) -> None:
    """`[friday] (date)` is a slip if it names a slot, and is otherwise the user's own text."""
    slots = _USUAL_SLOTS | {label_key(slot["slot"]) for row in file.rows for slot in row["slots"]}
    found = [(place, *near) for place, row in zip(file.places, file.rows) for near in near_marks(row["text"])]
    for place, passage, name in found:
        if label_key(name) in slots:
            raise ManyturnError(f"{place}: a slot mark is broken in {passage!r}; write it as [words]({name})")
    if found:
        place, passage, _ = found[0]
        file.remarks.append(f"{place}: {passage!r} is read as plain text ({len(found)} such in all)")
