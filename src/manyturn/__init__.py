"""Dialogue benchmarks, scorers and models for the Hugging Face stack.

Importing this package registers its names with `datasets`, `evaluate` and `transformers`, without importing them.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from manyturn import hooks
from manyturn.errors import ManyturnError
from manyturn.registry import register_dataset, register_family, register_metric

if TYPE_CHECKING:
    from pathlib import Path

    from manyturn.schema import Schema

__all__ = ["ManyturnError", "Schema", "load", "register_dataset", "register_family", "register_metric"]
__version__ = "0.1.0"

hooks.install()


def load(folder: "str | Path", task: str | None = None, **options: Any) -> Any:
    """Open a bundle that `manyturn bundle` made. It needs no network, and imports neither torch nor transformers.

    Args:
        folder: The bundle.
        task: For a tracker or an assistant, `dialog-state` or `dialog-response`. By default, what it was bundled for.
        **options: `threads`, the most that one call uses; `batch_size`; and defaults for the pipeline's options.

    Returns:
        A callable with the inputs, options, outputs and errors of the checkpoint's pipeline.

    Raises:
        ManyturnError: If the folder is no bundle, or a damaged one, or one from a later release.
    """
    return pkgutil.resolve_name("manyturn.modeling.inference.bundle:Bundle")(folder, task, **options)


def __getattr__(name: str) -> "type[Schema]":
    """`Schema` loads when it is first used, so that importing this package stays instant."""
    if name != "Schema":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from manyturn.schema import Schema

    return Schema
