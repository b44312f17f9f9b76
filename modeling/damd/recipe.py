"""DAMD's settings."""

from typing import Literal

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from manyturn.modeling.damd.setting import Setting
from manyturn.modeling.dialogs.recipe import DialogRecipe


class DamdRecipe(Setting, DialogRecipe):
    """The sizes of DAMD, and its ablations."""

    model_config = ConfigDict(extra="allow")

    passes: PositiveFloat = 4
    """How many times each dialogue is trained on. Left unset, it rises for a small `train_file`, up to 100."""
    vocab_size: int = Field(2048, ge=300)
    """The most tokens in the vocabulary."""
    embedding_size: PositiveInt = 64
    """The width of a token's embedding."""
    hidden_size: int = Field(128, gt=0, multiple_of=2)
    """The width of each GRU."""
    dropout: float = Field(0, ge=0, lt=1)
    """The share of the embeddings' and the decoders' features dropped in training."""
    ablation: Literal["none", "no_action", "no_spans"] = "none"
    """`no_action` drops the action decoder. `no_spans` drops the belief decoder too, and needs `oracle_belief`."""

    @model_validator(mode="after")
    def _fits_ablation(self) -> "DamdRecipe":
        if self.ablation == "no_spans" and not self.oracle_belief:
            raise ValueError("ablation=no_spans tracks no state, so its database needs oracle_belief=true")
        if self.ablation != "none" and self.other_actions:
            raise ValueError("other_actions trains the action decoder, which this ablation drops")
        return self

    @property
    def draws_samples(self) -> bool:
        return self.decoding != "beam"

    def describe_decoding(self) -> list[str]:
        detail = {"beam": self.diversity_penalty, "top_k": self.top_k, "nucleus": self.top_p}[self.decoding]
        is_greedy = (self.decoding, self.num_actions) == ("beam", 1)
        decoding = "greedy" if is_greedy else f"{self.decoding}({detail})|actions:{self.num_actions}"
        belief = "oracle" if self.oracle_belief else "generated"
        return [f"belief:{belief}", f"ablation:{self.ablation}", decoding, *super().describe_decoding()]
