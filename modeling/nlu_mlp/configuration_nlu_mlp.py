"""Configuration of the frozen-encoder baseline."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration_backbone import BackboneConfig


class MlpConfig(BackboneConfig):
    model_type = "manyturn-nlu-mlp"

    family: str = "nlu_mlp"
    frozen: bool = True
    mlp_size: int = 512
    mlp_dropout: float = 0.4


AutoConfig.register(MlpConfig.model_type, MlpConfig)
