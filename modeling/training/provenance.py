"""Whose rows these are: a benchmark's, which have its name and licence, or a user's own, which have neither."""

import os
from pathlib import Path

from manyturn import sources
from manyturn.modeling.training.corpus import Split
from manyturn.modeling.training.recipe import Recipe


def benchmark_of(source: str) -> str | None:
    """Find the benchmark in a split's `source`.

    Args:
        source: `dataset/config`, or the name of a user's file, which has no slash.

    Returns:
        The dataset, or None for a user's own rows.
    """
    dataset, slash, _ = source.partition("/")
    return dataset if slash else None


def attributed(split: Split, name: str, recipe: Recipe) -> Split:
    """Take a benchmark's name and licence off rows that only borrow its layout.

    Args:
        split: The rows as they were loaded.
        name: The split's name.
        recipe: What they were loaded with.

    Returns:
        The split, named after its folder if `data_dir` holds other files than the benchmark's.
    """
    dataset = benchmark_of(split.source)
    if dataset is None or recipe.data_dir is None:
        return split
    folder = Path(recipe.data_dir).expanduser().resolve()
    if _is_among_benchmarks(folder) or not _fails_checksums(dataset, recipe):
        return split
    return Split(split.rows, f"{name} files in {folder.name}")


def _is_among_benchmarks(folder: Path) -> bool:
    root = os.environ.get(sources.DATA_VARIABLE)
    return bool(root) and folder.is_relative_to(Path(str(root)).expanduser().resolve())


def _fails_checksums(dataset: str, recipe: Recipe) -> bool:
    """Most files decide, as not all have a checksum. Without any, it is for the corpus to know its benchmark."""
    import datasets
    import pooch

    checksums = set(sources.pins().get(dataset, {}).get("files", {}).values()) - {None}
    if not checksums:
        return False
    config = datasets.load_dataset_builder(dataset, recipe.dataset_config(), **recipe.dataset_options()).config
    paths = {path for files in config.local_files().values() for path in files}
    return sum(pooch.file_hash(str(path)) in checksums for path in paths) <= len(paths) / 2
