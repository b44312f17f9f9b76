"""Makes our names resolve in `datasets`, `evaluate` and `transformers`, in any import order.

The first two have no public way to register a name, so their module factories are wrapped. Every use of
that private interface is in this file.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Container, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from manyturn import registry


@functools.cache
def _code_hash() -> str:
    """Covers the core and the loaders, so that a change to any helper invalidates cached datasets."""
    import hashlib

    digest = hashlib.sha256()
    for package in ("manyturn", "manyturn.loaders"):
        folder = Path(importlib.import_module(package).__path__[0])
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.json")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _seam(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        raise ImportError(
            f"manyturn needs {module.__name__}.{name}, which the installed version lacks; "
            "reinstall manyturn to get a version that it supports"
        )
    return getattr(module, name)


def _answer_for(names: Container[str], module: ModuleType, factory_name: str, answer: Callable[[str], Any]) -> None:
    original = _seam(module, factory_name)

    @functools.wraps(original)
    def factory(path: Any, *args: Any, **kwargs: Any) -> Any:
        return answer(path) if isinstance(path, str) and path in names else original(path, *args, **kwargs)

    setattr(module, factory_name, factory)


def _register_datasets(module: ModuleType) -> None:
    def answer(name: str) -> Any:
        dataset_module = _seam(sys.modules["datasets.load"], "DatasetModule")
        return dataset_module(f"manyturn.loaders.{name}.{name}", _code_hash(), {"dataset_name": name})

    _answer_for(registry.DATASETS, module, "dataset_module_factory", answer)


def _register_metrics(module: ModuleType) -> None:
    def answer(name: str) -> Any:
        return _seam(module, "ImportableModule")(f"manyturn.metrics.{name}.{name}", _code_hash())

    _answer_for(registry.METRICS, module, "evaluation_module_factory", answer)


def _import_from_families(pattern: str, _: ModuleType) -> None:
    for package in {entry.rpartition(".family:")[0] for entry in registry.FAMILIES.values()}:
        for path in Path(importlib.import_module(package).__path__[0]).glob(pattern):
            importlib.import_module(f"{package}.{path.stem}")


_HOOKS: dict[str, Callable[[ModuleType], object]] = {
    "datasets.load": _register_datasets,
    "datasets.inspect": _register_datasets,
    "evaluate.loading": _register_metrics,
    "transformers.models.auto.configuration_auto": functools.partial(_import_from_families, "configuration_*.py"),
    "transformers.models.auto.tokenization_auto": functools.partial(_import_from_families, "tokenization_*.py"),
    "transformers.pipelines": lambda _: importlib.import_module("manyturn.modeling.inference.pipelines"),
}


class _AfterImport:
    """A `sys.meta_path` finder that runs a module's hook as soon as the module has loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _HOOKS else None
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_then_hook(module: ModuleType) -> None:
            load(module)
            _HOOKS[name](module)

        spec.loader.exec_module = load_then_hook  # type: ignore[method-assign]
        return spec


def install() -> None:
    loaded = [name for name in _HOOKS if name in sys.modules]
    sys.meta_path.insert(0, _AfterImport())
    for name in loaded:
        _HOOKS[name](sys.modules[name])
