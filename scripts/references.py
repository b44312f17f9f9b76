"""The references of `score` and `compare`: a benchmark's split, or a user's file."""

import argparse
import sys
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.files import JSON_SUFFIXES, read_records
from manyturn.ids import ID, id_key, normalize_id
from manyturn.loaders.splits import load_split
from manyturn.metrics.scorer import Scorer
from manyturn.nlu.columns import NAMING_HINT, Columns
from manyturn.nlu.label_rules import LabelRules
from manyturn.nlu.utterances import read_utterance_file
from manyturn.scripts import arguments
from manyturn.scripts.predictions import PredictionFile, Record, record_ids
from manyturn.states import name_key

_UTTERANCE_COLUMNS = ("intents", "slots")


def load_references(args: argparse.Namespace, scorer: Scorer) -> Any:
    """The `datasets.Dataset` that the command's `args` choose for `scorer`, with an id for each row."""
    if not args.dataset and not hasattr(scorer, "benchmark"):
        raise ManyturnError(f"{scorer.name} has no benchmark, so it needs --references")
    options = arguments.dataset_options(args) | ({"db_dir": args.db_dir} if args.db_dir else {})
    rows = load_split(args.dataset or scorer.benchmark, args.config, args.split, **options)
    return rows if ID in rows.column_names else rows.add_column(ID, [str(index) for index in range(len(rows))])


def read_references(
    path: str, scorer: Scorer, labels_are_numbers: bool = False, columns: Columns | None = None
) -> list[Record]:
    """The rows of a user's file, each with an id. Any file that `manyturn evaluate --references` takes will do.

    Args:
        path: The file.
        scorer: Says which column is needed.
        labels_are_numbers: The predictions are label ids or multi-hot rows, so the file's numbers stay numbers.
        columns: The headings that the user has named for a file of utterances.
    """
    column, columns = scorer.columns[0], columns or Columns()
    is_one_json = Path(path).suffix.lower() in JSON_SUFFIXES and Path(path).exists()
    is_table = column in _UTTERANCE_COLUMNS and not is_one_json
    records = [] if is_table else read_records(path)
    if is_table or (column in _UTTERANCE_COLUMNS and not labels_are_numbers and _are_utterances(records, columns)):
        file = read_utterance_file(path, columns, split="test")
        if column == "intents" and file.lacks_intents:
            raise ManyturnError(f"{path}: no row has 'intents' to score by; {NAMING_HINT}")
        for remark in file.choices:
            print(remark, file=sys.stderr)
        records = records if len(records) == len(file.rows) and not columns.id else []  # they may have a dialog_id
        rows = [(place, dict(row)) for place, row in zip(file.places, file.rows)]
    elif column == "utterances" and any("messages" in record for _, record in records):
        from manyturn.modeling.chats.reading import read_dialogs

        rows = [(path, dict(row)) for row in read_dialogs(path)]
    else:
        rows = records = _listed(records, column)
        if column == "state" and _need_the_dialog_reader(records):
            return _annotated_dialogs(records)
    if not rows:
        raise ManyturnError(f"{path}: no references")
    ids = record_ids(records or rows) or range(len(rows))
    for place, row in rows:
        if column not in row and "reference" not in row:
            raise ManyturnError(f"{place}: no key {column!r} or 'reference'; it has {', '.join(row)}")
    return [{column: row.get("reference"), **row, ID: name} for name, (_, row) in zip(ids, rows)]


def by_reference_id(file: PredictionFile, references: Any) -> dict[str, Any]:
    """A `file`'s predictions under the ids of the `references`, which are a list or a dataset.

    Raises:
        ManyturnError: If its rows could be paired with the wrong references.
    """
    if file.has_ids and not file.texts:
        return file.by_id
    ids = [normalize_id(name) for name in _column(references, ID)]
    reference_of = {name: name for name in file.by_id}
    if not file.has_ids:
        if not any(ids == [str(first + index) for index in range(len(ids))] for first in (0, 1)):
            raise ManyturnError(f"its records have no id, and the references do; the first there is {ids[0]!r}")
        if len(file.by_id) != len(ids):
            raise ManyturnError(f"{len(file.by_id)} predictions without ids for {len(ids)} references")
        reference_of = dict(zip(file.by_id, ids))
    texts = dict(zip(ids, _column(references, "text")))
    for name, answered in file.texts.items():
        text = texts.get(reference_of[name])
        if isinstance(text, str) and not _is_same_utterance(answered, text):
            raise ManyturnError(
                f"row {name} answers {answered!r}, but that reference is {text!r}; "
                "make the predictions from the same file as the references"
            )
    return {reference_of[name]: prediction for name, prediction in file.by_id.items()}


def as_read_for(file: PredictionFile, references: list[Record]) -> list[Record]:
    """A user's `references`, with their intents as `manyturn evaluate` reads them for the model behind `file`."""
    if not all(_are_names(row["intents"]) for row in references):
        return references
    rules = file.rules or LabelRules.of_model(_predicted_names(file))
    read = rules.applied(references)
    if emptied := [row["intents"][0] for row, now in zip(references, read) if row["intents"] and not now["intents"]]:
        print(f"Note: {emptied[0]!r} is scored as no intent ({len(emptied):,} such rows)", file=sys.stderr)
    return read


def _are_names(labels: object) -> bool:
    return isinstance(labels, list) and all(isinstance(label, str) for label in labels)


def _predicted_names(file: PredictionFile) -> set[str]:
    rows = (row.get("intents") if isinstance(row, dict) else row for row in file.by_id.values())
    items = (item for row in rows if isinstance(row, list) for item in row)
    labels = (item.get("label") if isinstance(item, dict) else item for item in items)
    return {label for label in labels if isinstance(label, str)}


def _column(references: Any, name: str) -> list[Any]:
    if isinstance(references, list):
        return [row.get(name) for row in references]
    return references[name][:] if name in references.column_names else []


def _is_same_utterance(answered: str, reference: str) -> bool:
    """`predict` leaves slot marks in the text, where the references' reader takes them out."""
    return "](" in answered or name_key(reference) == name_key(answered)


def _are_utterances(records: list[tuple[str, Record]], columns: Columns) -> bool:
    keys = {key for _, record in records for key in record}
    return "reference" not in keys and ("rasa_nlu_data" in keys or "text" in columns.fields(keys).values())


def _need_the_dialog_reader(records: list[tuple[str, Record]]) -> bool:
    """Whether these are a user's annotated dialogues in another form than a dataset's rows."""
    first = records[0][1] if records else {}
    if "user" in first and "system" in first:
        is_one_turn, has_id = isinstance(first["user"], str), bool(id_key(first))
        return (is_one_turn and has_id) or (not is_one_turn and not has_id)
    return "turns" in first and "state" not in first


def _annotated_dialogs(records: list[tuple[str, Record]]) -> list[Record]:
    """The states in a user's dialogues that are written turn by turn."""
    from manyturn.loaders.own_formats import written_dialogs

    return [
        {ID: dialog.dialog_id, "state": [exchange.state for exchange in dialog.exchanges]}
        for dialog in written_dialogs(records)
    ]


def _listed(records: list[tuple[str, Record]], column: str) -> list[tuple[str, Record]]:
    """One object from id to reference, the form of a leaderboard's predictions, as records."""
    if len(records) != 1:
        return records
    place, content = records[0]
    if id_key(content) or column in content or "reference" in content:
        return records
    if not all(isinstance(reference, list) for reference in content.values()):
        return records
    return [(f"{place}, {name}", {ID: name, "reference": reference}) for name, reference in content.items()]
