"""Starting DialogBERT from a Hub BERT."""

from typing import Any

from transformers import AutoConfig, BertForMaskedLM

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogbert.modeling_dialogbert import DialogBertModel

_INNER_SETTINGS = ("intermediate_size", "max_position_embeddings", "type_vocab_size", "hidden_act", "layer_norm_eps")


def backbone_sizes(name: str, deepest_stack: int) -> dict[str, Any]:
    """The settings of `DialogBertConfig` that a backbone decides.

    Args:
        name: A BERT's Hub id or folder.
        deepest_stack: The most layers that any stack will take from it.
    """
    bert = AutoConfig.from_pretrained(name)
    if bert.model_type != "bert":
        raise ManyturnError(f"{name} is a {bert.model_type} model; the backbone must be a BERT")
    if bert.num_hidden_layers < deepest_stack:
        raise ManyturnError(f"{name} has {bert.num_hidden_layers} layers, and the recipe asks for {deepest_stack}")
    sizes = {key: getattr(bert, key) for key in ("vocab_size", "hidden_size", "num_attention_heads")}
    return {**sizes, "bert": {key: getattr(bert, key) for key in _INNER_SETTINGS}}


def load_backbone(model: DialogBertModel, name: str) -> None:
    """Give each stack the backbone's first layers. Cross-attention keeps its random weights.

    Args:
        model: Built with `backbone_sizes`.
        name: The BERT's Hub id or folder.
    """
    bert = BertForMaskedLM.from_pretrained(name, use_safetensors=True)
    model.decoder.load_state_dict(bert.state_dict(), strict=False)
    model.encoder.utterances.load_state_dict(bert.bert.state_dict(), strict=False)
    model.encoder.context.load_state_dict(bert.bert.encoder.state_dict(), strict=False)
