"""Any chat model as a system under test."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError, wrong_type
from manyturn.loaders import sgd
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.prompted.prompts import BabiPrompts, Model, NluPrompts, Prompts, Question
from manyturn.modeling.prompted.replies import Reply, ReplyCache, Request, gather_replies
from manyturn.modeling.prompted.response_prompts import EndToEndPrompts
from manyturn.modeling.prompted.scoring import Scoring
from manyturn.modeling.prompted.setting import KEY_VARIABLE, Setting
from manyturn.modeling.prompted.state_prompts import StatePrompts
from manyturn.modeling.prompted.template import Template, short_digest
from manyturn.modeling.training.corpus import Scores
from manyturn.schema import Schema

Chat = Callable[[list[Message]], str]
"""A function from chat messages to the reply."""

_HUB_MAX_NEW_TOKENS = 200


def evaluate_chat(chat: Chat | str, dataset: str, *, return_predictions: bool = False, **settings: object) -> Scores:
    """Score a chat model on a benchmark.

    Args:
        chat: A function from chat messages to a reply, the name of a Hub model or, with `endpoint=URL`, the name of
            a model on that server.
        dataset: `permuted_babi`, `dialog_babi`, `nlupp`, `multiwoz` or `sgd`.
        return_predictions: Also give `predictions`, one for each row in the form that the benchmark's metric takes.
        **settings: The other fields of `Setting`, and any options of the benchmark's scorers.

    Returns:
        The benchmark's figures, with the number of `replies` and of `unparsed_replies`.
    """
    scores, _, predictions = predict_and_score(chat, dataset=dataset, **settings)
    return {**scores, "predictions": predictions} if return_predictions else scores


def predict_and_score(chat: Chat | str, /, **settings: object) -> tuple[Scores, list[Row], list[Any]]:
    """As `evaluate_chat`, and also give what was scored.

    Args:
        chat: A function from chat messages to a reply, or the name of a model.
        **settings: The fields of `Setting`, and any options of the benchmark's scorers.

    Returns:
        The scores, the rows, and a prediction for each row in the form that the benchmark's metric takes.
    """
    if settings.keys() & {"key", "api_key"}:
        raise ManyturnError(f"a key is read only from the environment; put it in {KEY_VARIABLE}")
    own = {name: value for name, value in settings.items() if name in Setting.model_fields}
    setting = validated(Setting.model_validate, own, "settings")
    scoring = Scoring(setting, {name: value for name, value in settings.items() if name not in own})
    template, response_template = _template(setting.template), _template(setting.response_template)
    endpoint = None
    if setting.endpoint is not None:
        from manyturn.modeling.prompted.endpoint import Endpoint

        if not isinstance(chat, str):
            raise wrong_type("the name of a model on the endpoint", chat)
        endpoint = Endpoint(chat, setting)

    split = setting.load(setting.split)
    rows, shots = split.take(min(setting.limit or len(split), len(split))).to_list(), _shots(setting)
    prompts: Prompts[Any] | EndToEndPrompts
    if setting.task == "end_to_end":
        database = multiwoz.Database.load(setting.db_dir, setting.data_dir)
        _check_goals(rows)
        prompts = EndToEndPrompts(database, template, response_template, scoring.gold_states)
    else:
        prompts = _prompts(setting, split.config_name, template)
    predicted = prompts.predict(endpoint or _local_model(chat, setting), rows, shots)

    scores = scoring.score(predicted.predictions, rows)
    wording = ["prompted", f"template:{template.name if template else 'default'}"]
    if response_template:
        wording.append(f"response_template:{response_template.name}")
    if endpoint:
        endpoint.warn()
        wording.append(f"structured:{'yes' if endpoint.structured else 'no'}")
    if setting.request:
        wording.append(f"request:{short_digest(json.dumps(setting.request, sort_keys=True))}")
    scores = {
        **scores,
        "signature": f"{scores['signature']} {'|'.join(wording)}",
        "replies": predicted.replies,
        "unparsed_replies": predicted.unparsed,
        **(endpoint.counts() if endpoint else {}),
        "setting": f"prompted|shots:{setting.shots}|seed:{setting.seed}",
        "data": f"{setting.dataset}/{split.config_name}",
        "rows": len(rows),
    }
    return scores, rows, predicted.predictions


def _template(path: Path | None) -> Template | None:
    return Template.load(path.expanduser()) if path else None


def _check_goals(rows: list[Row]) -> None:
    """The scorer would say so too, but only when every call had been paid for."""
    if any(row[column] is None for row in rows for column in ("goal", "reference", "booked")):
        raise ManyturnError("end_to_end needs goals, spans and bookings; version 2.1's test split has them")


def _prompts(setting: Setting, config: str, template: Template | None) -> Prompts[Any]:
    if setting.dataset == "nlupp":
        return NluPrompts(load_ontology(config, setting.data_dir), template)
    if setting.dataset == "multiwoz":
        return StatePrompts(multiwoz.load_schema(tables=False), template)
    if setting.dataset == "sgd":
        services = {}
        for split in ["train", setting.split] if setting.shots else [setting.split]:
            services |= sgd.load_schema(split, data_dir=setting.data_dir).services
        return StatePrompts(Schema(services), template, per_dialog=True)
    return BabiPrompts(template)


def _shots(setting: Setting) -> list[Row]:
    if not setting.shots:
        return []
    if setting.split == "train":
        raise ManyturnError("shots come from the training split, which therefore cannot be the one scored")
    train = setting.load("train")
    if setting.shots > len(train):
        raise ManyturnError(f"shots is {setting.shots}, and the training split has {len(train)} rows")
    chosen = random.Random(setting.seed).sample(range(len(train)), setting.shots)
    return train.select(chosen).to_list()


def _local_model(chat: Chat | str, setting: Setting) -> Model:
    """A Hub model or a function, whose questions are shared among the processes. Only these need torch."""
    from manyturn.modeling.training.processes import join_processes, shared_out

    join_processes()
    answer = _hub_model(chat, setting) if isinstance(chat, str) else _function(chat, setting)

    def model(questions: list[Question]) -> list[str]:
        return shared_out(answer, [question.messages for question in questions])

    return model


def _hub_model(name: str, setting: Setting) -> Callable[[list[list[Message]]], list[str]]:
    from manyturn.modeling.prompted.hub_model import HubModel

    if idle := setting.model_fields_set & {"cache", "concurrency"}:
        raise ManyturnError(f"{min(idle)} applies only to an endpoint or a function")
    return HubModel(name, setting.max_new_tokens or _HUB_MAX_NEW_TOKENS, setting.bf16_eval)


def _function(chat: Chat, setting: Setting) -> Callable[[list[list[Message]]], list[str]]:
    if setting.cache is True and "cache" in setting.model_fields_set:
        raise ManyturnError("nothing tells one function from another, so give each its own folder as cache")
    folder = setting.cache_folder(None)
    cache = ReplyCache(folder)

    def send(request: Request) -> Reply:
        reply = chat(request["messages"])
        if not isinstance(reply, str):
            raise wrong_type("the chat function to return a string", reply)
        return Reply(reply)

    def answer(conversations: list[list[Message]]) -> list[str]:
        requests: list[Request] = [{"messages": messages} for messages in conversations]
        if not folder:  # a function may keep a state of its own, so it sees even the questions that repeat
            requests = [{**request, "number": number} for number, request in enumerate(requests)]
        return [reply.text for reply in gather_replies(send, requests, cache, setting.concurrency or 1)]

    return answer
