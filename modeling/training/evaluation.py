"""The one evaluation path."""

import functools
import hashlib
import json
from typing import Any

import torch

from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.inference.checkpoint import Checkpoint, checkpoint_file
from manyturn.modeling.inference.hardware import best_device, use_bf16
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Split
from manyturn.modeling.training.processes import join_processes, shared_out
from manyturn.modeling.training.run_folder import RESULTS


def predict_rows(corpus: Corpus, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
    join_processes()
    device = best_device()
    model = checkpoint.model.to(device).eval()
    # Heads on a backbone are cheap, and keep their precision.
    getattr(model, "backbone", model).to(torch.bfloat16 if use_bf16(corpus.recipe.bf16_eval, device) else torch.float32)
    return shared_out(functools.partial(checkpoint.responder().predict, **corpus.prediction_options()), rows)


def evaluate_split(corpus: Corpus, checkpoint: Checkpoint, split: Split) -> tuple[dict[str, Any], list[Any]]:
    """The scores and the predictions behind them."""
    predictions = predict_rows(corpus, checkpoint, split.rows)
    return {**corpus.score(predictions, split.rows), "data": split.source, "rows": len(split.rows)}, predictions


def check_same_training_rows(corpus: Corpus, name: str) -> None:
    """A hold-out drawn afresh from an edited file could hold rows that the checkpoint was trained on."""
    results = checkpoint_file(name, RESULTS)
    if results and read_json(results)["data"]["fingerprints"]["train"] != fingerprint(corpus.load_split("train").rows):
        raise ManyturnError("the training rows are not those of this run; name unseen rows with --references FILE")


def fingerprint(rows: list[Row]) -> str:
    """Depends on the rows' content alone, so it is the same on every machine."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps(row, sort_keys=True).encode())
    return digest.hexdigest()[:16]
