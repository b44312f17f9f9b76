"""Makes our names resolve in `datasets`, `evaluate` and `transformers`, in any import order."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from manyturn import internals, registry


@functools.cache
def _code_hash(*module_names: str) -> str:
    """Covers whole packages, so that a change to any helper invalidates cached datasets."""
    import hashlib

    digest = hashlib.sha256()
    for module in map(importlib.import_module, module_names):
        file = Path(str(module.__file__))
        paths = [*file.parent.rglob("*.py"), *file.parent.rglob("*.json")] if hasattr(module, "__path__") else [file]
        for path in sorted(paths):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _find(module_name: str) -> tuple[str, str]:
    if module_name.startswith("manyturn."):
        return module_name, _code_hash("manyturn", "manyturn.loaders")
    return module_name, _code_hash("manyturn", "manyturn.loaders", module_name.rpartition(".")[0] or module_name)


def _register_datasets(module: ModuleType) -> None:
    internals.serve_datasets(module, registry.DATASETS, lambda name: _find(registry.DATASETS.entry(name)))


def _register_metrics(module: ModuleType) -> None:
    def find(name: str) -> tuple[str, str]:
        package = registry.METRICS.entry(name).partition(":")[0].rpartition(".")[0]
        return _find(f"{package}.{name}")

    internals.serve_metrics(module, registry.METRICS, find)


def _import_from_families(pattern: str, _: ModuleType) -> None:
    """An outside family registers its own classes when it is imported."""
    ours = [entry for entry in registry.FAMILIES.values() if str(entry).startswith("manyturn.")]
    for package in {entry.rpartition(".family:")[0] for entry in ours}:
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
    """Hook the libraries that are already imported, and the others when they are."""
    loaded = [name for name in _HOOKS if name in sys.modules]
    sys.meta_path.insert(0, _AfterImport())
    for name in loaded:
        _HOOKS[name](sys.modules[name])
