"""DialogBERT's settings."""

from typing import Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.training.recipe import Recipe


class DialogBertRecipe(Setting, Recipe):
    model_config = ConfigDict(extra="allow")

    dataset: str | None = "dailydialog"
    holdout: float = Field(0.05, ge=0, lt=1)
    backbone: str | None = None
    tokenizer: Literal["subword", "morpheme"] = "subword"
    vocab_size: int = Field(4096, ge=600)
    hidden_size: PositiveInt = 256
    num_attention_heads: PositiveInt = 2
    utterance_layers: PositiveInt = 6
    context_layers: PositiveInt = 3
    decoder_layers: PositiveInt = 3
    dropout: float = Field(0.0, ge=0, lt=1)
    max_utterances: PositiveInt = 7
    max_utterance_tokens: int = Field(30, ge=1, le=500)
    regression_weight: NonNegativeFloat = 1.0
    ranking_weight: NonNegativeFloat = 1.0
    passes: PositiveFloat = 1
    muon: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> "DialogBertRecipe":
        if self.backbone and self.tokenizer != "subword":
            raise ValueError("a backbone brings its own tokenizer")
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size must be a multiple of num_attention_heads")
        return self

    def dataset_config(self) -> str | None:
        return self.config or ("no_leak" if self.dataset == "dailydialog" else None)
