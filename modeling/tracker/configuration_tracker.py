"""Configuration of the tracker."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration_backbone import BackboneConfig


class TrackerConfig(BackboneConfig):
    """The sizes of the layers on top of the encoder.

    Attributes:
        width: The size of a query.
        heads: How many attention heads a layer has.
        intent_layers: How many layers run before the intent is chosen.
        value_layers: How many run after it, before the values are.
        window: How many exchanges a value can be taken from. Older ones count only through the state.
        max_span_tokens: The longest value.
        head_dropout: The dropout in these layers.
        schema: The schema that the checkpoint was made for, as `kept_schema` reads it; None if it is for any.
    """

    model_type = "manyturn-tracker"

    family: str = "tracker"
    width: int = 256
    heads: int = 4
    intent_layers: int = 2
    value_layers: int = 2
    window: int = 12
    max_span_tokens: int = 32
    head_dropout: float = 0.1
    schema: str | None = None


AutoConfig.register(TrackerConfig.model_type, TrackerConfig)
