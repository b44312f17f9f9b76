"""Dialogues as token ids: prompts for decoding, and packed examples for training."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch

from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.sequences import Turn
from manyturn.modeling.multiwoz.tokenization import TextCodec
from manyturn.modeling.simpletod.tree_attention import GRAIN, visible_blocks
from manyturn.multiwoz import Database

IGNORED = -100
_GENERATED_SHARE = 0.3  # of the model's window, kept free for a turn's targets


@dataclass
class Format:
    """How a checkpoint was trained to read and write; kept in its config as `simpletod`."""

    mode: Literal["end_to_end", "state_tracking"]
    delex: str
    database: bool
    actions: bool
    max_tokens: int
    offer_bonus: float = 0.0  # the pipeline's default


@dataclass
class Branch:
    """One turn's targets. They follow the first `context_length` tokens of their context."""

    context_length: int
    ids: list[int]
    learnt: list[bool]


@dataclass
class Packed:
    """A context, held once, and the turns that branch off it."""

    context: list[int]
    branches: list[Branch]

    def __len__(self) -> int:
        return len(self.context) + sum(len(branch.ids) for branch in self.branches)


class SimpleTodProcessor(TextCodec):
    def __init__(self, config: Any, tokenizer: Any, database: Database | None = None) -> None:
        super().__init__(config, tokenizer, database)
        self.format = Format(**config.simpletod)
        self.room = int(_GENERATED_SHARE * self.format.max_tokens)

    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([self.pack(row) for row in rows])

    def contexts(self, user: list[str], system: list[str]) -> list[list[int]]:
        """Each turn's history. A long one drops its oldest turns, and then the start of a lone utterance."""
        limit = self.format.max_tokens - self.room
        contexts = []
        kept: list[list[int]] = []
        for index, utterance in enumerate(user):
            if index:
                kept[-1] = [*kept[-1], self.tag[text.SYSTEM], *self.encode(text.utterance_text(system[index - 1]))]
            kept.append([self.tag[text.USER], *self.encode(text.utterance_text(utterance))[1 - limit :]])
            while sum(map(len, kept)) > limit:
                kept.pop(0)
            contexts.append(list(itertools.chain(*kept)))
        return contexts

    def belief_ids(self, state: Any) -> list[int]:
        return self.encode(text.belief_text(state, with_unmentioned=self.format.mode == "state_tracking"))

    def database_ids(self, state: Any) -> list[int]:
        return self.encode(text.database_text(state, self.database)) if self.format.database else []

    def pack(self, row: Row, searched: list[Turn] | None = None) -> list[Packed]:
        """Usually one item; a turn whose history had to be cut starts another.

        The database is asked about the turns `searched`, by default the row's own.
        """
        packs: list[Packed] = []
        turns = text.gold_turns(row)
        for context, turn, asked in zip(self.contexts(row["user"], row["system"]), turns, searched or turns):
            if not packs or context[: len(packs[-1].context)] != packs[-1].context:
                packs.append(Packed([], []))
            packs[-1] = replace(packs[-1], context=context)
            packs[-1].branches.append(self._branch(len(context), turn, asked))
            for acts in turn.other_acts if self.format.actions else ():
                packs[-1].branches.append(self._branch(len(context), replace(turn, acts=acts), asked, only_action=True))
        return packs

    def _branch(self, context_length: int, turn: Turn, asked: Turn, only_action: bool = False) -> Branch:
        tag = self.tag
        parts = [([tag[text.BELIEF]], False), ([*self.belief_ids(turn.state), tag[text.END_BELIEF]], not only_action)]
        if self.format.mode == "end_to_end":
            parts.append((self.database_ids(asked.state), False))
            if self.format.actions and turn.acts is not None:
                parts += [
                    ([tag[text.ACTION]], False),
                    ([*self.encode(text.action_text(turn.acts)), tag[text.RESPONSE]], True),
                ]
            else:
                parts.append(([tag[text.RESPONSE]], False))
            if not only_action:
                parts.append(([*self.encode(" " + turn.response), tag[text.END_RESPONSE]], True))
        fits = self.format.max_tokens - context_length
        ids, learnt = ([token for part, _ in parts for token in part], [flag for part, flag in parts for _ in part])
        return Branch(context_length, ids[:fits], learnt[:fits])

    def collate(self, dialogs: list[list[Packed]]) -> dict[str, Any]:
        """Inputs for any causal language model, whose own loss then equals that of one sequence per turn."""
        packs = [pack for dialog in dialogs for pack in dialog]
        columns = zip(*map(_flatten, packs))
        ids, positions, segments, reach, targets = (
            pad(column, fill, GRAIN) for column, fill in zip(columns, (0, 0, -1, 0, IGNORED))
        )
        places = torch.arange(ids.shape[1])
        # A token sees its own segment up to itself, and a branch also the context before its turn.
        own = (segments[:, :, None] == segments[:, None]) & (places <= places[:, None])
        visible = own | (places < reach[:, :, None])
        kept = (targets != IGNORED).any(dim=0).nonzero()[:, 0]
        filler = -len(kept) % GRAIN
        targets = torch.nn.functional.pad(targets[:, kept], (0, filler), value=IGNORED)
        return {
            "input_ids": ids,
            "position_ids": positions,
            "attention_mask": torch.where(visible, 0.0, torch.finfo(torch.bfloat16).min / 2)[:, None],
            "attention_blocks": visible_blocks(visible),
            "logits_to_keep": torch.nn.functional.pad(kept, (0, filler)),
            "labels": targets,
            "shift_labels": targets,
        }


def _flatten(pack: Packed) -> tuple[np.ndarray, ...]:
    """Each token's id, position, segment, how much context it sees besides, and the token to predict from it."""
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
    return tuple(map(np.array, (ids, positions, segments, reach, targets)))
