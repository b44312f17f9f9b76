"""The configuration of any model that puts our heads on a Hub encoder."""

from pathlib import Path
from typing import Any, Self

from transformers import AutoConfig, PreTrainedConfig

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.configuration import FamilyConfig


class BackboneConfig(FamilyConfig):
    """Which encoder a model stands on, and how much of it is tuned.

    Args:
        backbone: The encoder's Hub id or folder.
        backbone_config: The encoder's own configuration, as a dictionary.
        lora_rank: Above zero, the tuned layers learn through LoRA matrices of this rank.
        tuned_layers: How many of the top layers learn. `None` is all of them.
        tuned_embeddings: Whether the token embeddings learn. Left as they are, words that training never sees remain
            comparable with those that it does.
        frozen: Whether only the heads learn.
        max_tokens: The longest input that the model reads.
    """

    backbone: str = ""
    backbone_config: dict[str, Any] | None = None
    lora_rank: int = 0
    tuned_layers: int | None = None
    tuned_embeddings: bool = False
    frozen: bool = False
    max_tokens: int = 512

    @classmethod
    def for_backbone(cls, backbone: str, dropout: float | None = None, **settings: Any) -> Self:
        """The configuration of a new model on a pretrained encoder.

        Args:
            backbone: The encoder's Hub id or folder.
            dropout: Replaces each of the encoder's dropout rates, if given.
            **settings: This class's other fields. `max_tokens` is lowered to what the encoder can read.
        """
        if not Path(backbone).is_dir() and (Path(backbone).is_absolute() or backbone.startswith((".", "~"))):
            raise ManyturnError(f"the backbone {backbone} is not a folder")
        try:
            encoder = AutoConfig.from_pretrained(backbone).to_diff_dict()
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            if "/" not in backbone and not Path(backbone).is_dir():
                reason = f"a Hub id begins with its owner, as in sentence-transformers/{backbone} ({reason})"
            raise ManyturnError(f"cannot load the backbone {backbone}: {reason}") from None
        if dropout is not None:
            rates = [key for key, value in encoder.items() if "dropout" in key and isinstance(value, float)]
            encoder |= dict.fromkeys(rates, dropout)
        name = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
        config = cls(backbone=name, backbone_config=encoder, **settings)
        config.max_tokens = min(config.max_tokens, encoder.get("max_position_embeddings") or config.max_tokens)
        return config

    @property
    def is_adapter(self) -> bool:
        """Whether a checkpoint holds only what was trained, and loads `backbone` by name."""
        return self.frozen or self.lora_rank > 0

    def encoder_config(self) -> PreTrainedConfig:
        """A new copy of the encoder's own configuration."""
        return AutoConfig.for_model(**(self.backbone_config or {}))
