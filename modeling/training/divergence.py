"""Noticing that training has blown up, before its weights can replace anything."""

import contextlib
import math
import random
import statistics
from collections.abc import Iterator
from typing import Any

import torch
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus
from manyturn.modeling.training.evaluation import predict_rows

# How many times its first value, or 1 if that is more, each may reach. Sound runs stay far below both.
_LOSS_GROWTH, _WEIGHT_GROWTH = 5, 1000
_ROWS_FOR_FIT, _SHUFFLES = 100, 10
_LEAST_GAIN = 0.2  # of the way from chance to a perfect score


class DivergedError(ManyturnError):
    """Training ended in numbers that mean nothing.

    Args:
        evidence: What shows it.
    """

    def __init__(self, evidence: str) -> None:
        super().__init__(f"training diverged ({evidence}), so nothing was saved; try a lower learning rate")


class DivergenceWatch(TrainerCallback):
    """Stops a run whose loss is not a number, whose weights explode, or which ends far worse than it began.

    Args:
        trainer: Before it trains. The watch adds itself to it.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.model = trainer.model
        self.weight_limit = _WEIGHT_GROWTH * max(_largest_weight(self.model), 1)
        # The filter would report a loss that is not a number as the mean of the others, or as 0.
        trainer.args.logging_nan_inf_filter = False
        trainer.args.logging_first_step = True  # the one loss that no update has touched
        trainer.add_callback(self)

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Check each loss. A spike may pass, but what is not a number stays."""
        logs = kwargs["logs"]
        if not math.isfinite(loss := logs.get("loss", logs.get("train_loss", 0))):
            raise DivergedError(f"the loss is {loss} by step {state.global_step}")

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Check the weights before an evaluation tries to decode with them."""
        if control.should_evaluate:
            self.on_save(args, state, control)

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Check the weights."""
        if not (largest := _largest_weight(self.model)) <= self.weight_limit:
            raise DivergedError(f"a weight is {largest:.3g} by step {state.global_step}")

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Check the weights that will be saved, and the loss at their step."""
        self.on_save(args, state, control)
        kept_step = (args.load_best_model_at_end and state.best_global_step) or state.global_step
        losses = [entry["loss"] for entry in state.log_history if "loss" in entry and entry["step"] <= kept_step]
        if not losses:
            return
        # The last alone would miss a run that ends with another objective, such as a reward.
        reached = max(losses[-1], statistics.median_low(losses))
        if reached > _LOSS_GROWTH * max(abs(losses[0]), 1):
            raise DivergedError(f"the loss rose from {losses[0]:.3g} to {reached:.3g}")


@contextlib.contextmanager
def overflow_as_divergence() -> Iterator[None]:
    """Report a score that is too large for a float, such as the perplexity of a ruined model, as what it shows."""
    try:
        yield
    except OverflowError:
        raise DivergedError("a score is too large to compute") from None


def poor_fit(corpus: Corpus, checkpoint: Checkpoint, rows: list[Row]) -> str | None:
    """The evidence, if any, that a model's answers suit its own training rows hardly better than they suit others.

    Args:
        corpus: One whose main figure is 1 at best.
        checkpoint: The trained model.
        rows: What it was trained on.
    """
    rng, name = random.Random(0), corpus.main_metric()
    sample = rng.sample(rows, min(len(rows), _ROWS_FOR_FIT))
    answers = predict_rows(corpus, checkpoint, sample)
    fit = corpus.score(answers, sample).get(name)
    if fit is None:
        return None
    chance = statistics.mean(corpus.score(rng.sample(answers, len(answers)), sample)[name] for _ in range(_SHUFFLES))
    if fit - chance < _LEAST_GAIN * (1 - chance):
        return f"its {name} on its own training rows is {fit:.2f}, and {chance:.2f} by chance"
    return None


def _largest_weight(model: torch.nn.Module) -> float:
    """Among the trained weights, by size. It is not a number if any of them is not."""
    trained = [parameter.detach() for parameter in model.parameters() if parameter.requires_grad and parameter.numel()]
    return torch.nn.utils.get_total_norm(trained, math.inf).item()
