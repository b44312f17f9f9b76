"""The checkpoints of an unfinished run: which are whole, and deleting them without a user's files."""

import contextlib
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from manyturn.files import read_json
from manyturn.modeling.training.processes import once
from manyturn.writing import write_json

_WHOLE = "whole.json"
# What the libraries write for a model. This tells our files from a user's where no list of them was made.
MODEL_FILE = re.compile(
    r"(adapter/)?(adapter_model|model(\.heads|-\d+-of-\d+)?)\.safetensors(\.index\.json)?"
    r"|(adapter/)?(adapter_|generation_|tokenizer_|processor_)?config\.json|tokenizer\.json|chat_template\.jinja"
)
_TRAINER_FILE = re.compile(
    r"(optimizer|scheduler|scaler)\.pt|rng_state(_\d+)?\.pth|trainer_state\.json|training_args\.bin|README\.md"
)


def files_under(folder: Path) -> list[str]:
    """List a folder's files at any depth.

    Args:
        folder: Which need not exist.

    Returns:
        Sorted paths from that folder, with forward slashes.
    """
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def delete_files(folder: Path, names: Iterable[str]) -> None:
    """Delete some files, and each folder that this leaves empty, up to `folder` itself.

    Args:
        folder: Where the names start.
        names: Paths from there. Any that is missing is skipped.
    """
    for name in names:
        if not (folder / name).is_dir():
            (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents:
            with contextlib.suppress(OSError):  # something else is in it
                (folder / parent).rmdir()


def last_checkpoint(work: Path) -> tuple[str | None, float]:
    """Find where to resume.

    Args:
        work: The `Trainer`'s output folder.

    Returns:
        The newest checkpoint that was saved whole, or None, and the seconds of training behind it.
    """
    whole = _whole_checkpoints(work)
    return (str(whole[-1]), read_json(whole[-1] / _WHOLE)["seconds"]) if whole else (None, 0.0)


def delete_checkpoint(folder: Path) -> None:
    """Delete what training wrote in a checkpoint's folder.

    Args:
        folder: The checkpoint, whole or not.
    """
    listed = read_json(folder / _WHOLE).get("files", []) if (folder / _WHOLE).is_file() else []
    ours = [
        name
        for name in files_under(folder)
        if name in listed or MODEL_FILE.fullmatch(name) or _TRAINER_FILE.fullmatch(name)
    ]
    delete_files(folder, [_WHOLE, *ours])  # the mark first, so that what is left never passes for whole


class CheckpointKeeper(TrainerCallback):
    """Marks each checkpoint once it is whole, deletes old ones, and keeps the time across interruptions.

    Args:
        trainer: Before it trains. The keeper adds itself to it.
        seconds_before: The training time behind the checkpoint that it will resume from.
    """

    def __init__(self, trainer: Trainer, seconds_before: float) -> None:
        self.origin = time.perf_counter() - seconds_before
        # The `Trainer` would delete whole folders, and the last whole checkpoint before the next is marked.
        self.limit, trainer.args.save_total_limit = trainer.args.save_total_limit, None
        self.already_there: list[str] = []
        trainer.add_callback(self)

    @property
    def seconds(self) -> float:
        """The training time so far."""
        return time.perf_counter() - self.origin

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Note any files in the folder that this step would be saved to, as those are not the checkpoint's."""
        self.already_there = files_under(Path(args.output_dir, f"checkpoint-{state.global_step}"))

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Mark the new checkpoint, and delete those beyond `save_total_limit` other than the best."""
        once(lambda: self._keep(Path(args.output_dir), state))

    def _keep(self, work: Path, state: TrainerState) -> None:
        newest = work / f"checkpoint-{state.global_step}"
        written = [name for name in files_under(newest) if name not in self.already_there]
        write_json(newest / _WHOLE, {"seconds": self.seconds, "files": written})
        if self.limit:
            for checkpoint in _whole_checkpoints(work)[: -self.limit]:
                if checkpoint.name != Path(state.best_model_checkpoint or "").name:
                    delete_checkpoint(checkpoint)


def _whole_checkpoints(work: Path) -> list[Path]:
    """Oldest first."""
    steps = {step_of(mark.parent): mark.parent for mark in work.glob(f"checkpoint-*/{_WHOLE}")}
    return [steps[step] for step in sorted(step for step in steps if step is not None)]


def step_of(folder: Path) -> int | None:
    """Read a checkpoint's step from its name.

    Args:
        folder: Any path.

    Returns:
        None for a name that the `Trainer` does not give, such as that of a user's copy.
    """
    match = re.fullmatch(r"checkpoint-(\d+)", folder.name)
    return int(match[1]) if match else None
