"""Making, saving and loading the language model. It is always a plain `transformers` one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, Qwen3Config

from manyturn.modeling.inference.checkpoint import HUB_OPTIONS, Checkpoint, checkpoint_file
from manyturn.modeling.multiwoz.sequences import TAGS
from manyturn.modeling.multiwoz.tokenization import train_tokenizer

_HEAD_SIZE = 64


def new_model(texts: Iterable[str], vocab_size: int, layers: int, hidden_size: int, max_tokens: int) -> Checkpoint:
    """Random weights, and a tokenizer trained on `texts`. Qwen3's normalised queries and keys learn to copy sooner."""
    tokenizer = train_tokenizer(texts, vocab_size)
    heads = max(1, hidden_size // _HEAD_SIZE)
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=hidden_size,
        intermediate_size=hidden_size * 5 // 2,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads,
        head_dim=hidden_size // heads,
        max_position_embeddings=max_tokens,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    return Checkpoint(AutoModelForCausalLM.from_config(config), tokenizer)


def pretrained_model(backbone: str, lora_rank: int) -> Checkpoint:
    """A Hub model that has learnt nothing of the tags yet. Under LoRA their embeddings are part of the adapter."""
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    tokenizer.add_tokens(list(TAGS), special_tokens=True)
    model = _base_model(backbone, len(tokenizer), dtype=torch.float32)
    if lora_rank:
        from peft import LoraConfig, get_peft_model

        lora = LoraConfig(
            task_type="CAUSAL_LM",
            r=lora_rank,
            lora_alpha=2 * lora_rank,
            target_modules="all-linear",
            trainable_token_indices=tokenizer.convert_tokens_to_ids(list(TAGS)),
        )
        # An output layer of its own would otherwise never learn to write a tag.
        if not model.config.tie_word_embeddings:
            names = {module: name for name, module in model.named_modules()}
            tables = (model.get_input_embeddings(), model.get_output_embeddings())
            lora.trainable_token_indices = {names[table]: lora.trainable_token_indices for table in tables}
        model = get_peft_model(model, lora)
    return Checkpoint(model, tokenizer)


def save_model(checkpoint: Checkpoint, folder: Path, merge: bool) -> None:
    model = checkpoint.model
    model.config.use_cache = True
    if not hasattr(model, "peft_config"):
        model.save_pretrained(folder)
    elif merge:
        model.merge_and_unload().save_pretrained(folder)
    else:
        model.save_pretrained(folder, save_embedding_layers=False)
        model.config.save_pretrained(folder)
    checkpoint.tokenizer.save_pretrained(folder)


def load_model(name: str, **options: Any) -> Any:
    """An adapter comes back merged into its backbone, which decodes faster and can be saved as a plain model."""
    if checkpoint_file(name, "adapter_config.json", **options) is None:
        return AutoModelForCausalLM.from_pretrained(name, **options)
    from peft import PeftConfig, PeftModel

    hub = {key: options.pop(key) for key in HUB_OPTIONS if key in options}
    saved = AutoConfig.from_pretrained(name, **hub)
    backbone = PeftConfig.from_pretrained(name, **hub).base_model_name_or_path
    base = _base_model(backbone, saved.vocab_size, **{"dtype": torch.float32, **options})
    model = PeftModel.from_pretrained(base, name, **hub).merge_and_unload()
    model.config.update({"family": saved.family, "simpletod": saved.simpletod})
    model.name_or_path = name
    return model


def _base_model(backbone: str, vocab_size: int, **options: Any) -> Any:
    model = AutoModelForCausalLM.from_pretrained(backbone, use_safetensors=True, **options)
    known = model.get_input_embeddings().num_embeddings
    if vocab_size > known:
        model.resize_token_embeddings(vocab_size, mean_resizing=False)
        with torch.no_grad():
            for table in (model.get_input_embeddings(), model.get_output_embeddings()):
                # Rows near the mean are unlikely outputs at first; copying known rows in keeps them distinct.
                table.weight[known:] = 0.9 * table.weight[:known].mean(dim=0) + 0.1 * table.weight[: vocab_size - known]
    return model
