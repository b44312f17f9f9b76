"""The `transformers` pipelines. Each checks its input and hands whole batches to the model's family."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from transformers import AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from manyturn import registry
from manyturn.errors import located, wrong_type
from manyturn.modeling.inference.messages import check_messages

_STREAMED_BATCH = 256


class FamilyPipeline(Pipeline):
    """Takes one input, a list of them, or any other iterable, whose results then come lazily."""

    task_name: str
    # Left to itself, the library would take an adapter's tokenizer from its base model.
    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_video_processor = False

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        self.family = registry.family(getattr(model.config, "family", None) or model.config.model_type)
        responder_class = self.family.responder_class(self.task_name)
        if tokenizer is None or isinstance(tokenizer, str):
            source = getattr(model, "loaded_from", {"pretrained_model_name_or_path": model.name_or_path})
            tokenizer = (
                AutoTokenizer.from_pretrained(tokenizer) if tokenizer else AutoTokenizer.from_pretrained(**source)
            )
        super().__init__(model.eval(), tokenizer, **kwargs)
        from manyturn.modeling.inference.checkpoint import Checkpoint

        self.responder = responder_class(Checkpoint(self.model, self.tokenizer))

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        options = self._forward_params | options
        if self.is_one(inputs):
            return self._forward([self.preprocess(inputs)], **options)[0]
        size = batch_size or self._batch_size
        if isinstance(inputs, list | tuple):
            return list(self._stream(inputs, size or len(inputs), options))
        return self._stream(inputs, size or _STREAMED_BATCH, options)

    def is_one(self, inputs: Any) -> bool:
        return isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable)

    def _stream(self, inputs: Iterable[Any], size: int, options: dict[str, Any]) -> Iterator[Any]:
        numbered = enumerate(inputs)
        while batch := list(itertools.islice(numbered, size)):
            checked = []
            for index, item in batch:
                with located(f"input {index}"):
                    checked.append(self.preprocess(item))
            yield from self._forward(checked, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        return {}, {name: value for name, value in options.items() if name != "local_files_only"}, {}

    def _forward(self, inputs: list[Any], **options: Any) -> list[Any]:
        return self.responder.answer(inputs, **options)

    def postprocess(self, outputs: Any) -> Any:
        return outputs


class DialogResponsePipeline(FamilyPipeline):
    """Chat messages in, `{"response": ...}` out."""

    task_name = "dialog-response"

    def is_one(self, inputs: Any) -> bool:
        is_chat = isinstance(inputs, list | tuple) and not (inputs and isinstance(inputs[0], list | tuple))
        return is_chat or super().is_one(inputs)

    def preprocess(self, messages: Any) -> Any:
        return check_messages(messages)


class MultiLabelNluPipeline(FamilyPipeline):
    """An utterance in, `{"intents": ..., "slots": ...}` out."""

    task_name = "multi-label-nlu"

    def preprocess(self, text: Any) -> str:
        if not isinstance(text, str):
            raise wrong_type("an utterance", text)
        return text


class _ModelOfAnyFamily:
    """Stands where `pipeline` expects a model class."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        from manyturn.modeling.inference.checkpoint import HUB_OPTIONS, family_of

        hub = {key: options[key] for key in HUB_OPTIONS if options.get(key) is not None}
        placement = {key: options[key] for key in ("dtype", "device_map") if options.get(key) not in (None, "auto")}
        model = registry.family(family_of(name, **hub)).load_model(name, **hub, **placement)
        model.loaded_from = {"pretrained_model_name_or_path": name, **hub}
        return model


for _pipeline in (DialogResponsePipeline, MultiLabelNluPipeline):
    PIPELINE_REGISTRY.register_pipeline(_pipeline.task_name, _pipeline, _ModelOfAnyFamily, type="text")
