"""What the configurations of all three NLU models have."""

from typing import Any

from manyturn.modeling.inference.configuration import FamilyConfig


class BackboneConfig(FamilyConfig):
    """An adapter (`lora_rank` above zero, or `frozen`) saves only what it trains, and loads `backbone` by name."""

    backbone: str = ""
    backbone_config: dict[str, Any] | None = None
    lora_rank: int = 0
    tuned_layers: int | None = None
    frozen: bool = False
    max_tokens: int = 512
    threshold: float = 0.5
    intents: dict[str, dict[str, Any]] | None = None
    slots: dict[str, dict[str, Any]] | None = None

    @property
    def intent_names(self) -> list[str]:
        """In the order of the logits. Saving sorts a mapping's keys, so the order is alphabetical."""
        return sorted(self.intents or ())

    @property
    def slot_names(self) -> list[str]:
        return sorted(self.slots or ())

    @property
    def is_adapter(self) -> bool:
        return self.frozen or self.lora_rank > 0
