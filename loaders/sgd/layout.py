"""Finding the corpus's files in a folder, zipped or not."""

import re
from pathlib import Path

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.loaders.archives import Member, members

FOLDERS = {"train": "train", "validation": "dev", "test": "test"}  # by split
Catalog = dict[str, Member]  # by the path upstream, such as `dev/schema.json`
_UPSTREAM_PATH = re.compile(r"(?:^|/)(v\d/)?((?:train|dev|test)/(?:schema|dialogues_\d+)\.json)$")


def catalog(folder: Path) -> Catalog:
    """Every file of the corpus under `folder`, however deep. An unzipped file comes before a zipped one."""
    found = [(path.relative_to(folder).as_posix(), Member(path)) for path in sorted(folder.rglob("*.json"))]
    for archive in sorted(folder.rglob("[!.]*.zip")):
        found += [(f"{archive.stem}/{member.name}", member) for member in members(archive)]
    files: Catalog = {}
    for name, member in found:
        if match := _UPSTREAM_PATH.search(name):
            files.setdefault(f"sgd_x/data/{match[1]}{match[2]}" if match[1] else match[2], member)
    return files


def find(files: Catalog, name: str, folder: Path) -> Member:
    """The file whose path upstream is `name`, which must be among the `files` of `folder`."""
    if name not in files:
        raise ManyturnError(f"{folder} has no {name}, zipped or not")
    return files[name]


def dialog_files(names: Catalog | dict[str, str | None], split: str) -> list[str]:
    """Those of the upstream paths in `names` that hold dialogues of `split`, in order."""
    return sorted(name for name in names if name.startswith(f"{FOLDERS[split]}/dialogues_"))


def shortfall(files: Catalog, split: str) -> str | None:
    """How much of `split` is there, or None if all of it is."""
    published = dialog_files(sources.pins()["sgd"]["files"], split)
    present = sum(name in files for name in published)
    return None if present == len(published) else f"{present} of the {len(published)} files of SGD's {split} split"
