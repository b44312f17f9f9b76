"""What is measured: a pipeline or a plain function, as something that replies to many conversations at once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.pairing import as_list
from manyturn.metrics.task_success.scoring import checked_call, open_schema
from manyturn.modeling.dialogs.kept_schema import open_database
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.simulation.pursuit import Reply
from manyturn.multiwoz.schema import with_tables
from manyturn.schema import Database, Schema

Messages = list[dict[str, str]]
Respond = Callable[[list[Messages]], Sequence[object]]


def is_pipeline(system: object) -> bool:
    """Whether a `system` is one of this package's pipelines, or a bundle's."""
    return hasattr(system, "responder") and hasattr(system, "default_options")


def schema_of(system: Any, given: Schema | str | Path | Mapping[str, object] | None) -> Schema:
    """The schema that goals are drawn from: the one `given`, or else the one that a pipeline `system` replies from."""
    options = system.default_options if is_pipeline(system) else {}
    source = options.get("schema") if given is None else given
    if isinstance(source, Mapping):
        return Schema.from_dict(source)
    if source is not None:
        return open_schema(source, options.get("db_dir"))
    database = _own_database(system.responder, options) if is_pipeline(system) else None
    if database is None:
        raise ManyturnError("this system has no schema of its own to draw goals from; give one as schema= or --schema")
    return with_tables(database.schema, database) if isinstance(database, multiwoz.Database) else database.schema


def _own_database(responder: Responder, options: Mapping[str, Any]) -> Database | None:
    places = {name: options[name] for name in ("db_dir", "tables") if options.get(name)}
    if (database := responder.database(**places)) is not None:
        return database
    if getattr(responder.model.config, "schema", None) is None:
        return None
    return open_database(responder.model.config, **places, **getattr(responder.model, "hub_options", {}))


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
        options |= {"schema": schema, "db_dir": None}  # the schema has the tables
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
