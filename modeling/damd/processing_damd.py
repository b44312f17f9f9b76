"""Dialogues as DAMD's inputs, turn by turn."""

from collections.abc import Collection
from typing import TypedDict

import numpy as np
import torch

from manyturn.modeling.damd.modeling_damd import IGNORED, PADDING
from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.dialogs.processor import DialogProcessor
from manyturn.modeling.dialogs.rows import DialogRow, as_dialog
from manyturn.modeling.dialogs.sequences import MATCH_LEVELS, match_level
from manyturn.modeling.dialogs.turns import Act, bookings, gold_turns
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.schema import Domains
from manyturn.states import State

BOUNDS = {
    "belief": (text.BELIEF, text.END_BELIEF),
    "action": (text.ACTION, text.RESPONSE),
    "response": (text.RESPONSE, text.END_RESPONSE),
}
MAX_TOKENS = {"user": 200, "previous_response": 60, "belief": 200, "action": 30, "response": 60}


class EncodedTurn(TypedDict):
    """One turn's share of the arguments of `DamdModel.forward`."""

    user: list[int]
    previous_response: list[int]
    previous_belief: list[int]
    situation: np.ndarray
    belief: list[int]
    action: list[int]
    response: list[int]
    other_actions: list[list[int]]


def situation_size(domains: Domains) -> int:
    """The width of `DamdProcessor.situation`: each domain or none, each level of matches, and the booking status."""
    return len(domains.names) + 1 + MATCH_LEVELS + 1


class DamdProcessor(DialogProcessor):
    """Makes a row of each input for every turn of a batch's dialogues."""

    def __call__(self, rows: list[Row]) -> Batch:
        return collate([self.encode_dialog(as_dialog(row)) for row in rows])

    @property
    def writes_actions(self) -> bool:
        return "action" in self.config.decoders

    def user(self, row: DialogRow, turn: int) -> list[int]:
        """What the user said at a turn."""
        return self._utterance("user", text.USER, row["user"][turn])

    def previous_response(self, row: DialogRow, turn: int) -> list[int]:
        """What the system said before a turn."""
        return self._utterance("previous_response", text.SYSTEM, row["system"][turn - 1] if turn else "")

    def belief(self, state: State) -> list[int]:
        """The belief span, with its tags."""
        return self._span("belief", self.notation.belief_text(state))

    def situation(self, state: State, domain: str | None, booked: Collection[str]) -> np.ndarray:
        """One-hot: the turn's domain, its matches, and whether it was booked before this turn."""
        places = [*self.domains.names, None]
        vector = np.zeros(self.config.situation_size, dtype=np.float32)
        vector[places.index(domain)] = 1
        vector[len(places) + match_level(state, domain, self.database)] = 1
        vector[-1] = domain in booked
        return vector

    def encode_dialog(self, row: DialogRow, searched: list[State] | None = None) -> list[EncodedTurn]:
        """A dialogue's turns for training.

        Args:
            row: The dialogue.
            searched: The state that the database is asked about at each turn. By default, the row's own.
        """
        turns = gold_turns(row, self.domains)
        states = [turn.state for turn in turns]
        # As in decoding, the domain comes from the states and the user's words, never from the acts to be predicted.
        domains = self.domains.track(row["user"], states, [None] * len(turns))
        booked_before: list[list[str]] = [[], *(row.get("booked") or bookings(turns))]
        beliefs = [self.belief(state) for state in ({}, *states)]
        return [
            EncodedTurn(
                user=self.user(row, index),
                previous_response=self.previous_response(row, index),
                previous_belief=beliefs[index],
                situation=self.situation(asked, domains[index], booked_before[index]),
                belief=beliefs[index + 1],
                action=[self.tag[text.ACTION]] if turn.acts is None else self._action(turn.acts),
                response=self._span("response", " " + turn.response),
                other_actions=list(map(self._action, turn.other_acts)),
            )
            for index, (turn, asked) in enumerate(zip(turns, searched or states))
        ]

    def _utterance(self, name: str, tag: str, words: str) -> list[int]:
        """A long utterance keeps its end."""
        return [self.tag[tag], *self.encode(self.notation.utterance_text(words))[-MAX_TOKENS[name] :]]

    def _action(self, acts: list[Act]) -> list[int]:
        return self._span("action", self.notation.action_text(acts))

    def _span(self, name: str, words: str) -> list[int]:
        start, end = BOUNDS[name]
        written = [*self.encode(words), self.tag[end]]
        return [self.tag[start], *written[: MAX_TOKENS[name]]]


def collate(dialogs: list[list[EncodedTurn]]) -> Batch:
    """The turns of some dialogues as one padded batch. Only `labels` has a row for each dialogue."""
    turns = [turn for dialog in dialogs for turn in dialog]
    columns = zip(turns[0], zip(*(turn.values() for turn in turns)))
    batch = {name: pad(column, PADDING) for name, column in columns if name != "other_actions"}
    batch["labels"] = pad([[token for turn in dialog for token in turn["response"]] for dialog in dialogs], IGNORED)
    if others := [(index, action) for index, turn in enumerate(turns) for action in turn["other_actions"]]:
        batch["other_actions"] = pad([action for _, action in others], PADDING)
        batch["other_action_turns"] = torch.tensor([index for index, _ in others])
    return batch
