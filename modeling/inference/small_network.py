"""The base of the shallow networks."""

from torch import nn
from transformers import PreTrainedModel


class SmallNetwork(PreTrainedModel):
    """Starts from torch's own initial weights; the library's, made for deep transformers, are too small."""

    def _init_weights(self, module: nn.Module) -> None:
        parameters = list(module.parameters(recurse=False))
        if parameters and not any(getattr(parameter, "_is_hf_initialized", False) for parameter in parameters):
            module.reset_parameters()
