"""What passes between a corpus, a processor and a responder. Each kind of data narrows these in its own folder."""

from typing import Any

Row = dict[str, Any]
"""One record of a dataset: a dialogue with parallel per-turn lists, or an utterance."""

Batch = dict[str, Any]
"""The keyword arguments of a model's `forward`."""

Answer = dict[str, Any]
"""A pipeline's output for one input."""
