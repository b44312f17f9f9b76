"""Configuration of the question-answering baseline."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration_backbone import BackboneConfig


class QaConfig(BackboneConfig):
    model_type = "manyturn-nlu-qa"

    family: str = "nlu_qa"
    max_span_tokens: int = 16


AutoConfig.register(QaConfig.model_type, QaConfig)
