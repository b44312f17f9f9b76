"""Configuration of the frozen-encoder baseline."""

from transformers import AutoConfig

from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig


class MlpConfig(UtteranceConfig):
    model_type = "manyturn-nlu-mlp"

    family: str = "nlu_mlp"
    frozen: bool = True
    mlp_size: int = 512
    mlp_dropout: float = 0.4


AutoConfig.register(MlpConfig.model_type, MlpConfig)
