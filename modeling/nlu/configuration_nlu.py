"""Configuration of the one-pass NLU model."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class NluConfig(UtteranceConfig):
    """Intent `query_intents[i]` owns query vector `i`."""

    model_type = "manyturn-nlu"

    family: str = "nlu"
    query_intents: list[int] | None = None
    intent_offsets: list[float] | None = None  # added to the logits, but not in the loss
    max_span_tokens: int = 12
    similarity_scale: float = 15.0


AutoConfig.register(NluConfig.model_type, NluConfig)
