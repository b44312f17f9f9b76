"""Configuration of DialogBERT."""

from typing import Any

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class DialogBertConfig(FamilyConfig):
    """The three stacks share a width. `bert` holds any further `BertConfig` settings, such as a backbone's."""

    model_type = "manyturn-dialogbert"

    family: str = "dialogbert"
    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = True
    vocab_size: int = 4096
    hidden_size: int = 256
    num_attention_heads: int = 2
    utterance_layers: int = 6
    context_layers: int = 3
    num_hidden_layers: int = 3  # the decoder's
    dropout: float = 0.0
    max_utterances: int = 7
    max_utterance_tokens: int = 30
    max_reply_tokens: int = 128
    regression_weight: float = 1.0
    ranking_weight: float = 1.0
    shuffled_share: float = 0.4
    pad_token_id: int = 0
    decoder_start_token_id: int = 2
    eos_token_id: int = 3
    mask_token_id: int = 4
    bert: dict[str, Any] | None = None

    def stack(self, layers: int, **settings: Any) -> Any:
        shared = {
            "vocab_size": self.vocab_size,
            "hidden_size": self.hidden_size,
            "num_attention_heads": self.num_attention_heads,
            "intermediate_size": 4 * self.hidden_size,
            "max_position_embeddings": max(self.max_reply_tokens, self.max_utterance_tokens) + 2,
            "hidden_dropout_prob": self.dropout,
            "attention_probs_dropout_prob": self.dropout,
            # With BERT's 0.02, narrow stacks start with one [CLS] vector for all utterances, and ignore the context.
            "initializer_range": 0.7 * self.hidden_size**-0.5,
            "pad_token_id": self.pad_token_id,
            "attn_implementation": "eager",  # faster than the fused kernels on sequences this short
        }
        return AutoConfig.for_model("bert", **shared | (self.bert or {}) | settings, num_hidden_layers=layers)


AutoConfig.register(DialogBertConfig.model_type, DialogBertConfig)
