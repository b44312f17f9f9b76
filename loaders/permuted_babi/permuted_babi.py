"""The `permuted_babi` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import datasets

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.loaders import babi
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles
from manyturn.loaders.permuted_babi.simulator import simulate

MAX_GENERATED_DIALOGS = 1_000_000


@dataclass
class PermutedConfig(babi.BabiConfig):
    """One of the two releases. `upstream_folder` is its folder in the authors' repository."""

    upstream_folder: str = ""
    folder_name = "permuted_babi"

    def find_files(self, folder: Path) -> SplitFiles:
        # Both configs use the same file names, so under $MANYTURN_DATA the larger one has a subfolder.
        nested = folder / self.upstream_folder
        if nested.is_dir():
            return super().find_files(nested)
        if self.name == "all_permutations" and self.data_dir is None:
            raise ManyturnError(f"{nested} (from {sources.DATA_VARIABLE}) is not a folder")
        return super().find_files(folder)


@dataclass
class GeneratedConfig(BenchmarkConfig):
    """`num_dialogs` simulated dialogues in each split, drawn with `seed`."""

    seed: int = 0
    num_dialogs: int = 1000

    def check(self) -> None:
        if self.data_dir is not None:
            raise ManyturnError("the config 'generated' is simulated and reads no data_dir; your files are 'task5'")
        if not isinstance(self.num_dialogs, int) or not 1 <= self.num_dialogs <= MAX_GENERATED_DIALOGS:
            raise ManyturnError(f"num_dialogs is {self.num_dialogs!r}; it must be 1 to {MAX_GENERATED_DIALOGS}")

    def local_files(self) -> SplitFiles:
        return dict.fromkeys(babi.SPLIT_ENDINGS, ())


class PermutedBabi(BenchmarkBuilder):
    """Permuted bAbI dialog task 5 (Rajendran et al., 2018): restaurant dialogues with several valid replies."""

    BUILDER_CONFIG_CLASS = PermutedConfig
    BUILDER_CONFIGS = [
        PermutedConfig(name="task5", source="permuted_babi", upstream_folder="permuted-dialog-bAbI-tasks"),
        PermutedConfig(
            name="all_permutations", source="all_permutations", upstream_folder="all-permutations-dialog-bAbI-tasks"
        ),
        GeneratedConfig(name="generated"),
    ]
    DEFAULT_CONFIG_NAME = "task5"
    FEATURES = babi.FEATURES
    LICENSE = "cc-by-nc-sa-4.0"
    HOMEPAGE = "https://github.com/IBM/permuted-bAbI-dialog-tasks"

    def _info(self) -> datasets.DatasetInfo:
        info = super()._info()
        if isinstance(self.config, GeneratedConfig):
            info.description = "Restaurant dialogues simulated by manyturn. Scores on them are not benchmark results."
            info.license, info.homepage = "apache-2.0", ""
        return info

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        if isinstance(self.config, GeneratedConfig):
            return simulate(split, self.config.num_dialogs, self.config.seed)
        sources.refuse_other_source(files[0], self.config.source)
        return babi.read_dialogs(files[0], split)
