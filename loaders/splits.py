"""Loading a benchmark's splits, for code that reports errors to a user."""

import re
from typing import TYPE_CHECKING, Any

from manyturn import registry
from manyturn.errors import ManyturnError, unknown

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

_SLOW_TO_PREPARE = ("multiwoz", "sgd")


def load_splits(name: str, config: str | None, **options: Any) -> "DatasetDict":
    """Every split of a benchmark.

    Args:
        name: One of this package's datasets.
        config: Its config, or None for the default.
        **options: What else `load_dataset` takes, such as `data_dir`.
    """
    import datasets

    if name not in registry.DATASETS:
        raise unknown("dataset", name, registry.DATASETS)
    try:
        return datasets.load_dataset(name, config, **options)
    except ValueError as error:
        if stray := re.search(r"doesn't have a '(.*)' key", str(error)):
            raise ManyturnError(f"the dataset {name} has no option {stray[1]!r}") from None
        raise ManyturnError(str(error)) from None


def load_split(name: str, config: str | None, split: str, **options: Any) -> "Dataset":
    """The one `split` of what `load_splits` gives."""
    if name in _SLOW_TO_PREPARE:
        options["only_split"] = split
    splits = load_splits(name, config, **options)
    if split not in splits:
        raise ManyturnError(f"{name} has no split {split!r} here; it has {', '.join(splits)}")
    return splits[split]
