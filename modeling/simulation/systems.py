"""What is measured: a pipeline or a plain function, as something that replies to many conversations at once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import as_list
from manyturn.metrics.task_success.scoring import checked_call
from manyturn.modeling.simulation.pursuit import Reply
from manyturn.schema import Schema

Messages = list[dict[str, str]]
Respond = Callable[[list[Messages]], Sequence[object]]


def is_pipeline(system: object) -> bool:
    """Whether a `system` is one of this package's pipelines, or a bundle's."""
    return hasattr(system, "responder") and hasattr(system, "default_options")


def schema_of(system: Any, given: Schema | str | Path | Mapping[str, object] | None) -> Schema:
    """The schema that goals are drawn from: the one `given`, or else the one that a pipeline `system` replies from."""
    options = system.default_options if is_pipeline(system) else {}
    source = options.get("schema") if given is None else given
    if isinstance(source, Schema):
        return source
    if source is not None:
        return Schema.from_dict(source) if isinstance(source, Mapping) else Schema.load(source)
    if is_pipeline(system) and hasattr(system.responder, "database"):
        return system.responder.database(options.get("db_dir"), options.get("tables")).schema
    config = getattr(getattr(system, "model", None), "config", None)
    if not is_pipeline(system) or getattr(config, "schema", None) is None:
        raise ManyturnError(
            "this system has no schema of its own to draw goals from; give one with schema= or --schema"
        )
    from manyturn.modeling.dialogs.kept_schema import open_database

    return open_database(config, options.get("db_dir"), **getattr(system.model, "hub_options", {})).schema


def responder(system: Any, schema: Schema | None, now: datetime, batched: bool, run_actions: bool) -> Respond:
    """A system as a function from conversations to their replies.

    Args:
        system: A pipeline or a function.
        schema: For a pipeline that takes a schema and was given none.
        now: What a pipeline is to count dates from.
        batched: Whether a function takes a list of conversations.
        run_actions: Whether a pipeline keeps the actions that it was opened with.
    """
    if not callable(system):
        raise wrong_type("a dialog-response pipeline or a function", system)
    if not is_pipeline(system):
        return system if batched else lambda conversations: [system(messages) for messages in conversations]
    taken = inspect.signature(system.responder.answer).parameters
    options: dict[str, object] = {"reference_time": now} if "reference_time" in taken else {}
    if "schema" in taken and schema is not None and system.default_options.get("schema") is None:
        options["schema"] = schema
    if not run_actions and ("actions" in taken or system.default_options.get("actions")):
        options["actions"] = {}
    return lambda conversations: system(conversations, **options)


def checked_reply(reply: object) -> Reply:
    """A system's `reply`, which is its words or a mapping with a `response` and any `calls` and `acts`."""
    if isinstance(reply, str):
        return Reply(reply, [], [])
    if not isinstance(reply, Mapping) or not isinstance(reply.get("response"), str):
        raise wrong_type("the system to reply with text, or a mapping with a 'response'", reply)
    calls = [checked_call(call) for call in as_list(reply.get("calls") or [], "calls to be a list")]
    acts = [act for act in as_list(reply.get("acts") or [], "acts to be a list") if isinstance(act, Mapping)]
    return Reply(reply["response"], calls, [str(act.get("slot")) for act in acts if act.get("act") == "request"])
