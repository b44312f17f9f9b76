"""Configuration of DialogBERT."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class DialogBertConfig(FamilyConfig):
    """The sizes of the three stacks, which share a width, and the weights of the training objectives.

    Args:
        vocab_size: The number of tokens.
        hidden_size: The width of every stack.
        num_attention_heads: The attention heads in each layer.
        utterance_layers: The depth of the encoder that turns an utterance into a vector.
        context_layers: The depth of the encoder that reads those vectors.
        num_hidden_layers: The depth of the decoder, under the name by which `generate` sizes its cache.
        dropout: The dropout of hidden states and attention weights.
        max_utterances: A context keeps this many of the latest utterances.
        max_utterance_tokens: A context keeps this many tokens from the start of each.
        max_reply_tokens: Replies are learnt, scored and written up to this length.
        regression_weight: The weight of the loss for recovering a masked utterance's vector.
        ranking_weight: The weight of the loss for putting shuffled utterances in order.
        shuffled_share: The share of contexts of which that loss gets a shuffled copy.
        bert: Any further `BertConfig` settings, such as a backbone's.
    """

    model_type = "manyturn-dialogbert"

    family: str = "dialogbert"
    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = True
    vocab_size: int = 4096
    hidden_size: int = 256
    num_attention_heads: int = 2
    utterance_layers: int = 6
    context_layers: int = 3
    num_hidden_layers: int = 3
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

    def stack(self, layers: int, **settings: bool) -> PreTrainedConfig:
        """The `BertConfig` of one stack.

        Args:
            layers: Its depth.
            **settings: What sets it apart from the others, such as `is_decoder`.
        """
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
        shared.update(self.bert or {})
        return AutoConfig.for_model("bert", **shared, **settings, num_hidden_layers=layers)


AutoConfig.register(DialogBertConfig.model_type, DialogBertConfig)
