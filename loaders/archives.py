"""Reading a large JSON file, zipped or not."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from manyturn.errors import ManyturnError
from manyturn.files import MAX_FILE_BYTES, read_text
from manyturn.garbage import collection_paused


class Member(NamedTuple):
    """A file on disk or, with a `name`, one inside the zip at `path`."""

    path: Path
    name: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else str(self.path)

    @property
    def stem(self) -> str:
        """The file's name in lower case, up to its first full stop."""
        return PurePosixPath(self.name or self.path.name).name.lower().partition(".")[0]

    def read_text(self) -> str:
        """The file's text."""
        if self.name is None:
            return read_text(self.path)
        with _opened(self.path) as archive:
            if archive.getinfo(self.name).file_size > MAX_FILE_BYTES:
                raise ManyturnError(f"{self}: unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB")
            return archive.read(self.name).decode("utf-8-sig")

    def read_json(self) -> Any:
        """The file's content. Unlike a user's small file, it is not checked for repeated keys, which is slow."""
        text = self.read_text()
        try:
            with collection_paused():
                return json.loads(text)
        except json.JSONDecodeError as error:
            raise ManyturnError(f"{self}, line {error.lineno}: not valid JSON ({error.msg})") from None


def members(path: Path) -> list[Member]:
    """The files in a zip, less the hidden ones. Any other file is its own only member."""
    if path.suffix.lower() != ".zip":
        return [Member(path)]
    with _opened(path) as archive:
        names = [info.filename for info in archive.infolist() if not info.is_dir()]
    return [Member(path, name) for name in names if not PurePosixPath(name).name.startswith(".")]


def read_content(path: Path, stem: str = "data") -> Any:
    """The content of a JSON file, or of a zip's file called `stem` or else its only JSON file."""
    files = members(path)
    if len(files) != 1:
        named = [file for file in files if file.stem == stem]
        files = named or [file for file in files if str(file.name).lower().endswith(".json")]
    if len(files) != 1:
        raise ManyturnError(f"{path}: expected one JSON file or a {stem}.json inside, found {len(files)}")
    return files[0].read_json()


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, UnicodeDecodeError) as error:
        raise ManyturnError(f"{path}: cannot be read ({error})") from None
