"""The steps of a turn: belief, database, action, response."""

from collections.abc import Mapping

from manyturn.modeling.dialogs import consensus
from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.dialogs.grounding import grounded, said_by
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.turns import Act, PredictedTurn, Turn, act_records, gold_turns
from manyturn.modeling.inference.sampling import Sampler
from manyturn.modeling.inference.streams import Conversation, Request, Sampling
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.simpletod.setting import Setting
from manyturn.states import State

_MAX_NEW_TOKENS = {"belief": 200, "action": 60, "response": 100}
_ENDS = {"belief": text.END_BELIEF, "action": text.RESPONSE, "response": text.END_RESPONSE}
_FIFTHS_KEPT_FREE = {"belief": 2, "action": 1, "response": 0}  # of a turn's room, for the segments after this one


def converse(
    processor: SimpleTodProcessor, row: DialogRow, setting: Setting, last_only: bool = False
) -> Conversation[list[PredictedTurn]]:
    """Predict a dialogue's turns, each from its recorded history.

    Args:
        processor: The model's.
        row: The dialogue. Only `user` and `system` are read, unless `setting` asks for an oracle.
        setting: How to decode.
        last_only: Whether to skip all turns but the last.
    """
    contexts = processor.contexts(row["user"], row["system"])
    gold = gold_turns(row, processor.domains) if setting.needs_gold else [Turn({}, None, "")] * len(contexts)
    predictions = []
    belief: list[int] = []
    for index in range(len(contexts) - 1 if last_only else 0, len(contexts)):
        writer = _TurnWriter(processor, setting, contexts[index], gold[index])
        state, belief = yield from writer.write_belief(belief, said_by(row, index))
        prediction = PredictedTurn(state=state)
        if processor.format.mode == "end_to_end":
            writer.read_database(state)
            acts = yield from writer.write_action()
            prediction["response"] = yield from writer.write_response()
            prediction["acts"] = act_records(acts)
        if writer.malformed:
            prediction["malformed"] = sorted(writer.malformed)
        predictions.append(prediction)
    return predictions


class _TurnWriter:
    """Grows one turn's prompt, segment by segment."""

    def __init__(self, processor: SimpleTodProcessor, setting: Setting, context: list[int], gold: Turn) -> None:
        self.processor, self.setting, self.gold, self.tag = processor, setting, gold, processor.tag
        self.prompt = [*context, self.tag[text.BELIEF]]
        self.malformed: set[str] = set()

    def write_belief(self, draft: list[int], said: list[str]) -> Conversation[tuple[State, list[int]]]:
        """The state, and the tokens that the model wrote for it, which are a good draft for the next turn."""
        processor, start = self.processor, len(self.prompt)
        if self.setting.oracle_belief:
            self.prompt += [*processor.belief_ids(self.gold.state), self.tag[text.END_BELIEF]]
            return self.gold.state, []
        written = yield from self._write("belief", draft=draft)
        state, is_sound = processor.notation.parse_belief(processor.decode(written))
        if not is_sound:
            self.malformed.add("belief")
        if self.setting.grounded and (mended := grounded(state, said, processor.schema)) != state:
            state = mended
            self.prompt[start:] = [*processor.belief_ids(state), self.tag[text.END_BELIEF]]
        return state, written

    def read_database(self, state: State) -> None:
        if self.setting.database != "absent":
            self.prompt += self.processor.database_ids(self.gold.state if self.setting.database == "oracle" else state)

    def write_action(self) -> Conversation[list[Act]]:
        processor, setting = self.processor, self.setting
        if not processor.format.actions:
            self.prompt.append(self.tag[text.RESPONSE])
            return []
        self.prompt.append(self.tag[text.ACTION])
        if setting.oracle_action:
            self.prompt += [*processor.action_ids(self.gold.acts or []), self.tag[text.RESPONSE]]
            return self.gold.acts or []
        sampling = self._sampling("action", setting.consensus)
        written = yield from self._write("action", sampling=sampling, bias=processor.offer_bias(setting.offer_bonus))
        acts, is_sound = processor.notation.parse_action(processor.decode(written))
        if not is_sound:
            self.malformed.add("action")
        return acts

    def write_response(self) -> Conversation[str]:
        written = yield from self._write("response", sampling=self._sampling("response"))
        return self.processor.decode(written).strip()

    def _sampling(self, segment: str, samples: int = 0) -> Sampling | None:
        setting = self.setting
        if setting.decoding == "greedy" and not samples:
            return None
        nucleus = Sampler(setting.temperature, top_p=setting.top_p)
        sampler = nucleus if setting.decoding == "nucleus" else consensus.SAMPLER
        uniforms = consensus.spread_uniforms(setting.seed, self.prompt, samples or 1, _MAX_NEW_TOKENS[segment])
        return Sampling(sampler, uniforms, self.processor.most_agreed_action if samples else None)

    def _write(
        self,
        segment: str,
        draft: list[int] | None = None,
        sampling: Sampling | None = None,
        bias: Mapping[int, float] | None = None,
    ) -> Conversation[list[int]]:
        """Generate a segment onto the prompt, and close it properly even if the model did not."""
        processor, end, stops = self.processor, self.tag[_ENDS[segment]], frozenset(self.tag.values())
        kept_free = _FIFTHS_KEPT_FREE[segment] * processor.room // 5
        budget = min(_MAX_NEW_TOKENS[segment], processor.format.max_tokens - len(self.prompt) - kept_free)
        written: list[int] = []
        if budget > 0:
            written = yield Request(list(self.prompt), stops, budget, draft or [], sampling, bias or {})
        if written[-1:] != [end]:
            self.malformed.add(segment)
        written = [token for token in written[: max(budget - 1, 0)] if token not in stops]
        self.prompt += [*written, end]
        return written
