"""Writing replies. A context's reply never depends on its batch, even when it is sampled."""

import zlib
from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessor, LogitsProcessorList

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogbert.processing_dialogbert import Context, DialogBertProcessor
from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.inference.batching import map_batches

_CONTEXTS_AT_ONCE = 128


class _SeededDraw(LogitsProcessor):
    """Leaves each row one token, drawn with that row's own random numbers; the library has one stream for all."""

    def __init__(self, contexts: list[Context], setting: Setting) -> None:
        seeds = [zlib.crc32(repr((setting.seed, context)).encode()) for context in contexts]
        draws = [np.random.default_rng(seed).random(setting.max_new_tokens) for seed in seeds]
        self.draws, self.setting = torch.tensor(np.stack(draws), dtype=torch.float32), setting

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        best, tokens = scores.topk(min(self.setting.top_k, scores.shape[1]))
        chances = (best / self.setting.temperature).softmax(dim=-1)
        cumulative = (chances * (chances.cumsum(dim=-1) - chances < self.setting.top_p)).cumsum(dim=-1)
        point = self.draws[:, input_ids.shape[1] - 1, None].to(scores.device) * cumulative[:, -1:]
        drawn = tokens.gather(1, (cumulative < point).sum(dim=-1, keepdim=True))
        return torch.full_like(scores, -torch.inf).scatter_(1, drawn, 0.0)


def write_replies(model: Any, processor: DialogBertProcessor, contexts: list[Context], setting: Setting) -> list[str]:
    tokenizer, beams = processor.tokenizer, setting.num_beams if setting.decoding == "beam" else 1
    if setting.max_new_tokens > model.config.max_reply_tokens:
        raise ManyturnError(f"max_new_tokens is {setting.max_new_tokens}; at most {model.config.max_reply_tokens}")

    def run(batch: list[Context]) -> list[str]:
        tokens = model.generate(
            processor.pad_contexts(batch).to(model.device),
            do_sample=False,
            use_cache=True,
            num_beams=beams,
            min_new_tokens=1,
            suppress_tokens=[token for token in tokenizer.all_special_ids if token != model.config.eos_token_id],
            logits_processor=LogitsProcessorList([_SeededDraw(batch, setting)] if setting.decoding == "sample" else []),
            **setting.model_dump(include={"max_new_tokens", "no_repeat_ngram_size"}),
        )
        return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    return map_batches(run, contexts, lambda _: beams, _CONTEXTS_AT_ONCE)
