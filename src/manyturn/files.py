"""Reading users' files, with errors that name the file and the line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, wrong_type

MAX_FILE_BYTES = 2**30


def read_text(path: str | Path) -> str:
    """Read UTF-8, dropping a byte-order mark and turning every line ending into a newline."""
    path = Path(path)
    if not path.exists() or path.is_dir():
        raise ManyturnError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ManyturnError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ManyturnError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1 as an editor shows them."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def read_json(path: str | Path) -> Any:
    return _parse_json(read_text(path), path)


def read_records(path: str | Path) -> list[tuple[str, dict[str, Any]]]:
    """The objects in JSON Lines, a JSON list or a lone JSON object, each after its place for use in errors."""
    text = read_text(path).rstrip()
    lines = list(numbered_lines(text))
    if not lines:
        raise ManyturnError(f"{path}: the file is empty")
    if lines[0][1].lstrip().startswith("{") and lines[0][1].rstrip().endswith("}"):
        records = [(f"{path}, line {number}", _parse_json(line, path, number)) for number, line in lines]
    elif isinstance(content := _parse_json(text, path), list):
        records = [(f"{path}, item {number}", item) for number, item in enumerate(content, 1)]
    else:
        records = [(str(path), content)]
    for place, record in records:
        if not isinstance(record, dict):
            raise ManyturnError(f"{place}: {wrong_type('a JSON object', record)}")
    return records


def _parse_json(text: str, path: str | Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        raise ManyturnError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise ManyturnError(f"{path}, from line {first_line}: {error}") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise ValueError(f"the key {next(a for a, b in zip(keys, keys[1:]) if a == b)!r} appears twice")  # noqa: RUF007
    return mapping
