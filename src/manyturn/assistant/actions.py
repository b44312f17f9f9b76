"""Running the user's own functions: with a time limit, and each transaction at most once."""

import asyncio
import contextvars
import inspect
import logging
import runpy
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, Literal, NamedTuple

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.schema import Intent, Schema

Functions = Mapping[str, Callable[..., Any]]
ActionSource = Functions | str | Path

DEFAULT_TIMEOUT = 10.0  # seconds
_REQUESTS_KEPT = 100_000
_logger = logging.getLogger(__name__)
# Shared by every assistant in the process, so that opening a pipeline again repeats nothing.
_requests: "OrderedDict[str, Future[Outcome]]" = OrderedDict()
_requests_lock = threading.Lock()


class ActionFailed(Exception):
    """What an action raises when it has done nothing. The user is told the message."""


class Outcome(NamedTuple):
    """How a function ended. `value` is its result, or else the reason. After `unsure`, it may have done its work."""

    status: Literal["done", "failed", "unsure"]
    value: Any


class Actions:
    """The functions behind a schema's intents.

    Args:
        schema: Has the intents.
        functions: By their intent's name, or by `service-intent` where two services have an intent of one name.
        timeout: How many seconds to wait for one.

    Raises:
        ManyturnError: For a function that is no intent's, or that cannot take its intent's slots.
    """

    def __init__(self, schema: Schema, functions: Functions | None, timeout: float = DEFAULT_TIMEOUT) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < threading.TIMEOUT_MAX:
            raise wrong_type("action_timeout to be a number of seconds above zero", timeout)
        self.timeout = timeout
        owners: dict[str, list[tuple[str, Intent]]] = {}
        for service in schema.services.values():
            for intent in service.intents.values():
                for name in (intent.name, f"{service.name}-{intent.name}"):
                    owners.setdefault(name, []).append((service.name, intent))
        if not isinstance(functions, Mapping | None):
            raise wrong_type("actions to be functions by intent, or a Python file", functions)
        self._functions = {}
        for name, function in (functions or {}).items():
            if name not in owners:
                raise unknown("intent in actions:", name, (one for one in owners if "-" not in one))
            if len(owners[name]) > 1:
                raise ManyturnError(f"several services have {name!r}; call its action '{owners[name][0][0]}-{name}'")
            owner, intent = owners[name][0]
            _check_parameters(function, intent)
            self._functions[owner, intent.name] = function

    def has(self, service: str, intent: str) -> bool:
        """Whether there is a function for an intent."""
        return (service, intent) in self._functions

    def run(
        self, service: str, intent: Intent, arguments: Mapping[str, object], request_id: str | None = None
    ) -> Outcome:
        """Call an intent's function on a thread of its own, and wait for it.

        Args:
            service: The intent's service.
            intent: The intent.
            arguments: Values by slot.
            request_id: Names a confirmation. One that was seen before gets the outcome of its first call.
        """
        function = self._functions[service, intent.name]
        own: Future[Outcome] = Future()
        with _requests_lock:
            future = _requests.setdefault(request_id, own) if request_id else own
            if len(_requests) > _REQUESTS_KEPT:
                _requests.popitem(last=False)
        if future is own:
            keywords = _keywords(function, intent, arguments, request_id)
            context = contextvars.copy_context()
            # A daemon, unlike an executor's thread, lets the process end while the function hangs.
            threading.Thread(
                target=lambda: own.set_result(context.run(_call, function, keywords, intent.name)), daemon=True
            ).start()
        if wait([future], self.timeout).done:
            return future.result()
        _logger.error("%s did not finish in %s seconds", intent.name, self.timeout)
        return Outcome("unsure", "timed out")


def was_requested(request_id: str | None) -> bool:
    """Whether this process has already called the action for a confirmation."""
    return request_id in _requests


def finished(result: Any) -> Any:
    """What a function returned, once it has done its work. A coroutine, a generator or a cursor has yet to."""
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    return list(result) if isinstance(result, Iterator) else result


def _call(function: Callable[..., Any], keywords: Mapping[str, object], name: str) -> Outcome:
    try:
        result = finished(function(**keywords))
    except ActionFailed as error:
        return Outcome("failed", str(error))
    except BaseException as error:
        # Its message may hold anything, so it is for the log and not for the user.
        _logger.exception("%s raised an error", name)
        return Outcome("unsure", type(error).__name__)
    if isinstance(result, Mapping) and (
        result.get("error") or result.get("success") is False or result.get("ok") is False
    ):
        return Outcome("failed", str(result.get("error") or result.get("reason") or ""))
    return Outcome("failed", "") if result is False else Outcome("done", result)


def _keywords(
    function: Callable[..., Any], intent: Intent, arguments: Mapping[str, object], request_id: str | None
) -> dict[str, object]:
    """An optional slot that is empty is left out, unless the function has no default for it."""
    parameters = inspect.signature(function).parameters
    needed = [
        slot for slot in intent.arguments if slot in parameters and parameters[slot].default is inspect.Parameter.empty
    ]
    wants_id = "request_id" in parameters and "request_id" not in intent.arguments
    return {**dict.fromkeys(needed), **arguments, **({"request_id": request_id} if wants_id else {})}


def _check_parameters(function: Callable[..., Any], intent: Intent) -> None:
    if not callable(function):
        raise wrong_type(f"the action {intent.name!r} to be a function", function)
    try:
        inspect.signature(function).bind(**_keywords(function, intent, dict.fromkeys(intent.arguments), None))
    except TypeError as error:
        slots = ", ".join(intent.arguments) or "none"
        raise ManyturnError(f"the action {intent.name!r} must take its slots ({slots}) by name: {error}") from None


def read_actions(path: Path, intents: tuple[str, ...]) -> Functions:
    """Run a Python file, and give those of its functions that are named after one of the `intents`."""
    if not path.expanduser().is_file():
        raise ManyturnError(f"the actions file {path} is not a file")
    try:
        defined = runpy.run_path(str(path.expanduser().resolve()))
    except Exception as error:
        raise ManyturnError(f"{path} raised {type(error).__name__}: {error}") from error
    functions = {name: defined[name] for name in intents if name in defined}
    if not functions:
        raise ManyturnError(f"{path} defines no function that is named after an intent, such as {''.join(intents[:1])}")
    return functions
