"""Making, saving and loading the language model. It is always a plain `transformers` one."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Qwen3Config,
)
from transformers.pytorch_utils import Conv1D

from manyturn.errors import located
from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.inference.backbone_files import in_half_precision
from manyturn.modeling.inference.checkpoint import HUB_OPTIONS, Checkpoint, checkpoint_file
from manyturn.modeling.inference.stream_decoding import check_streamable

_HEAD_SIZE = 32
_EMBEDDING_SPREAD, _COPY_GAIN = 0.1, 0.4
_MOST_GENERATED = 200
# Writes messages as the prompt of a belief, for `generate` and the text-generation pipeline.
_CHAT_TEMPLATE = (
    "{% for message in messages if message.role in ('user', 'assistant') %}"
    "{{ '<|user|>' if message.role == 'user' else '<|system|>' }} {{ message.content | trim | lower }}"
    "{% endfor %}{{ '<|belief|>' if add_generation_prompt else '' }}"
)


def new_model(
    tokenizer: PreTrainedTokenizerBase, layers: int, hidden_size: int, max_tokens: int, attention_dropout: float
) -> Checkpoint:
    """A Qwen3 with random weights. Its normalised queries and keys learn to copy sooner than GPT-2's.

    Args:
        tokenizer: One that has the tags.
        layers: The depth.
        hidden_size: The width.
        max_tokens: The window.
        attention_dropout: The share of attention weights dropped in training.
    """
    heads = max(1, hidden_size // _HEAD_SIZE)
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=hidden_size,
        intermediate_size=hidden_size * 5 // 2,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads,
        head_dim=_HEAD_SIZE,
        max_position_embeddings=max_tokens,
        attention_dropout=attention_dropout,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = AutoModelForCausalLM.from_config(config)
    _start_by_copying(model)
    return Checkpoint(model, tokenizer)


@torch.no_grad()
def _start_by_copying(model: PreTrainedModel) -> None:
    """Make each attention layer pass on what it reads unchanged (mimetic initialisation; Trockman and Kolter, 2023).

    The embeddings are tied, so attending to a value then already predicts it, and only where to look is left to learn.
    """
    model.get_input_embeddings().weight.normal_(std=_EMBEDDING_SPREAD)
    for layer in model.model.layers:
        reading = torch.nn.init.orthogonal_(layer.self_attn.v_proj.weight, gain=_COPY_GAIN)
        layer.self_attn.o_proj.weight.copy_(reading.T)


def pretrained_model(backbone: str, lora_rank: int) -> Checkpoint:
    """A Hub model that has learnt nothing of the tags yet. Under LoRA their embeddings are part of the adapter.

    Args:
        backbone: The model's Hub id or folder.
        lora_rank: The adapter's rank, or 0 to train the whole model.

    Raises:
        ManyturnError: If the model could not be decoded as `generate` would decode it.
    """
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    tokenizer.add_tokens(list(text.TAGS), special_tokens=True)
    model = _base_model(backbone, len(tokenizer), dtype=torch.float32)
    with located(f"backbone={backbone} cannot serve"):
        check_streamable(model)
    if lora_rank:
        from peft import LoraConfig, get_peft_model

        lora = LoraConfig(
            task_type="CAUSAL_LM",
            r=lora_rank,
            lora_alpha=2 * lora_rank,
            target_modules="all-linear",
            trainable_token_indices=tokenizer.convert_tokens_to_ids(list(text.TAGS)),
        )
        lora.fan_in_fan_out = any(isinstance(module, Conv1D) for module in model.modules())  # as in GPT-2
        # An output layer of its own would otherwise never learn to write a tag.
        if not model.config.tie_word_embeddings:
            names = {module: name for name, module in model.named_modules()}
            tables = (model.get_input_embeddings(), model.get_output_embeddings())
            lora.trainable_token_indices = {names[table]: lora.trainable_token_indices for table in tables}
        model = get_peft_model(model, lora)
    return Checkpoint(model, tokenizer)


def suit_plain_generation(checkpoint: Checkpoint) -> None:
    """Make `generate` greedy, and stop where the model's own text ends: after a belief, or after a response."""
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    ends = tokenizer.convert_tokens_to_ids([text.END_BELIEF, text.END_RESPONSE])
    plain = model.get_base_model() if hasattr(model, "peft_config") else model
    plain.generation_config = GenerationConfig(
        eos_token_id=ends, pad_token_id=ends[-1], max_new_tokens=_MOST_GENERATED, do_sample=False
    )
    tokenizer.chat_template = _CHAT_TEMPLATE


def save_model(model: Any, folder: Path, merge: bool, half: bool) -> None:
    """Write a model, or only its adapter, into `folder`.

    Args:
        model: A plain model, or one that peft wraps.
        folder: Where to write.
        merge: Whether to merge an adapter into its backbone.
        half: Whether to store a plain model's weights in fp16.
    """
    model.config.use_cache = True
    if hasattr(model, "peft_config") and not merge:
        model.save_pretrained(folder, save_embedding_layers=False)
        model.config.save_pretrained(folder)
        model.get_base_model().generation_config.save_pretrained(folder)
        return
    plain = model.merge_and_unload() if hasattr(model, "peft_config") else model
    plain.save_pretrained(folder, state_dict=in_half_precision(plain.state_dict()) if half else None)


def load_model(name: str, **options: Any) -> PreTrainedModel:
    """Open a saved model. An adapter comes back merged into its backbone, which decodes faster.

    Args:
        name: A run folder or a Hub id.
        **options: Those of `from_pretrained`.
    """
    if checkpoint_file(name, "adapter_config.json", **options) is None:
        return AutoModelForCausalLM.from_pretrained(name, **options)
    from peft import PeftConfig, PeftModel

    hub = {key: options.pop(key) for key in HUB_OPTIONS if key in options}
    saved = AutoConfig.from_pretrained(name, **hub)
    backbone = PeftConfig.from_pretrained(name, **hub).base_model_name_or_path
    base = _base_model(backbone, saved.vocab_size, **{"dtype": torch.float32, **options})
    model = PeftModel.from_pretrained(base, name, **hub).merge_and_unload().requires_grad_(True)
    model.config.update({key: getattr(saved, key) for key in ("family", "simpletod", "schema") if hasattr(saved, key)})
    model.name_or_path = model.config.name_or_path = name
    if checkpoint_file(name, "generation_config.json", **hub):
        model.generation_config = GenerationConfig.from_pretrained(name, **hub)
    return model


def _base_model(backbone: str, vocab_size: int, **options: Any) -> PreTrainedModel:
    model = AutoModelForCausalLM.from_pretrained(backbone, use_safetensors=True, **options)
    known = model.get_input_embeddings().num_embeddings
    if vocab_size > known:
        model.resize_token_embeddings(vocab_size, mean_resizing=False)
        with torch.no_grad():
            for table in (model.get_input_embeddings(), model.get_output_embeddings()):
                # Rows near the mean are unlikely outputs at first; copying known rows in keeps them distinct.
                table.weight[known:] = 0.9 * table.weight[:known].mean(dim=0) + 0.1 * table.weight[: vocab_size - known]
    return model
