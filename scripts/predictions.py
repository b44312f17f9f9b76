"""Prediction files: JSON Lines with an id and a `prediction`, or one JSON object keyed by id, as on leaderboards."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located
from manyturn.files import read_records
from manyturn.ids import ID, id_key, normalize_id
from manyturn.nlu.label_rules import RULES_KEY, LabelRules
from manyturn.writing import OutputKind, write_json_lines

Record = dict[str, Any]
_OTHER_ID_KEY = re.compile(r"(?i:(?:.*[ _-])?(?:idx?|guid|uu?id))|.*[a-z]I[dD]")
_ABOUT = {"text", RULES_KEY}  # what evaluate says of an utterance beside its prediction
_RECORDED_TURN_KEYS = {"user", "system", "text", "utterance", "content"}  # which mark a turn as data


@dataclass
class PredictionFile:
    """What a file of predictions holds.

    Attributes:
        by_id: The predictions. Records without ids are numbered from 0.
        has_ids: Whether the file gave the ids.
        texts: By id, the utterance that a record says it answers, where it does.
        rules: How its model reads the intents of references, if it says.
    """

    by_id: dict[str, Any]
    has_ids: bool = True
    texts: dict[str, str] = field(default_factory=dict)
    rules: LabelRules | None = None

    def add(self, name: str, prediction: object, record: Record) -> None:
        """Keep the `prediction` with the id `name`, and what it or its `record` says of itself."""
        self.by_id[name] = prediction
        said = record | prediction if isinstance(prediction, dict) and "intents" in prediction else record
        if isinstance(said.get("text"), str):
            self.texts[name] = said["text"]
        if self.rules is None and RULES_KEY in said:
            self.rules = LabelRules.from_stated(said[RULES_KEY])


def record_ids(records: Sequence[tuple[str, Record]]) -> list[object] | None:
    """The id of each record, or None if they have none.

    Args:
        records: `(location, record)` pairs. Without a usual key for the id, one such as `example_id` serves, if its
            values are all different.
    """
    keys = [id_key(record) for _, record in records]
    ids = [record[key] if key else None for key, (_, record) in zip(keys, records)]
    if all(name is None for name in ids):
        return _ids_under_another_key([record for _, record in records])
    seen = set()
    for name, (place, _) in zip(ids, records):
        if name is None:
            raise ManyturnError(f"{place}: some records have an id and some have none")
        if normalize_id(name) in seen:
            raise ManyturnError(
                f"{place}: the id {normalize_id(name)!r} appears twice; a dialogue's turns go in one record"
            )
        seen.add(normalize_id(name))
    return ids


def _ids_under_another_key(records: list[Record]) -> list[object] | None:
    for key in sorted(filter(_OTHER_ID_KEY.fullmatch, records[0])):
        ids: list[object] = [record.get(key) for record in records]
        if None not in ids and len(set(map(normalize_id, ids))) == len(ids):
            return ids
    return None


def read_prediction_file(path: str | Path, answer_key: str | None = None) -> PredictionFile:
    """Read a file of predictions, or the output of `manyturn predict`.

    Args:
        path: JSON or JSON Lines.
        answer_key: The key that holds the prediction in a record without `prediction`, such as `intents`.
    """
    if Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise ManyturnError(
            f"{path}: predictions are read from JSON or JSON Lines, with an id and a 'prediction' on each line; "
            "pandas writes that with to_json(orient='records', lines=True)"
        )
    records = read_records(path)
    if not records:
        raise ManyturnError(f"{path}: no predictions")
    keys = ["prediction", answer_key] if answer_key else ["prediction"]
    first = records[0][1]
    if len(records) == 1 and not id_key(first) and first.keys().isdisjoint(keys):
        file = PredictionFile({})
        for name, prediction in first.items():
            with located(f"{path}, {name}"):
                file.add(name, prediction, {})
        return file
    ids = record_ids(records)
    file = PredictionFile({}, has_ids=ids is not None)
    for name, (place, record) in zip(map(normalize_id, ids or range(len(records))), records):
        key = next((key for key in keys if key in record), None)
        if key is None:
            raise ManyturnError(f"{place}: no key {' or '.join(map(repr, keys))}; it has {', '.join(record)}")
        with located(place):
            file.add(name, record[key], record)
    return file


def read_predictions(path: str | Path) -> dict[str, Any]:
    """The predictions in the file at `path`, by id. Records without ids are numbered from 0."""
    return read_prediction_file(path).by_id


def write_predictions(
    path: str | Path,
    rows: Sequence[Mapping[str, Any]],
    predictions: Sequence[Any],
    about: Sequence[Record] | None = None,
) -> None:
    """Save predictions under their rows' ids.

    Args:
        path: A name ending in `.json` gets the leaderboard's form, and any other JSON Lines.
        rows: What was predicted. A row without a `dialog_id` or an `id` is known by its position.
        predictions: One for each row.
        about: Further keys for each row's line. In the leaderboard's form they join the prediction's own.
    """
    key = ID if ID in rows[0] else "id"
    ids = [row.get(key, index) for index, row in enumerate(rows)]
    if len(set(map(normalize_id, ids))) < len(ids):
        raise ManyturnError(f"cannot write {path}: several rows have the same {key}")
    if Path(path).suffix == ".json":
        merged = [more | one for more, one in zip(about, predictions)] if about else predictions
        write_json_lines(path, [dict(zip(ids, merged))])
    else:
        lines = zip(ids, about or [{}] * len(ids), predictions)
        write_json_lines(path, ({key: name, **more, "prediction": one} for name, more, one in lines))


def _is_saved_prediction(record: Record) -> bool:
    if record.keys() in ({ID, "prediction"}, {"id", "prediction"}):
        return True
    if record.keys() - _ABOUT == {"id", "prediction"}:
        return _is_labelled_by_a_model(record["prediction"])
    # The leaderboard's form. Ids have digits, which the keys of an ontology or a config seldom all do.
    has_numbered_ids = all(re.search(r"\d", name) for name in record)
    values = list(record.values())
    if not any(values):
        return False
    if all(map(_is_labelled_by_a_model, values)):
        return has_numbered_ids
    if not all(isinstance(value, list) for value in values):
        return False
    turns = [turn for value in values for turn in value]
    if all(isinstance(turn, str) for turn in turns):
        return has_numbered_ids
    return all(map(_is_predicted_turn, turns))


def _is_labelled_by_a_model(value: object) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("intents"), list):
        return False
    if value.keys() - _ABOUT != {"intents", "slots"}:
        return False
    return all(isinstance(intent, dict) for intent in value["intents"])  # a model gives each its score


def _is_predicted_turn(turn: object) -> bool:
    if not isinstance(turn, dict):
        return False
    is_flat_state = all("-" in slot and isinstance(value, str) for slot, value in turn.items())
    return is_flat_state or (("response" in turn or "state" in turn) and turn.keys().isdisjoint(_RECORDED_TURN_KEYS))


PREDICTIONS = OutputKind("predictions", _is_saved_prediction)
