"""Loading one split of a benchmark, for code that reports errors to a user."""

from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError, unknown


def load_split(name: str, config: str | None, split: str, **options: Any) -> Any:
    import datasets

    if name not in registry.DATASETS:
        raise unknown("dataset", name, registry.DATASETS)
    try:
        splits = datasets.load_dataset(name, config, **options)
    except ValueError as error:
        raise ManyturnError(str(error)) from None
    if split not in splits:
        raise ManyturnError(f"{name} has no split {split!r} here; it has {', '.join(splits)}")
    return splits[split]
