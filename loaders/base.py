"""What every builder shares: finding its files, noticing edits, and letting errors through."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
from datasets.builder import Key
from datasets.exceptions import DatasetGenerationError
from datasets.fingerprint import Hasher

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.garbage import collection_paused

Row = dict[str, Any]
SplitFiles = dict[str, tuple[Path, ...]]
_ROWS_PER_TABLE = 256


@contextmanager
def well_formed(place: str) -> Iterator[None]:
    """Report a record of the wrong structure as a fault of the file."""
    try:
        yield
    except ManyturnError as error:
        raise ManyturnError(f"{place}: {error}") from None
    except KeyError as error:
        raise ManyturnError(f"{place}: no key {error}") from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ManyturnError(f"{place}: unexpected structure ({error})") from None


@dataclass
class BenchmarkConfig(datasets.BuilderConfig):
    """A benchmark's settings, and where its files are.

    Attributes:
        only_split: Prepare this split alone, if there is one of that name. `datasets` otherwise prepares them all.
    """

    only_split: str | None = None
    folder_name = ""  # under $MANYTURN_DATA

    def check(self) -> None:
        """Raise for a setting that is out of range."""

    def find_files(self, folder: Path) -> SplitFiles:
        """The files of each split that `folder` holds."""
        raise NotImplementedError

    def download_files(self) -> SplitFiles:
        """The files of each split, fetched into the cache if they are not there."""
        raise NotImplementedError

    def local_files(self) -> SplitFiles | None:
        """The files of each split in `data_dir` or `$MANYTURN_DATA`, or None if neither is set."""
        folder = sources.local_folder(self.folder_name, self.data_dir)
        return None if folder is None else self.find_files(folder)

    def other_inputs(self) -> list[Path]:
        """Local files, apart from the splits' own, that the rows depend on."""
        return []

    def create_config_id(self, config_kwargs: dict[str, Any], custom_features: Any = None) -> str:
        """The cache's name for these settings and for the files as they are now."""
        if self.data_files is not None:
            raise ManyturnError("data_files is not supported here; pass the folder as data_dir")
        self.check()
        paths = {path for files in (self.local_files() or {}).values() for path in files} | set(self.other_inputs())
        # Without these, an edited file would be served from the old cache.
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(paths)]
        return super().create_config_id({**config_kwargs, "files": Hasher.hash(stamps)}, custom_features)


class BenchmarkBuilder(datasets.ArrowBasedBuilder, ABC):
    """A subclass sets `FEATURES` and yields a split's rows from `read`. It must be alone in its module."""

    FEATURES: dict[str, Any]
    LICENSE: str
    HOMEPAGE: str
    SPLITS_MAY_BE_EMPTY = False

    @abstractmethod
    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        """Yield the rows of `split`, whose `files` the config found, with the types that `FEATURES` declares."""

    def split_files(self) -> SplitFiles:
        """The files of each split, local or downloaded."""
        return self.config.local_files() or self.config.download_files()

    def _generate_tables(self, split: str, files: tuple[Path, ...]) -> Iterator[tuple[Key, pa.Table]]:
        # Arrow converts nested rows many times faster than the library's row-by-row encoding.
        rows, schema = self.read(split, files), datasets.Features(self.FEATURES).arrow_schema
        for number in itertools.count():
            with collection_paused():
                batch = list(itertools.islice(rows, _ROWS_PER_TABLE))
                with well_formed(f"{self.dataset_name}, split {split}"):
                    table = pa.Table.from_pylist(batch, schema)
            if not batch:
                return
            yield Key(0, number), table

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=self.__doc__,
            features=datasets.Features(self.FEATURES),
            license=self.LICENSE,
            homepage=self.HOMEPAGE,
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        files = self.split_files()
        if (wanted := self.config.only_split) in files:
            files = {wanted: files[wanted]}
        if self.SPLITS_MAY_BE_EMPTY:  # which the library would refuse
            files = {split: paths for split, paths in files.items() if next(self.read(split, paths), None)}
            if not files:
                raise ManyturnError(f"the files of {self.dataset_name} hold no dialogues")
        return [datasets.SplitGenerator(split, {"split": split, "files": paths}) for split, paths in files.items()]

    def download_and_prepare(self, *args: Any, **kwargs: Any) -> None:
        """Prepare the dataset, raising a reader's own error in place of the library's opaque one."""
        try:
            super().download_and_prepare(*args, **kwargs)
        except DatasetGenerationError as error:
            if isinstance(error.__cause__, ManyturnError):
                raise error.__cause__ from None
            raise
