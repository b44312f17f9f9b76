"""Cheaper linear layers for a CPU, which spends nearly all of a training step in them."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from manyturn.modeling.inference.fast_products import fast_linear

# These hold their states as [batch, tokens, width], and no token of theirs reads a padded one.
_PLAIN_ENCODERS = ("bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
_ROW_MULTIPLE = 16  # few distinct shapes let the CPU's kernels be reused


@contextlib.contextmanager
def lean_layers(encoder: PreTrainedModel, attention_mask: torch.Tensor) -> Iterator[None]:
    """A context for one training pass, in which linear layers skip padding and add their LoRA term in place.

    The real tokens' states and all gradients stay as they are, but for rounding. It does nothing outside training, on
    an accelerator, or to an encoder of an unfamiliar kind.

    Args:
        encoder: The model whose layers are to be run.
        attention_mask: [batch, tokens]: that of the batch that it is about to read.
    """
    if not (encoder.training and attention_mask.is_cpu and encoder.config.model_type in _PLAIN_ENCODERS):
        yield
        return
    count = _ROW_MULTIPLE * math.ceil(int(attention_mask.sum()) / _ROW_MULTIPLE)
    rows = attention_mask.flatten().argsort(descending=True, stable=True)[:count]
    layers = list(_linear_layers(encoder))
    for layer in layers:
        layer.forward = functools.partial(_on_rows, layer, rows)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _linear_layers(module: nn.Module) -> Iterator[nn.Module]:
    """The plain linear layers and peft's, without those inside peft's."""
    for child in module.children():
        if isinstance(child, nn.Linear) or hasattr(child, "lora_A"):
            yield child
        else:
            yield from _linear_layers(child)


def _on_rows(layer: Any, rows: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    if states.ndim != 3:  # a pooler's, which are one for each text
        return type(layer).forward(layer, states)
    flat = states.flatten(0, 1)
    inputs = flat.index_select(0, rows)
    if torch.is_autocast_enabled("cpu"):
        inputs = inputs.to(torch.get_autocast_dtype("cpu"))
    outputs = fast_linear(inputs, layer.weight, layer.bias)
    for name in getattr(layer, "active_adapters", ()):
        down, up = F.linear(inputs, layer.lora_A[name].weight), layer.lora_B[name].weight
        outputs = outputs.addmm_(down, up.T.to(outputs.dtype), alpha=layer.scaling[name])
    padded = outputs.new_zeros(len(flat), outputs.shape[1]).index_copy_(0, rows, outputs)
    return padded.unflatten(0, states.shape[:2])
