"""Texts as the encoder's vectors, from which builders start their heads."""

import torch

from manyturn.modeling.inference.batching import as_tensors, map_batches, to_device
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize


def sentence_vectors(checkpoint: Checkpoint, texts: list[str]) -> torch.Tensor:
    """[texts, hidden size]: the unit vector that the encoder of `checkpoint` gives each of `texts`."""
    model, tokenizer = checkpoint.model, checkpoint.tokenizer

    def run(batch: list[Tokens]) -> list[torch.Tensor]:
        return list(model.embed(**to_device(as_tensors(encoder_inputs(batch, tokenizer.pad_token_id)), model.device)))

    return torch.stack(map_batches(run, tokenize(tokenizer, texts, model.config.max_tokens), len, TOKENS_PER_BATCH))
