"""Large fp32 matrix products through oneDNN. On AMD's processors that is twice as fast as torch's default, MKL."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_FEWEST_ROWS, _NARROWEST = 64, 128  # below these, converting the tensors costs more than it saves


class FastProducts(TorchFunctionMode):
    """A context, for inference in one thread. It adds microseconds to every operation, so it suits large batches."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is F.linear and not kwargs and _is_worth_converting(args[0], args[1]):
            return F.linear(*(tensor if tensor is None else tensor.to_mkldnn() for tensor in args)).to_dense()
        return func(*args, **(kwargs or {}))


def fast_linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """As `F.linear`, with gradients, for `inputs` of [rows, width]."""
    if inputs.dtype == torch.float32 and _is_worth_converting(inputs, weight):
        return F.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return F.linear(inputs, weight, bias)


def _is_worth_converting(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    is_large = inputs.shape[:-1].numel() >= _FEWEST_ROWS and min(weight.shape) >= _NARROWEST
    return is_large and inputs.is_cpu and weight.dtype == torch.float32 and torch.backends.mkldnn.is_available()
