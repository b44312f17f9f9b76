"""What the AIHub corpora share. They need registration, so there is no download."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ijson

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles, well_formed
from manyturn.loaders.seeded_split import SPLITS, split_of

_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    "test": "test",
}


@dataclass
class AihubConfig(BenchmarkConfig):
    """A local copy. `seed` draws the splits if the files' paths name none."""

    seed: int = 0

    def find_files(self, folder: Path) -> SplitFiles:
        """Splits are as published if the files' paths name them, and seeded if none does."""
        paths = tuple(sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".json"))
        if not paths:
            raise ManyturnError(f"{folder} has no JSON file; unzip the corpus there")
        named = {path: _named_split(path.relative_to(folder)) for path in paths}
        if not any(named.values()):
            return dict.fromkeys(SPLITS, paths)
        if stray := [path for path in paths if not named[path]]:
            raise ManyturnError(f"{stray[0]}: its path names no split, as those of the other files do")
        return {split: files for split in SPLITS if (files := tuple(path for path in paths if named[path] == split))}

    def download_files(self) -> SplitFiles:
        raise ManyturnError(
            f"{self.folder_name} needs registration at aihub.or.kr; "
            f"put its JSON files in a folder and pass it as data_dir, or set {sources.DATA_VARIABLE}"
        )


class AihubBuilder(BenchmarkBuilder):
    """Files are parsed one dialogue at a time, so their size does not matter."""

    SPLITS_MAY_BE_EMPTY = True
    LICENSE = "other"
    HOMEPAGE = "https://aihub.or.kr"
    DIALOGS_AT: str  # ijson's path to one dialogue

    @abstractmethod
    def row(self, dialog: dict[str, Any]) -> Row:
        """The row of one dialogue, as its file has it."""

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        is_seeded = self.split_files() == dict.fromkeys(SPLITS, files)
        dialogs = ((path, *numbered) for path in files for numbered in enumerate(self._dialogs(path), 1))
        for position, (path, number, dialog) in enumerate(dialogs):
            if not is_seeded or split_of(position, self.config.seed) == split:
                with well_formed(f"{path}, dialogue {number}"):
                    row = self.row(dialog)
                yield row

    def _dialogs(self, path: Path) -> Iterator[Any]:
        is_empty = True
        with path.open(encoding="utf-8-sig") as file:
            chunks = map(str.encode, iter(lambda: file.read(2**16), ""))
            try:
                for dialog in ijson.items(ijson.from_iter(chunks), self.DIALOGS_AT):
                    is_empty = False
                    yield dialog
            except (ijson.JSONError, UnicodeDecodeError) as error:
                raise ManyturnError(f"{path}: not valid UTF-8 JSON ({str(error).splitlines()[0]})") from None
        if is_empty:
            raise ManyturnError(f"{path}: no dialogues in the structure of {self.config.folder_name}")


def _named_split(path: Path) -> str | None:
    words = re.findall("[a-z]+", str(path).lower())
    return next((_SPLIT_OF_WORD[word] for word in words if word in _SPLIT_OF_WORD), None)
