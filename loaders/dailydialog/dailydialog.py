"""The `dailydialog` builder."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles
from manyturn.loaders.dailydialog.formats import read_convlab, read_original
from manyturn.loaders.seeded_split import SPLITS

_CONVLAB_FILES = ("data.zip", "dialogues.json", "data/dialogues.json")


@dataclass
class DailyDialogConfig(BenchmarkConfig):
    """`published`, or `no_leak` without the evaluation dialogues that largely repeat a training one."""

    folder_name = "dailydialog"

    def find_files(self, folder: Path) -> SplitFiles:
        if whole := next((folder / name for name in _CONVLAB_FILES if (folder / name).is_file()), None):
            return dict.fromkeys(SPLITS, (whole,))
        found = {split: files for split in SPLITS if (files := _original_files(folder, split))}
        if not found:
            raise ManyturnError(f"{folder} has neither data.zip nor a file named like dialogues_test.txt")
        if self.name == "no_leak" and "train" not in found:
            raise ManyturnError(f"{folder} has no training split, which the config 'no_leak' compares with")
        return found

    def download_files(self) -> SplitFiles:
        return dict.fromkeys(SPLITS, (sources.download("dailydialog", "data.zip"),))


class DailyDialog(BenchmarkBuilder):
    """DailyDialog (Li et al., 2017): everyday English dialogues with acts and emotions."""

    BUILDER_CONFIG_CLASS = DailyDialogConfig
    BUILDER_CONFIGS = [DailyDialogConfig(name="published"), DailyDialogConfig(name="no_leak")]
    DEFAULT_CONFIG_NAME = "published"
    FEATURES = {
        "dialog_id": Value("string"),
        **{name: List(Value("string")) for name in ("utterances", "acts", "emotions")},
        "topic": Value("string"),
    }
    SPLITS_MAY_BE_EMPTY = True
    LICENSE = "cc-by-nc-sa-4.0"
    HOMEPAGE = "https://arxiv.org/abs/1710.03957"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        for row in self._published(split, files):
            if self.config.name == "no_leak" and split != "train":
                pairs = _adjacent_pairs(row)
                repeated = sum(pair in self._training_pairs for pair in pairs)
                if pairs and repeated >= len(pairs) / 2:
                    continue
            yield row

    def _published(self, split: str, files: tuple[Path, ...]) -> list[Row]:
        if files[0].suffix == ".txt":
            return read_original(files, split)
        return self._convlab_splits.get(split, [])

    @functools.cached_property
    def _convlab_splits(self) -> dict[str, list[Row]]:
        return read_convlab(self.split_files()["train"][0])

    @functools.cached_property
    def _training_pairs(self) -> set[tuple[str, str]]:
        return {pair for row in self._published("train", self.split_files()["train"]) for pair in _adjacent_pairs(row)}


def _original_files(folder: Path, split: str) -> tuple[Path, ...]:
    """A split's text and then its label files, or nothing if it has no text."""
    names = (f"dialogues_{split}.txt", f"dialogues_act_{split}.txt", f"dialogues_emotion_{split}.txt")
    paths = [place / name for name in names for place in (folder, folder / split)]
    files = tuple(filter(Path.is_file, paths))
    return files if files and files[0].name == names[0] else ()


def _adjacent_pairs(row: Row) -> list[tuple[str, str]]:
    """Ignoring case, punctuation and spaces."""
    return list(itertools.pairwise("".join(filter(str.isalnum, text.lower())) for text in row["utterances"]))
