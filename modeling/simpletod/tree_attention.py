"""Attention for packed dialogues.

On a CPU the fused kernels are slow to train and skip nothing. A block of queries sees only a prefix of the context and
a stretch of branches, so only those keys are scored. On an accelerator, the mask is made where it is used.
"""

import itertools
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward
from transformers.masking_utils import AttentionMaskInterface, sdpa_mask

TREE_ATTENTION = "manyturn_tree"
GRAIN = 32  # few distinct shapes let the CPU's bf16 kernels be reused
_QUERIES_PER_BLOCK = 3 * GRAIN
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]  # cuDNN's is compiled afresh for each length

Block = tuple[int, int, int, int]  # the start and end of some queries, and of the run of keys that they skip


def visible_in_tree(tree: torch.Tensor) -> torch.Tensor:
    """A token sees its own segment up to itself, and a branch also the context before its turn.

    Args:
        tree: [rows, 1, 2, tokens]: each token's segment, and how many tokens of the context it sees besides.

    Returns:
        [rows, 1, queries, keys].
    """
    segments, reach = tree[:, :, 0], tree[:, :, 1]
    places = torch.arange(tree.shape[3], device=tree.device)
    own = (segments[..., None] == segments[:, :, None]) & (places <= places[:, None])
    return own | (places < reach[..., None])


def visible_blocks(visible: torch.Tensor) -> list[Block]:
    """Cut a mask of [rows, queries, keys] into blocks of queries, each with the longest run of keys that none sees."""
    blocks = []
    for start in range(0, visible.shape[1], _QUERIES_PER_BLOCK):
        end = min(start + _QUERIES_PER_BLOCK, visible.shape[1])
        seen_keys = visible[:, start:end, :end].flatten(0, 1).any(dim=0)
        seen_grains = seen_keys.view(-1, GRAIN).any(dim=1).nonzero()[:, 0].tolist()
        before, after = max(itertools.pairwise([-1, *seen_grains]), key=lambda gap: gap[1] - gap[0])
        blocks.append((start, end, GRAIN * (before + 1), GRAIN * after))
    return blocks


def _tree_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    attention_blocks: list[Block] | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if mask is not None and mask.dtype == torch.long:
        with sdpa_kernel(_KERNELS):
            return sdpa_attention_forward(module, query, key, value, visible_in_tree(mask), **options)
    if mask is None or attention_blocks is None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    # Under autocast only the values arrive in the low precision, and mixing types would take a slow path.
    query = (query * (options.get("scaling") or query.shape[-1] ** -0.5)).to(value.dtype)
    key, value = (repeat_kv(part.to(value.dtype), query.shape[1] // key.shape[1]) for part in (key, value))
    outputs = []
    for queries, (start, end, skip_from, skip_to) in zip(query.split(_QUERIES_PER_BLOCK, dim=2), attention_blocks):
        keys, values = (torch.cat([part[:, :, :skip_from], part[:, :, skip_to:end]], dim=2) for part in (key, value))
        hidden = torch.cat([mask[:, :, start:end, :skip_from], mask[:, :, start:end, skip_to:end]], dim=3)
        weights = (queries @ keys.mT + hidden.to(value.dtype)).softmax(dim=-1)
        outputs.append(torch.nn.functional.dropout(weights, options.get("dropout", 0.0)) @ values)
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, sdpa_mask)
