"""Reading a large JSON file, zipped or not."""

import io
import json
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from manyturn.errors import ManyturnError, located
from manyturn.files import MAX_FILE_BYTES, read_text
from manyturn.garbage import collection_paused


def read_content(path: Path, stem: str = "data") -> Any:
    text = read_member(path, stem, required=True) if path.suffix.lower() == ".zip" else read_text(path)
    try:
        with collection_paused():
            return json.loads(text or "")
    except json.JSONDecodeError as error:
        raise ManyturnError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None


def read_member(path: Path, stem: str, required: bool = False) -> str | None:
    """The zip's file of that name; if it is required, failing that, its only JSON file."""
    with located(path):
        try:
            with zipfile.ZipFile(path) as archive:
                members = [one for one in archive.infolist() if not PurePosixPath(one.filename).name.startswith(".")]
                named = [
                    one for one in members if PurePosixPath(one.filename).stem.lower() == stem and not one.is_dir()
                ]
                if required:
                    named = named or [one for one in members if one.filename.lower().endswith(".json")]
                    if len(named) != 1:
                        raise ManyturnError(f"expected one JSON file or a {stem}.json inside, found {len(named)}")
                if named and named[0].file_size > MAX_FILE_BYTES:
                    raise ManyturnError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB")
                return io.TextIOWrapper(archive.open(named[0]), encoding="utf-8-sig").read() if named else None
        except (zipfile.BadZipFile, UnicodeDecodeError) as error:
            raise ManyturnError(f"cannot be read ({error})") from None
