"""The steps of a turn: belief, database, action, response."""

from collections.abc import Generator
from typing import Any

import torch

from manyturn.modeling.inference.stream_decoding import Conversation, Request, Sampling
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.sequences import Turn
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.simpletod.setting import Setting

_MAX_NEW_TOKENS = {"belief": 200, "action": 60, "response": 100}


def converse(
    processor: SimpleTodProcessor, contexts: list[list[int]], setting: Setting, gold: list[Turn] | None = None
) -> Conversation[list[dict[str, Any]]]:
    """Predict the turn that follows each context. `gold` is read only where `setting` asks for an oracle."""
    tag, format = processor.tag, processor.format
    stops = frozenset(tag.values())
    generator = torch.Generator().manual_seed(setting.seed + sum(contexts[0]))
    sampling = Sampling(setting.top_p, setting.temperature, generator) if setting.decoding == "nucleus" else None
    bonus = dict.fromkeys(processor.offer_tokens, setting.offer_bonus) if setting.offer_bonus else {}
    predictions = []
    belief: list[int] = []

    def write(segment: str, end: str, **options: Any) -> Generator[Request, list[int], list[int]]:
        """Generate a segment onto `prompt`, and close it properly even if the model did not."""
        later_segments = len(_MAX_NEW_TOKENS) - list(_MAX_NEW_TOKENS).index(segment) - 1
        budget = min(_MAX_NEW_TOKENS[segment], format.max_tokens - len(prompt) - later_segments * processor.room // 5)
        new = (yield Request(list(prompt), stops, budget, **options)) if budget > 0 else []
        if new[-1:] != [tag[end]]:
            malformed.add(segment)
        new = [token for token in new[: max(budget - 1, 0)] if token not in stops]
        prompt.extend([*new, tag[end]])
        return new

    for index, context in enumerate(contexts):
        prompt, malformed = [*context, tag[text.BELIEF]], set()
        turn = gold[index] if gold else Turn({}, None, "")
        if setting.oracle_belief:
            state = turn.state
            prompt += [*processor.belief_ids(state), tag[text.END_BELIEF]]
        else:
            belief = yield from write("belief", text.END_BELIEF, draft=belief)
            state, is_sound = text.parse_belief(processor.decode(belief))
            malformed |= set() if is_sound else {"belief"}
        prediction: dict[str, Any] = {"state": state}
        if format.mode == "end_to_end":
            if setting.database != "absent":
                prompt += processor.database_ids(turn.state if setting.database == "oracle" else state)
            acts: list[text.Act] = []
            prompt.append(tag[text.ACTION if format.actions else text.RESPONSE])
            if setting.oracle_action:
                acts = turn.acts or []
                prompt += [*processor.encode(text.action_text(acts)), tag[text.RESPONSE]]
            elif format.actions:
                acts, is_sound = text.parse_action(
                    processor.decode((yield from write("action", text.RESPONSE, sampling=sampling, bias=bonus)))
                )
                malformed |= set() if is_sound else {"action"}
            response = yield from write("response", text.END_RESPONSE, sampling=sampling)
            prediction |= {
                "response": processor.decode(response).strip(),
                "acts": text.act_records(acts),
            }
        predictions.append(prediction | ({"malformed": sorted(malformed)} if malformed else {}))
    return predictions
