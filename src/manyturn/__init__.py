"""Dialogue benchmarks, scorers and models for the Hugging Face stack.

Importing this package registers its names with `datasets`, `evaluate` and `transformers`, without importing them.
"""

from typing import TYPE_CHECKING

from manyturn import hooks
from manyturn.errors import ManyturnError
from manyturn.registry import register_dataset, register_family, register_metric

if TYPE_CHECKING:
    from manyturn.schema import Schema

__all__ = ["ManyturnError", "Schema", "register_dataset", "register_family", "register_metric"]
__version__ = "0.1.0"

hooks.install()


def __getattr__(name: str) -> "type[Schema]":
    """`Schema` loads when it is first used, so that importing this package stays instant."""
    if name != "Schema":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from manyturn.schema import Schema

    return Schema
