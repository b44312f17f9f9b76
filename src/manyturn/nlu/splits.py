"""Telling from their names which of a folder's files, or of a workbook's sheets, are for training and for testing."""

import re
from collections.abc import Sequence

_SPLIT_OF = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "tests", "testing"), "test"),
    **dict.fromkeys(("dev", "val", "valid", "validation", "eval"), "validation"),
}
_FILLERS = {"data", "set", "split", "nlu", "utterances", "examples", "of"}


def usual_split(name: str) -> str:
    """`train`, `validation` or `test` for the other words for those, and else `name` itself."""
    return _SPLIT_OF.get(name.lower(), name)


def is_split(name: str | None) -> bool:
    """Whether `name` is one of the words for a split."""
    return str(name).lower() in _SPLIT_OF


def by_split(names: Sequence[str]) -> dict[str, list[str]]:
    """Group files or sheets by split. The result is empty if they are not divided so.

    A name like `test_drive` is taken for a split's only if every name has such a word, and one of them is `train`.

    Args:
        names: Paths from the folder with `/` in them, or the names of sheets.

    >>> by_split(["bank_train.csv", "bank_test.csv"]), by_split(["hotel.yml", "train.yml", "test_drive.yml"])
    ({'train': ['bank_train.csv'], 'test': ['bank_test.csv']}, {})
    """
    splits = [_split_in(name, alone=False) for name in names]
    if None in splits or "train" not in splits:
        splits = [_split_in(name, alone=True) for name in names]
    groups: dict[str, list[str]] = {}
    for name, split in zip(names, splits):
        groups.setdefault(split or "train", []).append(name)
    return groups if len(groups) > 1 else {}


def _split_in(name: str, alone: bool) -> str | None:
    for piece in re.sub(r"\.\w+$", "", name.lower()).split("/"):
        words = [word for word in re.findall(r"[^\W\d_]+", piece) if word not in _FILLERS]
        found = [_SPLIT_OF[word] for word in words if word in _SPLIT_OF]
        if found and (len(words) == 1 or not alone):
            return found[-1]
    return None
