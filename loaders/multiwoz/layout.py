"""Finding a version's files in a folder, and reading them whether zipped or not."""

import re
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import normalize_id
from manyturn.loaders.archives import Member, members, read_content
from manyturn.loaders.base import SplitFiles, well_formed

SPLIT_NAMES = {"train": ("train",), "validation": ("val", "dev", "valid", "validation"), "test": ("test",)}
_LISTS = {"validation": "vallistfile", "test": "testlistfile"}
_SYSTEM_ACTS = "dialogue_acts"


def version_in(name: str) -> str | None:
    """The version that a folder or zip is named after, if any."""
    match = re.fullmatch(r"(?:multi-?woz[ _-]?v?)?(2\.\d)(?:\.zip)?", name.lower())
    return match[1] if match else None


def find_version(folder: Path, version: str, or_itself: bool) -> SplitFiles:
    """Look in a subfolder or zip named after the version and, with `or_itself`, among the folder's own files."""
    for path in sorted(folder.iterdir()):
        if version_in(path.name) == version and (files := _find_splits(path) or _find_nested(path, version)):
            return files
    return _find_splits(folder) if or_itself and version_in(folder.name) in (None, version) else {}


def _find_nested(path: Path, version: str) -> SplitFiles:
    return find_version(path, version, or_itself=False) if path.is_dir() else {}


def _find_splits(place: Path) -> SplitFiles:
    if place.is_file():
        return dict.fromkeys(SPLIT_NAMES, (place,))
    entries = {path.name.lower(): path for path in place.iterdir()}
    acts = [path for name, path in sorted(entries.items()) if name.startswith(f"{_SYSTEM_ACTS}.json")]
    if whole := entries.get("data.json") or entries.get("data.json.zip"):
        lists = [path for name, path in sorted(entries.items()) if name.partition(".")[0] in _LISTS.values()]
        return dict.fromkeys(SPLIT_NAMES, (whole, *lists, *acts))
    files: SplitFiles = {}
    for split, names in SPLIT_NAMES.items():
        spellings = [name + ending for name in names for ending in ("", ".json.zip", ".json")]
        for path in (entries[spelling] for spelling in spellings if spelling in entries):
            if not path.is_dir():
                files[split] = (path, *acts)
            elif numbered := sorted(path.glob("dialogues_*.json*")):
                files[split] = tuple(numbered)
    return files


def read_logs(split: str | None, files: tuple[Path, ...]) -> list[tuple[str, Any]]:
    """Id and content of each dialogue of `split`, or of every one, in the structure of `data.json`."""
    content = read_content(files[0])
    if not isinstance(content, dict):
        raise ManyturnError(f"{files[0]}: {wrong_type('dialogues keyed by id (a list is version 2.2)', content)}")
    assigned = _split_lists(files) if split and not is_one_split(files[0]) else None
    named = ((normalize_id(name), dialog) for name, dialog in content.items())
    return [(name, dialog) for name, dialog in named if assigned is None or assigned.get(name, "train") == split]


def read_system_acts(files: tuple[Path, ...]) -> dict[str, Any]:
    """The entries of a `dialogue_acts.json` among or inside `files`, by dialogue id. Version 2.4 has one."""
    file = _member_named(_SYSTEM_ACTS, files)
    if file is None:
        return {}
    content = file.read_json()
    with well_formed(str(file)):
        return {normalize_id(name): turns for name, turns in content.items()}


def is_one_split(path: Path) -> bool:
    """Whether a file is named after a split."""
    return any(path.name.lower().partition(".")[0] in names for names in SPLIT_NAMES.values())


def _split_lists(files: tuple[Path, ...]) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for split, stem in _LISTS.items():
        file = _member_named(stem, files)
        if file is None:
            raise ManyturnError(f"{files[0]} needs valListFile and testListFile beside it to be split")
        assigned |= dict.fromkeys(map(normalize_id, file.read_text().split()), split)
    return assigned


def _member_named(stem: str, files: tuple[Path, ...]) -> Member | None:
    """A file beside the data comes before one inside its zip."""
    return next((member for path in reversed(files) for member in members(path) if member.stem == stem), None)
