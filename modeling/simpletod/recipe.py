"""SimpleTOD's settings."""

from typing import Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.simpletod.setting import Setting


class SimpleTodRecipe(Setting, DialogRecipe):
    """A language model trained from scratch, or a pretrained one that is tuned."""

    model_config = ConfigDict(extra="allow")

    mode: Literal["end_to_end", "state_tracking"] = "end_to_end"
    """`state_tracking` stops after the belief, and lists an active service's empty slots as `not mentioned`."""
    response_share: float = Field(1, gt=0, le=1)
    """The share of turns whose response is learnt in each pass. The belief and the action always are."""
    backbone: str | None = None
    """A causal language model on the Hub to start from. Without one, a small Qwen3 is trained from scratch."""
    lora_rank: NonNegativeInt = 0
    """Train an adapter of this rank on the backbone. 0 trains all of it."""
    merge: bool = False
    """Save the adapter merged into its backbone, as a model that plain `transformers` loads."""
    layers: PositiveInt = 4
    """The depth of a model trained from scratch."""
    hidden_size: int = Field(256, gt=0, multiple_of=16)
    """The width of a model trained from scratch."""
    vocab_size: int = Field(3072, ge=300)
    """The most tokens in the vocabulary of a model trained from scratch."""
    attention_dropout: float = Field(0, ge=0, lt=1)
    """The share of attention weights dropped while a model is trained from scratch."""
    max_tokens: int = Field(1024, ge=128)
    """The window. A history that fills more than 70% of it drops its oldest turns."""

    @model_validator(mode="after")
    def _adapter_has_backbone(self) -> "SimpleTodRecipe":
        if self.lora_rank and self.init_from:
            raise ValueError("init_from trains the whole model; for an adapter, name the checkpoint as backbone=")
        if self.lora_rank and not self.backbone:
            raise ValueError("lora_rank needs a pretrained backbone")
        if self.save_half and self.lora_rank and not self.merge:
            raise ValueError("save_half applies to a whole model; an adapter needs merge=true for it")
        return self

    @property
    def writes_responses(self) -> bool:
        return self.mode == "end_to_end"

    @property
    def draws_samples(self) -> bool:
        return self.decoding != "greedy"

    def describe_decoding(self) -> list[str]:
        decoding = "greedy" if self.decoding == "greedy" else f"nucleus(p={self.top_p},t={self.temperature})"
        sources = {"belief": self.oracle_belief, "action": self.oracle_action}
        oracles = [f"{name}:{'oracle' if is_oracle else 'generated'}" for name, is_oracle in sources.items()]
        return [self.mode, *oracles, f"database:{self.database}", decoding, *super().describe_decoding()]
