"""Dialogues as DAMD's inputs, turn by turn."""

from typing import Any

import numpy as np
import torch

from manyturn.modeling.damd.modeling_damd import PADDING
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.action_augmentation import MATCH_LEVELS, match_level
from manyturn.modeling.multiwoz.sequences import Turn
from manyturn.modeling.multiwoz.tokenization import TextCodec
from manyturn.multiwoz.domains import track_domains
from manyturn.multiwoz.ontology import DOMAINS
from manyturn.multiwoz.state import State

SITUATION_SIZE = len(DOMAINS) + 1 + MATCH_LEVELS + 1
BOUNDS = {
    "belief": (text.BELIEF, text.END_BELIEF),
    "action": (text.ACTION, text.RESPONSE),
    "response": (text.RESPONSE, text.END_RESPONSE),
}
MAX_TOKENS = {"user": 200, "previous_response": 60, "belief": 200, "action": 30, "response": 60}


class DamdProcessor(TextCodec):
    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([self.encode_dialog(row) for row in rows])

    def utterances(self, user: list[str], system: list[str], turn: int) -> dict[str, list[int]]:
        """A long utterance keeps its end."""
        said = {"user": (text.USER, user[turn]), "previous_response": (text.SYSTEM, system[turn - 1] if turn else "")}
        return {
            name: [self.tag[tag], *self.encode(text.utterance_text(words))[-MAX_TOKENS[name] :]]
            for name, (tag, words) in said.items()
        }

    def span(self, name: str, words: str) -> list[int]:
        start, end = BOUNDS[name]
        return [self.tag[start], *[*self.encode(words), self.tag[end]][: MAX_TOKENS[name]]]

    def belief(self, state: State) -> list[int]:
        return self.span("belief", text.belief_text(state, with_unmentioned=False))

    def situation(self, state: State, domain: str | None, booked: Any) -> np.ndarray:
        """One-hot: the turn's domain, its matches, and whether it was booked before this turn."""
        vector = np.zeros(SITUATION_SIZE, dtype=np.float32)
        vector[[*DOMAINS, None].index(domain)] = 1
        vector[len(DOMAINS) + 1 + match_level(state, domain, self.database)] = 1
        vector[-1] = domain in booked
        return vector

    def encode_dialog(self, row: Row, searched: list[Turn] | None = None) -> list[dict[str, Any]]:
        """The database is asked about the turns `searched`, by default the row's own."""
        turns, count = text.gold_turns(row), len(row["user"])
        # As in decoding, the domain comes from the states and the user's words, never from the acts to be predicted.
        domains = track_domains(row["user"], [turn.state for turn in turns], [None] * count)
        booked: list[list[str]] = [[], *(row.get("booked") or [[]] * count)]
        beliefs = [self.belief(state) for state in ({}, *(turn.state for turn in turns))]
        return [
            {
                **self.utterances(row["user"], row["system"], index),
                "previous_belief": beliefs[index],
                "situation": self.situation(asked.state, domains[index], booked[index]),
                "belief": beliefs[index + 1],
                "action": self.span("action", text.action_text(turn.acts or []))[: 1 if turn.acts is None else None],
                "labels": self.span("response", " " + turn.response),
                "other_actions": [self.span("action", text.action_text(acts)) for acts in turn.other_acts],
            }
            for index, (turn, asked) in enumerate(zip(turns, searched or turns))
        ]

    def collate(self, dialogs: list[list[dict[str, Any]]]) -> dict[str, torch.Tensor]:
        turns = [turn for dialog in dialogs for turn in dialog]
        batch = {name: pad([turn[name] for turn in turns], PADDING) for name in turns[0] if name != "other_actions"}
        if others := [(index, action) for index, turn in enumerate(turns) for action in turn["other_actions"]]:
            batch["other_actions"] = pad([action for _, action in others], PADDING)
            batch["other_action_turns"] = torch.tensor([index for index, _ in others])
        return batch
