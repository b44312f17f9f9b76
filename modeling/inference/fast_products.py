"""fp32 matrix products through oneDNN. On AMD's processors that is twice as fast as torch's default, MKL."""

import torch
from torch import nn
from torch.nn import functional as F

from manyturn import internals

_HAS_ONEDNN = torch.backends.cpu.get_cpu_capability().startswith("AVX") and internals.has_onednn_linear()
# Below these, calling oneDNN or converting tensors for it costs more than it saves.
_FEWEST_MULTIPLICATIONS = 2**21
_FEWEST_ROWS, _NARROWEST = 64, 128


def fast_linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """As `F.linear`, gradients included."""
    if not _suits_onednn(inputs, weight):
        return F.linear(inputs, weight, bias)
    if not torch.is_grad_enabled() or not any(one is not None and one.requires_grad for one in (inputs, weight, bias)):
        return internals.onednn_linear(inputs, weight, bias)
    if inputs.ndim == 2 and len(inputs) >= _FEWEST_ROWS and min(weight.shape) >= _NARROWEST:
        return F.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return F.linear(inputs, weight, bias)


class FastLinear(nn.Linear):
    """A linear layer that computes with `fast_linear`."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return fast_linear(input, self.weight, self.bias)


def use_fast_products(model: nn.Module) -> None:
    """Make each plain linear layer of a `model` a `FastLinear`, with the same parameters."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = FastLinear


def _suits_onednn(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    if not _HAS_ONEDNN or torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    is_fp32 = inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return inputs.is_cpu and is_fp32 and inputs.numel() * len(weight) >= _FEWEST_MULTIPLICATIONS
