"""What the machine offers."""

import platform
from typing import Any

import torch


def best_device() -> torch.device:
    """The accelerator if there is one, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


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
