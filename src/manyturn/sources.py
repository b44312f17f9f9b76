"""Where a benchmark's files come from: a given folder, `$MANYTURN_DATA`, or a pinned download."""

import functools
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError

DATA_VARIABLE = "MANYTURN_DATA"
CONNECT_SECONDS, READ_SECONDS = 3, 20
RETRY_SECONDS = (1, 2, 4)  # the waits after a server says that it is busy, unless it names its own
_LONGEST_WAIT = 60
_BUSY_STATUSES = (429, 500, 502, 503, 504)


@functools.cache
def pins() -> dict[str, dict[str, Any]]:
    """Each source's address, pinned to a commit, and its files with their SHA-256 where it is known."""
    return json.loads(Path(__file__).with_name("pins.json").read_text(encoding="utf-8"))


def local_folder(name: str, given: str | Path | None = None) -> Path | None:
    """The folder to read, or None when the files are to be downloaded. A missing folder is never passed over.

    Args:
        name: The benchmark's folder under `$MANYTURN_DATA`.
        given: The user's own folder, which comes first.
    """
    if given is not None:
        folder, origin = Path(given), "the folder given"
    elif root := os.environ.get(DATA_VARIABLE):
        folder, origin = Path(root, name), f"from {DATA_VARIABLE}"
    else:
        return None
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise ManyturnError(f"{folder} ({origin}) is not a folder")
    return folder


def incomplete_notes(rows: Iterable[Mapping[str, object]]) -> list[str]:
    """What any result on `rows` must say because they come from part of a benchmark.

    Args:
        rows: A dataset's rows. A loader that finds files missing says so in their column `incomplete`.

    Returns:
        One sentence for each such split, and none for a whole copy.
    """
    shortfalls = dict.fromkeys(row.get("incomplete") for row in rows)
    return [
        f"The data is incomplete, with {shortfall}, so figures on it are not comparable with published ones."
        for shortfall in shortfalls
        if shortfall
    ]


def cache_folder() -> Path:
    """Where downloads and other derived files are kept."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "manyturn")


def download(source: str, file: str, option: str = "data_dir") -> Path:
    """Fetch one pinned file into the cache. A cut or altered download leaves nothing behind.

    Args:
        source: The entry in `pins.json`.
        file: One of its files.
        option: The setting by which the user could give a folder instead, for errors.
    """
    import pooch
    from huggingface_hub import constants
    from requests import HTTPError

    pin = pins()[source]
    url, path = pin["url"] + file, cache_folder() / source / file
    if path.exists():
        return path
    alternatives = f"put the files in a folder and pass it as {option}, or set {DATA_VARIABLE}"
    if source == "permuted_babi":
        alternatives += ", or try the simulated config 'generated', which needs no files"
    if constants.HF_HUB_OFFLINE:
        raise ManyturnError(f"cannot download {url} while HF_HUB_OFFLINE is set; {alternatives}")
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, pin["files"][file], fname=path.name, path=path.parent, downloader=_fetch))
    except HTTPError as error:
        status = error.response.status_code if error.response is not None else "error"
        raise ManyturnError(f"cannot download {url} (HTTP {status}); {alternatives}") from None
    except OSError as error:
        raise ManyturnError(f"cannot download {url} ({type(error).__name__}); {alternatives}") from None
    except ValueError:
        raise ManyturnError(f"{url} does not have the expected checksum; {alternatives}") from None


def _fetch(url: str, file: str, _: object) -> None:
    """A downloader for pooch that waits and tries again while the server is busy."""
    import pooch
    from requests import HTTPError

    fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=(CONNECT_SECONDS, READ_SECONDS))
    for usual_wait in RETRY_SECONDS:
        try:
            return fetch(url, file, None)
        except HTTPError as error:
            if error.response is None or error.response.status_code not in _BUSY_STATUSES:
                raise
            status, asked = error.response.status_code, error.response.headers.get("Retry-After", "")
            wait = min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else usual_wait
            print(f"{url}: HTTP {status}; trying again in {wait} s", file=sys.stderr)
            time.sleep(wait)
    return fetch(url, file, None)


def refuse_other_source(path: Path, source: str) -> None:
    """Refuse a file whose checksum shows that it belongs to another benchmark, as they share file names.

    Args:
        path: The file.
        source: The entry of `pins.json` that it is about to be read as.
    """
    import pooch

    checksum = pooch.file_hash(str(path))
    owners = [name for name, pin in pins().items() if checksum in pin["files"].values()]
    if owners and source not in owners:
        raise ManyturnError(f"{path} is a file of {owners[0]}, not of {source}")
