"""Making the `Trainer` for a recipe."""

from pathlib import Path
from typing import Any

from transformers import Trainer, TrainingArguments

from manyturn.errors import ManyturnError
from manyturn.modeling.inference import hardware
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.corpus import Split
from manyturn.modeling.training.recipe import Recipe


def training_arguments(recipe: Recipe, output_dir: str | Path) -> TrainingArguments:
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
    try:
        settings = defaults | recipe.training_arguments()
        return TrainingArguments(output_dir=str(output_dir), remove_unused_columns=False, **settings)
    except ValueError as error:
        raise ManyturnError(f"training arguments: {error}") from None


def make_trainer(
    builder: Builder,
    checkpoint: Checkpoint,
    rows: list[Row],
    arguments: TrainingArguments,
    validation: Split | None = None,
) -> Trainer:
    data = builder.encode(checkpoint, rows)
    if data.ordered:
        arguments.train_sampling_strategy, arguments.num_train_epochs = "sequential", 1
    optimizer = builder.optimizer(checkpoint.model.to(arguments.device), arguments)
    try:
        return Trainer(checkpoint.model, arguments, data.collate, data.examples, optimizers=(optimizer, None))
    except (ImportError, RuntimeError, ValueError) as error:  # such as a tracker that is not installed
        raise ManyturnError(f"cannot start training: {error}") from None


def training_record(trainer: Trainer) -> dict[str, Any]:
    """What `results.json` keeps of a finished training: the loss by step."""
    history = trainer.state.log_history
    return {"loss": {entry["step"]: round(entry["loss"], 5) for entry in history if "loss" in entry}}
