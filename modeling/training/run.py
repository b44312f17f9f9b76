"""The one training path: build, fit with the stock `Trainer`, save, reload, score, and write the card."""

import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainingArguments, set_seed

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.modeling.inference import hardware
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.training.card import write_card
from manyturn.modeling.training.evaluation import evaluate_split, fingerprint
from manyturn.modeling.training.plots import write_plots
from manyturn.modeling.training.processes import join_processes, once
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.run_folder import FORMAT, MarkWholeCheckpoints, RunFolder
from manyturn.modeling.training.task import Checkpoint, Row, Task
from manyturn.writing import write_text

_LIBRARIES = ("manyturn", "torch", "transformers", "datasets", "accelerate", "peft")


def train(recipe: Recipe, output_dir: str | Path, overwrite: bool = False) -> dict[str, Any]:
    """Run a recipe, or resume it, and return the content of `results.json`."""
    folder = RunFolder(output_dir)
    once(lambda: folder.check(overwrite))
    task = registry.task_class(recipe.family)(recipe)
    parts = recipe.parts()
    results = _train_parts(parts, recipe, folder, overwrite) if parts else _train_one(task, folder, overwrite)
    results = {"format": FORMAT, "family": recipe.family, **results}
    results["versions"] = {name: version(name) for name in _LIBRARIES}
    return once(lambda: _finish(task, folder, results))


def _finish(task: Task, folder: RunFolder, results: dict[str, Any]) -> dict[str, Any]:
    parts = [folder.work / name for name in results.get("runs", ())]
    curves = [(RunFolder(part).results() or {})["loss"] for part in parts] or [results["loss"]]
    write_text(folder.staging / "recipe.yaml", task.recipe.to_yaml())
    write_card(folder.staging, folder.path.resolve().name, task, results, write_plots(folder.staging, results, curves))
    folder.finish(results, parts)
    return results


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


def make_trainer(task: Task, checkpoint: Checkpoint, rows: list[Row], arguments: TrainingArguments) -> Trainer:
    data = task.encode(checkpoint, rows)
    if data.ordered:
        arguments.train_sampling_strategy, arguments.num_train_epochs = "sequential", 1
    optimizer = task.optimizer(checkpoint.model.to(arguments.device), arguments)
    try:
        return Trainer(checkpoint.model, arguments, data.collate, data.examples, optimizers=(optimizer, None))
    except (ImportError, RuntimeError, ValueError) as error:  # such as a tracker that is not installed
        raise ManyturnError(f"cannot start training: {error}") from None


def _train_one(task: Task, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    recipe = task.recipe
    # Everything that can be refused is read before anything is written or trained.
    training = task.load_split("train").first(recipe.train_limit)
    held_out = {name: task.load_split(name).first(recipe.eval_limit) for name in recipe.eval_splits}
    splits = {"train": training, **held_out}
    prints = {name: fingerprint(split.rows) for name, split in splits.items()}
    arguments = training_arguments(recipe, folder.work)
    set_seed(recipe.seed)
    checkpoint = task.build(training.rows)
    trainer = make_trainer(task, checkpoint, training.rows, arguments)

    once(lambda: folder.start({**recipe.model_dump(mode="json"), "training data": prints["train"]}, overwrite))
    resume_from, seconds_before = folder.last_checkpoint()
    if resume_from:
        print(f"Resuming from {resume_from}", file=sys.stderr)
    clock = MarkWholeCheckpoints(seconds_before)
    trainer.add_callback(clock)
    trainer.train(resume_from_checkpoint=resume_from)
    training_seconds = clock.seconds
    once(lambda: task.save(checkpoint, folder.staging))

    # Scoring the saved files, not the model in memory, makes the recorded scores those that users will get.
    saved, started = load_checkpoint(folder.staging), time.perf_counter()
    scores = {name: evaluate_split(task, saved, split)[0] for name, split in held_out.items()}
    return {
        "scores": scores,
        "data": {
            "source": training.source,
            "license": training.license,
            "rows": {name: len(split.rows) for name, split in splits.items()},
            "fingerprints": prints,
        },
        "notes": task.notes(training.rows),
        "parameters": sum(parameter.numel() for parameter in saved.model.parameters()),
        "loss": {entry["step"]: round(entry["loss"], 5) for entry in trainer.state.log_history if "loss" in entry},
        "hardware": {**hardware.describe(arguments.device), "processes": join_processes(), "bf16": arguments.bf16},
        "seconds": {"training": round(training_seconds, 1), "scoring": round(time.perf_counter() - started, 1)},
    }


def _train_parts(parts: dict[str, Recipe], recipe: Recipe, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    task_class = registry.task_class(recipe.family)
    data = [fingerprint(task_class(part).load_split("train").rows) for part in parts.values()]
    once(lambda: folder.start({**recipe.model_dump(mode="json"), "training data": data}, overwrite))
    runs: dict[str, dict[str, Any]] = {}
    for name, part in parts.items():
        print(f"{name} ({len(runs) + 1} of {len(parts)})", file=sys.stderr)
        runs[name] = RunFolder(folder.work / name).results() or train(part, folder.work / name)
    first = next(iter(runs.values()))
    return {
        "scores": {split: _summary([run["scores"][split] for run in runs.values()]) for split in first["scores"]},
        "runs": list(runs),
        "data": {key: first["data"][key] for key in ("source", "license")},
        **{key: first[key] for key in ("notes", "parameters", "hardware")},
        "seconds": {key: round(sum(run["seconds"][key] for run in runs.values()), 1) for key in first["seconds"]},
    }


def _summary(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """Each figure's mean over the runs that have it, with the sample standard deviation under `std`."""
    names = dict.fromkeys(name for score in scores for name, value in score.items() if isinstance(value, float))
    figures = {name: [score[name] for score in scores if name in score] for name in names}
    return {
        **{name: statistics.fmean(values) for name, values in figures.items()},
        "std": {name: statistics.stdev(values) for name, values in figures.items() if len(values) > 1},
        **({"per_label": _mean_by_label(scores)} if "per_label" in scores[0] else {}),
        "runs": len(scores),
        "signature": scores[0]["signature"],
    }


def _mean_by_label(scores: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    tables = [score["per_label"] for score in scores]
    return {
        label: {"f1": statistics.fmean(table[label]["f1"] for table in tables if label in table)}
        for label in sorted({label for table in tables for label in table})
    }
