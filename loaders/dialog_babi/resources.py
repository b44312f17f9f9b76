"""The candidate replies and the knowledge base that come with dialog bAbI."""

from collections.abc import Iterator
from pathlib import Path

from manyturn import sources
from manyturn.files import numbered_lines, read_text


def read_candidates(data_dir: str | None = None) -> list[str]:
    """Every reply that a system may choose from."""
    return list(_lines("dialog-babi-candidates.txt", data_dir))


def read_knowledge_base(data_dir: str | None = None) -> list[str]:
    """Facts like `name R_cuisine thai`."""
    return list(_lines("dialog-babi-kb-all.txt", data_dir))


def _lines(name: str, data_dir: str | None) -> Iterator[str]:
    """The permuted task has no copy of these files, so a folder that lacks one sends us to dialog bAbI's source."""
    if not (data_dir and (path := Path(data_dir, name).expanduser()).is_file()):
        folder = sources.local_folder("dialog_babi")
        path = folder / name if folder else sources.download("dialog_babi", name)
    return (" ".join(line.split()).removeprefix("1 ") for _, line in numbered_lines(read_text(path)))
