"""Prediction files: JSON Lines with an id and a `prediction`, or one JSON object keyed by id, as on leaderboards."""

import json
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.ids import ID, normalize_id
from manyturn.writing import OutputKind, write_text


def record_id(record: dict[str, Any]) -> Any:
    return record.get(ID, record.get("id"))


def read_predictions(path: str | Path) -> dict[str, Any]:
    """Predictions by id. Records without ids are numbered from 0."""
    records = read_records(path)
    if len(records) == 1 and record_id(records[0][1]) is None and "prediction" not in records[0][1]:
        return records[0][1]
    predictions = {}
    for index, (place, record) in enumerate(records):
        if "prediction" not in record:
            raise ManyturnError(f"{place}: no key 'prediction'; it has {', '.join(record)}")
        if (record_id(record) is None) != (record_id(records[0][1]) is None):
            raise ManyturnError(f"{place}: some records have an id and some have none")
        name = normalize_id(index if record_id(record) is None else record_id(record))
        if name in predictions:
            raise ManyturnError(f"{place}: the id {name!r} appears twice")
        predictions[name] = record["prediction"]
    return predictions


def write_predictions(path: str | Path, rows: list[dict[str, Any]], predictions: list[Any]) -> None:
    """A name ending in `.json` gets the leaderboard's form, and any other JSON Lines."""
    key = ID if ID in rows[0] else "id"
    by_id = {
        row.get(ID, row.get("id", index)): prediction for index, (row, prediction) in enumerate(zip(rows, predictions))
    }
    records = (
        [by_id] if Path(path).suffix == ".json" else [{key: name, "prediction": one} for name, one in by_id.items()]
    )
    write_text(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def _is_prediction_line(record: dict[str, Any]) -> bool:
    if record.keys() in ({ID, "prediction"}, {"id", "prediction"}):
        return True
    # The leaderboard's form. Ids have digits, which the keys of an ontology or a config seldom all do.
    return all(any(map(str.isdigit, name)) and _is_prediction(value) for name, value in record.items())


def _is_prediction(value: object) -> bool:
    if isinstance(value, dict):
        return value.keys() == {"intents", "slots"} and all(isinstance(one, dict) for one in value["intents"])
    return isinstance(value, list) and all(
        isinstance(turn, str) or (isinstance(turn, dict) and ("response" in turn or "state" in turn)) for turn in value
    )


PREDICTIONS = OutputKind("predictions", _is_prediction_line)
