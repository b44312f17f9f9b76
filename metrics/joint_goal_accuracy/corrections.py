"""SimpleTOD's list of turns where MultiWOZ 2.1 misses a slot (Hosseini-Asl et al., 2020)."""

from pathlib import Path

from manyturn import sources
from manyturn.files import read_json
from manyturn.ids import normalize_id

_FILE = "type_2_noisy_annotations.json"


def type2_corrections(data_dir: str | None = None) -> dict[tuple[str, int], list[str]]:
    """The belief triples that each listed turn lacks, by dialogue id and turn counted from 0.

    Args:
        data_dir: The dataset's folder, in or beside which the list is looked for first.
    """
    beside = [Path(data_dir, _FILE), Path(data_dir, "..", _FILE)] if data_dir else []
    path = next(filter(Path.is_file, beside), None)
    if path is None:
        folder = sources.local_folder("multiwoz")
        path = folder / _FILE if folder else sources.download("multiwoz_type2", _FILE)
    return {
        (normalize_id(name), int(number) - 1): [one for one in turn["modified_target"] if one not in turn["target"]]
        for name, turns in read_json(path).items()
        for number, turn in turns.items()
    }
