"""Reading users' files, with errors that name the file and the line."""

import io
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, wrong_type

MAX_FILE_BYTES = 2**30
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BLOCK_BYTES = 2**20

# What another script, or damaged UTF-8, looks like when it is read as Western European.
_MISREAD = re.compile(r"[^\x00-\x7f]{4}|Ã[\xa1-\xbf]|â€")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CODE_BLOCK = re.compile(r"\s*```\w*\n")
_OBJECT_PER_LINE = re.compile(r"\s*\{.*\}[^\S\n]*(\n|$)")


def read_text(path: str | Path) -> str:
    """The text of a file in UTF-8, in UTF-16 or UTF-32 with a byte-order mark, or in Windows' Western encoding.

    Args:
        path: The file.

    Returns:
        Its text, without a byte-order mark and with every line ending as a newline.
    """
    return _decode(checked_file(path).read_bytes(), path)


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of what `read_text` gives, without holding them all, and without a code fence around them.

    Args:
        path: The file.

    Returns:
        Each line with its newline.
    """
    return itertools.chain.from_iterable(map(io.StringIO, _blocks(path)))


def _blocks(path: str | Path) -> Iterator[str]:
    """A file's text in pieces that end with a line."""
    with checked_file(path).open("rb") as file:
        line = 1
        while block := file.read(_BLOCK_BYTES):
            # UTF-16 and UTF-32, which are full of zeros, cannot be cut after a newline's byte.
            block += file.read(MAX_FILE_BYTES) if b"\0" in block else file.readline(MAX_FILE_BYTES)
            text = _decode(block, path, line)
            if line == 1 and not file.peek(1):
                text = without_code_fence(text)
            line += text.count("\n")
            yield text


def checked_file(path: str | Path) -> Path:
    """`path`, if it is a file within the limit of size."""
    path = Path(path)
    if not path.exists() or path.is_dir():
        raise ManyturnError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ManyturnError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return path


def split_part(name: str | Path) -> tuple[str, str | None]:
    """The file and the part of it in a name like `book.xlsx#Sheet2`. A `#` in a file's own name stays there."""
    name = str(name)
    if "#" not in name or os.path.exists(name):
        return name, None
    cuts = [index for index, character in enumerate(name) if character == "#"]
    cut = next((index for index in cuts if os.path.exists(name[:index])), cuts[-1])
    return name[:cut], name[cut + 1 :]


def _decode(content: bytes, path: str | Path, first_line: int = 1) -> str:
    from charset_normalizer import from_bytes

    # With an empty sample, the first encoding that fits the whole file wins. Otherwise the library weighs how
    # usual the text looks, and takes UTF-8 with a few symbols in it for something else.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise ManyturnError(f"{path}: not text in a known encoding; save the file as UTF-8")
    text = str(match)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        raise ManyturnError(f"{path}, line {line}: a NUL character, which text never has; save the file as UTF-8")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if match.encoding == "cp1252" and (misread := _MISREAD.search(text)):
        line = text.count("\n", 0, misread.start()) + first_line
        raise ManyturnError(f"{path}, line {line}: neither UTF-8 nor Western European text; save the file as UTF-8")
    return text.removeprefix("\ufeff")


def without_code_fence(text: str) -> str:
    """The text without the backticks around a code block that was pasted whole. Its lines keep their numbers."""
    opening = _CODE_BLOCK.match(text)
    if opening is None:
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """`(number, line)` pairs for the lines that are not blank, numbered from 1 as an editor shows them."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def read_json(path: str | Path) -> Any:
    """The one JSON value in a file. A key that an object has twice is an error.

    Args:
        path: The file.
    """
    return parse_json(without_code_fence(read_text(path)), path)


def read_records(path: str | Path) -> list[tuple[str, dict[str, Any]]]:
    """The objects in JSON Lines, in a JSON list, or a lone JSON object.

    Args:
        path: The file.

    Returns:
        `(location, object)` pairs. A location, such as "a.jsonl, line 3", is for use in errors.
    """
    return list(stream_records(path))


def stream_records(path: str | Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """What `read_records` gives, one pair at a time. JSON Lines are never held whole.

    Args:
        path: The file.
    """
    blocks, start = _blocks(path), ""
    for block in blocks:
        start += block
        if block.strip():
            break
    else:
        raise ManyturnError(f"{path}: the file is empty")
    records: Iterable[tuple[str, object]]
    if _OBJECT_PER_LINE.match(start):
        lines = itertools.chain.from_iterable(map(io.StringIO, itertools.chain([start], blocks)))
        records = (
            (f"{path}, line {number}", parse_json(text, path, number))
            for number, line in enumerate(lines, 1)
            if (text := line.rstrip())
        )
    elif isinstance(content := parse_json("".join([start, *blocks]).rstrip(), path), list):
        records = ((f"{path}, item {number}", item) for number, item in enumerate(content, 1))
    else:
        records = [(str(path), content)]
    for place, record in records:
        if not isinstance(record, dict):
            raise ManyturnError(f"{place}: {wrong_type('a JSON object', record)}")
        yield place, record


def parse_json(text: str, path: str | Path, first_line: int = 1) -> Any:
    """The JSON value in a text. A repeated key, or half of a character, is an error.

    Args:
        text: The JSON.
        path: Where it came from, for errors.
        first_line: The line there on which it starts.
    """
    try:
        content = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line, remedy = first_line + error.lineno - 1, _remedy(text[error.pos :])
        raise ManyturnError(f"{path}, line {line}: not valid JSON ({error.msg}){remedy}") from None
    except (ValueError, RecursionError) as error:
        raise ManyturnError(f"{path}, from line {first_line}: {error}") from None
    # JSON can spell half of a character, as when a message was cut in an emoji. No tokenizer takes that.
    if _SURROGATE_ESCAPE.search(text) and (half := _SURROGATE.search(json.dumps(content, ensure_ascii=False))):
        before = half.string[max(half.start() - 20, 0) : half.start()]
        place = f"{path}, line {first_line}" if "\n" not in text else path
        raise ManyturnError(f"{place}: {half[0]!a}, after {before!a}, is half of a character (a lone surrogate)")
    return content


def _remedy(rest: str) -> str:
    """Advice for the usual mistakes, from the `rest` of a text that stops being JSON there."""
    if rest.startswith("{"):
        return "; put each object on one line, or all of them in one list"
    if rest.startswith(("'", "True", "False", "None")):
        return "; that is how Python prints, so write it with json.dumps"
    return ""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated!r} appears twice")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)
