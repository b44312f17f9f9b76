"""The rows of a `datasets` dataset or a Parquet file, with names in place of the numbers of a `ClassLabel`."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.files import checked_file
from manyturn.nlu.columns import Columns

HUB_PREFIX = "hf:"
_ROWS_AT_ONCE = 1000

Located = tuple[str, dict[str, Any]]


def is_dataset(name: str) -> bool:
    """Whether `name` is `hf:` and a name for `load_dataset`, or a folder that `save_to_disk` wrote."""
    return name.startswith(HUB_PREFIX) or any(
        all(Path(name, file).is_file() for file in files)
        for files in (["dataset_dict.json"], ["dataset_info.json", "state.json"])
    )


def load_splits(name: str) -> dict[str, Any]:
    """Each `datasets.Dataset` of what `is_dataset` accepts, by split. A configuration follows a second colon."""
    import datasets

    try:
        if name.startswith(HUB_PREFIX):
            path, _, config = name.removeprefix(HUB_PREFIX).removeprefix("//datasets/").partition(":")
            loaded = datasets.load_dataset(path, config or None)
        else:
            loaded = datasets.load_from_disk(name)
    except Exception as error:  # the library has no base class for what a wrong name or a bad file raises
        reason = " ".join(str(error.__cause__ or error).split()).partition(" Example of usage")[0]
        hint = f"; name one as in {name}:CONFIG" if reason.startswith("Config name is missing") else ""
        raise ManyturnError(f"{name}: cannot load the dataset ({reason}){hint}") from None
    return {str(split): rows for split, rows in loaded.items()} if isinstance(loaded, dict) else {"train": loaded}


def dataset_records(name: str, dataset: Any, columns: Columns, labelled: bool) -> Iterator[Located]:
    """`(location, record)` pairs, numbered from 0 as the dataset's rows are.

    Args:
        name: What errors call the dataset.
        dataset: A `datasets.Dataset`.
        columns: The columns that the user has named.
        labelled: Whether a row whose class is withheld is an error.
    """
    kept = _readable(dataset.features)
    rows = dataset.with_format(None).select_columns(list(kept))
    return _records(name, rows, kept, columns, labelled)


def parquet_records(path: str, columns: Columns, labelled: bool) -> Iterator[Located]:
    """As `dataset_records`, for the Parquet file at `path`, which is never held whole."""
    import datasets
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(checked_file(path)) as file:
            kept = _readable(datasets.Features.from_arrow_schema(file.schema_arrow))
            batches = (batch.to_pylist() for batch in file.iter_batches(_ROWS_AT_ONCE, columns=list(kept)))
            yield from _records(path, itertools.chain.from_iterable(batches), kept, columns, labelled)
    except pyarrow.ArrowException as error:
        raise ManyturnError(f"{path}: cannot be read as Parquet ({error})") from None


def _readable(features: dict[str, Any]) -> dict[str, Any]:
    import datasets

    media = (datasets.Audio, datasets.Image, datasets.Video)
    return {key: feature for key, feature in features.items() if not isinstance(feature, media)}


def _records(
    name: str, rows: Iterable[dict[str, Any]], features: dict[str, Any], columns: Columns, labelled: bool
) -> Iterator[Located]:
    intents = [key for key, field in columns.fields(features).items() if field == "intents"]
    classes = [key for key, feature in features.items() if hasattr(feature, "names")]
    renamed = {}
    if intents == ["label"] and "label_text" in features and "label" not in classes and not columns.intents:
        # Many datasets on the Hub have bare numbers under `label`, and their names beside them.
        features = {key: feature for key, feature in features.items() if key != "label"}
        renamed = {"label_text": "label"}
    elif not intents and len(classes) == 1 and not columns.intents:
        intents, renamed = classes, {classes[0]: "intents"}
    for number, row in enumerate(rows):
        place = f"{name}, row {number}"
        if labelled and any(key in classes and row[key] == -1 for key in intents):
            raise ManyturnError(
                f"{place}: its class is withheld (-1); name a labelled split, as in eval_file=DATASET#validation"
            )
        yield place, {renamed.get(key, key): _plain(row[key], feature) for key, feature in features.items()}


def _plain(value: Any, feature: Any) -> Any:
    """A value as JSON would hold it."""
    if value is None:
        return None
    if hasattr(feature, "names"):
        return feature.names[value] if 0 <= value < len(feature.names) else None
    if hasattr(feature, "feature"):
        return [_plain(item, feature.feature) for item in value]
    if isinstance(feature, dict):
        parts = {key: _plain(value[key], inner) for key, inner in feature.items()}
        is_transposed = "start" in parts and all(isinstance(part, list) for part in parts.values())
        # `Sequence` keeps a list of slots as one list for each key.
        return [dict(zip(parts, item)) for item in zip(*parts.values())] if is_transposed else parts
    return value if isinstance(value, str | int | float | list | dict) else str(value)
