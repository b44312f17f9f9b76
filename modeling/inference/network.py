"""The seam between a responder and the model: NumPy arrays in, NumPy arrays out.

A responder that reaches its model only through a `Network`, and imports neither torch nor transformers, runs unchanged
on a checkpoint (`torch_network.py`) and on a bundle (`onnx_network.py`).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays


class Input(NamedTuple):
    """One input of a graph.

    Attributes:
        example: A valid value, with which the graph is traced. An axis that varies must be longer than 1 in it.
        axes: The names of its leading axes, which vary from call to call, with `_` for one that does not, such as
            `"batch tokens"`. Axes of one name, in one graph, are of one length.
    """

    example: np.ndarray
    axes: str = ""


class Graph(NamedTuple):
    """A computation of a model's. The model's method `graphs()` returns them by name.

    Attributes:
        compute: Takes a tensor for each input, as a keyword, and returns tensors by name. It may use any of the model's
            parameters, but may not branch on an input's values or on the length of an axis that varies.
        inputs: Its inputs by name. Those of floating point are fp32.
    """

    compute: Callable[..., Mapping[str, Any]]
    inputs: Mapping[str, Input]


class Network(ABC):
    """Runs a model's graphs.

    Attributes:
        config: The model's configuration. A bundle keeps the values of its fields and properties, but not its methods.
    """

    config: Any

    @property
    def tokens_per_call(self) -> float:
        """About how many tokens cost as much as a call itself. A batch with more padding than that is better split."""
        return 48

    @abstractmethod
    def run(self, graph: str, /, **inputs: np.ndarray) -> Arrays:
        """The outputs of the graph of this name, for its `inputs`. Those of floating point are fp32."""
