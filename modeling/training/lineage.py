"""What a stored checkpoint was trained on: its rows, and the licences that came with them."""

import contextlib
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.inference.checkpoint import checkpoint_file
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, make_corpus
from manyturn.modeling.training.provenance import attributed
from manyturn.modeling.training.recipe import make_recipe, saved_settings
from manyturn.modeling.training.run_folder import RESULTS
from manyturn.modeling.training.seen_rows import SEEN_ROWS, SeenRows


class Parent(TypedDict):
    """The checkpoint that a run started from, as `results.json` records it."""

    name: str  # a Hub id, or the last part of a folder's path
    licenses: list[str | None]  # of all the data behind it; None stands for data without a recorded one
    rows_known: bool


def fingerprint(rows: list[Row]) -> str:
    """Name some rows by their content alone, so that the name is the same on every machine.

    Args:
        rows: Anything that `json` can write.
    """
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps(row, sort_keys=True).encode())
    return digest.hexdigest()[:16]


def recorded_results(name: str) -> dict[str, Any] | None:
    """Read a checkpoint's `results.json`.

    Args:
        name: A run folder or a Hub id.

    Returns:
        None for a checkpoint that `manyturn train` did not make.
    """
    path = checkpoint_file(name, RESULTS)
    results = read_json(path) if path else None
    return results if isinstance(results, dict) and "format" in results and "data" in results else None


def licenses(results: dict[str, Any]) -> list[str | None]:
    """List the licences of all the data behind a run, its parents' included.

    Args:
        results: The run's.
    """
    return list(dict.fromkeys([results["data"]["license"], *results.get("parent", {}).get("licenses", [])]))


def inherit(name: str) -> tuple[Parent, SeenRows]:
    """Find what a run takes over from the checkpoint that it starts from.

    Args:
        name: The recipe's `init_from`.

    Returns:
        The record for the results, and the rows that the parent is known to have seen.
    """
    results, seen = recorded_results(name), seen_rows_of(name)
    parent = Parent(
        name=Path(name).resolve().name if Path(name).is_dir() else name,
        licenses=licenses(results) if results else [None],
        rows_known=seen.certain,
    )
    return parent, seen


def seen_rows_of(name: str, likely_file: str | None = None) -> SeenRows:
    """Find the rows that a checkpoint was trained on. If it has no hashes, its data is read again.

    Args:
        name: A run folder or a Hub id.
        likely_file: A file that may be its `train_file`, in another place or under another name.
    """
    results = recorded_results(name) or {}
    if path := checkpoint_file(name, SEEN_ROWS):
        seen = SeenRows.load(path)
        seen.certain = results.get("parent", {}).get("rows_known", True)
        return seen
    if not results:
        return SeenRows(certain=False)
    settings = saved_settings(name)
    if settings.get("train_file"):
        return _from_own_file(settings, results["data"]["fingerprints"]["train"], likely_file)
    return _from_benchmark(settings)


def splits_otherwise(name: str, corpus: Corpus) -> bool:
    """Whether a corpus now gives other training rows than a checkpoint had, as when its file has been edited.

    Args:
        name: A run folder or a Hub id.
        corpus: Made from the checkpoint's recipe.
    """
    results = recorded_results(name)
    if results is None:
        return False
    return fingerprint(corpus.load_training()[0].rows) != results["data"]["fingerprints"]["train"]


def _from_benchmark(settings: dict[str, Any]) -> SeenRows:
    """A benchmark's wording stays the same, so the fingerprint, which covers every column, is not asked to."""
    if "label_missing_acts" in settings:  # which takes minutes, and changes no wording
        settings = settings | {"label_missing_acts": False}
    try:
        corpus = make_corpus(make_recipe(settings))
        return SeenRows.of(corpus, attributed(corpus.load_training()[0], "train", corpus.recipe))
    except ManyturnError:
        return SeenRows(certain=False)


def _from_own_file(settings: dict[str, Any], recorded_fingerprint: str, likely_file: str | None) -> SeenRows:
    if settings.get("eval_file"):  # then no row was held out, and that file need not be found
        settings = settings | {"eval_file": None, "holdout": 0}
    guess = SeenRows(certain=False)
    for file in filter(None, (settings["train_file"], likely_file)):
        with contextlib.suppress(ManyturnError):
            corpus = make_corpus(make_recipe(settings | {"train_file": file}))
            training = corpus.load_training()[0]
            if fingerprint(training.rows) == recorded_fingerprint:
                return SeenRows.of(corpus, training)
            # After an edit there is no telling which rows were held out, so any may have been trained on.
            if Path(file).name == Path(settings["train_file"]).name:
                guess |= SeenRows.of(corpus, replace(training, rows=corpus.read_own_files()[0]))
    return guess
