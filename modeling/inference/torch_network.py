"""A checkpoint's side of the seam in `network.py`."""

import math
from typing import Any

import numpy as np
import torch

from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.inference.network import Graph, Network


class TorchNetwork(Network):
    """Runs a model's graphs where the model is, without gradients.

    Args:
        model: A model with the method `graphs()`.
    """

    def __init__(self, model: Any) -> None:
        self.model, self.config = model, model.config
        self._graphs: dict[str, Graph] = model.graphs()

    @property
    def tokens_per_call(self) -> float:
        # An accelerator takes about as long for a small batch as for a full one.
        return 2 * super().tokens_per_call if self.model.device.type == "cpu" else math.inf

    def run(self, graph: str, /, **inputs: np.ndarray) -> Arrays:
        device = self.model.device
        with torch.inference_mode():
            tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
            outputs = self._graphs[graph].compute(**tensors)
            return {name: _as_array(tensor) for name, tensor in outputs.items()}


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)
