import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoConfig, AutoModelForCausalLM, set_seed

from manyturn import ManyturnError
from manyturn.modeling.inference.sampling import Sampler
from manyturn.modeling.inference.stream_attention import BatchedCache, SeparateCaches
from manyturn.modeling.inference.stream_decoding import attention_window, check_streamable, decode
from manyturn.modeling.inference.streams import Request, Sampling

SIZES = {
    "vocab_size": 300,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "bos_token_id": None,
    "eos_token_id": None,
    "pad_token_id": None,
}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
STOPS = list(range(20, 40))


def tiny(kind, **settings):
    set_seed(0)
    sizes = {"text_config": SIZES, "vision_config": VISION} if kind == "gemma3" else SIZES
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes | settings)).eval()
    for parameter in model.parameters():  # so that the output depends on the context
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def generated(model, prompt):
    ids = model.generate(torch.tensor([prompt]), max_new_tokens=8, do_sample=False, eos_token_id=STOPS, pad_token_id=0)
    return ids[0, len(prompt) :].tolist()


def asking(prompt, **options):
    return (yield Request(prompt, frozenset(STOPS), 8, **options))


@pytest.mark.parametrize("kind", ["qwen3", "gpt2", "gemma3_text"])
def test_greedy_decoding_is_token_for_token_that_of_generate(kind):
    model, rng = tiny(kind), random.Random(0)
    check_streamable(model)

    def script(turns):
        context = []
        for _ in range(turns):
            context += rng.choices(range(1, 300), k=rng.randint(1, 90))
            yield list(context), generated(model, context)

    def checked(turns):
        for prompt, expected in turns:
            draft = [token if rng.random() < 0.8 else 7 for token in expected] + [8, 9]
            assert (yield from asking(prompt, draft=rng.choice([draft, []]))) == expected
        return len(turns)

    lengths = (3, 1, 5, 2, 4)
    scripts = [list(script(turns)) for turns in lengths]
    assert len({tuple(expected) for turns in scripts for _, expected in turns}) > 10
    for cache in (SeparateCaches(), BatchedCache()):
        assert sorted(decode(model, map(checked, scripts), 3, cache)) == list(enumerate(lengths))


@pytest.mark.parametrize("cache", [SeparateCaches, BatchedCache])
def test_samples_written_as_a_tree_are_those_written_one_by_one(cache):
    model, sampler = tiny("qwen3"), Sampler(top_k=3)
    uniforms = np.random.default_rng(0).random((9, 8))

    @torch.no_grad()
    def one_by_one(prompt, numbers):
        written = []
        for number in numbers:
            written += sampler.draw(model(torch.tensor([prompt + written])).logits[:, -1], [number]).tolist()
            if written[-1] in STOPS:
                break
        return written

    def conversation(prompt):
        drawn = []

        def last(samples):
            drawn.extend(samples)
            return len(samples) - 1

        kept = yield from asking(prompt, sampling=Sampling(sampler, uniforms, last))
        assert drawn == [one_by_one(prompt, numbers) for numbers in uniforms]
        assert kept == drawn[-1] != drawn[0]
        assert (yield from asking(prompt + kept)) == generated(model, prompt + kept)

    assert len(list(decode(model, [conversation([1, 2, 3]), conversation([9] * 7)], cache=cache()))) == 2


def test_a_batched_step_takes_no_more_operations_for_more_dialogues():
    class Counter(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            self.count += 1
            return function(*args, **(kwargs or {}))

    model, counts = tiny("qwen3"), []
    for dialogs in (2, 40):
        with Counter() as counter:
            list(decode(model, [asking([1, 2, 3]) for _ in range(dialogs)], dialogs, BatchedCache()))
        counts.append(counter.count)
    assert counts[0] == counts[1]


def test_threads_may_decode_and_generate_on_one_model():
    model = tiny("qwen3")
    prompts = [[start, start + 1, start + 2] for start in range(50, 74)]

    def either(prompt):
        return generated(model, prompt) if prompt[0] % 3 == 0 else dict(decode(model, [asking(prompt)]))[0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(either, prompts)) == [generated(model, prompt) for prompt in prompts]


def test_a_bias_moves_only_its_own_dialogue():
    model = tiny("qwen3")
    written = dict(decode(model, [asking([1, 2]), asking([1, 2], bias={STOPS[0]: 100})]))
    assert written == {0: generated(model, [1, 2]), 1: STOPS[:1]}
    assert written[0] != written[1]


@pytest.mark.parametrize(
    ("kind", "settings", "reason"),
    [
        ("gemma3", {}, "text-only"),
        ("gpt_oss", {"num_local_experts": 2, "num_experts_per_tok": 1}, "attention sinks"),
        ("gemma2", {}, "soft-capped"),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, "conv layers"),
        ("bloom", {}, "attention interface"),
        ("gemma3_text", {"use_bidirectional_attention": True}, "plain causal attention"),
    ],
)
def test_models_that_would_decode_differently_are_refused(kind, settings, reason):
    with pytest.raises(ManyturnError, match=reason):
        check_streamable(tiny(kind, **settings))


def test_the_window_is_one_that_every_layer_sees():
    assert attention_window(AutoConfig.for_model("gemma3_text", sliding_window=512), 1024) == 512
