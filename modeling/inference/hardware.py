"""What the machine offers."""

import platform
from collections.abc import Mapping
from typing import Any

import torch

from manyturn.errors import wrong_type

_AUTOMATIC_DEVICE_MAPS = ("auto", "balanced", "balanced_low_0", "sequential")


def best_device() -> torch.device:
    """The accelerator if there is one, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def one_device(device_map: str | int | torch.device | Mapping[str, Any]) -> torch.device:
    """The device that `device_map` names. Responders and adapters run the whole model on one."""
    if device_map in _AUTOMATIC_DEVICE_MAPS:
        return best_device()
    devices = set(device_map.values()) if isinstance(device_map, Mapping) else {device_map}
    try:
        (device,) = devices
        return torch.device(device)
    except (RuntimeError, TypeError, ValueError):
        raise wrong_type("device_map to be 'auto' or a single device", device_map) from None


def use_bf16(setting: bool | str, device: torch.device) -> bool:
    """Whether to compute in bfloat16.

    Args:
        setting: True, False or "auto". Emulated bf16 is slower than fp32, so for "auto" only native support counts.
        device: Where the model runs.
    """
    if setting != "auto":
        return bool(setting)
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def describe(device: torch.device) -> dict[str, Any]:
    """The device's kind and name, and the number of threads, for a run's results."""
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else processor
    return {"device": device.type, "name": name, "threads": torch.get_num_threads()}
