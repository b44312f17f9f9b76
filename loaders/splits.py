"""Loading a benchmark's splits, for code that reports errors to a user."""

from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError, unknown


def load_splits(name: str, config: str | None, **options: Any) -> Any:
    import datasets

    if name not in registry.DATASETS:
        raise unknown("dataset", name, registry.DATASETS)
    try:
        return datasets.load_dataset(name, config, **options)
    except ValueError as error:
        raise ManyturnError(str(error)) from None


def load_split(name: str, config: str | None, split: str, **options: Any) -> Any:
    splits = load_splits(name, config, **options)
    if split not in splits:
        raise ManyturnError(f"{name} has no split {split!r} here; it has {', '.join(splits)}")
    return splits[split]
