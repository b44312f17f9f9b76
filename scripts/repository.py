"""What goes into a Hub repository: only files that manyturn wrote, with nothing in them of this machine."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.files import read_json, read_text

_SETTINGS_FILES = ("recipe.yaml", "config.json", "adapter_config.json", "tokenizer_config.json")
_MODEL_KEY = re.compile(r"backbone|init_from|\w*name_or_path")
_FILE_KEY = re.compile(r"\w+_file|ontology|schema|deepspeed|fsdp_config|accelerator_config|run_name")
_DROPPED_KEY = re.compile(r"\w+_dir")
_HUB_DATASET_TYPE = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)
_EXPORT_MARK = "made by `manyturn export`"
_METRIC_MARK = "This metric needs the `manyturn` package."

Files = dict[str, Path | bytes]


@dataclass
class Repository:
    """What is to be uploaded.

    Attributes:
        kind: "model", "dataset" or "space".
        files: Each file's content, or the path to it, by its name in the repository.
    """

    kind: str
    files: Files


def gather(source: str, repo_id: str, public: bool = False) -> Repository:
    """Collect the files to publish.

    Args:
        source: A run folder, an export, or the name of a metric.
        repo_id: Where they will go, for the examples on the card.
        public: Whether anyone will be able to read them.
    """
    folder = Path(source)
    if (folder / "results.json").is_file():
        return Repository("model", _run_files(folder, repo_id, public))
    if (folder / "README.md").is_file() and any(folder.glob("*/*.parquet")):
        return Repository("dataset", _dataset_files(folder, repo_id))
    if (metric := folder.name) in registry.METRICS:
        return Repository("space", _metric_files(metric, repo_id))
    raise ManyturnError(f"{source} is not a finished run folder, an exported dataset or the name of a metric")


def earlier_upload(kind: str, present: list[str], download: Callable[[str], str]) -> set[str]:
    """Tell the files that `manyturn publish` put in a repository from any others.

    Args:
        kind: The repository's kind.
        present: The names of all its files.
        download: Gives the local path of one of them.
    """
    if kind == "model":
        from manyturn.modeling.training.checkpoints import MODEL_FILE

        results = read_json(download("results.json")) if "results.json" in present else None
        if not isinstance(results, dict) or not {"format", "files"} <= results.keys():
            return set()
        # Weights that an upload before the last one left behind are on no list.
        return {name for name in present if name in ("results.json", *results["files"]) or MODEL_FILE.fullmatch(name)}
    card = read_text(download("README.md")) if "README.md" in present else ""
    if kind == "dataset":
        return {"README.md", *_data_files(card)}.intersection(present) if _EXPORT_MARK in card else set()
    scripts = [name for name in present if name.endswith(".py")] if _METRIC_MARK in card else []
    return {name for name in scripts if "manyturn.metrics" in read_text(download(name))}


def _run_files(folder: Path, repo_id: str, public: bool) -> Files:
    from manyturn.modeling.training.run_folder import REPORT, RESULTS, SCORED_ROWS, RunFolder

    run = RunFolder(folder)
    if (results := run.results()) is None:
        raise ManyturnError(f"{folder / RESULTS} was not written by manyturn train")
    if results.get("runs"):
        raise ManyturnError(f"{folder} holds several runs; publish one, such as {folder / results['runs'][0]}")
    files: Files = {}
    for name in run.files():
        path = folder / name
        if not path.is_file():
            raise ManyturnError(f"{path} is listed in {RESULTS}, but is missing")
        files[name] = _portable_settings(path) if path.name in _SETTINGS_FILES else path
    quoting = [name for name in (REPORT, SCORED_ROWS) if name in files]
    if private := quoting + (_private_files(folder, files) if public else []):
        print(f"Leaving out {' and '.join(private)}, made from your own data", file=sys.stderr)
        for name in private:
            del files[name]
            results["files"].remove(name)
        files[RESULTS] = (json.dumps(results, indent=2) + "\n").encode()
    return files | {"README.md": _model_card(read_text(folder / "README.md"), repo_id).encode()}


def _private_files(folder: Path, files: Files) -> list[str]:
    from manyturn.modeling.dialogs.kept_schema import TABLES_FILE
    from manyturn.modeling.training.seen_rows import SEEN_ROWS, SeenRows

    private = [TABLES_FILE] if TABLES_FILE in files else []
    # A hash would let anyone confirm a guess at a private row, such as a sentence with a short number in it.
    if SEEN_ROWS in files and SeenRows.load(folder / SEEN_ROWS).has_own_data:
        private.append(SEEN_ROWS)
    return private


def _model_card(text: str, repo_id: str) -> str:
    """Release 0.1.0 gave a user's file name as a dataset's type, which the Hub may refuse."""
    from huggingface_hub import ModelCard

    from manyturn.modeling.training.card import OWN_DATASET_TYPE

    text = re.sub(r'(pipeline\("[\w-]+", model=)"[^"]*"', rf'\1"{repo_id}"', text)
    card = ModelCard(text, ignore_metadata_errors=True)
    results = card.data.get("eval_results") or []
    invalid = [one for one in results if not _HUB_DATASET_TYPE.fullmatch(str(one.dataset_type))]
    for result in invalid:
        result.dataset_type = OWN_DATASET_TYPE
    return card.content if invalid else text


def _portable_settings(path: Path) -> bytes:
    is_yaml = path.suffix == ".yaml"
    settings = yaml.safe_load(read_text(path)) if is_yaml else read_json(path)
    base = settings.get("base_model_name_or_path") or (settings.get("lora_rank") and settings.get("backbone"))
    if base and _is_local(base) and not settings.get("merge"):
        raise ManyturnError(f"{path}: this adapter needs the local backbone {base}, which nobody else could load")
    settings = _portable(settings)
    if is_yaml:  # a family may have settings of its own for files
        settings = {key: Path(value).name if _is_absolute(value) else value for key, value in settings.items()}
    return (yaml.safe_dump(settings, sort_keys=False) if is_yaml else json.dumps(settings, indent=2) + "\n").encode()


def _portable(settings: dict[str, Any]) -> dict[str, Any]:
    """Folders are dropped, and files and local models keep only their names."""
    kept = {}
    for key, value in settings.items():
        if key == "backbone_config":
            value = _portable(value)
        elif isinstance(value, str) and _DROPPED_KEY.fullmatch(key):
            continue
        elif isinstance(value, str) and (_FILE_KEY.fullmatch(key) or (_MODEL_KEY.fullmatch(key) and _is_local(value))):
            value = PureWindowsPath(value).name  # which splits at either kind of slash
        kept[key] = value
    return kept


def _is_local(model: str) -> bool:
    from manyturn.modeling.training.card import is_hub_id

    return not is_hub_id(model)


def _is_absolute(value: object) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def _data_files(card: str) -> set[str]:
    from huggingface_hub import DatasetCard

    return {file["path"] for config in DatasetCard(card).data.get("configs") or () for file in config["data_files"]}


def _dataset_files(folder: Path, repo_id: str) -> Files:
    text = re.sub(r"(print\(load_dataset\()'[^']*'", rf"\1'{repo_id}'", read_text(folder / "README.md"), count=1)
    listed = _data_files(text)
    found = {
        name: path for path in folder.glob("*/*.parquet") if (name := path.relative_to(folder).as_posix()) in listed
    }
    if not listed or listed - found.keys():
        raise ManyturnError(f"{folder} is not a whole export: its card and its Parquet files differ")
    return {**found, "README.md": text.encode()}


def _metric_files(metric: str, repo_id: str) -> Files:
    """`evaluate.load` fetches the script named after the Space."""
    package = resources.files(f"manyturn.metrics.{metric}")
    metadata = {"title": metric, "sdk": "static", "app_file": "README.md", "license": "apache-2.0"}
    card = package.joinpath("README.md").read_text("utf-8").replace(f'load("{metric}"', f'load("{repo_id}"')
    header = yaml.safe_dump({**metadata, "tags": ["evaluate", "metric"]})
    return {
        f"{repo_id.partition('/')[2]}.py": package.joinpath(f"{metric}.py").read_bytes(),
        "README.md": f"---\n{header}---\n\n{card}\n{_METRIC_MARK}\n".encode(),
    }
