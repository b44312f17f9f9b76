"""Writing files without losing any: whole or not at all, and never over a file of another kind."""

import contextlib
import json
import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from manyturn.errors import ManyturnError

# How Python, Rust (safetensors, tokenizers) and torch word a write for which there is no room.
_NO_ROOM = re.compile(r"No space left|quota exceeded|File too large|failed writing file|unexpected pos \d+")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


@dataclass(frozen=True)
class OutputKind:
    """What a command writes as JSON Lines, and so may replace.

    Attributes:
        name: What such a file holds, for messages, such as "predictions".
        is_own: Whether a line's object is one that the command could have written. It should be strict, as a false
            no costs the user a moment, and a false yes costs a file.
    """

    name: str
    is_own: Callable[[dict[str, Any]], bool]


def check_output(path: str | Path | None, kind: OutputKind | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written or whose content must not be lost.

    Args:
        path: Where the command will write. None, for an output that was not asked for, passes.
        kind: What an existing file must hold to be replaced. With None, only an empty file is.
        inputs: Files that the command reads, which are refused whatever they hold. Any None is skipped.

    Raises:
        ManyturnError: If the command must not or cannot write there.
    """
    if path is None or _is_stream(Path(path)):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir() or str(path).endswith(os.sep):
        raise ManyturnError(f"{path} is a folder; name a file to write")
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise ManyturnError(f"cannot write {path}: {folder} is a file")
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise ManyturnError(f"cannot write {path}: permission denied")
    if target.exists():
        _check_replaceable(path, target, kind, inputs)
    if kind and Path(path).suffix.lower() in _TABLE_SUFFIXES:
        raise ManyturnError(f"{path}: {kind.name} are written as JSON Lines, and not as a table; name a .jsonl file")


def _check_replaceable(
    path: str | Path, target: Path, kind: OutputKind | None, inputs: Iterable[str | Path | None]
) -> None:
    if any(source and Path(source).exists() and target.samefile(source) for source in inputs):
        raise ManyturnError(f"{path} is an input of this command; choose another name for the output")
    if target.stat().st_size and not (kind and _holds_only(target, kind)):
        content = f" and is not a file of {kind.name}" if kind else ""
        raise ManyturnError(f"{path} exists{content}; choose another name, or delete it first")


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8, making any missing folders. A failure leaves an earlier file as it was.

    A link, a pipe or a device is written through, and a file that exists keeps its mode.

    Args:
        path: Where to write.
        text: The whole content.

    Raises:
        ManyturnError: If the text is not valid Unicode, or the system refuses, as when the disk is full.
    """
    content = b"".join(_encoded(path, [text]))
    with _reporting(path):
        _write(Path(path), [content])


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    """As `write_text`, for lines that take long to make and are never all held. A pipe gets them as they come.

    Args:
        path: Where to write.
        lines: Each with its newline.
    """
    with _reporting(path):
        if _is_stream(Path(path)):
            return _write(Path(path), _encoded(path, lines))
        # Until the last line they are in a file with no name, so that even a killed process leaves nothing behind.
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
        with tempfile.TemporaryFile(dir=folder) as waiting:
            waiting.writelines(_encoded(path, lines))
            waiting.seek(0)
            _write(Path(path), waiting)


def write_json(path: str | Path, content: object) -> None:
    """Write one indented JSON value, as `write_text` does.

    Args:
        path: Where to write.
        content: Anything that `json` can write.
    """
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def write_json_lines(path: str | Path, records: Iterable[Mapping[Any, object]]) -> None:
    """Write one JSON object a line, as `write_text` does.

    Args:
        path: Where to write.
        records: The objects.
    """
    write_text(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


@contextlib.contextmanager
def reporting_full_disk(folder: str | Path) -> Iterator[None]:
    """Turn the many errors that libraries raise for a full disk into one line.

    Args:
        folder: Where the code inside writes.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, ManyturnError) or not _NO_ROOM.search(str(error)):
            raise
        raise ManyturnError(f"no room to write in {folder}; free some space and repeat the command") from None


def describe_surrogate(error: UnicodeEncodeError) -> str:
    """Say why text could not become UTF-8.

    Args:
        error: What encoding it raised.

    Returns:
        A phrase that shows the character, and the text before it.
    """
    before = error.object[max(0, error.start - 20) : error.start]
    return f"{error.object[error.start]!a}, after {before!a}, is half of a character (a lone surrogate)"


@contextlib.contextmanager
def _reporting(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which is no fault
        raise
    except OSError as error:
        raise ManyturnError(f"cannot write {path}: {error.strerror or error}") from None


def _encoded(path: str | Path, pieces: Iterable[str]) -> Iterator[bytes]:
    line = 1
    for text in pieces:
        try:
            yield text.encode("utf-8")
        except UnicodeEncodeError as error:
            line += text.count("\n", 0, error.start)
            raise ManyturnError(f"cannot write {path}, line {line}: {describe_surrogate(error)}") from None
        line += text.count("\n")


def _write(path: Path, content: Iterable[bytes]) -> None:
    if stream := _standard_stream(path):
        stream.flush()
        with open(stream.fileno(), "wb", closefd=False) as file:
            file.writelines(content)
    elif _is_stream(path):
        with path.open("wb") as file:
            file.writelines(content)
    else:
        _replace(Path(os.path.realpath(path)), content)


def _replace(target: Path, content: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    earlier = target.stat() if target.exists() else None
    partial = target.with_name(f".manyturn-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if earlier:  # first, so that private content is never open to others
                shutil.copymode(target, partial)
                with contextlib.suppress(PermissionError, AttributeError):  # few may, and Windows has no owners
                    os.chown(partial, earlier.st_uid, earlier.st_gid)
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
        if earlier and earlier.st_nlink > 1:  # a new file would leave its other names with the old content
            _overwrite(target, partial)
        else:
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _overwrite(target: Path, source: Path) -> None:
    """What makes the file longer is written first, so that a full disk is met before any old content is lost."""
    earlier_size = target.stat().st_size
    try:
        with source.open("rb") as new, target.open("ab") as file:
            new.seek(earlier_size)
            shutil.copyfileobj(new, file)
    except OSError:
        os.truncate(target, earlier_size)
        raise
    with source.open("rb") as new, target.open("r+b") as file:
        shutil.copyfileobj(new, file)
        file.truncate()


def _standard_stream(path: Path) -> TextIO | None:
    """The stream that a name like `/dev/stdout` stands for, even when the shell has sent it to a file."""
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(OSError):
            if stream and os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device() or _standard_stream(path) is not None


def _holds_only(path: Path, kind: OutputKind) -> bool:
    try:
        with path.open(encoding="utf-8") as lines:
            records = (json.loads(line) for line in lines if line.strip())
            return all(isinstance(record, dict) and kind.is_own(record) for record in records)
    except (ValueError, RecursionError):
        return False
