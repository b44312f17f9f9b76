"""The base of the shallow networks."""

from torch import nn
from transformers import PreTrainedModel

from manyturn import internals


class SmallNetwork(PreTrainedModel):
    """Starts from torch's own initial weights; the library's, made for deep transformers, are too small."""

    def _init_weights(self, module: nn.Module) -> None:
        parameters = list(module.parameters(recurse=False))
        if parameters and not any(map(internals.came_from_checkpoint, parameters)):
            module.reset_parameters()
