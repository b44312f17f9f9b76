"""The life of a run folder: started, resumed, and finished without losing an earlier result or a user's file."""

import contextlib
import hashlib
import itertools
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.training.checkpoints import (
    delete_checkpoint,
    delete_files,
    files_under,
    last_checkpoint,
    step_of,
)
from manyturn.writing import write_json

RESULTS = "results.json"
REPORT, SCORED_ROWS = "report.html", "cross_validation.jsonl"
"""These quote the run's data, so they are never published."""
FORMAT = 1
_WORK, _STARTED, _LOCK = "unfinished", "started.json", ".lock"
_CARD = "README.md"
_PARTS = "part folders"  # a key of `started.json`, and no part of the run's identity
_DESKTOP_FILES = (".DS_Store", "Thumbs.db")


class RunFolder:
    """Work happens in `unfinished/`. `results.json` arrives last, lists the run's files, and marks it as finished.

    Args:
        path: The folder, which need not exist yet.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.work = self.path / _WORK
        self.staging = self.work / ".final"

    def results(self) -> dict[str, Any] | None:
        """The content of `results.json`, or None if the folder holds no finished run."""
        results = read_json(self.path / RESULTS) if (self.path / RESULTS).is_file() else None
        return results if isinstance(results, dict) and "format" in results and "files" in results else None

    def files(self) -> list[str]:
        """The finished run's own files, those of its parts included, as paths from the folder."""
        results = self.results()
        if results is None:
            return []
        names = []
        for name in results["files"]:
            if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                raise ManyturnError(f"{self.path / RESULTS} lists {name}, which is outside the run folder")
            if name in results.get("runs", ()):
                names += [f"{name}/{inner}" for inner in RunFolder(self.path / name).files()]
            else:
                names.append(name)
        return [*names, RESULTS]

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Keep every other run out. The system drops the lock if the process dies.

        Args:
            overwrite: Whether a finished run may be replaced.

        Raises:
            ManyturnError: If the folder is in use, or holds what must not be replaced.
        """
        self._check(overwrite)
        made = list(itertools.takewhile(lambda folder: not folder.exists(), [self.path, *self.path.parents]))
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ManyturnError(f"another run is training in {self.path}; wait for it, or choose another") from None
        try:
            self._check(overwrite)  # the last holder of the lock may just have finished
            yield
        finally:
            with contextlib.suppress(OSError):  # before the release, so that the file of the next run is not taken
                (self.path / _LOCK).unlink()
            lock.release()
            for folder in made:
                with contextlib.suppress(OSError):  # it stays unless it is empty
                    folder.rmdir()

    def start(
        self,
        identity: dict[str, Any],
        overwrite: bool,
        parts: Sequence[str] = (),
        defaults: dict[str, Any] | None = None,
    ) -> None:
        """Begin, or go on with unfinished work that has the same identity.

        Args:
            identity: The recipe, and a fingerprint of the data.
            overwrite: Whether other work may be thrown away.
            parts: The names of the runs that will be made in the work folder.
            defaults: What the earlier work is taken to have had for a setting that did not exist when it began.
        """
        if (self.work / _STARTED).exists():
            earlier = (defaults or {}) | read_json(self.work / _STARTED)
            keys = (identity.keys() | earlier.keys()) - {_PARTS}
            if changed := sorted(key for key in keys if identity.get(key) != earlier.get(key)):
                if not overwrite and (self.has_progress() or self.results()):
                    raise ManyturnError(
                        f"{self.path} holds an unfinished run that differs in {', '.join(changed)}; "
                        "repeat its command to resume, or pass --overwrite"
                    )
                self.discard_work()
        is_new = not (self.work / _STARTED).exists()
        write_json(self.work / _STARTED, {**identity, _PARTS: list(parts)})
        if is_new:  # whatever lies about was left by another run, and must not pass for this one's
            self._discard_progress()
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()

    def has_progress(self) -> bool:
        """Whether the unfinished work has a whole checkpoint, or a part that is finished or has one."""
        parts_begun = any(part.results() or part.has_progress() for part in self._unfinished_parts())
        return parts_begun or last_checkpoint(self.work)[0] is not None

    def discard_work(self) -> None:
        """Delete what training wrote in the work folder, and that folder if nothing else is in it."""
        self._discard_progress()
        shutil.rmtree(self.staging, ignore_errors=True)
        delete_files(self.work, [_STARTED])

    def _discard_progress(self) -> None:
        for part in self._unfinished_parts():
            part.discard_work()
            delete_files(part.path, [*part.files(), _LOCK])
        for checkpoint in list(self.work.glob("checkpoint-*")):
            if step_of(checkpoint) is not None and checkpoint.is_dir():
                delete_checkpoint(checkpoint)

    def finish(self, results: dict[str, Any]) -> None:
        """Replace the files of any earlier run with the staged ones and the parts. Other files stay.

        Args:
            results: Gains the list of the files, and is saved.
        """
        parts = results.get("runs", [])
        results["files"] = sorted([*files_under(self.staging), *parts])
        results["card_checksum"] = _checksum(self.staging / _CARD)
        write_json(self.staging / RESULTS, results)  # from here on nothing needs room on the disk
        arriving = {
            f"{part}/{name}": self.work / part / name for part in parts for name in RunFolder(self.work / part).files()
        }
        arriving |= {name: self.staging / name for name in [*results["files"], RESULTS] if name not in parts}
        delete_files(self.path, [name for name in self.files() if not self._is_edited_card(name)])
        for name, staged in arriving.items():
            if staged.suffix == ".safetensors":  # written for its owner alone, unlike every other file
                shutil.copymode(self.work / _STARTED, staged)
            self._make_room(name)
            shutil.move(staged, self.path / name)
        # The files have gone, and this removes the folders that they have left empty.
        delete_files(self.work, [staged.relative_to(self.work).as_posix() for staged in arriving.values()])
        self.discard_work()

    def _is_edited_card(self, name: str) -> bool:
        """People add to a card before they publish it."""
        path = self.path / name
        if path.name != _CARD or not path.is_file() or not (results := RunFolder(path.parent).results()):
            return False
        if "card_checksum" not in results:  # release 0.1.0 kept none, and wrote its results after its card
            return path.stat().st_mtime > path.with_name(RESULTS).stat().st_mtime
        return results["card_checksum"] != _checksum(path)

    def _check(self, overwrite: bool) -> None:
        if self.path.is_file():
            raise ManyturnError(f"{self.path} is a file; name a folder for the run")
        if (results := self.results()) and results["format"] > FORMAT:
            raise ManyturnError(f"{self.path} was made by a later release of manyturn; choose another folder")
        if (self.work / _STARTED).exists():
            return
        if results and not overwrite:
            raise ManyturnError(f"{self.path} holds a finished run; choose another folder or pass --overwrite")
        names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
        if not results and names - {_WORK, _LOCK, *_DESKTOP_FILES}:
            raise ManyturnError(f"{self.path} is neither empty nor a run folder; choose another")

    def _unfinished_parts(self) -> list["RunFolder"]:
        started = read_json(self.work / _STARTED) if (self.work / _STARTED).exists() else {}
        return [RunFolder(self.work / name) for name in started.get(_PARTS, [])]

    def _make_room(self, name: str) -> None:
        """With the earlier run gone, whatever is in the way is the user's."""
        target = self.path / name
        folders = [self.path / parent for parent in Path(name).parents]
        for obstacle in [target, *(folder for folder in folders if not folder.is_dir())]:
            if obstacle.exists() or obstacle.is_symlink():
                others = (obstacle.with_stem(f"{obstacle.stem}-kept-{number}") for number in itertools.count(1))
                free = next(other for other in others if not other.exists())
                obstacle.rename(free)
                print(f"The run needs the name of your {obstacle}, which is now {free.name}", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)


def _checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else None
