"""Predicting dialogues turn by turn, each turn from the model's own belief and bookings so far."""

from dataclasses import dataclass, field

import numpy as np
import torch

from manyturn.modeling.damd.modeling_damd import PADDING, DamdModel, Encoding
from manyturn.modeling.damd.processing_damd import BOUNDS, MAX_TOKENS, DamdProcessor
from manyturn.modeling.damd.search import Search
from manyturn.modeling.damd.setting import Setting
from manyturn.modeling.dialogs import consensus
from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.dialogs.grounding import grounded, said_by
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.turns import BOOKING_ACTS, PredictedTurn, Reply, act_records, gold_states
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.sampling import Sampler
from manyturn.states import State

_SAMPLES_PER_ACTION = 3  # repeats are dropped, so more are drawn than are wanted
Span = list[int]


@dataclass
class _Dialog:
    row: DialogRow
    gold_states: list[State]
    state: State = field(default_factory=dict)
    domain: str | None = None
    booked: set[str] = field(default_factory=set)
    predictions: list[PredictedTurn] = field(default_factory=list)


def converse(
    model: DamdModel, processor: DamdProcessor, setting: Setting, rows: list[DialogRow]
) -> list[list[PredictedTurn]]:
    """Predict every turn of a batch of dialogues.

    Args:
        model: The model.
        processor: The model's.
        setting: How to decode.
        rows: The dialogues. Only `user` and `system` are read, unless `setting` asks for the gold belief.
    """
    dialogs = [_Dialog(row, gold_states(row, processor.domains) if setting.oracle_belief else []) for row in rows]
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
        inputs = {
            "user": [processor.user(dialog.row, index) for dialog in dialogs],
            "previous_response": [processor.previous_response(dialog.row, index) for dialog in dialogs],
            "previous_belief": [processor.belief(dialog.state) for dialog in dialogs],
        }
        self.encodings = {name: model.encode(self._padded(spans)) for name, spans in inputs.items()}
        self.situation = torch.zeros(len(dialogs), model.config.situation_size, device=model.device, dtype=model.dtype)

    def run(self) -> None:
        sound_beliefs = self._track_states()
        situations = [self.processor.situation(one.state, one.domain, one.booked) for one in self.dialogs]
        self.situation = torch.from_numpy(np.stack(situations)).to(self.situation)
        actions = self._choose_actions()
        # From here on a row is one of a turn's actions.
        owners = torch.tensor([row for row, own in enumerate(actions) for _ in own], device=self.model.device)
        self.encodings = {name: encoding.rows(owners) for name, encoding in self.encodings.items()}
        self.situation = self.situation[owners]
        self._read_back("action", [[self.processor.tag[text.ACTION], *action] for own in actions for action in own])
        responses = iter(self._search("response").greedy())
        for dialog, is_sound, own in zip(self.dialogs, sound_beliefs, actions):
            replies = [self._reply(action, next(responses), is_sound) for action in own]
            prediction: PredictedTurn = {"state": dialog.state, **replies[0]}
            if self.setting.num_actions > 1:
                prediction["alternatives"] = replies
            dialog.predictions.append(prediction)
            dialog.booked |= {act["domain"] for act in replies[0]["acts"] if act["act"] in BOOKING_ACTS}
            if self.setting.oracle_belief and (booked := dialog.row.get("booked")):
                dialog.booked = set(booked[self.index])

    def _track_states(self) -> list[bool]:
        """Returns whether each belief was well formed."""
        if self.setting.oracle_belief:
            parsed = [(dialog.gold_states[self.index], True) for dialog in self.dialogs]
        else:
            parsed = list(map(self._read_belief, self.dialogs, self._search("belief").greedy()))
        for dialog, (state, _) in zip(self.dialogs, parsed):
            words = dialog.row["user"][self.index]
            dialog.domain = self.processor.domains.of_turn(words, state, dialog.state, dialog.domain)
            dialog.state = state
        self._read_back("belief", [self.processor.belief(dialog.state) for dialog in self.dialogs])
        return [is_sound for _, is_sound in parsed]

    def _read_belief(self, dialog: _Dialog, span: Span) -> tuple[State, bool]:
        state, is_sound = self.processor.notation.parse_belief(self.processor.without_tags(span))
        if self.setting.grounded:
            state = grounded(state, said_by(dialog.row, self.index), self.processor.schema)
        return state, is_sound and self._has_ended("belief", span)

    def _choose_actions(self) -> list[list[Span]]:
        """For each turn its distinct actions, of which the first is taken."""
        setting = self.setting
        if not self.processor.writes_actions:
            return [[[self.processor.tag[text.RESPONSE]]] for _ in self.dialogs]
        found: list[list[Span]] = [[] for _ in self.dialogs]
        if setting.consensus:
            for own, samples in zip(found, self._sample_actions(setting.consensus, consensus.SAMPLER)):
                own.append(samples[self.processor.most_agreed_action(samples)])
        if setting.num_actions > 1 or not setting.consensus:
            for own, others in zip(found, self._find_actions()):
                own += others
        distinct = [dict.fromkeys(map(tuple, own)) for own in found]
        return [list(map(list, own))[: setting.num_actions] for own in distinct]

    def _find_actions(self) -> list[list[Span]]:
        setting = self.setting
        if setting.decoding != "beam":
            sampler = Sampler(top_k=setting.top_k) if setting.decoding == "top_k" else Sampler(top_p=setting.top_p)
            return self._sample_actions(_SAMPLES_PER_ACTION * setting.num_actions, sampler)
        if setting.num_actions == 1:
            return [[action] for action in self._search("action").greedy()]
        return self._search("action").beam(setting.num_actions, setting.diversity_penalty)

    def _sample_actions(self, count: int, sampler: Sampler) -> list[list[Span]]:
        draws = [
            consensus.spread_uniforms(self.setting.seed, one.row["user"][: self.index + 1], count, MAX_TOKENS["action"])
            for one in self.dialogs
        ]
        return self._search("action").sample(torch.from_numpy(np.stack(draws)).float().to(self.model.device), sampler)

    def _reply(self, action: Span, response: Span, belief_is_sound: bool) -> Reply:
        acts, action_is_sound = self.processor.notation.parse_action(self.processor.without_tags(action))
        reply = Reply(response=self.processor.without_tags(response).strip(), acts=act_records(acts))
        is_sound = {
            "action": action_is_sound and self._has_ended("action", action),
            "belief": belief_is_sound,
            "response": self._has_ended("response", response),
        }
        if malformed := [name for name in is_sound if not is_sound[name]]:
            reply["malformed"] = malformed
        return reply

    def _has_ended(self, name: str, span: Span) -> bool:
        """Whether a span ended by itself, and not at the limit."""
        _, end = BOUNDS[name]
        return span[-1:] == [self.processor.tag[end]]

    def _search(self, name: str) -> Search:
        sources = [self.encodings[source] for source in self.model.config.decoders[name]]
        bounds = [self.processor.tag[tag] for tag in BOUNDS[name]]
        bias = self.processor.offer_bias(self.setting.offer_bonus) if name == "action" else None
        return Search(self.model, name, sources, self.situation, bounds, MAX_TOKENS[name], bias)

    def _read_back(self, name: str, spans: list[Span]) -> None:
        """Later decoders attend to a span through its own decoder's states."""
        if name in self.model.decoders:
            ids, search = self._padded(spans), self._search(name)
            self.encodings[name] = Encoding(ids, search.decoder.gru(self.model.embed(ids), search.state[None])[0])

    def _padded(self, spans: list[Span]) -> torch.Tensor:
        return pad(spans, PADDING).to(self.model.device)
