"""Putting a bundle in its place: whole or not at all, and never over anything but an earlier bundle."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.bundle_files import MANIFEST, is_bundle, read_manifest
from manyturn.writing import reporting_full_disk

_PARTIAL = ".manyturn-partial-"  # left behind only by a process that was killed


def check_folder(folder: Path, overwrite: bool) -> list[str]:
    """Refuse a `folder` that is neither new, nor empty, nor with `overwrite` a bundle.

    Returns:
        The files of the bundle that is to be replaced.
    """
    nearest = next(one for one in (folder, *folder.absolute().parents) if one.exists())
    if not nearest.is_dir():
        raise ManyturnError(f"{nearest} is a file; name a folder for the bundle")
    if not os.access(nearest, os.W_OK):
        raise ManyturnError(f"cannot write in {nearest}: permission denied")
    if is_bundle(folder):
        if not overwrite:
            raise ManyturnError(f"{folder} holds a bundle; choose another folder or pass --overwrite")
        try:
            return [*read_manifest(folder)["files"], MANIFEST]
        except ManyturnError:
            raise ManyturnError(f"cannot tell which files in {folder} are a bundle's; choose another folder") from None
    if folder.exists() and any(not entry.name.startswith(_PARTIAL) for entry in folder.iterdir()):
        raise ManyturnError(f"{folder} is neither empty nor a bundle; choose another folder")
    return []


@contextlib.contextmanager
def staging(folder: Path, overwrite: bool) -> Iterator[Path]:
    """An empty folder, whose files become the bundle in `folder` if the block ends well.

    Args:
        folder: Where the bundle goes.
        overwrite: Whether an earlier bundle there may be replaced. Other files beside it stay.
    """
    check_folder(folder, overwrite)
    target = folder.resolve()
    # The work is on the target's own file system, so that it is only renamed.
    nearest = next(one for one in (target, *target.parents) if one.exists())
    with reporting_full_disk(folder), tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=nearest) as private:
        work = Path(private, "bundle")  # has the usual permissions, unlike its parent
        work.mkdir()
        yield work
        earlier = check_folder(folder, overwrite)  # it may have been filled meanwhile
        if target.exists():
            _move_files(work, target, earlier)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            work.rename(target)


def files_in(folder: Path) -> list[str]:
    """Every file under `folder`, by its path from there."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _move_files(work: Path, target: Path, earlier: list[str]) -> None:
    """Files are replaced and never rewritten, so a process that has the earlier bundle open goes on with it."""
    arriving = files_in(work)
    if taken := [name for name in arriving if name not in earlier and (target / name).exists()]:
        raise ManyturnError(f"{target / taken[0]} is no part of the bundle there, and is in the way; move it")
    for name in sorted(arriving, key=lambda name: name == MANIFEST):
        (target / name).parent.mkdir(exist_ok=True)
        (work / name).replace(target / name)
    for name in set(earlier) - set(arriving):
        (target / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # its folder stays unless it is empty
            (target / name).parent.rmdir()
