"""`manyturn predict`."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located
from manyturn.files import JSON_SUFFIXES, numbered_lines, read_records, read_text
from manyturn.nlu import rasa
from manyturn.nlu.slots import unmark
from manyturn.nlu.utterances import UnreadableTextError, field_named, table_records
from manyturn.scripts.model import add_model_options, open_pipeline
from manyturn.states import name_key
from manyturn.writing import OutputKind, check_output, write_json_lines

Record = dict[str, Any]

_KEPT_KEYS = ("id", "dialog_id", "text")
# An answer can look just like a reference, so each line says that it is one.
_SIGNED = "predicted_by"
_ANSWERS = OutputKind("answers from manyturn predict", lambda line: _SIGNED in line)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder or a Hub id")
    add_model_options(parser, skip=("actions",))
    parser.add_argument(
        "file", help="JSON Lines with `text` or `messages`, a table with a text column, or one text a line"
    )
    parser.add_argument("--output", metavar="FILE", help="write the JSON Lines here instead of printing them")


def run(args: argparse.Namespace) -> None:
    """Answer each input of `args.file`, and give the answers as JSON Lines under the inputs' ids."""
    check_output(args.output, _ANSWERS, inputs=[args.file])
    records = read_inputs(args.file)
    model = open_pipeline(args.model, args)
    name = Path(args.model).resolve().name if Path(args.model).is_dir() else args.model  # a path may be private
    inputs = []
    for place, record in records:
        with located(place):
            inputs.append(model.preprocess(_model_input(record, is_chat=model.task != "multi-label-nlu")))
    try:
        answers = model(inputs)
    except UnreadableTextError as error:
        place = next((place for place, record in records if record.get("text") == error.text), args.file)
        raise ManyturnError(f"{place}: {error}") from None
    except ManyturnError as error:
        raise ManyturnError(f"{args.file}: {error}") from None
    lines = [
        {"id": position, **{key: record[key] for key in _KEPT_KEYS if key in record}, **answer, _SIGNED: name}
        for position, ((_, record), answer) in enumerate(zip(records, answers))
    ]
    if args.output:
        write_json_lines(args.output, lines)
    else:
        sys.stdout.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def read_inputs(path: str) -> list[tuple[str, Record]]:
    """`(location, input)` pairs, where an input has a `text` or `messages`, and any `id` and `dialog_id`.

    Args:
        path: JSON, JSON Lines, Rasa's YAML, a table, or one text a line.
    """
    suffix = Path(path).suffix.lower()
    records: list[tuple[str, Record]]
    if suffix in JSON_SUFFIXES:
        records = rasa.unwrapped(read_records(path))
    elif suffix in rasa.YAML_SUFFIXES:
        records = rasa.yaml_records(path)
    elif suffix in (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers"):
        records = table_records(path)
    else:
        lines = list(numbered_lines(read_text(path)))
        if not lines:
            raise ManyturnError(f"{path}: the file is empty")
        if _is_header(lines[0][1]):  # Excel saves a table with tabs as ".txt"
            records = table_records(path)
        else:
            records = [(f"{path}, line {number}", {"text": line}) for number, line in lines]
    # Only a labelled file has slot marks. In any other, brackets are the user's own.
    is_labelled = any(field_named(key) == "intents" for key in {key for _, record in records for key in record})
    inputs = []
    for place, record in records:
        with located(place):
            inputs.append((place, _with_usual_keys(record, is_labelled)))
    return inputs


def _is_header(line: str) -> bool:
    fields = [field_named(cell) for cell in re.split(r"[,;|\t]", line)]
    return "text" in fields and ("\t" in line or None not in fields)


def _with_usual_keys(record: Record, is_labelled: bool) -> Record:
    usual: Record = {}
    for key, value in record.items():
        if name_key(key) in ("dialogid", "dialogueid"):
            key = "dialog_id"
        elif field_named(key) in ("id", "text") and not isinstance(value, list):
            key = str(field_named(key))
        elif name_key(key) == "messages":
            key = "messages"
        if usual.setdefault(key, value) != value and key in _KEPT_KEYS:
            raise ManyturnError(f"two keys could hold the {key}")
    if is_labelled and isinstance(usual.get("text"), str):
        usual["text"] = unmark(usual["text"])[0]
    return usual


def _model_input(record: Record, is_chat: bool) -> object:
    if is_chat and "messages" in record:
        return record["messages"]
    if "text" not in record:
        raise ManyturnError(f"no key {'messages' if is_chat else 'text'!r}; it has {', '.join(record)}")
    return [{"role": "user", "content": record["text"]}] if is_chat else record["text"]
