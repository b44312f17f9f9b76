"""Holding the encoder's lowest layers still, and running them as cheaply as a trained model's."""

import functools
import re

import torch

from manyturn.modeling.inference.fast_products import fast_linear
from manyturn.modeling.tracker.modeling_tracker import TrackerModel

_LAYER_NUMBER = re.compile(r"backbone\.\D*\.(\d+)\.")


def freeze_lowest(model: TrackerModel, layers: int) -> None:
    """Stop the lowest `layers` of the encoder from learning. Their weights are still saved."""
    for name, parameter in model.named_parameters():
        if _is_among_lowest(name, layers):
            parameter.requires_grad_(False)
    if layers:  # these are added below the first layer, so their gradient would have to pass through every frozen one
        model.speakers.requires_grad_(False)


def fold_lowest(model: TrackerModel, layers: int, dtype: torch.dtype) -> None:
    """Make each LoRA layer among the lowest `layers` one product, of `dtype`. The model must be on its device."""
    for name, module in model.train().named_modules():
        if _is_among_lowest(name, layers) and hasattr(module, "get_delta_weight"):
            weight = module.weight + module.get_delta_weight(module.active_adapters[0])
            bias = None if module.bias is None else module.bias.detach().to(dtype)
            module.forward = functools.partial(_product, weight.detach().to(dtype), bias)  # type: ignore[method-assign]


def _is_among_lowest(name: str, layers: int) -> bool:
    layer = _LAYER_NUMBER.match(name)
    return layer is not None and int(layer[1]) < layers


def _product(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    return fast_linear(inputs.to(weight.dtype), weight, bias)
