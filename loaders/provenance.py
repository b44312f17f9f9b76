"""Telling a copy of a benchmark from a user's own files in its layout."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyturn import sources
from manyturn.ids import ID

MULTIWOZ_ID = re.compile(r"(p?mul|s?sng|woz)\d{4,5}", re.IGNORECASE)


def is_own_data(
    dataset: str, config: str | None, options: Mapping[str, Any], rows: Iterable[Mapping[str, Any]]
) -> bool:
    """Find whether a `data_dir` holds something other than the benchmark whose loader read it.

    Args:
        dataset: The loader's name.
        config: Its config.
        options: What else it was given, `data_dir` included.
        rows: Some of the rows that it read.
    """
    if options.get("data_dir") is None:
        return False
    if dataset == "multiwoz":  # whose copies are too many for checksums
        return not all(MULTIWOZ_ID.fullmatch(row[ID]) for row in rows)
    root = os.environ.get(sources.DATA_VARIABLE)
    if root and _resolved(options["data_dir"]).is_relative_to(_resolved(root)):
        return False
    return _fails_checksums(dataset, config, options)


def _resolved(folder: str | Path) -> Path:
    return Path(folder).expanduser().resolve()


def _fails_checksums(dataset: str, config: str | None, options: Mapping[str, Any]) -> bool:
    """Most files decide, as not all have a checksum. A corpus that cannot be downloaded has none, and is trusted."""
    import datasets
    import pooch

    checksums = set(sources.pins().get(dataset, {}).get("files", {}).values()) - {None}
    if not checksums:
        return False
    splits = datasets.load_dataset_builder(dataset, config, **options).config.local_files()
    paths = {path for files in splits.values() for path in files}
    return sum(pooch.file_hash(str(path)) in checksums for path in paths) <= len(paths) / 2
