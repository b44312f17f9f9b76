"""A schema's intents as a chat model's tools: how they are described, and what calling one does."""

import json
import random
import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from manyturn.assistant.draft import Call
from manyturn.assistant.values import argument, canonical
from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.modeling.prompted.prompts import JsonSchema, object_form
from manyturn.modeling.prompted.replies import ToolCall
from manyturn.modeling.prompted.state_prompts import UNREADABLE
from manyturn.schema import Database, Intent, Service, Slot
from manyturn.schema.database import Record
from manyturn.states import DONTCARE

_ROWS_SHOWN = 5
_LONGEST_NAME = 64  # the protocol's limit
_FORMATS = {"date": "as YYYY-MM-DD", "end_date": "as YYYY-MM-DD", "time": "as HH:MM, on the 24-hour clock"}
_BOUNDS = {"lower": "a lower bound", "upper": "an upper bound"}


class Outcome(NamedTuple):
    """What came of a tool call.

    Attributes:
        result: What the model is told.
        call: The transaction to record, or None for a search.
        malformed: Whether the call broke its tool's description.
    """

    result: Mapping[str, object]
    call: Call | None = None
    malformed: bool = False


class _Tool(NamedTuple):
    service: Service
    intent: Intent
    name: str  # in `calls`


class Toolbox:
    """The intents of some services. A search reads the service's table, and a transaction is simulated.

    Args:
        database: The schema, with any tables.
        services: The names of the services on offer.
        now: The moment from which dates are counted.

    Attributes:
        descriptions: The `tools` of a request.
    """

    def __init__(self, database: Database, services: tuple[str, ...], now: datetime) -> None:
        self.database, self.now = database, now
        offered = [(one, intent) for one in map(database.schema.service, services) for intent in one.intents.values()]
        if not offered:
            raise ManyturnError("a model's tools are a schema's 'intents', and this one has none")
        owners = Counter(intent.name for _, intent in offered)
        self._tools: dict[str, _Tool] = {}
        for service, intent in offered:
            name = intent.name if owners[intent.name] == 1 else f"{service.name}-{intent.name}"
            self._tools[self._sendable(name)] = _Tool(service, intent, name)
        self.descriptions = [_description(name, tool) for name, tool in self._tools.items()]

    def run(self, call: ToolCall) -> Outcome:
        """Carry out `call`. One that cannot be read is recorded under a name that no intent has, and so is wrong."""
        tool = self._tools.get(call["name"])
        try:
            if tool is None:
                raise unknown("tool", call["name"], self._tools)
            written = _written_values(read_arguments(call))
        except ManyturnError as error:
            result = {"error": str(error)}
            is_search = tool is not None and not tool.intent.transactional
            return Outcome(result, None if is_search else Call(name=UNREADABLE, arguments={}, result=result), True)
        values = self._canonical(tool, written)
        problem = _problem(tool, written, values)
        if not tool.intent.transactional:
            return Outcome({"error": problem} if problem else self._search(tool, written | values), None, bool(problem))
        result = {"error": problem} if problem else self._transact(tool, written | values)
        typed = {name: argument(tool.service.slots[name], value, self.now) for name, value in values.items()}
        recorded = Call(name=tool.name, arguments={**written, **typed}, result=result)
        return Outcome(result if "error" in result else {"status": "done", **result}, recorded, bool(problem))

    def _sendable(self, name: str) -> str:
        """The protocol allows only a few characters in a tool's name."""
        sendable = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        if sendable in self._tools or len(sendable) > _LONGEST_NAME:
            number = f"_{len(self._tools)}"
            return sendable[: _LONGEST_NAME - len(number)] + number
        return sendable

    def _canonical(self, tool: _Tool, written: Record) -> Record:
        """Those of the values that their slots can take."""
        slots = [name for name in written if name in tool.intent.arguments]
        values = {name: canonical(self.database, tool.service, name, written[name], self.now) for name in slots}
        return {name: value for name, value in values.items() if value is not None}

    def _search(self, tool: _Tool, values: Record) -> dict[str, object]:
        if tool.service.table is None:
            return {"error": "this search is not available; go by what has been said"}
        name, constraints = tool.service.name, tool.intent.defaults | values
        rows = self.database.query(name, constraints, _ROWS_SHOWN)
        return {"matches": self.database.count(name, constraints), "rows": rows}

    def _transact(self, tool: _Tool, values: Record) -> Record:
        service = tool.service
        names_a_row = service.table is not None and any(service.slots[name].column for name in values)
        if names_a_row and not self.database.count(service.name, values):
            return {"error": "nothing in the table matches these arguments"}
        # The same arguments get the same reference, so that a repeated run finds its replies in the cache.
        return self.database.simulated_booking(service.name, random.Random(repr(values)))


def read_arguments(call: ToolCall) -> dict[str, object]:
    """The arguments of `call`.

    Raises:
        ManyturnError: If they are no JSON object.
    """
    try:
        arguments = json.loads(call["arguments"])
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise wrong_type("the arguments to be a JSON object", call["arguments"])
    return arguments


def _written_values(arguments: dict[str, object]) -> Record:
    """As text, and without those that say nothing."""
    written = {}
    for name, value in arguments.items():
        if isinstance(value, list | dict):
            raise wrong_type(f"one value for {name}", value)
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
        if value is not None and text and text.lower() not in DONTCARE:
            written[name] = text
    return written


def _problem(tool: _Tool, written: Record, values: Record) -> str | None:
    """How the `written` arguments break the tool's description. A name that a table lacks only matches nothing."""
    for name, words in written.items():
        if name not in tool.intent.arguments:
            return str(unknown("argument", name, tool.intent.arguments))
        slot = tool.service.slots[name]
        if name not in values and (slot.values or slot.type != "text"):
            return f"{name} cannot be {words!r}"
    # A user may have no preference even about what a search requires.
    missing = [name for name in tool.intent.required if name not in written and tool.intent.transactional]
    return f"{', '.join(missing)} must be given" if missing else None


def _description(name: str, tool: _Tool) -> JsonSchema:
    service, intent = tool.service, tool.intent
    effect = "a transaction, which the user must confirm first" if intent.transactional else "a search"
    properties = {slot: _parameter(service.slots[slot], intent.defaults.get(slot)) for slot in intent.arguments}
    function = {
        "name": name,
        "description": f"{intent.description} ({effect})",
        "parameters": object_form(properties) | {"required": list(intent.required)},
    }
    return {"type": "function", "function": function}


def _parameter(slot: Slot, default: str | None) -> JsonSchema:
    is_closed = slot.values and not slot.bound
    notes = [slot.description, None if is_closed else _FORMATS.get(slot.type), _BOUNDS.get(slot.bound or "")]
    if slot.examples:
        notes.append(f"such as {slot.examples[0]}")
    if default and default not in DONTCARE:
        notes.append(f"by default {default}")
    description = "; ".join(filter(None, notes))
    if is_closed:
        return {"type": "string", "description": description, "enum": list(slot.values)}
    return {"type": "integer" if slot.type == "count" else "string", "description": description}
