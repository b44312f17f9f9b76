"""What a pipeline and a bundle both do with a call: check the inputs and options, and hand batches to the responder."""

import inspect
import itertools
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from manyturn.errors import located, unknown, wrong_type
from manyturn.modeling.inference.messages import check_messages
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer

NLU_TASK, STATE_TASK, RESPONSE_TASK = "multi-label-nlu", "dialog-state", "dialog-response"

_STREAMED_BATCH = 256
# By model, since two pipelines may share one.
_LOCKS: "weakref.WeakKeyDictionary[Any, threading.RLock]" = weakref.WeakKeyDictionary()


class Answerer:
    """Takes one input, a list of them, or a dataset or any other iterable, whose results then come lazily.

    Any number of threads may call it, and each gets what it would have got alone.

    Attributes:
        task: The pipeline's name.
        responder: What answers checked inputs.
        batch_size: How many inputs the responder gets at once; by default a whole list.
        default_options: Defaults for the options of the responder's `answer`.
    """

    task: str
    responder: Responder
    batch_size: int | None
    default_options: dict[str, Any]

    @property
    def takes_messages(self) -> bool:
        """Whether an input is a conversation, and not one utterance."""
        return self.task != NLU_TASK

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        """The answer to one input, a list of answers for a list, or an iterator of them for anything else."""
        options = self.default_options | options
        self.check_options(options)
        size = self.batch_size if batch_size is None else batch_size
        if size is not None and not (isinstance(size, int) and size > 0):
            raise wrong_type("batch_size to be a whole number above zero", size)
        if not isinstance(inputs, Iterable) and isinstance(inputs, Sized) and hasattr(inputs, "__getitem__"):
            inputs = map(inputs.__getitem__, range(len(inputs)))  # such as a `KeyDataset`
        if self.is_one(inputs):
            return self.answer([self.preprocess(inputs)], **options)[0]
        if isinstance(inputs, list | tuple):
            return list(self._stream(inputs, size or len(inputs), options))
        return self._stream(inputs, size or _STREAMED_BATCH, options)

    def is_one(self, inputs: Any) -> bool:
        """Whether `inputs` is a single input and not a collection of them."""
        if self.takes_messages and isinstance(inputs, list | tuple):
            return not (inputs and isinstance(inputs[0], list | tuple))
        return isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable)

    def preprocess(self, one: Any) -> Any:
        """Check `one` conversation or utterance, and return it as the responder takes it."""
        if self.takes_messages:
            return check_messages(one)
        if not isinstance(one, str):
            raise wrong_type("an utterance", one)
        return one

    def answer(self, inputs: list[Any], **options: Any) -> list[Answer]:
        """The responder's answers to `inputs` from `preprocess`, with just these `options`."""
        if self.responder.thread_safe:
            return self.responder.answer(inputs, **options)
        with _LOCKS.setdefault(self.responder.model, threading.RLock()):
            return self.responder.answer(inputs, **options)

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuse any of `options` that the responder lacks. One that takes any keyword checks them itself."""
        if options:
            signature = inspect.getfullargspec(self.responder.answer)
            known = [*signature.args[2:], *signature.kwonlyargs]  # after `self` and the inputs
            if signature.varkw is None and (strays := sorted(options.keys() - known)):
                raise unknown("option", strays[0], [*known, "batch_size"])

    def check_schema(self) -> None:
        """Report a mistake in the default schema or actions now, and not at the first call."""
        if self.takes_messages and self.default_options.get("schema") is not None:
            self.check_options(self.default_options)
            self.answer([], **self.default_options)

    def _stream(self, inputs: Iterable[Any], size: int, options: dict[str, Any]) -> Iterator[Any]:
        numbered = enumerate(inputs)
        while batch := list(itertools.islice(numbered, size)):
            checked = []
            for index, item in batch:
                with located(f"input {index}"):
                    checked.append(self.preprocess(item))
            yield from self.answer(checked, **options)
