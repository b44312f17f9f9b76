"""DialogBERT's settings."""

from typing import Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.training.recipe import Recipe


class DialogBertRecipe(Setting, Recipe):
    """The default sizes are the paper's. The batch size counts dialogues."""

    model_config = ConfigDict(extra="allow")

    dataset: str | None = "dailydialog"
    """`dailydialog`, `korean_chatbot`, `aihub_emotion`, `aihub_sns` or `multiwoz`."""
    holdout: float = Field(0.05, ge=0, lt=1)
    """The share of `train_file` that is scored and not trained on, when there is no `eval_file`."""
    backbone: str | None = None
    """A Hub BERT to start all three stacks from. It brings its own width and tokenizer."""
    tokenizer: Literal["subword", "morpheme"] = "subword"
    """`subword` is BPE. `morpheme` first splits Korean with MeCab-ko, and needs the `korean` extra."""
    vocab_size: int = Field(4096, ge=600)
    """The most tokens to learn. Each must occur in five dialogues, so a small corpus gives fewer."""
    hidden_size: PositiveInt = 256
    """The width of all three stacks."""
    num_attention_heads: PositiveInt = 2
    """The attention heads in each layer."""
    utterance_layers: PositiveInt = 6
    """The depth of the encoder that turns an utterance into a vector."""
    context_layers: PositiveInt = 3
    """The depth of the encoder that reads those vectors."""
    decoder_layers: PositiveInt = 3
    """The depth of the decoder that writes the reply."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The dropout of hidden states and attention weights."""
    max_utterances: PositiveInt = 7
    """A context keeps this many of the latest utterances."""
    max_utterance_tokens: int = Field(30, ge=1, le=500)
    """A context keeps this many tokens from the start of each utterance."""
    regression_weight: NonNegativeFloat = 1.0
    """The weight of the loss for recovering a masked utterance's vector; 0 leaves it out."""
    ranking_weight: NonNegativeFloat = 1.0
    """The weight of the loss for putting shuffled utterances in order; 0 leaves it out."""
    passes: PositiveFloat = 1
    """How many times to go through the training dialogues."""
    muon: bool = False
    """Train the inner matrices with Muon, and only the rest with AdamW."""
    save_half: bool = False
    """Save the weights in half precision. They are scored, and run, as saved but in full precision."""

    @model_validator(mode="after")
    def _consistent(self) -> "DialogBertRecipe":
        if self.backbone and self.tokenizer != "subword":
            raise ValueError("a backbone brings its own tokenizer")
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size must be a multiple of num_attention_heads")
        return self

    def dataset_config(self) -> str | None:
        """DailyDialog is by default without the held-out dialogues that its training split repeats."""
        if self.config is None and self.dataset == "dailydialog":
            return "no_leak"
        return self.config
