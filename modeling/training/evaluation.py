"""The one evaluation path."""

import functools
import sys
from dataclasses import dataclass, replace
from typing import Any

import torch

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.hardware import best_device, use_bf16
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scores, Split
from manyturn.modeling.training.processes import join_processes, shared_out
from manyturn.modeling.training.seen_rows import SeenRows


@dataclass
class Selection:
    """The rows of a split that are to be scored.

    Attributes:
        split: Those rows.
        positions: Where each stood in the whole split.
        counts: What the scores must say of the choice.
    """

    split: Split
    positions: list[int]
    counts: dict[str, int | None]


def select_rows(
    corpus: Corpus, split: Split, seen: SeenRows, limit: int | None = None, keep_seen: bool = False
) -> Selection:
    """Leave out the rows that a model was trained on, and count them.

    Args:
        corpus: The rows' kind of data.
        split: All the rows.
        seen: The model's training rows.
        limit: Take only this many of the rest.
        keep_seen: Count the trained-on rows, but score them too, to see how well the model fits them.

    Raises:
        ManyturnError: If no row is left.
    """
    overlap = seen.overlap(corpus, split)
    left_out = set() if keep_seen else overlap.seen
    available = [position for position in range(len(split.rows)) if position not in left_out]
    if left_out and not available:
        raise ManyturnError(
            f"{split.source}: the model was trained on all {len(left_out):,} of these {corpus.row_name}s, "
            "so none is left to score"
        )
    positions = available[:limit]
    counts: dict[str, int | None] = {"seen_rows_left_out": len(left_out) if left_out or seen.certain else None}
    if left_out:
        print(f"{split.source}: not scoring {len(left_out):,} rows that are trained on", file=sys.stderr)
    if scored := len(overlap.seen.intersection(positions)):
        counts["seen_rows_scored"] = scored
    if repeated := len(overlap.repeated.intersection(positions)):
        counts["repeated_wordings"] = repeated
    if beyond := len(available) - len(positions):
        counts["rows_beyond_limit"] = beyond
    return Selection(replace(split, rows=[split.rows[position] for position in positions]), positions, counts)


def predict_rows(corpus: Corpus, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
    """Run a model on the best device, sharing the rows among the processes.

    Args:
        corpus: The rows' kind of data. Its recipe has the decoding settings.
        checkpoint: The model.
        rows: What to predict.

    Returns:
        One prediction per row, in the form that the corpus scores.
    """
    join_processes()
    device = best_device()
    model = checkpoint.model.to(device).eval()
    # Heads on a backbone are cheap, and keep their precision.
    getattr(model, "backbone", model).to(torch.bfloat16 if use_bf16(corpus.recipe.bf16_eval, device) else torch.float32)
    with corpus.naming_places():
        return shared_out(functools.partial(checkpoint.responder().predict, **corpus.prediction_options()), rows)


def evaluate_selection(corpus: Corpus, checkpoint: Checkpoint, selection: Selection) -> tuple[Scores, list[Any]]:
    """Predict and score.

    Args:
        corpus: The rows' kind of data.
        checkpoint: The model.
        selection: What `select_rows` chose.

    Returns:
        The scores, and the predictions behind them.
    """
    split = selection.split
    predictions = predict_rows(corpus, checkpoint, split.rows)
    scores = corpus.score(predictions, split.rows)
    return {**scores, "data": split.source, **selection.counts, "rows": len(split.rows)}, predictions
