"""The base of our own models' configurations."""

import importlib
from typing import Any

from transformers import PreTrainedConfig


class FamilyConfig(PreTrainedConfig):
    """Records the family, and registers the model with `AutoModel` on first use rather than on import."""

    family: str = ""

    def __post_init__(self, **kwargs: Any) -> None:
        importlib.import_module(type(self).__module__.replace(".configuration_", ".modeling_"))
        super().__post_init__(**kwargs)
