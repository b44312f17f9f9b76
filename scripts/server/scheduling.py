"""Getting concurrent requests through one model, off the event loop."""

import asyncio
import functools
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from manyturn.errors import ManyturnError, located
from manyturn.modeling.inference.answering import Answerer
from manyturn.modeling.inference.rows import Answer
from manyturn.scripts.server.limits import Limits, Refusal

Outcome = list[Answer] | Exception


@dataclass
class _Job:
    inputs: list[Any]
    options: dict[str, Any]
    deadline: float
    future: "asyncio.Future[list[Answer]]"


class Scheduler:
    """Batches the requests that arrive while the model is busy. None is held back to wait for others.

    A model with actions is not batched. They may be slow and must not be tried twice, so each request has a thread.

    Args:
        model: A pipeline or a bundle.
        limits: The sizes of a batch and of the queue.
    """

    def __init__(self, model: Answerer, limits: Limits) -> None:
        self._model, self._limits = model, limits
        self._runs_actions = bool(model.default_options.get("actions"))
        self._threads = ThreadPoolExecutor(limits.max_queue if self._runs_actions else 1, "manyturn-model")
        self._pending = 0  # inputs; only the event loop touches it
        self._waiting: list[_Job] = []
        self._is_working = False
        self._lock = threading.Lock()

    async def answer(self, inputs: list[Any], options: dict[str, Any]) -> list[Answer]:
        """The model's answers to one request.

        Args:
            inputs: What `preprocess` gave.
            options: The request's own, which replace the model's defaults.

        Raises:
            Refusal: If the server is overloaded.
            ManyturnError: If the model refuses these inputs or options.
        """
        if self._pending + len(inputs) > self._limits.max_queue:
            raise _overloaded(f"{self._pending:,} inputs are waiting")
        loop = asyncio.get_running_loop()
        self._pending += len(inputs)
        try:
            if self._runs_actions:
                return await loop.run_in_executor(self._threads, functools.partial(self._run, inputs, options))
            job = _Job(inputs, options, time.monotonic() + self._limits.max_wait, loop.create_future())
            with self._lock:
                self._waiting.append(job)
                was_working, self._is_working = self._is_working, True
            if not was_working:  # after the other requests that this turn of the loop has read
                loop.call_soon(self._threads.submit, self._work, loop)
            return await job.future
        finally:
            self._pending -= len(inputs)

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        while batch := self._next_batch():
            now = time.monotonic()
            if late := [job for job in batch if job.deadline < now]:
                outcomes = [_overloaded(f"the request waited {self._limits.max_wait:g} seconds") for _ in late]
                loop.call_soon_threadsafe(_settle, late, outcomes)
            if timely := [job for job in batch if job.deadline >= now]:
                loop.call_soon_threadsafe(_settle, timely, self._outcomes(timely))

    def _next_batch(self) -> list[_Job]:
        """The oldest job, and those with the same options that fit beside it."""
        with self._lock:
            batch: list[_Job] = []
            rest, size = [], 0
            for job in self._waiting:
                if not batch or (job.options == batch[0].options and size + len(job.inputs) <= self._limits.max_batch):
                    batch.append(job)
                    size += len(job.inputs)
                else:
                    rest.append(job)
            self._waiting, self._is_working = rest, bool(batch)
        return batch

    def _outcomes(self, batch: list[_Job]) -> list[Outcome]:
        """A batch that fails is halved until the request that is to blame stands alone."""
        try:
            answers = iter(self._run([one for job in batch for one in job.inputs], batch[0].options))
            return [[next(answers) for _ in job.inputs] for job in batch]
        except Exception as error:
            if len(batch) == 1:
                return [self._placed(error, batch[0])]
        middle = len(batch) // 2
        return self._outcomes(batch[:middle]) + self._outcomes(batch[middle:])

    def _placed(self, error: Exception, job: _Job) -> Exception:
        """The `error` of a request with several inputs, naming the one that caused it."""
        if not isinstance(error, ManyturnError) or len(job.inputs) == 1:
            return error
        try:
            self._run([], job.options)
            for index, one in enumerate(job.inputs):
                with located(f"input {index}"):
                    self._run([one], job.options)
        except Exception as placed:
            return placed
        return error

    def _run(self, inputs: list[Any], options: dict[str, Any]) -> list[Answer]:
        answers = self._model.answer(inputs, **self._model.default_options | options)
        if len(answers) != len(inputs):  # one client must never get another's
            raise RuntimeError(f"the model gave {len(answers)} answers to {len(inputs)} inputs")
        return answers


def _overloaded(reason: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"the server is overloaded: {reason}; try again shortly")


def _settle(jobs: list[_Job], outcomes: Sequence[Outcome]) -> None:
    for job, outcome in zip(jobs, outcomes, strict=True):
        if job.future.cancelled():
            continue
        if isinstance(outcome, Exception):
            job.future.set_exception(outcome)
        else:
            job.future.set_result(outcome)
