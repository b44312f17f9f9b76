"""Training with each utterance encoded once, against once for every context that holds it.

Both sides run forward and backward on the same batches, with the same model, of the paper's sizes, and precision.
"""

import functools
import types

import torch
from timing import seconds, side_by_side

from manyturn.modeling.inference.hardware import use_bf16
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.scripts.train import RECIPES

BATCHES, DIALOGS = 5, 12
PAPER = {"utterance_layers": 6, "context_layers": 3, "decoder_layers": 3, "num_attention_heads": 2, "dropout": 0}


def encode_every_copy(encoder: torch.nn.Module, input_ids: torch.Tensor) -> torch.Tensor:
    present = encoder.present(input_ids)
    ids = input_ids[present]
    vectors = encoder.utterances(ids, attention_mask=ids != encoder.config.pad_token_id).last_hidden_state[:, 0]
    return vectors.new_zeros(*present.shape, vectors.shape[-1]).index_put((present,), vectors)


def run(model: torch.nn.Module, batches: list[dict[str, torch.Tensor]]) -> None:
    torch.manual_seed(0)
    for batch in batches:
        with torch.autocast("cpu", torch.bfloat16, enabled=use_bf16("auto", model.device)):
            loss = model(**batch).loss
        loss.backward()


for name in ("dialogbert", "dialogbert-nug"):
    builder = make_builder(make_recipe(read_settings(RECIPES[name]) | PAPER))
    rows = builder.corpus.load_split("validation").rows
    checkpoint = builder.build(rows)
    data, model = builder.encode(checkpoint, rows), checkpoint.model.train()
    batches = [data.collate([data.examples[DIALOGS * n + m] for m in range(DIALOGS)]) for n in range(BATCHES)]
    ours = seconds(functools.partial(run, model, batches))
    model.encoder.utterance_vectors = types.MethodType(encode_every_copy, model.encoder)
    plain = seconds(functools.partial(run, model, batches))
    side_by_side(f"{name}, {sum(len(batch['input_ids']) for batch in batches)} responses", ours, "plain", plain)
