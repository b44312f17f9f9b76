"""Dialogues as token ids: prompts for decoding, and packed examples for training."""

import itertools
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Literal

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.dialogs.processor import DialogProcessor
from manyturn.modeling.dialogs.rows import DialogRow, as_dialog
from manyturn.modeling.dialogs.turns import Act, Turn, gold_turns
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.simpletod.packing import Branch, Packed, collate_by_dialog
from manyturn.schema import Database
from manyturn.states import State

_GENERATED_SHARE = 0.3  # of the model's window, kept free for a turn's targets


@dataclass
class Format:
    """How a checkpoint was trained to read and write; kept in its config as `simpletod`.

    Args:
        mode: Whether it goes on after the belief.
        delex: The style of its placeholders.
        database: Whether it reads the counts of matching rows.
        actions: Whether it writes an action before its response.
        max_tokens: Its window.
        offer_bonus: The pipeline's default.
        consensus: The pipeline's default.
        grounded: The pipeline's default.
    """

    mode: Literal["end_to_end", "state_tracking"]
    delex: str
    database: bool
    actions: bool
    max_tokens: int
    offer_bonus: float = 0.0
    consensus: int = 0
    grounded: bool = False


class SimpleTodProcessor(DialogProcessor):
    """Packs dialogues for training, and writes the prompts for decoding.

    Args:
        config: The model's configuration.
        tokenizer: The model's tokenizer.
        database: The tables to search. By default, those of the checkpoint.
    """

    def __init__(
        self, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase, database: Database | None = None
    ) -> None:
        super().__init__(config, tokenizer, database)
        self.format = Format(**config.simpletod)
        self.room = int(_GENERATED_SHARE * self.format.max_tokens)

    def __call__(self, rows: list[Row]) -> Batch:
        return collate_by_dialog([self.pack(as_dialog(row)) for row in rows])

    @property
    def writes_actions(self) -> bool:
        return self.format.actions

    def contexts(self, user: list[str], system: list[str]) -> list[list[int]]:
        """Each turn's history. A long one drops its oldest turns, and then the start of a lone utterance."""
        limit = self.format.max_tokens - self.room
        contexts = []
        exchanges: list[list[int]] = []
        for index, utterance in enumerate(user):
            if index:
                exchanges[-1] += [self.tag[text.SYSTEM], *self._utterance_ids(system[index - 1])]
            exchanges.append([self.tag[text.USER], *self._utterance_ids(utterance)[-(limit - 1) :]])
            while sum(map(len, exchanges)) > limit:
                exchanges.pop(0)
            contexts.append(list(itertools.chain(*exchanges)))
        return contexts

    def belief_ids(self, state: State) -> list[int]:
        """The belief segment, without its tags."""
        return self.encode(self.notation.belief_text(state, with_unmentioned=self.format.mode == "state_tracking"))

    def database_ids(self, state: State) -> list[int]:
        """The counts of the rows that match `state`, if the model reads them."""
        return self.encode(self.notation.database_text(state, self.database)) if self.format.database else []

    def action_ids(self, acts: list[Act]) -> list[int]:
        """The action segment, without its tags."""
        return self.encode(self.notation.action_text(acts))

    def pack(self, row: DialogRow, searched: list[State] | None = None, unworded: Container[int] = ()) -> list[Packed]:
        """A dialogue as training sequences: usually one, but a turn whose history had to be cut starts another.

        Args:
            row: The dialogue.
            searched: The state that the database is asked about at each turn. By default, the row's own.
            unworded: The turns whose responses are left out.
        """
        packs: list[Packed] = []
        turns = gold_turns(row, self.domains)
        contexts = self.contexts(row["user"], row["system"])
        searched = searched or [turn.state for turn in turns]
        for index, (context, turn, asked) in enumerate(zip(contexts, turns, searched)):
            if not packs or context[: len(packs[-1].context)] != packs[-1].context:
                packs.append(Packed([], []))
            pack = packs[-1]
            pack.context = context
            pack.branches.append(self._branch(len(context), turn, asked, with_response=index not in unworded))
            for acts in turn.other_acts if self.format.actions else ():
                other = replace(turn, acts=acts)
                pack.branches.append(self._branch(len(context), other, asked, learns_belief=False, with_response=False))
        return packs

    def _utterance_ids(self, normalized: str) -> list[int]:
        return self.encode(self.notation.utterance_text(normalized))

    def _branch(
        self, context_length: int, turn: Turn, asked: State, with_response: bool, learns_belief: bool = True
    ) -> Branch:
        tag, branch = self.tag, Branch(context_length, [], [])
        branch.add([tag[text.BELIEF]], learnt=False)
        branch.add([*self.belief_ids(turn.state), tag[text.END_BELIEF]], learnt=learns_belief)
        if self.format.mode == "end_to_end":
            branch.add(self.database_ids(asked), learnt=False)
            if self.format.actions and turn.acts is not None:
                branch.add([tag[text.ACTION]], learnt=False)
                branch.add([*self.action_ids(turn.acts), tag[text.RESPONSE]], learnt=True)
            else:
                branch.add([tag[text.RESPONSE]], learnt=False)
            if with_response:
                branch.add([*self.encode(" " + turn.response), tag[text.END_RESPONSE]], learnt=True)
        fits = self.format.max_tokens - context_length
        return Branch(context_length, branch.ids[:fits], branch.learnt[:fits])
