"""The `Trainer` that scores what a model says, and its making from a recipe."""

import contextlib
import functools
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader
from transformers import (
    EarlyStoppingCallback,
    EvalPrediction,
    PrinterCallback,
    ProgressCallback,
    Trainer,
    TrainingArguments,
)
from transformers.trainer_utils import EvalLoopOutput, TrainOutput

from manyturn import internals
from manyturn.errors import ManyturnError, located, unknown
from manyturn.modeling.inference import hardware
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.corpus import Corpus, Split, make_corpus
from manyturn.modeling.training.processes import shared_out
from manyturn.modeling.training.progress import Progress, metric_name
from manyturn.modeling.training.recipe import Recipe

_OPTIMIZER_SETTINGS = ("optim", "optim_args", "optim_target_modules", "adam_beta1", "adam_beta2", "adam_epsilon")
_CHECKPOINTING_SETTINGS = ("gradient_checkpointing", "activation_checkpointing")  # the earlier name and the later


class DialogTrainer(Trainer):
    """A `Trainer` whose `evaluate` and `predict` decode whole rows, where the stock one returns logits.

    `compute_metrics` gets the family's predictions as `predictions` and the plain rows as `label_ids`, which is what
    our metrics take. It may return a metric's result as it is: the figures are logged and the rest is dropped.
    Without `compute_metrics`, `evaluate` gives the loss, as the stock one does.

    Args:
        *arguments: Those of `Trainer`.
        processing_class: The family's `Processor`, which is then also the default `data_collator` and is saved with the
            model. With a collator of your own, the tokenizer will do.
        prediction_options: Keyword arguments for the `predict` of the family's responder.
        **options: Those of `Trainer`.
    """

    def __init__(
        self, *arguments: Any, processing_class: Any, prediction_options: dict[str, Any] | None = None, **options: Any
    ) -> None:
        names = ("model", "args", "data_collator", "train_dataset", "eval_dataset")
        options |= dict(zip(names[: len(arguments)], arguments, strict=True))
        settings = options["args"] = options.get("args") or TrainingArguments()
        settings.remove_unused_columns = False
        # Several models hold a batch in tensors of different lengths, which `DataParallel` would cut up wrongly.
        internals.use_one_gpu(settings)
        is_processor = isinstance(processing_class, Processor)
        if is_processor and options.get("data_collator") is None:
            options["data_collator"] = processing_class
        # Given a bare tokenizer, the `Trainer` would overwrite the special tokens in the model's config with its own.
        super().__init__(processing_class=processing_class if is_processor else None, **options)
        self.checkpoint = Checkpoint(self.model, processing_class.tokenizer if is_processor else processing_class)
        self.prediction_options = prediction_options or {}
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        self.progress = Progress()
        self.add_callback(self.progress)

    def train(self, *arguments: Any, **options: Any) -> TrainOutput:
        """As `Trainer.train`."""
        with contextlib.closing(self.progress):
            return super().train(*arguments, **options)

    def evaluation_loop(
        self,
        dataloader: DataLoader,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        """Decode the rows, which the responder batches for itself, and score them. The arguments are `Trainer`'s."""
        if prediction_loss_only:
            return super().evaluation_loop(dataloader, description, True, ignore_keys, metric_key_prefix)
        rows = list(dataloader.dataset)
        self.model.eval()
        predict = functools.partial(self.checkpoint.responder().predict, **self.prediction_options)
        with self.accelerator.autocast():
            predictions = shared_out(predict, rows)
        scores = self.compute_metrics(EvalPrediction(predictions, rows)) if self.compute_metrics else {}
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in numbers_among(scores).items()}
        return EvalLoopOutput(predictions, rows, metrics, len(rows))


def numbers_among(scores: dict[str, Any]) -> dict[str, float]:
    """The numbers among a metric's result, without its signature and its tables."""
    plain = {name: value.item() if getattr(value, "ndim", None) == 0 else value for name, value in scores.items()}
    return {name: value for name, value in plain.items() if isinstance(value, int | float)}


def training_arguments(recipe: Recipe, output_dir: str | Path) -> TrainingArguments:
    """The recipe's arguments for the `Trainer`, on top of our defaults.

    Args:
        recipe: The settings.
        output_dir: Where the `Trainer` keeps its checkpoints.
    """
    device = hardware.best_device()
    defaults = {
        "seed": recipe.seed,
        "bf16": hardware.use_bf16(recipe.bf16, device),
        "use_cpu": device.type == "cpu",
        "dataloader_pin_memory": device.type == "cuda",
        "report_to": "none",
        "disable_tqdm": False,
        "logging_steps": 0.05,
        "save_steps": 0.2,
        "save_total_limit": 2,
    }
    settings = defaults | recipe.training_arguments()
    if "num_train_epochs" in settings and settings.get("max_steps", 0) > 0:
        raise ManyturnError("num_train_epochs and max_steps both set the length of the training; give only one")
    if recipe.evaluates_in_training:
        settings = _with_evaluation(settings, recipe)
    try:
        return TrainingArguments(output_dir=str(output_dir), remove_unused_columns=False, **settings)
    except (TypeError, ValueError) as error:
        raise ManyturnError(f"training arguments: {error}") from None


def _with_evaluation(settings: dict[str, Any], recipe: Recipe) -> dict[str, Any]:
    corpus = make_corpus(recipe)
    metric = (recipe.metric_for_best_model or corpus.main_metric()).removeprefix("eval_")
    strategy, interval = recipe.eval_strategy, recipe.eval_steps
    # A recipe with `passes` hands the `Trainer` all of them as one long epoch.
    if strategy == "epoch" and (passes := getattr(recipe, "passes", 1)) > 1:
        strategy, interval = "steps", 1 / passes
    settings = {
        "greater_is_better": metric not in corpus.lower_is_better,
        "restore_callback_states_from_checkpoint": True,  # so that a resumed run keeps its count of stalled evaluations
        **settings,
        "eval_strategy": strategy,
        "eval_steps": interval,
        "metric_for_best_model": f"eval_{metric}",
        "load_best_model_at_end": bool(recipe.load_best_model_at_end),
    }
    if recipe.load_best_model_at_end:  # any evaluation may be the best, so each needs its checkpoint
        settings |= {"save_strategy": strategy, "save_steps": interval}
    return settings


def make_trainer(
    builder: Builder,
    checkpoint: Checkpoint,
    rows: list[Row],
    arguments: TrainingArguments,
    validation: Split | None = None,
) -> DialogTrainer:
    """A trainer that is ready to `train`, and that scores with the corpus's own metrics.

    Args:
        builder: Makes the examples and the optimiser.
        checkpoint: The model to train.
        rows: The training rows.
        arguments: From `training_arguments`.
        validation: The rows to evaluate on during training.
    """
    recipe, corpus = builder.recipe, builder.corpus
    data = builder.encode(checkpoint, rows)
    if data.ordered:
        if given := sorted({"num_train_epochs", "train_sampling_strategy"} & recipe.training_arguments().keys()):
            raise ManyturnError(f"{given[0]} does not apply: the {recipe.family} model orders its examples itself")
        arguments.train_sampling_strategy, arguments.num_train_epochs = "sequential", 1
    patience = recipe.early_stopping_patience
    required = metric_name(arguments).removeprefix("eval_") if validation else None
    checkpoint.model.to(arguments.device)
    if validation and required and required != corpus.main_metric():
        _check_figure(corpus, checkpoint, validation.rows, required)
    optimizer = builder.optimizer(checkpoint.model, arguments)
    _refuse_unusable_settings(recipe, checkpoint, has_own_optimizer=optimizer is not None)
    try:
        return DialogTrainer(
            checkpoint.model,
            arguments,
            data.collate,
            data.examples,
            validation.rows if validation else None,
            processing_class=checkpoint.tokenizer,
            prediction_options=corpus.prediction_options(),
            compute_metrics=functools.partial(_score, corpus, required),
            callbacks=[EarlyStoppingCallback(patience)] if patience else [],
            optimizers=(optimizer, None),
        )
    except (ImportError, RuntimeError, ValueError) as error:  # such as a tracker that is not installed
        raise ManyturnError(f"cannot start training: {error}") from None


def _refuse_unusable_settings(recipe: Recipe, checkpoint: Checkpoint, has_own_optimizer: bool) -> None:
    """The `Trainer` would pass over these, or fail on them with a traceback."""
    reasons = {"label_smoothing_factor": "computes its loss itself"}
    if has_own_optimizer:
        reasons |= dict.fromkeys(_OPTIMIZER_SETTINGS, "has an optimiser of its own")
    if not checkpoint.model.supports_gradient_checkpointing:
        reasons |= dict.fromkeys(_CHECKPOINTING_SETTINGS, "cannot recompute its activations")
    for name, value in recipe.training_arguments().items():
        if value and name in reasons:
            raise ManyturnError(f"{name} does not apply: the {recipe.family} model {reasons[name]}")


def _check_figure(corpus: Corpus, checkpoint: Checkpoint, rows: list[Row], name: str) -> None:
    """Only scoring tells which figures there are. One row mostly shows `name`; if not, all the rows must."""
    checkpoint.model.eval()
    predict = functools.partial(checkpoint.responder().predict, **corpus.prediction_options())
    with contextlib.suppress(ManyturnError):
        _score(corpus, name, EvalPrediction(predict(rows[:1]), rows[:1]))
        return
    _score(corpus, name, EvalPrediction(shared_out(predict, rows), rows))


def _score(corpus: Corpus, required: str | None, decoded: EvalPrediction) -> dict[str, float]:
    scores = numbers_among(corpus.score(decoded.predictions, decoded.label_ids))
    if required and required not in scores:
        with located("metric_for_best_model"):
            raise unknown("figure", required, scores)
    return scores


def training_record(trainer: Trainer) -> dict[str, Any]:
    """What `results.json` keeps of a finished training: the `loss` by step, and any `validation` along the way."""
    state, name = trainer.state, metric_name(trainer.args)
    record: dict[str, Any] = {
        "loss": {entry["step"]: round(entry["loss"], 5) for entry in state.log_history if "loss" in entry}
    }
    if history := {entry["step"]: entry[name] for entry in state.log_history if name in entry}:
        kept_step = state.best_global_step if trainer.args.load_best_model_at_end else None
        record["validation"] = {
            "metric": name.removeprefix("eval_"),
            "best": state.best_metric,
            "step": kept_step or state.global_step,  # of the weights that were saved
            "rows": len(trainer.eval_dataset),
            "history": history,
        }
    return record
