"""Dialogue benchmarks, scorers and models for the Hugging Face stack.

Importing this package registers its names with `datasets`, `evaluate` and `transformers`, without importing them.
"""

from manyturn import hooks
from manyturn.errors import ManyturnError

__all__ = ["ManyturnError"]
__version__ = "0.1.0"

hooks.install()
