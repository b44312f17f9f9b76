"""Writing replies. A context's reply never depends on its batch, even when it is sampled."""

import numpy as np
import torch
from transformers import LogitsProcessor, LogitsProcessorList

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogbert.modeling_dialogbert import DialogBertModel
from manyturn.modeling.dialogbert.processing_dialogbert import Context, DialogBertProcessor
from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.inference.batching import map_batches
from manyturn.modeling.inference.sampling import Sampler, row_generator

_SEQUENCES_AT_ONCE_ON_A_CPU = 128
_SEQUENCES_AT_ONCE_ON_AN_ACCELERATOR = 2048


class _SeededDraw(LogitsProcessor):
    """Leaves each row one token, drawn with that row's own random numbers; the library has one stream for all."""

    def __init__(self, contexts: list[Context], setting: Setting, device: torch.device) -> None:
        uniforms = [row_generator(setting.seed, context).random(setting.max_new_tokens) for context in contexts]
        self.uniforms = torch.tensor(np.stack(uniforms), dtype=torch.float32, device=device)
        self.sampler = Sampler(setting.temperature, setting.top_k, setting.top_p)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        written = input_ids.shape[1] - 1  # the start token is not one
        drawn = self.sampler.draw(scores, self.uniforms[:, written])
        return torch.full_like(scores, -torch.inf).scatter_(1, drawn[:, None], 0.0)


def sequences_at_once(device: torch.device) -> int:
    """How many replies to write or score in one batch on this device."""
    return _SEQUENCES_AT_ONCE_ON_A_CPU if device.type == "cpu" else _SEQUENCES_AT_ONCE_ON_AN_ACCELERATOR


def write_replies(
    model: DialogBertModel, processor: DialogBertProcessor, contexts: list[Context], setting: Setting
) -> list[str]:
    """A reply to each context.

    Args:
        model: In evaluation mode, on its device.
        processor: The model's own.
        contexts: From `processor.context`.
        setting: How to decode.
    """
    if setting.max_new_tokens > model.config.max_reply_tokens:
        raise ManyturnError(f"max_new_tokens is {setting.max_new_tokens}; at most {model.config.max_reply_tokens}")
    tokenizer = processor.tokenizer
    beams = setting.num_beams if setting.decoding == "beam" else 1
    never_written = [token for token in tokenizer.all_special_ids if token != model.config.eos_token_id]

    def write(batch: list[Context]) -> list[str]:
        draws = [_SeededDraw(batch, setting, model.device)] if setting.decoding == "sample" else []
        tokens = model.generate(
            processor.pad_contexts(batch).to(model.device),
            do_sample=False,
            use_cache=True,
            num_beams=beams,
            min_new_tokens=1,
            max_new_tokens=setting.max_new_tokens,
            no_repeat_ngram_size=setting.no_repeat_ngram_size,
            suppress_tokens=never_written,
            logits_processor=LogitsProcessorList(draws),
        )
        return [text.strip() for text in tokenizer.batch_decode(tokens.tolist(), skip_special_tokens=True)]

    return map_batches(write, contexts, size=lambda _: beams, budget=sequences_at_once(model.device))
