"""The schema of each split, and SGD-X's rewordings of it."""

from dataclasses import replace
from pathlib import Path

from manyturn import sources
from manyturn.errors import ManyturnError, located, unknown
from manyturn.loaders.archives import Member
from manyturn.loaders.sgd import layout
from manyturn.schema import Schema, Service

VARIANTS = 5


def load_schema(split: str, variant: int = 0, data_dir: str | Path | None = None) -> Schema:
    """The services of one split.

    Args:
        split: `train`, `validation` or `test`.
        variant: 0 for the original, or 1 to 5 for SGD-X's rewordings, which stray further as the number grows. They
            rename services, slots and intents but keep their order, and so their correspondence.
        data_dir: The corpus's folder. Without it, the file comes from `$MANYTURN_DATA` or a download.
    """
    if split not in layout.FOLDERS:
        raise unknown("split", split, layout.FOLDERS)
    if variant not in range(VARIANTS + 1):
        raise ManyturnError(f"variant must be 0 for the original or 1 to {VARIANTS} for SGD-X, not {variant!r}")
    folder = sources.local_folder("sgd", data_dir)
    files = layout.catalog(folder) if folder else {}

    def read(name: str) -> Schema:
        return read_schema(layout.find(files, name, folder) if folder else Member(sources.download("sgd", name)))

    name = f"{layout.FOLDERS[split]}/schema.json"
    original = read(name)
    if not variant:
        return original
    pairs = zip(read(f"sgd_x/data/v{variant}/{name}").services.values(), original.services.values())
    return Schema({service.name: _typed_like(service, model) for service, model in pairs})


def read_schema(file: Member) -> Schema:
    """The schema in one `schema.json`."""
    if file.name is None:
        return Schema.load(file.path)
    content = file.read_json()
    with located(file):
        return Schema.from_dict(content)


def _typed_like(service: Service, original: Service) -> Service:
    """Types are told from names, and the original's names are the plainest."""
    pairs = zip(service.slots.values(), original.slots.values())
    return replace(service, slots={slot.name: replace(slot, type=model.type) for slot, model in pairs})
