"""Configuration of the one-pass NLU model."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class NluConfig(UtteranceConfig):
    """The one-pass model's heads.

    Args:
        query_intents: For each query vector, the index of the intent that owns it.
        has_centres: Whether each intent also has one vector that stands for all its queries.
        intent_offsets: Added to each intent's logit, but not in the loss.
        max_span_tokens: The most tokens that a slot can have.
        splits_at_digits: Whether a slot may begin or end where letters meet digits, as in "ref4821".
        similarity_scale: Turns a cosine into a logit.
        scope_similarity: For a single intent, the cosine at which the nearest one scores one half.
        learns_out_of_scope: Whether a single-intent model has a direction for text without an intent.
    """

    model_type = "manyturn-nlu"

    family: str = "nlu"
    query_intents: list[int] | None = None
    has_centres: bool = False
    intent_offsets: list[float] | None = None
    max_span_tokens: int = 12
    splits_at_digits: bool = False
    similarity_scale: float = 15.0
    scope_similarity: float = 0.3
    learns_out_of_scope: bool = False


AutoConfig.register(NluConfig.model_type, NluConfig)
