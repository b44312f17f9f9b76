"""Any chat model as a system under test."""

from collections.abc import Callable
from typing import Any

from manyturn.errors import ManyturnError, wrong_type
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.prompted.prompts import Model, Question
from manyturn.modeling.prompted.replies import Reply, ReplyCache, Request, gather_replies
from manyturn.modeling.prompted.setting import Setting
from manyturn.modeling.prompted.task import PromptedTask, read_settings
from manyturn.modeling.training.corpus import Scores

Chat = Callable[[list[Message]], str]
"""A function from chat messages to the reply."""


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
    setting, scoring = read_settings(settings)
    endpoint = None
    if setting.endpoint is not None:
        from manyturn.modeling.prompted.endpoint import Endpoint

        if not isinstance(chat, str):
            raise wrong_type("the name of a model on the endpoint", chat)
        endpoint = Endpoint(chat, setting, setting.structured)

    task = PromptedTask(setting, scoring)
    scores, predictions = task.run(endpoint or _local_model(chat, setting))
    if endpoint:
        endpoint.warn()
        scores |= {**endpoint.counts(), "signature": "|".join([scores["signature"], *endpoint.describe()])}
    return scores, task.rows, predictions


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
    return HubModel(name, setting.max_new_tokens, setting.bf16_eval)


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
