"""Opening whatever a command is given, ready to be called."""

from pathlib import Path
from typing import Any

from manyturn import load, registry
from manyturn.errors import ManyturnError
from manyturn.modeling.inference.answering import Answerer
from manyturn.modeling.inference.bundle_files import CONFIG, check_files, is_bundle, read_manifest
from manyturn.modeling.inference.checkpoint import family_of, load_checkpoint


def tasks_of(name: str | Path) -> list[str]:
    """The pipelines that the checkpoint or bundle `name` serves, its default first. No weights are read."""
    default = None
    if is_bundle(name):
        manifest = read_manifest(name)
        check_files(name, {CONFIG: manifest["files"][CONFIG]})  # which names the family
        default = manifest["task"]
    return sorted(registry.family(family_of(name)).responders, key=lambda task: task != default)


def open_model(name: str | Path, task: str | None = None, bf16: bool = False, **options: Any) -> Answerer:
    """A checkpoint's pipeline, or a bundle, which needs no torch.

    Args:
        name: A run folder, a Hub id, `tracker-base` or a bundle's folder.
        task: One of `tasks_of(name)`, by default the first.
        bf16: Whether a checkpoint computes in bfloat16.
        **options: `batch_size`, and defaults for the options of a call.
    """
    if is_bundle(name):
        if bf16:
            raise ManyturnError("--bf16 does not apply to a bundle, whose precision is chosen when it is made")
        return load(name, task, **options)
    from transformers import pipeline

    checkpoint = load_checkpoint(name, **({"dtype": "bfloat16"} if bf16 else {}))
    return pipeline(task or tasks_of(name)[0], checkpoint.model, tokenizer=checkpoint.tokenizer, **options)
