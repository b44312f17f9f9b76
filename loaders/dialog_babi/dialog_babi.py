"""The `dialog_babi` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from manyturn import sources
from manyturn.loaders import babi
from manyturn.loaders.base import BenchmarkBuilder, Row


@dataclass
class DialogBabiConfig(babi.BabiConfig):
    """One of the five tasks."""

    source: str = "dialog_babi"
    folder_name = "dialog_babi"


class DialogBabi(BenchmarkBuilder):
    """The five restaurant tasks of dialog bAbI (Bordes et al., 2017)."""

    BUILDER_CONFIG_CLASS = DialogBabiConfig
    BUILDER_CONFIGS = [DialogBabiConfig(name=f"task{task}", task=task) for task in (5, 1, 2, 3, 4)]
    DEFAULT_CONFIG_NAME = "task5"
    FEATURES = babi.FEATURES
    LICENSE = "cc-by-3.0"
    HOMEPAGE = "https://arxiv.org/abs/1605.07683"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        sources.refuse_other_source(files[0], self.config.source)
        return babi.read_dialogs(files[0], split)
