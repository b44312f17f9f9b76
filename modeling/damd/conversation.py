"""Predicting dialogues turn by turn, each turn from the model's own belief and bookings so far."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from manyturn.modeling.damd.modeling_damd import PADDING, DamdModel, Encoding
from manyturn.modeling.damd.processing_damd import BOUNDS, MAX_TOKENS, DamdProcessor
from manyturn.modeling.damd.search import Search
from manyturn.modeling.damd.setting import Setting
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.sequences import BOOKING_ACTS
from manyturn.multiwoz.domains import domain_of_turn
from manyturn.multiwoz.state import State

_SAMPLES_PER_ACTION = 3  # repeats are dropped, so more are drawn than are wanted


@dataclass
class _Dialog:
    row: Row
    gold: list[text.Turn]
    state: State = field(default_factory=dict)
    domain: str | None = None
    booked: set[str] = field(default_factory=set)
    predictions: list[dict[str, Any]] = field(default_factory=list)


def converse(model: DamdModel, processor: DamdProcessor, setting: Setting, rows: list[Row]) -> list[list[Any]]:
    """Only `user` and `system` are read, unless `setting` asks for the gold belief."""
    dialogs = [_Dialog(row, text.gold_turns(row) if setting.oracle_belief else []) for row in rows]
    for index in range(max(len(row["user"]) for row in rows)):
        live = [dialog for dialog in dialogs if index < len(dialog.row["user"])]
        _Step(model, processor, setting, live, index).run()
    return [dialog.predictions for dialog in dialogs]


class _Step:
    """The same turn of several dialogues."""

    def __init__(
        self, model: DamdModel, processor: DamdProcessor, setting: Setting, dialogs: list[_Dialog], index: int
    ) -> None:
        self.model, self.processor, self.setting, self.dialogs, self.index = model, processor, setting, dialogs, index
        inputs = [
            processor.utterances(one.row["user"], one.row["system"], index)
            | {"previous_belief": processor.belief(one.state)}
            for one in dialogs
        ]
        self.encodings = {name: model.encode(self._padded([one[name] for one in inputs])) for name in inputs[0]}
        self.situation = torch.zeros(len(dialogs), model.config.situation_size, device=model.device, dtype=model.dtype)

    def run(self) -> None:
        sound_beliefs = self._track_states()
        situations = [self.processor.situation(one.state, one.domain, one.booked) for one in self.dialogs]
        self.situation = torch.from_numpy(np.stack(situations)).to(self.situation)
        actions = self._choose_actions()
        owners = torch.tensor([row for row, own in enumerate(actions) for _ in own], device=self.model.device)
        self.encodings = {name: encoding.rows(owners) for name, encoding in self.encodings.items()}
        self.situation = self.situation[owners]
        self._read_back("action", [[self.processor.tag[text.ACTION], *action] for own in actions for action in own])
        responses = iter(self._search("response").greedy())
        for dialog, is_sound, own in zip(self.dialogs, sound_beliefs, actions):
            choices = [self._choice(action, next(responses), is_sound) for action in own]
            several = {"alternatives": choices} if self.setting.num_actions > 1 else {}
            dialog.predictions.append({"state": dialog.state, **choices[0], **several})
            dialog.booked |= {act["domain"] for act in choices[0]["acts"] if act["act"] in BOOKING_ACTS}
            if self.setting.oracle_belief and dialog.row.get("booked"):
                dialog.booked = set(dialog.row["booked"][self.index])

    def _track_states(self) -> list[bool]:
        """Returns whether each belief was well formed."""
        if self.setting.oracle_belief or "belief" not in self.model.decoders:
            parsed = [(one.gold[self.index].state if one.gold else {}, True) for one in self.dialogs]
        else:
            written = [self._words("belief", ids) for ids in self._search("belief").greedy()]
            parsed = [
                (state, sound and ended) for words, ended in written for state, sound in [text.parse_belief(words)]
            ]
        for dialog, (state, _) in zip(self.dialogs, parsed):
            dialog.domain = domain_of_turn(dialog.row["user"][self.index], state, dialog.state, dialog.domain)
            dialog.state = state
        self._read_back("belief", [self.processor.belief(dialog.state) for dialog in self.dialogs])
        return [is_sound for _, is_sound in parsed]

    def _choose_actions(self) -> list[list[list[int]]]:
        setting = self.setting
        if "action" not in self.model.decoders:
            return [[[self.processor.tag[text.RESPONSE]]] for _ in self.dialogs]
        search = self._search("action")
        if setting.decoding == "beam":
            if setting.num_actions == 1:
                return [[action] for action in search.greedy()]
            found = search.beam(setting.num_actions, setting.diversity_penalty)
        else:
            shape = (_SAMPLES_PER_ACTION * setting.num_actions, MAX_TOKENS["action"])
            seeds = [
                zlib.crc32(repr((setting.seed, one.row["user"][: self.index + 1])).encode()) for one in self.dialogs
            ]
            draws = torch.tensor(np.stack([np.random.default_rng(seed).random(shape) for seed in seeds]))
            top_k = setting.top_k if setting.decoding == "top_k" else None
            found = search.sample(draws.float().to(self.model.device), top_k, setting.top_p)
        return [list(map(list, dict.fromkeys(map(tuple, own))))[: setting.num_actions] for own in found]

    def _choice(self, action: list[int], response: list[int], belief_is_sound: bool) -> dict[str, Any]:
        (action_words, action_ended), (words, ended) = self._words("action", action), self._words("response", response)
        acts, is_sound = text.parse_action(action_words)
        sound = {"action": is_sound and action_ended, "belief": belief_is_sound, "response": ended}
        malformed = [name for name in sound if not sound[name]]
        return {"response": words.strip(), "acts": text.act_records(acts)} | (
            {"malformed": malformed} if malformed else {}
        )

    def _words(self, name: str, ids: list[int]) -> tuple[str, bool]:
        """A span's text, and whether it ended by itself."""
        tags = self.processor.tag
        words = self.processor.decode([token for token in ids if token not in tags.values()])
        return words, ids[-1:] == [tags[BOUNDS[name][1]]]

    def _search(self, name: str) -> Search:
        sources = [self.encodings[source] for source in self.model.config.decoders[name]]
        bounds = [self.processor.tag[tag] for tag in BOUNDS[name]]
        bonus = dict.fromkeys(self.processor.offer_tokens, self.setting.offer_bonus) if name == "action" else None
        return Search(self.model, name, sources, self.situation, bounds, MAX_TOKENS[name], bonus)

    def _read_back(self, name: str, spans: list[list[int]]) -> None:
        """Later decoders attend to a span through its own decoder's states."""
        if name in self.model.decoders:
            ids, search = self._padded(spans), self._search(name)
            self.encodings[name] = Encoding(ids, search.decoder.gru(self.model.embed(ids), search.state[None])[0])

    def _padded(self, sequences: list[list[int]]) -> torch.Tensor:
        return pad(sequences, PADDING).to(self.model.device)
