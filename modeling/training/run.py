"""The one training path: build, fit with the stock `Trainer`, save, reload, score, and write the card."""

import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers import set_seed

from manyturn.modeling.inference import hardware
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.training.builder import Builder, make_builder
from manyturn.modeling.training.card import write_card
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.evaluation import evaluate_split, fingerprint
from manyturn.modeling.training.plots import write_plots
from manyturn.modeling.training.processes import join_processes, once
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.run_folder import FORMAT, MarkWholeCheckpoints, RunFolder
from manyturn.modeling.training.trainer import make_trainer, training_arguments, training_record
from manyturn.writing import write_text

_LIBRARIES = ("manyturn", "torch", "transformers", "datasets", "accelerate", "peft")


def train(recipe: Recipe, output_dir: str | Path, overwrite: bool = False) -> dict[str, Any]:
    """Run a recipe, or resume it, and return the content of `results.json`."""
    folder = RunFolder(output_dir)
    once(lambda: folder.check(overwrite))
    parts = recipe.parts()
    results = (
        _train_parts(parts, recipe, folder, overwrite) if parts else _train_one(make_builder(recipe), folder, overwrite)
    )
    results = {"format": FORMAT, "family": recipe.family, **results}
    results["versions"] = {name: version(name) for name in _LIBRARIES}
    return once(lambda: _finish(recipe, folder, results))


def _finish(recipe: Recipe, folder: RunFolder, results: dict[str, Any]) -> dict[str, Any]:
    parts = [folder.work / name for name in results.get("runs", ())]
    curves = [(RunFolder(part).results() or {})["loss"] for part in parts] or [results["loss"]]
    write_text(folder.staging / "recipe.yaml", recipe.to_yaml())
    write_card(
        folder.staging, folder.path.resolve().name, recipe, results, write_plots(folder.staging, results, curves)
    )
    folder.finish(results, parts)
    return results


def _train_one(builder: Builder, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    recipe, corpus = builder.recipe, builder.corpus
    # Everything that can be refused is read before anything is written or trained.
    training, validation = corpus.load_training()
    held_out = {name: corpus.load_split(name).first(recipe.eval_limit) for name in recipe.eval_splits}
    splits = {"train": training, **held_out}
    prints = {name: fingerprint(split.rows) for name, split in splits.items()}
    arguments = training_arguments(recipe, folder.work)
    set_seed(recipe.seed)
    checkpoint = builder.start(training.rows)
    trainer = make_trainer(builder, checkpoint, training.rows, arguments, validation)

    once(lambda: folder.start({**recipe.model_dump(mode="json"), "training data": prints["train"]}, overwrite))
    resume_from, seconds_before = folder.last_checkpoint()
    if resume_from:
        print(f"Resuming from {resume_from}", file=sys.stderr)
    clock = MarkWholeCheckpoints(seconds_before)
    trainer.add_callback(clock)
    trainer.train(resume_from_checkpoint=resume_from)
    training_seconds = clock.seconds
    once(lambda: builder.save(checkpoint, folder.staging))

    # Scoring the saved files, not the model in memory, makes the recorded scores those that users will get.
    saved, started = load_checkpoint(folder.staging), time.perf_counter()
    scores = {name: evaluate_split(corpus, saved, split)[0] for name, split in held_out.items()}
    return {
        "scores": scores,
        "data": {
            "source": training.source,
            "license": training.license,
            "rows": {name: len(split.rows) for name, split in splits.items()},
            "fingerprints": prints,
        },
        "notes": builder.notes(training.rows),
        "parameters": sum(parameter.numel() for parameter in saved.model.parameters()),
        **training_record(trainer),
        "hardware": {**hardware.describe(arguments.device), "processes": join_processes(), "bf16": arguments.bf16},
        "seconds": {"training": round(training_seconds, 1), "scoring": round(time.perf_counter() - started, 1)},
    }


def _train_parts(parts: dict[str, Recipe], recipe: Recipe, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    data = [fingerprint(make_corpus(part).load_split("train").rows) for part in parts.values()]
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
