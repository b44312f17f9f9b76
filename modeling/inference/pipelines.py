"""The `transformers` pipelines. Each checks its input and hands whole batches to the model's family."""

import inspect
import itertools
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from torch.utils.data import Dataset
from transformers import AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from manyturn import internals, registry
from manyturn.bundled import BASE_TRACKER
from manyturn.errors import located, unknown, wrong_type
from manyturn.modeling.inference.hardware import one_device
from manyturn.modeling.inference.messages import Message, check_messages
from manyturn.modeling.inference.rows import Answer

_STREAMED_BATCH = 256
# By model, since two pipelines may share one.
_LOCKS: "weakref.WeakKeyDictionary[Any, threading.RLock]" = weakref.WeakKeyDictionary()


class FamilyPipeline(internals.LoadsOnlyTheModel, Pipeline):
    """Takes one input, a list of them, or a dataset or any other iterable, whose results then come lazily.

    Any number of threads may call it, and each gets what it would have got alone.

    Args:
        model: A model of a family that serves this pipeline.
        tokenizer: By default the one that was saved with the model.
        batch_size: How many inputs the responder gets at once; by default a whole list.
        **options: Those of `Pipeline`, and defaults for the options of the family's `answer`.
    """

    task_name: str
    takes_messages = True
    """Whether an input is a conversation, and not one utterance."""

    def __init__(self, model: Any, tokenizer: Any = None, batch_size: int | None = None, **options: Any) -> None:
        from manyturn.modeling.inference.checkpoint import Checkpoint

        self.family = registry.family(getattr(model.config, "family", None) or model.config.model_type)
        responder_class = self.family.responder_class(self.task_name)
        if isinstance(tokenizer, str):
            tokenizer = AutoTokenizer.from_pretrained(tokenizer)
        elif tokenizer is None:
            tokenizer = AutoTokenizer.from_pretrained(model.name_or_path, **getattr(model, "hub_options", {}))
        self.batch_size = batch_size
        super().__init__(model.eval(), tokenizer, **options)
        self.responder = responder_class(Checkpoint(self.model, self.tokenizer))

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        """The answer to one input, a list of answers for a list, or an iterator of them for anything else."""
        options = self.default_options | options
        self._check_options(options)
        size = self.batch_size if batch_size is None else batch_size
        if size is not None and not (isinstance(size, int) and size > 0):
            raise wrong_type("batch_size to be a whole number above zero", size)
        if isinstance(inputs, Dataset) and not isinstance(inputs, Iterable):  # such as a `KeyDataset`
            inputs = map(inputs.__getitem__, range(len(inputs)))
        if self.is_one(inputs):
            return self._forward([self.preprocess(inputs)], **options)[0]
        if isinstance(inputs, list | tuple):
            return list(self._stream(inputs, size or len(inputs), options))
        return self._stream(inputs, size or _STREAMED_BATCH, options)

    def is_one(self, inputs: Any) -> bool:
        """Whether `inputs` is a single input and not a collection of them."""
        return isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable)

    def _check_options(self, options: dict[str, Any]) -> None:
        """A responder that takes any keyword checks them itself."""
        if options:
            signature = inspect.getfullargspec(self.responder.answer)
            known = [*signature.args[2:], *signature.kwonlyargs]  # after `self` and the inputs
            if signature.varkw is None and (strays := sorted(options.keys() - known)):
                raise unknown("option", strays[0], [*known, "batch_size"])

    def _stream(self, inputs: Iterable[Any], size: int, options: dict[str, Any]) -> Iterator[Any]:
        numbered = enumerate(inputs)
        while batch := list(itertools.islice(numbered, size)):
            checked = []
            for index, item in batch:
                with located(f"input {index}"):
                    checked.append(self.preprocess(item))
            yield from self._forward(checked, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        self.default_options = {name: value for name, value in options.items() if name != "local_files_only"}
        return {}, self.default_options, {}

    def _forward(self, inputs: list[Any], **options: Any) -> list[Answer]:
        if self.responder.thread_safe:
            return self.responder.answer(inputs, **options)
        with _LOCKS.setdefault(self.model, threading.RLock()):
            return self.responder.answer(inputs, **options)

    def postprocess(self, outputs: Any) -> Any:
        """A responder's answers are already final."""
        return outputs


class DialogResponsePipeline(FamilyPipeline):
    """Chat messages in, `{"response": ...}` out."""

    task_name = "dialog-response"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.default_options.get("schema") is not None:
            self._check_options(self.default_options)
            self._forward([], **self.default_options)  # reports a mistake in the schema or actions now

    def is_one(self, inputs: Any) -> bool:
        is_chat = isinstance(inputs, list | tuple) and not (inputs and isinstance(inputs[0], list | tuple))
        return is_chat or super().is_one(inputs)

    def preprocess(self, messages: Any) -> list[Message]:
        """Check one conversation."""
        return check_messages(messages)


class DialogStatePipeline(DialogResponsePipeline):
    """Chat messages in, `{"state": ..., "intent": ..., "requested": ..., "acts": ...}` out."""

    task_name = "dialog-state"


class MultiLabelNluPipeline(FamilyPipeline):
    """An utterance in, `{"intents": ..., "slots": ...}` out."""

    task_name = "multi-label-nlu"
    takes_messages = False

    def preprocess(self, text: Any) -> str:
        """Check one utterance."""
        if not isinstance(text, str):
            raise wrong_type("an utterance", text)
        return text


class _ModelOfAnyFamily:
    """Stands where `pipeline` expects a model class."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        from manyturn.modeling.inference.checkpoint import family_of, hub_options

        hub = hub_options(options)
        dtype = {} if options.get("dtype") in (None, "auto") else {"dtype": options["dtype"]}
        model = registry.family(family_of(name, **hub)).load_model(name, **hub, **dtype)
        model.name_or_path, model.hub_options = name, hub
        if options.get("device_map") is not None:
            device = one_device(options["device_map"])
            model.to(device).hf_device_map = {"": device}
        return model


for _pipeline in (DialogResponsePipeline, DialogStatePipeline):
    PIPELINE_REGISTRY.register_pipeline(
        _pipeline.task_name, _pipeline, _ModelOfAnyFamily, default={"model": (str(BASE_TRACKER), None)}, type="text"
    )
PIPELINE_REGISTRY.register_pipeline(
    MultiLabelNluPipeline.task_name, MultiLabelNluPipeline, _ModelOfAnyFamily, type="text"
)
