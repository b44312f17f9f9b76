"""A dialogue as one training sequence: its history once, and each turn's targets as a branch off it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Batch
from manyturn.modeling.simpletod.tree_attention import GRAIN, visible_blocks, visible_in_tree

IGNORED = -100
_NO_SEGMENT = -1
_HIDDEN = torch.finfo(torch.bfloat16).min / 2  # finite in every precision that training uses by default


@dataclass
class Branch:
    """One turn's targets.

    Args:
        context_length: How many tokens of the context they follow.
        ids: The tokens.
        learnt: For each, whether the model is trained to write it.
    """

    context_length: int
    ids: list[int]
    learnt: list[bool]

    def add(self, ids: list[int], learnt: bool) -> None:
        """Append tokens that are all learnt, or all given."""
        self.ids += ids
        self.learnt += [learnt] * len(ids)


@dataclass
class Packed:
    """A context, held once, and the turns that branch off it."""

    context: list[int]
    branches: list[Branch]


class _Flat(NamedTuple):
    """One item for each token."""

    ids: np.ndarray
    positions: np.ndarray
    segments: np.ndarray  # 0 for the context, and then the branches' numbers
    reach: np.ndarray  # how many tokens of the context it sees besides its own segment
    targets: np.ndarray  # the token to predict from it
    starts: np.ndarray  # where its pack begins in the row


def collate(dialogs: list[list[Packed]], compact_mask: bool = False) -> Batch:
    """Inputs for any causal language model, whose own loss then equals that of one sequence per turn.

    Args:
        dialogs: The packed dialogues.
        compact_mask: Leave it to `TREE_ATTENTION` to spell out the mask on the model's device. Any other attention
            needs it in full, which on an accelerator takes longer to make and send than the step does.
    """
    return _batch([_flatten(pack) for dialog in dialogs for pack in dialog], compact_mask)


def collate_by_dialog(dialogs: list[list[Packed]]) -> Batch:
    """As `collate`, but with a long dialogue's packs end to end, as `Trainer.predict` keeps a row for a dialogue."""
    return _batch([_joined(dialog) for dialog in dialogs], compact_mask=False)


def _batch(flats: list[_Flat], compact_mask: bool) -> Batch:
    segments = pad([flat.segments for flat in flats], _NO_SEGMENT, GRAIN)
    reach = pad([flat.reach for flat in flats], 0, GRAIN)
    targets = pad([flat.targets for flat in flats], IGNORED, GRAIN)
    kept = (targets != IGNORED).any(dim=0).nonzero()[:, 0]
    filler = -len(kept) % GRAIN
    labels = torch.nn.functional.pad(targets[:, kept], (0, filler), value=IGNORED)
    batch = {
        "input_ids": pad([flat.ids for flat in flats], 0, GRAIN),
        "position_ids": pad([flat.positions for flat in flats], 0, GRAIN),
        "logits_to_keep": torch.nn.functional.pad(kept, (0, filler)),
        "labels": labels,
        "shift_labels": labels,
    }
    tree = torch.stack([segments, reach], dim=1)[:, None]  # four axes, so that a model passes it on as it is
    if compact_mask:
        return batch | {"attention_mask": tree}
    visible = visible_in_tree(tree)
    if (starts := pad([flat.starts for flat in flats], 0, GRAIN)).any():
        visible &= torch.arange(starts.shape[1]) >= starts[:, None, :, None]
    return batch | {
        "attention_mask": torch.where(visible, 0.0, _HIDDEN),
        "attention_blocks": visible_blocks(visible[:, 0]),
    }


def _joined(packs: list[Packed]) -> _Flat:
    flats, start = [], 0
    for flat in map(_flatten, packs):
        flats.append(flat._replace(reach=flat.reach + start, starts=flat.starts + start))
        start += len(flat.ids)
    return _Flat(*map(np.concatenate, zip(*flats)))


def _flatten(pack: Packed) -> _Flat:
    size = len(pack.context)
    ids, positions, segments = list(pack.context), list(range(size)), [0] * size
    reach, targets = [0] * size, [IGNORED] * size
    for number, branch in enumerate(pack.branches, 1):
        size = len(branch.ids) - 1  # the last token predicts nothing
        ids += branch.ids[:-1]
        positions += range(branch.context_length, branch.context_length + size)
        segments += [number] * size
        reach += [branch.context_length] * size
        targets += [token if learnt else IGNORED for token, learnt in zip(branch.ids[1:], branch.learnt[1:])]
    return _Flat(*map(np.array, (ids, positions, segments, reach, targets, [0] * len(ids))))
