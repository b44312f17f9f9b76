"""Making a bundle, from start to finish."""

import sys
from collections.abc import Callable
from pathlib import Path

import torch

from manyturn import __version__, registry
from manyturn.errors import ManyturnError
from manyturn.modeling.bundling import contents
from manyturn.modeling.bundling.evidence import Trial, find_trial
from manyturn.modeling.bundling.exporting import check_export, export_graphs, save_graphs
from manyturn.modeling.bundling.folder import files_in, staging
from manyturn.modeling.bundling.quantizing import FP32, INT8, INT8_BLOCKS, quantized
from manyturn.modeling.inference.answering import RESPONSE_TASK
from manyturn.modeling.inference.bundle import Bundle, open_files
from manyturn.modeling.inference.bundle_files import FORMAT, MANIFEST, Choice, Evidence, Manifest, checksum
from manyturn.modeling.inference.checkpoint import Checkpoint, family_of, load_checkpoint
from manyturn.modeling.training.recipe import saved_settings
from manyturn.schema import Schema
from manyturn.writing import write_json

AUTO = "auto"
_HALF_A_POINT = 0.005


def make_bundle(
    run: str,
    folder: str | Path,
    *,
    task: str | None = None,
    schema: str | None = None,
    db_dir: str | None = None,
    precision: str = AUTO,
    references: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Write a bundle.

    Args:
        run: An NLU model, a tracker or an assistant: a run folder, a Hub id or `tracker-base`.
        folder: A new or empty folder.
        task: The pipeline that `load` gives by default. Without it, the family's first, or with a `schema` that has
            intents, `dialog-response`.
        schema: For a tracker, the file of a schema to put inside, with its tables.
        db_dir: For a model with MultiWOZ's schema, the folder with its database.
        precision: `auto` for the fastest that is measured to cost under half a point, or one to take unmeasured.
        references: A file of labelled rows to measure on, in place of the run's held-out ones.
        overwrite: Whether to replace a bundle that is in the folder.

    Returns:
        The content of its `bundle.json`.
    """
    if references and precision != AUTO:
        raise ManyturnError("--references is for choosing the precision, and does not go with --precision")
    with staging(Path(folder), overwrite) as work:
        checkpoint = _open(run)
        model = checkpoint.model
        contents.write_tables(checkpoint, work, schema, db_dir)
        task = _default_task(run, task, schema)
        if task == RESPONSE_TASK:
            checkpoint.responder(task).answer([])  # refuses a schema that makes no assistant
        contents.write_config(checkpoint, work)
        contents.write_tokenizer(checkpoint.tokenizer, work)
        trial = _trial_or_reason(run, checkpoint, schema, references) if precision == AUTO else "it was asked for"

        _report("Exporting to ONNX")
        graphs = export_graphs(model)

        def write(chosen: str) -> Checkpoint:
            files = save_graphs(graphs if chosen == FP32 else quantized(graphs, model.backbone, chosen), work)
            return open_files(work, files)

        check_export(model, write(FP32).model)
        if isinstance(trial, Trial):
            choice = choose_precision(trial, checkpoint, write)
        else:
            choice = Choice(precision=FP32 if precision == AUTO else precision, reason=trial)
            if choice["precision"] != FP32:
                write(precision)
        files = {name: checksum(work / name) for name in files_in(work)}
        manifest = Manifest(format=FORMAT, manyturn=__version__, task=task, **choice, files=files)
        write_json(work / MANIFEST, manifest)
        Bundle(work)  # what does not open is not put in place
    return manifest


def choose_precision(trial: Trial, checkpoint: Checkpoint, write: Callable[[str], Checkpoint]) -> Choice:
    """The fastest precision at which every figure is within half a point of the checkpoint's.

    Args:
        trial: The rows to measure on.
        checkpoint: The model in torch.
        write: Writes the graphs at a precision, and opens them. The chosen one is written last.
    """
    _report(f"Measuring what quantising costs, on {len(trial.split.rows):,} rows of {trial.split.source}")
    original = trial.figures(checkpoint)
    evidence = Evidence(data=trial.split.source, rows=len(trial.split.rows), scores={"checkpoint": original})
    for precision in (INT8, INT8_BLOCKS):
        figures = evidence["scores"][precision] = trial.figures(write(precision))
        if original and all(round(original[name] - figures[name], 5) < _HALF_A_POINT for name in original):
            return Choice(precision=precision, reason="it costs under half a point", evidence=evidence)
    write(FP32)
    return Choice(precision=FP32, reason="quantising costs half a point or more", evidence=evidence)


def _open(run: str) -> Checkpoint:
    checkpoint = load_checkpoint(run, dtype=torch.float32)
    if not hasattr(checkpoint.model, "graphs"):
        raise ManyturnError(f"{run} is a {family_of(run)} model; only NLU models, trackers and assistants are bundled")
    return checkpoint


def _default_task(run: str, task: str | None, schema: str | None) -> str:
    family = registry.family(saved_settings(run)["family"])  # an assistant's config names only the tracker
    if task is None and schema and any(service.intents for service in Schema.load(schema).services.values()):
        return RESPONSE_TASK
    family.responder_class(task)  # refuses one that it does not serve
    return task or family.pipeline


def _trial_or_reason(run: str, checkpoint: Checkpoint, schema: str | None, references: str | None) -> Trial | str:
    """The reason is that for not quantising. A fault in a file that the user named is an error."""
    try:
        return find_trial(run, checkpoint, schema, references)
    except (ManyturnError, OSError) as error:
        if references:
            raise
        return f"the cost of quantising could not be measured: {error}"


def _report(message: str) -> None:
    print(message, file=sys.stderr)
