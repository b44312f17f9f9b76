"""The one training path: build, fit with the `Trainer`, save, reload, score, and write the card."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers import Trainer, set_seed

from manyturn.errors import ManyturnError
from manyturn.modeling.inference import hardware
from manyturn.modeling.inference.checkpoint import Checkpoint, load_checkpoint
from manyturn.modeling.training.builder import Builder, make_builder
from manyturn.modeling.training.card import write_card
from manyturn.modeling.training.checkpoints import CheckpointKeeper, last_checkpoint
from manyturn.modeling.training.corpus import Corpus, Scored, Split, make_corpus
from manyturn.modeling.training.divergence import DivergedError, DivergenceWatch, overflow_as_divergence
from manyturn.modeling.training.evaluation import Selection, evaluate_selection, select_rows
from manyturn.modeling.training.lineage import fingerprint, inherit
from manyturn.modeling.training.plots import write_plots
from manyturn.modeling.training.processes import join_processes, once
from manyturn.modeling.training.provenance import attributed
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.run_folder import FORMAT, RunFolder
from manyturn.modeling.training.seen_rows import SeenRows
from manyturn.modeling.training.summary import summarize_runs
from manyturn.modeling.training.trainer import make_trainer, training_arguments, training_record
from manyturn.sources import incomplete_notes
from manyturn.writing import reporting_full_disk, write_text

_LIBRARIES = ("manyturn", "torch", "transformers", "datasets", "accelerate", "peft")


def train(recipe: Recipe, output_dir: str | Path, overwrite: bool = False) -> dict[str, Any]:
    """Run a recipe, or resume it.

    Args:
        recipe: What to train.
        output_dir: The run folder.
        overwrite: Whether a run that is there may be replaced, once this one has finished.

    Returns:
        The content of `results.json`.
    """
    folder, parts = RunFolder(output_dir), recipe.parts()
    with _working_in(folder, overwrite):
        if parts:
            results = _train_parts(parts, recipe, folder, overwrite)
        else:
            results = _train_one(make_builder(recipe), folder, overwrite)
        versions = {name: version(name) for name in _LIBRARIES}
        results = {"format": FORMAT, "family": recipe.family, **results, "versions": versions}
        return once(lambda: _finish(recipe, folder, results))


@contextlib.contextmanager
def _working_in(folder: RunFolder, overwrite: bool) -> Iterator[None]:
    with reporting_full_disk(folder.path), contextlib.ExitStack() as claim:
        once(lambda: claim.enter_context(folder.claimed(overwrite)))
        try:
            yield
        except DivergedError:
            once(lambda: _discard_diverged(folder))
            raise


def _discard_diverged(folder: RunFolder) -> None:
    """Resuming would diverge again. Parts that have finished are sound, and stay."""
    has_finished_parts = any(folder.work.glob("*/results.json"))
    if not has_finished_parts:
        folder.discard_work()


def _train_one(builder: Builder, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    recipe, corpus = builder.recipe, builder.corpus
    # Everything that can be refused is read before anything is written or trained.
    training, validation = corpus.load_training()
    training = attributed(training, "train", recipe)
    set_seed(recipe.seed)
    checkpoint = builder.start(training.rows)
    parent, seen = inherit(recipe.init_from) if recipe.init_from else (None, SeenRows())
    for split in (training, *corpus.also_trained_on):
        seen |= SeenRows.of(corpus, split)
    held_out = {name: _held_out(corpus, name, seen) for name in recipe.eval_splits}
    if validation:
        validation = _unseen_validation(corpus, validation, seen)
    splits = {name: selection.split for name, selection in held_out.items()} | {"train": training}
    prints = {name: fingerprint(split.rows) for name, split in splits.items()}
    trainer = make_trainer(builder, checkpoint, training.rows, training_arguments(recipe, folder.work), validation)

    once(lambda: _start(folder, recipe, prints["train"], overwrite))
    training_seconds = _fit(trainer, folder)
    builder.finish(checkpoint, training.rows)
    once(lambda: builder.save(checkpoint, folder.staging))
    once(lambda: seen.save(folder.staging))

    # Scoring the saved files, not the model in memory, makes the recorded scores those that users will get.
    saved, started = load_checkpoint(folder.staging), time.perf_counter()
    builder.check_trained(saved, training.rows, trainer.state.global_step)
    scored = {name: _finite_scores(corpus, saved, selection) for name, selection in held_out.items()}
    scores = {name: one.scores for name, one in scored.items()}
    scores |= builder.review(training.rows, scored, folder.staging)
    scores |= once(lambda: builder.try_out(saved))
    shortfalls = incomplete_notes(row for split in splits.values() for row in split.rows)
    return {
        "scores": scores,
        "data": {
            "source": training.source,
            "license": training.license,
            "rows": {name: len(split.rows) for name, split in splits.items()},
            "fingerprints": prints,
        },
        **({"parent": parent} if parent else {}),
        "notes": list(dict.fromkeys([*builder.notes(training.rows), *shortfalls])),
        "parameters": sum(parameter.numel() for parameter in saved.model.parameters()),
        **training_record(trainer),
        "hardware": {
            **hardware.describe(trainer.args.device),
            "processes": join_processes(),
            "bf16": trainer.args.bf16,
        },
        "seconds": {"training": round(training_seconds, 1), "scoring": round(time.perf_counter() - started, 1)},
    }


def _start(
    folder: RunFolder, recipe: Recipe, data: str | list[str], overwrite: bool, parts: Sequence[str] = ()
) -> None:
    defaults = type(recipe).model_construct(family=recipe.family).model_dump(mode="json")
    folder.start({**recipe.model_dump(mode="json"), "training data": data}, overwrite, parts, defaults)


def _unseen_validation(corpus: Corpus, validation: Split, seen: SeenRows) -> Split:
    split = attributed(validation, "train", corpus.recipe)
    if corpus.recipe.init_from and len(seen.overlap(corpus, split).seen) == len(split.rows):
        raise ManyturnError(
            f"{corpus.recipe.init_from} was trained on all the {corpus.row_name}s that would be evaluated on during "
            "training; add new ones, or train without eval_strategy and the settings that turn it on"
        )
    return select_rows(corpus, split, seen).split


def _held_out(corpus: Corpus, name: str, seen: SeenRows) -> Selection:
    """A recipe that asks for a score on `train` asks how well the model fits, and its card says so."""
    split = attributed(corpus.load_split(name), name, corpus.recipe)
    return select_rows(corpus, split, seen, corpus.recipe.eval_limit, keep_seen=name == "train")


def _fit(trainer: Trainer, folder: RunFolder) -> float:
    """Returns the seconds that training took, over all its sittings."""
    resume_from, seconds_before = last_checkpoint(folder.work)
    if resume_from:
        print(f"Resuming from {resume_from}", file=sys.stderr)
    keeper = CheckpointKeeper(trainer, seconds_before)
    DivergenceWatch(trainer)
    with overflow_as_divergence():
        trainer.train(resume_from_checkpoint=resume_from)
    return keeper.seconds


def _finite_scores(corpus: Corpus, checkpoint: Checkpoint, selection: Selection) -> Scored:
    with overflow_as_divergence():
        scores, predictions = evaluate_selection(corpus, checkpoint, selection)
    for name, value in scores.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise DivergedError(f"its {name} is {value}")
    return Scored(selection.split.rows, predictions, scores)


def _train_parts(parts: dict[str, Recipe], recipe: Recipe, folder: RunFolder, overwrite: bool) -> dict[str, Any]:
    data = [fingerprint(make_corpus(part).load_split("train").rows) for part in parts.values()]
    once(lambda: _start(folder, recipe, data, overwrite, list(parts)))
    runs: dict[str, dict[str, Any]] = {}
    for name, part in parts.items():
        print(f"{name} ({len(runs) + 1} of {len(parts)})", file=sys.stderr)
        runs[name] = RunFolder(folder.work / name).results() or train(part, folder.work / name)
    return summarize_runs(runs)


def _finish(recipe: Recipe, folder: RunFolder, results: dict[str, Any]) -> dict[str, Any]:
    parts = [RunFolder(folder.work / name).results() or {} for name in results.get("runs", ())]
    plots = write_plots(folder.staging, results, [run["loss"] for run in parts or [results]])
    write_text(folder.staging / "recipe.yaml", recipe.to_yaml())
    write_card(folder.staging, folder.path.resolve().name, recipe, results, plots)
    folder.finish(results)
    return results
