"""The `transformers` pipelines. What they do with a call is in `answering.py`."""

from typing import Any

from transformers import AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from manyturn import internals, registry
from manyturn.bundled import BASE_TRACKER
from manyturn.modeling.inference.answering import NLU_TASK, RESPONSE_TASK, STATE_TASK, Answerer
from manyturn.modeling.inference.hardware import one_device
from manyturn.modeling.inference.rows import Answer


class FamilyPipeline(Answerer, internals.LoadsOnlyTheModel, Pipeline):
    """An `Answerer` for a checkpoint.

    Args:
        model: A model of a family that serves this pipeline.
        tokenizer: By default the one that was saved with the model.
        batch_size: How many inputs the responder gets at once; by default a whole list.
        **options: Those of `Pipeline`, and defaults for the options of the family's `answer`.
    """

    task_name: str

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
        self.task = self.task_name
        self.responder = responder_class(Checkpoint(self.model, self.tokenizer))
        self.check_schema()

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        self.default_options = {name: value for name, value in options.items() if name != "local_files_only"}
        return {}, self.default_options, {}

    def _forward(self, inputs: list[Any], **options: Any) -> list[Answer]:
        return self.answer(inputs, **options)

    def postprocess(self, outputs: Any) -> Any:
        """A responder's answers are already final."""
        return outputs


class DialogResponsePipeline(FamilyPipeline):
    """Chat messages in, `{"response": ...}` out."""

    task_name = RESPONSE_TASK


class DialogStatePipeline(DialogResponsePipeline):
    """Chat messages in, `{"state": ..., "intent": ..., "requested": ..., "acts": ...}` out."""

    task_name = STATE_TASK


class MultiLabelNluPipeline(FamilyPipeline):
    """An utterance in, `{"intents": ..., "slots": ...}` out."""

    task_name = NLU_TASK


class _ModelOfAnyFamily:
    """Stands where `pipeline` expects a model class."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        from manyturn.modeling.inference.checkpoint import family_of, hub_options, refuse_bundle

        refuse_bundle(name)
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
