"""The files of a bundle.

    bundle.json       the format, the default task, how the precision was chosen, and every other file's checksum
    config.json       the values of the model's configuration
    tokenizer.json
    GRAPH.onnx        one for each of the model's graphs
    weights.bin       the weights of them all, which ONNX Runtime maps into memory
    tables.json       the tables of a schema, if it has any; MultiWOZ's are in the folder `multiwoz_db`

A change that an earlier release could not read, or a new field of a configuration that a responder needs, takes a new
`FORMAT`, and a migration in `read_manifest`.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NotRequired, TypedDict

from manyturn.errors import ManyturnError
from manyturn.files import read_json

FORMAT = 1
MANIFEST, CONFIG, TOKENIZER, WEIGHTS = "bundle.json", "config.json", "tokenizer.json", "weights.bin"
GRAPH_SUFFIX = ".onnx"

_REMEDY = "copy the bundle again, or make it again with manyturn bundle"


class Evidence(TypedDict):
    """What each precision that was tried scored, beside the checkpoint, on `rows` rows of `data`."""

    data: str
    rows: int
    scores: dict[str, dict[str, float]]


class Choice(TypedDict):
    """The precision of a bundle's encoder, and the reason for it in a sentence."""

    precision: str
    reason: str
    evidence: NotRequired[Evidence]


class Manifest(Choice):
    """The content of `bundle.json`. `files` has the SHA-256 of each other file, by its path from the folder."""

    format: int
    manyturn: str
    task: str
    files: dict[str, str]


def is_bundle(name: str | Path) -> bool:
    """Whether `name` is the folder of a bundle, whole or not."""
    return Path(name, MANIFEST).is_file() or (Path(name, WEIGHTS).is_file() and Path(name, CONFIG).is_file())


def read_manifest(folder: str | Path) -> Manifest:
    """The manifest of the bundle in `folder`.

    Raises:
        ManyturnError: If that is no bundle, or one of a later format, or its manifest is damaged.
    """
    if not is_bundle(folder):
        raise _not_a_bundle(Path(folder))
    if not Path(folder, MANIFEST).is_file():
        raise _damaged(folder, f"it has no {MANIFEST}")
    try:
        manifest = read_json(Path(folder, MANIFEST))
    except ManyturnError:
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise _damaged(folder, f"{MANIFEST} names no format")
    if manifest["format"] > FORMAT:
        raise ManyturnError(
            f"{folder} is a bundle of format {manifest['format']}, from a later release, and this one reads format "
            f"{FORMAT}; upgrade manyturn"
        )
    for key, kind in {"task": str, "precision": str, "files": dict}.items():
        if not isinstance(manifest.get(key), kind):
            raise _damaged(folder, f"{MANIFEST} lacks {key!r}")
    if unlisted := sorted({CONFIG, TOKENIZER, WEIGHTS} - manifest["files"].keys()):
        raise _damaged(folder, f"{MANIFEST} does not list {unlisted[0]}")
    if outside := [name for name in manifest["files"] if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise _damaged(folder, f"{MANIFEST} lists {outside[0]}, which is outside it")
    return manifest  # type: ignore[return-value]


def check_files(folder: str | Path, checksums: Mapping[str, str]) -> None:
    """Refuse the bundle in `folder` unless each file in `checksums` is as it was made.

    Damaged weights would otherwise load, and give wrong answers.
    """
    for name, expected in checksums.items():
        if not Path(folder, name).is_file():
            raise _damaged(folder, f"it has no {name}")
        if checksum(Path(folder, name)) != expected:
            raise _damaged(folder, f"{name} was cut short or changed")


def checksum(path: Path) -> str:
    """The SHA-256 of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(folder: str | Path, fault: str) -> ManyturnError:
    return ManyturnError(f"the bundle {folder} is damaged: {fault}; {_REMEDY}")


def _not_a_bundle(path: Path) -> ManyturnError:
    if not path.is_dir():
        return ManyturnError(f"{path} is not a folder; a bundle is the folder that manyturn bundle makes")
    if (path / CONFIG).is_file():
        return ManyturnError(f"{path} is a checkpoint, not a bundle; make one with: manyturn bundle {path} DIR")
    inner = sorted(path.glob(f"*/{MANIFEST}"))
    hint = f"did you mean {inner[0].parent}?" if inner else f"it has no {MANIFEST}"
    return ManyturnError(f"{path} is not a bundle; {hint}")
