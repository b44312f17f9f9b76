"""The guide to an assistant, whether a tracker, SimpleTOD or DAMD does its listening."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from manyturn.assistant.actions import Actions, finished, read_actions
from manyturn.assistant.rows import cell_text, transactions
from manyturn.modeling.inference.answering import STATE_TASK
from manyturn.modeling.inference.messages import Message
from manyturn.schema import Intent, Service
from manyturn.scripts.demo_pages.conversations import Reply, Turn
from manyturn.scripts.demo_pages.guides.guide import replies_of
from manyturn.scripts.demo_pages.guides.schema_guide import ROWS_SHOWN, SchemaGuide, last_reply, short_list
from manyturn.scripts.demo_pages.markup import table
from manyturn.scripts.demo_pages.models import Served
from manyturn.states import State

_HELP = "What can you do?"
_FOUND: contextvars.ContextVar[dict[str, list[dict[str, str]]]] = contextvars.ContextVar("found")


class AssistantGuide(SchemaGuide):
    """Its examples answer the last reply, so that clicking them leads to a booking.

    Args:
        served: The model, whose actions are read here so that what its search functions find can be shown.
    """

    def __init__(self, served: Served) -> None:
        super().__init__(served)
        services = self.schema.services.values()
        names = tuple(name for service in services for name in service.intents)
        self._transactions = {name for service in services for name in transactions(service)}
        self._functions = dict(read_actions(served.actions, names)) if served.actions else {}
        Actions(self.schema, self._functions)  # reports a mistake now, and not at the first message
        for name in self._searches():
            self._functions[name] = _recording(name, self._functions[name])

    def what(self) -> str:
        tasks = [one.wording.task(name) for one in self.sentences.values() for name in one.service.intents]
        if self.served.has_sample_schema:
            return (
                f"A sample assistant that can {short_list(tasks, 'and')}. "
                'To make your own, see "More about this model".'
            )
        is_generative = STATE_TASK not in self.served.family.responders
        how = f"Its model is {super().what()}" if is_generative else "A tracker reads your words, and code replies."
        return f"An assistant that can {short_list(tasks, 'and')}. {how}"

    def limits(self) -> str:
        real, simulated = (
            sorted(self._transactions & self._functions.keys()),
            self._transactions - self._functions.keys(),
        )
        said = ["It knows nothing beyond its tasks and its rows, makes no small talk, and can mishear you."]
        if any(len(self.working_intents(one)) < len(one.intents) for one in self.schema.services.values()):
            said.append("It cannot search a service that has neither a table nor a search function.")
        if real:
            said.append(f"Take care: a yes to a read-back really runs {short_list(real, 'or')}.")
        if simulated:
            said.append("Anything else that it does is simulated." if real else "Nothing real is booked or changed.")
        return " ".join(said)

    def examples(self, turns: Sequence[Turn]) -> list[str]:
        reply = last_reply(turns)
        act = reply.acts[-1] if reply.acts else {}
        sentences, state = self.sentences.get(act.get("domain", "")), reply.state.get(act.get("domain", ""), {})
        if act.get("act") == "confirm":
            return ["Yes, go ahead.", "Never mind."]
        if act.get("act") == "offer_intent":
            return ["Yes, please.", "No, thanks."]
        if sentences and act["act"] == "request" and act["slot"] in sentences.service.slots:
            return [*sentences.values(act["slot"], state), "Never mind."]
        if sentences and act["act"] == "request" and (changes := list(islice(sentences.changes(state), 3))):
            return [*changes, "Never mind."]
        if sentences and (offered := {one["slot"]: one["value"] for one in reply.acts if one["act"] == "offer"}):
            tasks = map(sentences.wording.task, transactions(sentences.service)[:1])
            questions = islice(sentences.questions(offered), 2)
            return [*(f"I want to {task}." for task in tasks), *questions, "Is there another one?"]
        return [*self.openers, _HELP]

    def working_intents(self, service: Service) -> list[Intent]:
        has_rows = service.table is not None or any(name in service.intents for name in self._searches())
        return [intent for intent in service.intents.values() if intent.transactional or has_rows]

    def options(self, in_doubt: bool) -> dict[str, object]:
        withheld = self._transactions & self._functions.keys() if in_doubt else ()
        return {"actions": self._functions | dict.fromkeys(withheld, _not_again)}

    def respond(self, messages: list[Message], in_doubt: bool = False) -> Reply:
        found: dict[str, list[dict[str, str]]] = {}
        _FOUND.set(found)  # a function's thread gets a copy of this one's context
        return super().respond(messages, in_doubt).model_copy(update={"found": dict(found)})

    def panel(self, turns: Sequence[Turn]) -> str:
        calls = [[call] for reply in replies_of(turns) for call in reply.calls]
        empty = "None yet. A call is made when you say yes to a read-back."
        return super().panel(turns) + (table("Calls", ["call and result"], calls, empty) if self._transactions else "")

    def rows(self, state: State, turns: Sequence[Turn]) -> str:
        shown = super().rows(state, turns)
        latest = {name: rows for reply in replies_of(turns) for name, rows in reply.found.items()}
        for name, rows in latest.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            cells = [[row.get(column, "") for column in columns] for row in rows]
            shown += table(f"First rows from the last {name}", columns, cells, "It found none.", "rows")
        return shown

    def tabled_services(self) -> list[Service]:
        return [service for service in super().tabled_services() if self._searches().isdisjoint(service.intents)]

    def _searches(self) -> set[str]:
        return self._functions.keys() - self._transactions


def _not_again(**arguments: object) -> None:
    """Stands for a transaction, so the assistant says that the outcome is not known. The log has the details."""
    raise RuntimeError(f"the demo was stopped during this call, and does not repeat it: {arguments}")


def _recording(name: str, search: Callable[..., Any]) -> Callable[..., Any]:
    """The user's `search` function, which now also leaves its first rows for the tab to show."""

    @functools.wraps(search)
    def recorded(**arguments: object) -> object:
        result = finished(search(**arguments))
        with contextlib.suppress(TypeError, ValueError):  # the assistant says what is wrong with them
            rows = [result] if isinstance(result, Mapping) else list(result or ())[:ROWS_SHOWN]
            _FOUND.get()[name] = [{str(key): cell_text(cell) for key, cell in dict(row).items()} for row in rows]
        return result

    return recorded
