"""`manyturn predict`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located
from manyturn.files import numbered_lines, read_records, read_text
from manyturn.scripts import arguments
from manyturn.scripts.model import add_model_options, open_pipeline
from manyturn.writing import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a run folder or a Hub id")
    add_model_options(parser)
    parser.add_argument(
        "file", help="JSON Lines with `text` or `messages`, a CSV with a text column, or one text a line"
    )
    parser.add_argument("--output", metavar="FILE", help="write the JSON Lines here instead of printing them")


def run(args: argparse.Namespace) -> None:
    arguments.refuse_overwriting(args.output, args.file)
    records = _read(args.file)
    model = open_pipeline(args.model, args)
    is_chat = model.task == "dialog-response"
    inputs = []
    for place, record in records:
        with located(place):
            if "text" not in record and not (is_chat and "messages" in record):
                raise ManyturnError(f"no key {'messages' if is_chat else 'text'!r}; it has {', '.join(record)}")
            chat = record.get("messages", [{"role": "user", "content": record.get("text")}])
            inputs.append(model.preprocess(chat if is_chat else record["text"]))
    with located(args.file):
        answers = model(inputs) if inputs else []
    lines = "".join(
        json.dumps({**({"id": index} | _kept(record)), **answer}, ensure_ascii=False) + "\n"
        for index, ((_, record), answer) in enumerate(zip(records, answers))
    )
    write_text(args.output, lines) if args.output else sys.stdout.write(lines)


def _kept(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in ("id", "dialog_id", "text") if key in record}


def _read(path: str) -> list[tuple[str, dict[str, Any]]]:
    from manyturn.nlu.utterances import JSON_SUFFIXES, TEXT_HEADINGS, unmark
    from manyturn.tables import read_table

    suffix = Path(path).suffix.lower()
    if suffix in JSON_SUFFIXES:
        return read_records(path)
    if suffix in (".csv", ".tsv"):
        records = []
        for place, row in read_table(path, {"text": TEXT_HEADINGS}):
            with located(place):
                records.append((place, {"text": unmark(row["text"])[0]}))
        return records
    return [(f"{path}, line {number}", {"text": line}) for number, line in numbered_lines(read_text(path))]
