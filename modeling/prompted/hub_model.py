"""Greedy replies from an instruction-tuned Hub model."""

from typing import Any

from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.batching import map_batches, pad
from manyturn.modeling.inference.hardware import best_device, use_bf16
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.stream_decoding import Conversation, Request, attention_window, can_stream, decode

_TOKENS_PER_BATCH = 8192
_STREAMS, _PROMPTS_PER_STREAM = 16, 32


class HubModel:
    def __init__(self, name: str, max_new_tokens: int, bf16: bool | str) -> None:
        config, device = AutoConfig.from_pretrained(name), best_device()
        self.tokenizer, self.max_new_tokens = AutoTokenizer.from_pretrained(name), max_new_tokens
        if not config.is_encoder_decoder and not self.tokenizer.chat_template:
            raise ManyturnError(f"{name} is neither a manyturn checkpoint nor a model with a chat template")
        loader = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        dtype = "bfloat16" if use_bf16(bf16, device) else "float32"
        self.model = loader.from_pretrained(name, dtype=dtype, use_safetensors=True).to(device).eval()
        ends = self.model.generation_config.eos_token_id
        self.stops = frozenset([*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]) - {None}

    def __call__(self, conversations: list[list[Message]]) -> list[str]:
        prompts, config = list(map(self._prompt, conversations)), self.model.config
        needed, window = max(map(len, prompts)) + self.max_new_tokens, getattr(config, "max_position_embeddings", None)
        if window and needed > window:
            raise ManyturnError(f"a prompt and its reply need {needed} tokens, and the model takes {window}")
        if can_stream(self.model) and needed <= attention_window(config, needed):
            replies = self._stream(prompts)
        else:
            replies = map_batches(self._generate, prompts, len, _TOKENS_PER_BATCH)
        return self.tokenizer.batch_decode(replies, skip_special_tokens=True)

    def _prompt(self, messages: list[Message]) -> list[int]:
        if self.tokenizer.chat_template:
            return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        return self.tokenizer.encode("\n\n".join(message["content"] for message in messages), verbose=False)

    def _stream(self, prompts: list[list[int]]) -> list[list[int]]:
        """Neighbouring prompts share the instruction, the shots and most of a history, and so share a cache."""

        def ask(own: list[list[int]]) -> Conversation[list[list[int]]]:
            replies = []
            for prompt in own:
                replies.append((yield Request(prompt, self.stops, self.max_new_tokens)))
            return replies

        size = min(_PROMPTS_PER_STREAM, max(8, len(prompts) // _STREAMS))
        runs = [ask(prompts[first : first + size]) for first in range(0, len(prompts), size)]
        done = dict(tqdm(decode(self.model, runs, _STREAMS), "Asking", len(runs), leave=False, disable=None))
        return [reply for number in sorted(done) for reply in done[number]]

    def _generate(self, prompts: list[list[int]]) -> Any:
        ids = pad([prompt[::-1] for prompt in prompts], -1).flip(1).to(self.model.device)
        ending = {"eos_token_id": list(self.stops), "pad_token_id": self.tokenizer.eos_token_id}
        greedy = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "max_new_tokens": self.max_new_tokens}
        tokens = self.model.generate(ids.clamp(min=0), attention_mask=(ids >= 0).long(), **ending, **greedy)
        return tokens[:, 0 if self.model.config.is_encoder_decoder else ids.shape[1] :].tolist()
