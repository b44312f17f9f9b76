"""Attention for packed dialogues on a CPU, where the fused kernels are slow to train and skip nothing.

A block of queries sees only a prefix of the context and a stretch of branches, so only those keys are scored.
"""

from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward
from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

TREE_ATTENTION = "manyturn_tree"
GRAIN = 32  # few distinct shapes let the CPU's bf16 kernels be reused
_QUERIES_PER_BLOCK = 3 * GRAIN


def visible_blocks(visible: torch.Tensor) -> list[tuple[int, int, int, int]]:
    """For each block of queries: its start and end, and the start and end of the longest run of keys that it skips."""
    blocks = []
    for start in range(0, visible.shape[1], _QUERIES_PER_BLOCK):
        end = min(start + _QUERIES_PER_BLOCK, visible.shape[1])
        seen = visible[:, start:end, :end].flatten(0, 1).any(dim=0).view(-1, GRAIN).any(dim=1).nonzero()[:, 0].tolist()
        before, after = max(zip([-1, *seen], seen), key=lambda pair: pair[1] - pair[0])
        blocks.append((start, end, GRAIN * (before + 1), GRAIN * after))
    return blocks


def _tree_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, **options: Any
) -> tuple[torch.Tensor, None]:
    if (blocks := options.pop("attention_blocks", None)) is None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    # Under autocast only the values arrive in the low precision, and mixing types would take a slow path.
    query = (query * (options.get("scaling") or query.shape[-1] ** -0.5)).to(value.dtype)
    key, value = (repeat_kv(part.to(value.dtype), query.shape[1] // key.shape[1]) for part in (key, value))
    outputs = []
    for queries, (start, end, skip_from, skip_to) in zip(query.split(_QUERIES_PER_BLOCK, dim=2), blocks):
        keys, values = (torch.cat([part[:, :, :skip_from], part[:, :, skip_to:end]], dim=2) for part in (key, value))
        hidden = torch.cat([mask[:, :, start:end, :skip_from], mask[:, :, start:end, skip_to:end]], dim=3)
        weights = (queries @ keys.mT + hidden.to(value.dtype)).softmax(dim=-1)
        outputs.append(torch.nn.functional.dropout(weights, options.get("dropout", 0.0)) @ values)
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, sdpa_mask)
