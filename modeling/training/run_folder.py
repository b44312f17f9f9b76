"""The life of a run folder: started, resumed, and finished without ever losing an earlier result."""

import shutil
import time
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.training.processes import once
from manyturn.writing import write_json

RESULTS = "results.json"
FORMAT = 1
_WORK, _STARTED, _WHOLE = "unfinished", "started.json", "whole.json"


class RunFolder:
    """Work happens in `unfinished/`. `results.json` arrives last, and marks the run as finished."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.work = self.path / _WORK
        self.staging = self.work / "final"

    def results(self) -> dict[str, Any] | None:
        results = read_json(self.path / RESULTS) if (self.path / RESULTS).is_file() else None
        return results if isinstance(results, dict) and "format" in results and "files" in results else None

    def check(self, overwrite: bool) -> None:
        if (self.work / _STARTED).exists():
            return
        if self.results():
            if not overwrite:
                raise ManyturnError(f"{self.path} holds a finished run; choose another folder or pass --overwrite")
        elif self.path.exists() and (self.path.is_file() or any(entry != self.work for entry in self.path.iterdir())):
            raise ManyturnError(f"{self.path} is neither empty nor a run folder; choose another")

    def start(self, identity: dict[str, Any], overwrite: bool) -> None:
        """Keep unfinished work if it was begun with the same `identity`, its recipe and data."""
        if (self.work / _STARTED).exists():
            earlier = read_json(self.work / _STARTED)
            if changed := sorted(key for key in identity | earlier if identity.get(key) != earlier.get(key)):
                if not overwrite:
                    raise ManyturnError(
                        f"{self.path} holds an unfinished run that differs in {', '.join(changed)}; "
                        "repeat its command to resume, or pass --overwrite"
                    )
                shutil.rmtree(self.work)
        write_json(self.work / _STARTED, identity)
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()

    def last_checkpoint(self) -> tuple[str | None, float]:
        """The newest checkpoint that was saved whole, and the seconds of training behind it."""
        marks = [(read_json(mark)["seconds"], str(mark.parent)) for mark in self.work.glob(f"checkpoint-*/{_WHOLE}")]
        seconds, checkpoint = max(marks, default=(0.0, None))
        return checkpoint, seconds

    def finish(self, results: dict[str, Any], parts: list[Path] | None = None) -> None:
        """Replace the files of any earlier run with the staged ones and `parts`. Other files stay."""
        staged = [*self.staging.iterdir(), *(parts or [])]
        earlier = (self.results() or {}).get("files", [])
        results["files"] = sorted(entry.name for entry in staged)
        for entry in self.path.iterdir():
            if entry.name in (*earlier, *results["files"], RESULTS):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for entry in staged:
            if entry.suffix == ".safetensors":  # written for its owner alone, unlike every other file
                shutil.copymode(self.work / _STARTED, entry)
            entry.rename(self.path / entry.name)
        write_json(self.path / RESULTS, results)
        shutil.rmtree(self.work)


class MarkWholeCheckpoints(TrainerCallback):
    def __init__(self, seconds_before: float) -> None:
        self.origin = time.perf_counter() - seconds_before

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.origin

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        mark = Path(args.output_dir, f"checkpoint-{state.global_step}", _WHOLE)
        once(lambda: write_json(mark, {"seconds": self.seconds}))
