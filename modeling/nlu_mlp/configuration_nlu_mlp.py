"""Configuration of the frozen-encoder baseline."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class MlpConfig(UtteranceConfig):
    """The baseline's head.

    Args:
        mlp_size: The width of its one hidden layer.
        mlp_dropout: The dropout rate after that layer.
    """

    model_type = "manyturn-nlu-mlp"

    family: str = "nlu_mlp"
    frozen: bool = True
    mlp_size: int = 512
    mlp_dropout: float = 0.4


AutoConfig.register(MlpConfig.model_type, MlpConfig)
