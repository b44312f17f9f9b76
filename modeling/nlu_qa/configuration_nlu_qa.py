"""Configuration of the question-answering baseline."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class QaConfig(UtteranceConfig):
    """The baseline's limit.

    Args:
        max_span_tokens: The most tokens that a slot can have.
    """

    model_type = "manyturn-nlu-qa"

    family: str = "nlu_qa"
    max_span_tokens: int = 16


AutoConfig.register(QaConfig.model_type, QaConfig)
