"""Giving a system each recorded history, and scoring the calls that it makes."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from tqdm.auto import tqdm

from manyturn.errors import wrong_type
from manyturn.metrics import bootstrap
from manyturn.metrics.call_f1.scoring import CallScorer
from manyturn.schema import Schema

TODAY = datetime(2019, 3, 1)  # that of Schema-Guided Dialogue

Dialog = Mapping[str, Any]  # a row of the dataset
Messages = list[dict[str, str]]
DialogCalls = list[list[dict[str, object]]]  # turn by turn
# From every history, and the services that each may be about, to a reply for each.
Respond = Callable[[list[Messages], list[tuple[str, ...]]], Iterable[Mapping[str, Any]]]


def evaluate_calls(
    system: Callable[..., Mapping[str, Any]], dialogs: Iterable[Dialog], schema: Schema
) -> tuple[dict[str, Any], list[DialogCalls]]:
    """Score a system's transactions on recorded dialogues.

    Args:
        system: A `dialog-response` pipeline, or any function that can be called as
            `system(messages, schema=..., reference_time=...)` and gives a reply with `calls`. The schema has only the
            dialogue's services, and is the same object whenever they are the same.
        dialogs: Rows of the `sgd` dataset.
        schema: That of their split.

    Returns:
        The scores of `call_f1` with their `intervals`, and each dialogue's calls, turn by turn.
    """
    subset = functools.cache(schema.subset)

    def respond(histories: list[Messages], services: list[tuple[str, ...]]) -> Iterable[Mapping[str, Any]]:
        for messages, own in zip(tqdm(histories, unit="turn", disable=None, leave=False), services):
            yield system(messages, schema=subset(own), reference_time=TODAY)

    return evaluate_batch(respond, dialogs)


def evaluate_batch(respond: Respond, dialogs: Iterable[Dialog]) -> tuple[dict[str, Any], list[DialogCalls]]:
    """`evaluate_calls` for a system that is faster when it has every history at once.

    Args:
        respond: Given the histories and each one's services, gives a reply with `calls` for each. Today is `TODAY`.
        dialogs: Rows of the `sgd` dataset.
    """
    rows = list(dialogs)
    services = [tuple(sorted(row["domains"])) for row in rows]
    # Dialogues about the same services stay together, so that a system need prepare each schema only once.
    order = sorted(range(len(rows)), key=services.__getitem__)
    histories = [messages for number in order for messages in _histories(rows[number])]
    replies = iter(respond(histories, [services[number] for number in order for _ in rows[number]["user"]]))
    by_number = {number: list(map(_calls, itertools.islice(replies, len(rows[number]["user"])))) for number in order}
    predictions = [by_number[number] for number in range(len(rows))]
    scorer = CallScorer()
    tally = scorer.tally(predictions, rows)
    return {**scorer.report(tally), "intervals": bootstrap.intervals(tally)}, predictions


def _histories(dialog: Dialog) -> list[Messages]:
    """The words up to each turn of the user's. No label goes with them."""
    said = [text for exchange in zip(dialog["user"], dialog["system"]) for text in exchange]
    return [
        [{"role": role, "content": text} for role, text in zip(itertools.cycle(("user", "assistant")), said[:end])]
        for end in range(1, len(said), 2)
    ]


def _calls(reply: object) -> list[dict[str, object]]:
    if not isinstance(reply, Mapping) or not isinstance(reply.get("calls"), Sequence):
        raise wrong_type("the system's reply to be a mapping with a list of 'calls'", reply)
    return [
        {key: value for key, value in call.items() if key != "result"} if isinstance(call, Mapping) else call
        for call in reply["calls"]
    ]
