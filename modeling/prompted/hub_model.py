"""Greedy replies from an instruction-tuned Hub model."""

import torch
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.inference.batching import map_batches
from manyturn.modeling.inference.checkpoint import ADAPTER_CONFIG, checkpoint_file
from manyturn.modeling.inference.hardware import best_device, use_bf16
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.stream_decoding import attention_window, can_stream, decode
from manyturn.modeling.inference.streams import Conversation, Request

_TOKENS_PER_BATCH = 8192
_MAX_NEW_TOKENS = 200
_STREAMS = 16
_FEWEST_PROMPTS_PER_STREAM, _MOST_PROMPTS_PER_STREAM = 8, 32
_PADDING = -1


class LoadedModel:
    """A model in memory that answers many conversations at once.

    Args:
        model: It has a chat template, or is an encoder-decoder.
        tokenizer: Its tokenizer.
        max_new_tokens: The longest reply, or None for 200.
        share_caches: Whether prompts that start alike may share a cache.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        max_new_tokens: int | None,
        share_caches: bool = True,
    ) -> None:
        self.model, self.tokenizer, self.share_caches = model, tokenizer, share_caches
        self.max_new_tokens = max_new_tokens or _MAX_NEW_TOKENS
        ends = self.model.generation_config.eos_token_id
        if not isinstance(ends, list):
            ends = [ends]
        self.stops = frozenset(token for token in [*ends, self.tokenizer.eos_token_id] if token is not None)

    def __call__(self, conversations: list[list[Message]]) -> list[str]:
        """The reply to each conversation."""
        prompts, config = list(map(self._prompt, conversations)), self.model.config
        needed = max(map(len, prompts)) + self.max_new_tokens
        window = getattr(config.get_text_config(), "max_position_embeddings", None)
        if window and needed > window:
            raise ManyturnError(f"a prompt and its reply need {needed} tokens, and the model takes {window}")
        if self.share_caches and can_stream(self.model) and needed <= attention_window(config, needed):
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

        size = min(max(len(prompts) // _STREAMS, _FEWEST_PROMPTS_PER_STREAM), _MOST_PROMPTS_PER_STREAM)
        runs = [ask(prompts[first : first + size]) for first in range(0, len(prompts), size)]
        done = dict(tqdm(decode(self.model, runs, _STREAMS), "Asking", len(runs), leave=False, disable=None))
        return [reply for number in sorted(done) for reply in done[number]]

    def _generate(self, prompts: list[list[int]]) -> list[list[int]]:
        longest, is_encoder_decoder = max(map(len, prompts)), self.model.config.is_encoder_decoder
        # A decoder goes on from its last place, so its padding comes first.
        side = "right" if is_encoder_decoder else "left"
        padded = pad_sequence(list(map(torch.tensor, prompts)), True, _PADDING, side).to(self.model.device)
        tokens = self.model.generate(
            padded.clamp(min=0),
            attention_mask=(padded != _PADDING).long(),
            do_sample=False,
            num_beams=1,
            use_cache=True,  # which a `Trainer` turns off
            repetition_penalty=1.0,
            max_new_tokens=self.max_new_tokens,
            eos_token_id=list(self.stops),
            pad_token_id=self.tokenizer.eos_token_id,
        )
        return (tokens if is_encoder_decoder else tokens[:, longest:]).tolist()


class HubModel(LoadedModel):
    """A model from the Hub or a folder.

    Args:
        name: A Hub id or a folder. The model has a chat template, or is an encoder-decoder. It may be a LoRA adapter.
        max_new_tokens: The longest reply, or None for 200.
        bf16: Whether to run in bfloat16, or `auto`.
    """

    def __init__(self, name: str, max_new_tokens: int | None, bf16: bool | str) -> None:
        adapter = checkpoint_file(name, ADAPTER_CONFIG)
        base = read_json(adapter)["base_model_name_or_path"] if adapter else name
        tokenizer = AutoTokenizer.from_pretrained(name if checkpoint_file(name, "tokenizer_config.json") else base)
        config, device = AutoConfig.from_pretrained(base), best_device()
        if not config.is_encoder_decoder and not tokenizer.chat_template:
            raise ManyturnError(f"{name} is neither a manyturn checkpoint nor a model with a chat template")
        loader = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        dtype = "bfloat16" if use_bf16(bf16, device) else "float32"
        model = loader.from_pretrained(name, dtype=dtype, use_safetensors=True).to(device).eval()
        super().__init__(model, tokenizer, max_new_tokens)
