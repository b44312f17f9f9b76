"""Whose rows these are: a benchmark's, which have its name and licence, or a user's own, which have neither."""

from pathlib import Path

from manyturn.loaders.provenance import is_own_data
from manyturn.modeling.training.corpus import Split
from manyturn.modeling.training.recipe import Recipe

SIMULATED = "dialogues simulated from "  # in a split's `source`, before the schema's name


def own_and_simulated(source: str) -> tuple[str, str]:
    """The user's own file and the schema that dialogues were simulated from, in a `source`. Either may be empty."""
    own, _, schema = source.partition(SIMULATED)
    return own.removesuffix(" and "), schema


def benchmark_of(source: str) -> str | None:
    """Find the benchmark in a split's `source`.

    Args:
        source: `dataset/config`, or the name of a user's file, which has no slash.

    Returns:
        The dataset, or None for a user's own rows.
    """
    dataset, slash, _ = source.partition("/")
    return dataset if slash else None


def attributed(split: Split, name: str, recipe: Recipe) -> Split:
    """Take a benchmark's name and licence off rows that only borrow its layout.

    Args:
        split: The rows as they were loaded.
        name: The split's name.
        recipe: What they were loaded with.

    Returns:
        The split, named after its folder if `data_dir` holds other files than the benchmark's.
    """
    dataset = benchmark_of(split.source)
    if dataset is None or not is_own_data(dataset, recipe.dataset_config(), recipe.dataset_options(), split.rows):
        return split
    return Split(split.rows, f"{name} files in {Path(str(recipe.data_dir)).expanduser().resolve().name}")
