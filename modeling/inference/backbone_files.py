"""The files of an adapter: a checkpoint that holds only what was trained.

A model tuned through LoRA is saved as two shards and their index:

    model.safetensors.index.json
    model.heads.safetensors               everything else that was trained
    adapter/adapter_model.safetensors     the LoRA matrices, as peft saves them
    adapter/adapter_config.json

peft's files stand in a subfolder because the Auto classes take a Hub repository with an `adapter_config.json` at its
top for the bare encoder. The index lets the stock `Trainer` resume from a checkpoint and load the best one.

A frozen model has one `model.safetensors`, and so has a LoRA model of release 0.1.0, or one stored in eight bits.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from transformers.utils import ADAPTER_SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import checkpoint_file
from manyturn.writing import write_json

if TYPE_CHECKING:
    from peft import LoraConfig

Weights = dict[str, torch.Tensor]

HEADS_VARIANT = "heads"
_HEADS = f"model.{HEADS_VARIANT}.safetensors"
_ADAPTER_FOLDER = "adapter"
_ADAPTER = f"{_ADAPTER_FOLDER}/{ADAPTER_SAFE_WEIGHTS_NAME}"
# peft names a matrix by its place in the encoder, after this prefix and without the adapter's own name.
_PEFT_PREFIX = "base_model.model."
_IN_FILE, _IN_MODEL = ".weight", ".default.weight"
_STEP = ".step"  # after the name of a matrix in eight bits: what one unit is worth in each of its rows
_SMALLEST_IN_EIGHT_BITS = 16_384  # numbers; smaller tensors are few, and more sensitive


def is_lora(name: str) -> bool:
    """Whether the parameter called `name` is a LoRA matrix."""
    return ".lora_" in name


def write_lora(folder: Path, trained: Weights, lora: "LoraConfig", encoder_path: str) -> None:
    """Write peft's files and the index.

    Args:
        folder: The checkpoint.
        trained: Every trained tensor, under its name in the model.
        lora: The adapter's configuration.
        encoder_path: What the model's names for the encoder's parameters begin with.
    """
    matrices = {
        _PEFT_PREFIX + name.removeprefix(encoder_path).removesuffix(_IN_MODEL) + _IN_FILE: tensor.contiguous()
        for name, tensor in trained.items()
        if is_lora(name)
    }
    lora.save_pretrained(str(folder / _ADAPTER_FOLDER))
    (folder / _ADAPTER).write_bytes(save(matrices, metadata={"format": "pt"}))
    index = {
        "metadata": {"total_size": sum(tensor.nbytes for tensor in trained.values())},
        "weight_map": {name: _ADAPTER if is_lora(name) else _HEADS for name in sorted(trained)},
    }
    write_json(folder / SAFE_WEIGHTS_INDEX_NAME, index)
    # The `Trainer` would prefer the weights of an earlier save to the index.
    (folder / SAFE_WEIGHTS_NAME).unlink(missing_ok=True)


def rename_lora(weights: Weights, encoder_path: str) -> None:
    """Give the matrices of a peft file their names in the model, in place.

    Args:
        weights: Tensors by name. Those with other names are left alone.
        encoder_path: What the model's names for the encoder's parameters begin with.
    """
    for name in [name for name in weights if name.startswith(_PEFT_PREFIX)]:
        weights[encoder_path + name.removeprefix(_PEFT_PREFIX).removesuffix(_IN_FILE) + _IN_MODEL] = weights.pop(name)


def read_trained(checkpoint: str | Path, has_lora: bool, **hub_options: Any) -> Weights:
    """Every tensor that an adapter holds.

    Args:
        checkpoint: A folder or a Hub id.
        has_lora: Whether the model was tuned through LoRA.
        **hub_options: `revision`, `token` and the like.
    """
    is_sharded = has_lora and checkpoint_file(checkpoint, SAFE_WEIGHTS_INDEX_NAME, **hub_options) is not None
    weights: Weights = {}
    for file in (_HEADS, _ADAPTER) if is_sharded else (SAFE_WEIGHTS_NAME,):
        path = checkpoint_file(checkpoint, file, **hub_options)
        if path is None:
            raise ManyturnError(f"{checkpoint} has no {file}")
        try:
            weights |= load_file(path)
        except SafetensorError as error:
            raise ManyturnError(f"{checkpoint}: {file} is damaged ({error})") from None
    for name in [name for name, tensor in weights.items() if tensor.dtype == torch.int8]:
        weights[name] = weights[name] * weights.pop(name + _STEP)
    return weights


def in_eight_bits(weights: Weights) -> Weights:
    """The same tensors, with each large matrix as whole numbers and a step. `read_trained` multiplies them again."""
    result = dict(weights)
    for name, tensor in weights.items():
        if tensor.ndim == 2 and tensor.numel() >= _SMALLEST_IN_EIGHT_BITS:
            largest = tensor.float().abs().amax(dim=1, keepdim=True).clamp(min=torch.finfo(torch.float16).tiny)
            step = largest / torch.iinfo(torch.int8).max
            result |= {name: (tensor / step).round().to(torch.int8), name + _STEP: step}
    return result


def in_half_precision(weights: Weights) -> Weights:
    """The same tensors in fp16, except those whose values it cannot hold. Tied tensors stay tied."""
    limit = torch.finfo(torch.float16).max
    halved: dict[tuple[int, torch.Size], torch.Tensor] = {}
    result = dict(weights)
    for name, tensor in weights.items():
        if tensor.is_floating_point() and bool((tensor.abs() <= limit).all()):
            result[name] = halved.setdefault((tensor.data_ptr(), tensor.shape), tensor.half())
    return result
