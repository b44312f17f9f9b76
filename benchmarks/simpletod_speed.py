"""Packed training against one sequence per turn, and our decoding against `generate` and `generate_batch`.

Usage: simpletod_speed.py RUN_FOLDER [DIALOGUES].
All sides use the same model, precision and device, and decode greedily.
"""

import functools
import sys
import tempfile
from collections.abc import Callable

import torch
from timing import seconds, side_by_side
from transformers import ContinuousBatchingConfig, GenerationConfig, Trainer

from manyturn.modeling.dialogs import sequences as text
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.hardware import best_device
from manyturn.modeling.simpletod.packing import IGNORED, Packed, collate
from manyturn.modeling.simpletod.processing_simpletod import SimpleTodProcessor
from manyturn.modeling.simpletod.tree_attention import TREE_ATTENTION
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe, saved_settings
from manyturn.modeling.training.trainer import training_arguments

PAGED_ON_A_CPU = {"page_size": 32, "num_blocks": 2048, "max_batch_tokens": 256, "max_requests_per_batch": 16}

builder = make_builder(make_recipe(saved_settings(sys.argv[1]) | {"consensus": 0, "grounded": False}))
checkpoint = load_checkpoint(sys.argv[1])
device = checkpoint.model.to(best_device()).device
processor = SimpleTodProcessor(checkpoint.model.config, checkpoint.tokenizer, builder.corpus.database)
rows = builder.corpus.load_split("test").rows[: int(sys.argv[2]) if sys.argv[2:] else None]
tag, stops = processor.tag, list(processor.tag.values())


def generate(prompts: list[list[int]], ends: list[str], limit: int) -> list[list[int]]:
    """Prompts of like length share a batch, which is the best case for `generate`."""
    outputs, order = {}, sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    for batch in (order[first : first + 32] for first in range(0, len(order), 32)):
        ids = pad([prompts[index][::-1] for index in batch], -1).flip(1).to(device)
        ending = {"eos_token_id": [tag[end] for end in ends], "pad_token_id": stops[0], "max_new_tokens": limit}
        new = checkpoint.model.generate(ids.clamp(min=0), attention_mask=ids >= 0, do_sample=False, **ending)
        for index, tokens in zip(batch, new[:, ids.shape[1] :].tolist()):
            outputs[index] = [token for token in tokens if token != stops[0]]
    return [outputs[index] for index in range(len(prompts))]


def generate_batch(prompts: list[list[int]], ends: list[str], limit: int) -> list[list[int]]:
    """The library's continuous batching, with a paged cache in which a dialogue's turns share their history."""
    ending = {"eos_token_id": [tag[end] for end in ends], "pad_token_id": stops[0], "max_new_tokens": limit}
    # On a CPU it attends over a whole batch under one mask, so small batches are its best case.
    sizes = ContinuousBatchingConfig(**PAGED_ON_A_CPU) if device.type == "cpu" else None
    outputs = checkpoint.model.generate_batch(prompts, GenerationConfig(do_sample=False, **ending), sizes)
    assert len(outputs) == len(prompts)
    return [output.generated_tokens for output in outputs.values()]


def decode_with(write: Callable[[list[list[int]], list[str], int], list[list[int]]]) -> None:
    prompts = [
        [*context, tag[text.BELIEF]] for row in rows for context in processor.contexts(row["user"], row["system"])
    ]
    for prompt, belief in zip(prompts, write(prompts, [text.END_BELIEF], 200)):
        prompt += [
            *belief,
            *processor.database_ids(processor.notation.parse_belief(processor.decode(belief[:-1]))[0]),
            tag[text.ACTION],
        ]
    write(prompts, [text.END_RESPONSE], 160)


def one_sequence_per_turn(turns: list[tuple[Packed, int]]) -> dict[str, torch.Tensor]:
    ids, learnt = [], []
    for pack, index in turns:
        branch = pack.branches[index]
        ids.append(pack.context[: branch.context_length] + branch.ids)
        learnt.append([False] * branch.context_length + branch.learnt)
    padded = pad(ids, multiple=32)
    return {"input_ids": padded, "labels": padded.masked_fill(~pad(learnt, False, 32), IGNORED)}


def train(examples: list, collator: object, batch_size: int, accumulation: int, attention: str) -> None:
    sizes = {"per_device_train_batch_size": batch_size, "gradient_accumulation_steps": accumulation}
    in_process = {"save_strategy": "no", "dataloader_num_workers": 0, "dataloader_prefetch_factor": None}
    recipe = builder.recipe.model_copy(update={**sizes, **in_process, "num_train_epochs": 1})
    model = builder.family.load_model(sys.argv[1], attn_implementation=attention)
    with tempfile.TemporaryDirectory() as folder:
        Trainer(model, training_arguments(recipe, folder), collator, examples).train()


ours = seconds(lambda: predict_rows(builder.corpus, checkpoint, rows))
for peer in (generate, generate_batch):
    side_by_side(f"decoding {len(rows)} dialogues", ours, peer.__name__, seconds(functools.partial(decode_with, peer)))

dialogs = [processor.pack(row) for row in builder.corpus.load_split("validation").rows[:100]]
turns = [(pack, index) for packs in dialogs for pack in packs for index in range(len(pack.branches))]
packed = seconds(functools.partial(train, dialogs, collate, 1, 8, TREE_ATTENTION))
# The better of unpadded single sequences and ordinary batches, each with as many turns per optimizer step.
plain = min(
    seconds(functools.partial(train, turns, one_sequence_per_turn, size, 56 // size, "eager")) for size in (1, 8)
)
side_by_side(f"training on {len(dialogs)} dialogues", packed, "one sequence per turn", plain)
