"""Configuration of the question-answering baseline."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class QaConfig(UtteranceConfig):
    """The baseline's inputs and its limit.

    Args:
        max_span_tokens: The most tokens that a slot can have.
        separator_id: The token that ends the question, if the encoder marks the two texts of a pair as segments.
    """

    model_type = "manyturn-nlu-qa"

    family: str = "nlu_qa"
    max_span_tokens: int = 16
    separator_id: int | None = None


AutoConfig.register(QaConfig.model_type, QaConfig)
