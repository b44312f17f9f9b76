"""What goes into a Hub repository: only files that manyturn wrote, with nothing in them of this machine."""

import json
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.files import read_json, read_text

_SETTINGS_FILES = ("recipe.yaml", "config.json", "adapter_config.json", "tokenizer_config.json")
_SUBFOLDERS = {"adapter": ["adapter/adapter_config.json", "adapter/adapter_model.safetensors"]}
_MODEL_KEY = re.compile(r"backbone|\w*name_or_path")
_FILE_KEY = re.compile(r"\w+_file|ontology|deepspeed|fsdp_config|accelerator_config|run_name")
_DROPPED_KEY = re.compile(r"\w+_dir")


@dataclass
class Repository:
    kind: str  # model, dataset or space
    files: dict[str, Path | bytes]


def gather(source: str, repo_id: str) -> Repository:
    folder = Path(source)
    if (folder / "results.json").is_file():
        return Repository("model", _run_files(folder, repo_id))
    if (folder / "README.md").is_file() and any(folder.glob("*/*.parquet")):
        return Repository("dataset", _dataset_files(folder, repo_id))
    if (metric := folder.name) in registry.METRICS:
        return Repository("space", _metric_files(metric, repo_id))
    raise ManyturnError(f"{source} is not a finished run folder, an exported dataset or the name of a metric")


def _run_files(folder: Path, repo_id: str) -> dict[str, Path | bytes]:
    results = read_json(folder / "results.json")
    if not isinstance(results, dict) or "files" not in results:
        raise ManyturnError(f"{folder / 'results.json'} was not written by manyturn train")
    if results.get("runs"):
        raise ManyturnError(f"{folder} holds several runs; publish one, such as {folder / results['runs'][0]}")
    files: dict[str, Path | bytes] = {}
    listed = [Path(name).name for name in (*results["files"], "results.json")]
    for name in (file for entry in listed for file in _SUBFOLDERS.get(entry, [entry])):
        path = folder / name
        if not path.is_file():
            raise ManyturnError(f"{path} is listed in results.json, but is missing")
        files[name] = _portable_settings(path) if path.name in _SETTINGS_FILES else path
    card = re.sub(r'(pipeline\("[\w-]+", model=)"[^"]*"', rf'\1"{repo_id}"', read_text(folder / "README.md"))
    return files | {"README.md": card.encode()}


def _portable_settings(path: Path) -> bytes:
    is_yaml = path.suffix == ".yaml"
    settings = yaml.safe_load(read_text(path)) if is_yaml else read_json(path)
    base = settings.get("base_model_name_or_path") or (settings.get("lora_rank") and settings.get("backbone"))
    if base and _is_local(base) and not settings.get("merge"):
        raise ManyturnError(f"{path}: this adapter needs the local backbone {base}, which nobody else could load")
    settings = _portable(settings)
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
    return Path(model).exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", model)


def _dataset_files(folder: Path, repo_id: str) -> dict[str, Path | bytes]:
    from huggingface_hub import DatasetCard

    text = re.sub(r"(print\(load_dataset\()'[^']*'", rf"\1'{repo_id}'", read_text(folder / "README.md"), count=1)
    listed = {file["path"] for config in DatasetCard(text).data.get("configs") or () for file in config["data_files"]}
    found = {
        name: path for path in folder.glob("*/*.parquet") if (name := path.relative_to(folder).as_posix()) in listed
    }
    if not listed or listed - found.keys():
        raise ManyturnError(f"{folder} is not a whole export: its card and its Parquet files differ")
    return {**found, "README.md": text.encode()}


def _metric_files(metric: str, repo_id: str) -> dict[str, Path | bytes]:
    """`evaluate.load` fetches the script named after the Space."""
    package = resources.files(f"manyturn.metrics.{metric}")
    metadata = {"title": metric, "sdk": "static", "app_file": "README.md", "license": "apache-2.0"}
    card = package.joinpath("README.md").read_text("utf-8").replace(f'load("{metric}"', f'load("{repo_id}"')
    header = yaml.safe_dump({**metadata, "tags": ["evaluate", "metric"]})
    return {
        f"{repo_id.partition('/')[2]}.py": package.joinpath(f"{metric}.py").read_bytes(),
        "README.md": f"---\n{header}---\n\n{card}\nThis metric needs the `manyturn` package.\n".encode(),
    }
