"""Muon for a network's inner matrices and AdamW for the rest, as the single optimizer that `Trainer` needs.

`torch.optim.Muon` orthogonalises one matrix at a time, and always in bf16, which is many times slower than fp32 on
a processor that has to emulate it. This is the same update, on stacks of matrices, in the type that the device likes.
"""

import math
from collections import defaultdict
from collections.abc import Callable

import torch
from transformers import PreTrainedModel

from manyturn.modeling.inference.hardware import use_bf16

_MOMENTUM = 0.95
# Keller Jordan's quintic, which takes every singular value close to 1 in five steps.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.7750, 2.0315
_NEWTON_SCHULZ_STEPS = 5
# Scaling an update to this root mean square, about AdamW's, lets the two share a learning rate.
_UPDATE_RMS = 0.2
# Bounds the memory that one stack of matrices takes.
_STACK_ELEMENTS = 2**26


def orthogonalize(matrices: torch.Tensor) -> torch.Tensor:
    """Bring the singular values of each matrix close to 1, by Newton-Schulz iteration.

    Args:
        matrices: A stack, of shape (count, rows, columns).

    Returns:
        A stack of the same shape and type.
    """
    is_tall = matrices.shape[1] > matrices.shape[2]
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices.mT @ matrices if is_tall else matrices @ matrices.mT  # the smaller of the two
        polynomial = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        factors = (matrices, polynomial) if is_tall else (polynomial, matrices)
        matrices = torch.baddbmm(matrices, *factors, beta=_LINEAR)
    return matrices


class MuonWithAdamW(torch.optim.Optimizer):
    """Muon for the trained matrices other than embeddings, and AdamW for all else. Either group may be empty.

    Args:
        model: The model, already on its device.
        learning_rate: Muon's.
        weight_decay: For the matrices alone.
        adamw_factor: AdamW's learning rate is this many times Muon's.
    """

    def __init__(
        self, model: PreTrainedModel, learning_rate: float, weight_decay: float, adamw_factor: float = 1
    ) -> None:
        embeddings = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
        tables = {table.weight for table in (*embeddings, model.get_output_embeddings()) if table is not None}
        matrices, rest = [], []
        for name, parameter in model.named_parameters():
            if not parameter.requires_grad:
                continue
            is_table = parameter in tables or "trainable_tokens" in name  # the rows that peft trains in a table
            if parameter.ndim == 2 and not is_table:
                matrices.append(parameter)
            else:
                rest.append(parameter)
        on_gpu = all(parameter.is_cuda for parameter in rest)
        self.adamw = torch.optim.AdamW(
            [{"params": rest}], adamw_factor * learning_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=on_gpu or None
        )
        muon_group = {"params": matrices, "lr": learning_rate, "weight_decay": weight_decay}
        super().__init__([muon_group, *self.adamw.param_groups], {})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:
        """Update every parameter that has a gradient.

        Args:
            closure: Unused, as in every call by `Trainer`.
        """
        muon_group, adamw_group = self.param_groups
        for stack in _stacks([matrix for matrix in muon_group["params"] if matrix.grad is not None]):
            self._update(stack, muon_group["lr"], muon_group["weight_decay"])
        # Loading a checkpoint replaces the groups and the state, so they are handed over at each step.
        self.adamw.param_groups, self.adamw.state = [adamw_group], self.state
        self.adamw.step()

    def _update(self, matrices: list[torch.Tensor], learning_rate: float, weight_decay: float) -> None:
        directions = []
        for matrix in matrices:
            state = self.state[matrix]
            if "momentum_buffer" not in state:
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM)
            directions.append(matrix.grad.lerp(momentum, _MOMENTUM))  # Nesterov's look ahead
        dtype = torch.bfloat16 if use_bf16("auto", matrices[0].device) else torch.float32
        updates = orthogonalize(torch.stack(directions).to(dtype)).to(matrices[0].dtype)
        step_size = learning_rate * _UPDATE_RMS * math.sqrt(max(matrices[0].shape))
        for matrix, update in zip(matrices, updates):
            matrix.mul_(1 - learning_rate * weight_decay).sub_(update, alpha=step_size)


def _stacks(matrices: list[torch.Tensor]) -> list[list[torch.Tensor]]:
    """The matrices in groups of one shape and device, each small enough to work on at once."""
    alike = defaultdict(list)
    for matrix in matrices:
        alike[matrix.shape, matrix.device].append(matrix)
    stacks = []
    for group in alike.values():
        size = max(1, _STACK_ELEMENTS // group[0].numel())
        stacks += [group[start : start + size] for start in range(0, len(group), size)]
    return stacks
