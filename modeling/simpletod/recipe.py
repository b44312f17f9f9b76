"""SimpleTOD's settings."""

from typing import Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.simpletod.setting import Setting


class SimpleTodRecipe(Setting, DialogRecipe):
    model_config = ConfigDict(extra="allow")

    mode: Literal["end_to_end", "state_tracking"] = "end_to_end"
    backbone: str | None = None
    lora_rank: NonNegativeInt = 0
    merge: bool = False
    layers: PositiveInt = 4
    hidden_size: int = Field(256, gt=0, multiple_of=16)
    vocab_size: int = Field(3072, ge=300)
    max_tokens: int = Field(1024, ge=128)

    @property
    def writes_responses(self) -> bool:
        return self.mode == "end_to_end"

    def describe_decoding(self) -> list[str]:
        decoding = "greedy" if self.decoding == "greedy" else f"nucleus(p={self.top_p},t={self.temperature})"
        sources = {"belief": self.oracle_belief, "action": self.oracle_action}
        oracles = [f"{name}:{'oracle' if is_oracle else 'generated'}" for name, is_oracle in sources.items()]
        return [self.mode, *oracles, f"database:{self.database}", decoding]
