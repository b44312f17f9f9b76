"""The models: one folder per family and per kind of data, with `training` and `inference` shared by all.

The classes that a new family or a training script needs can be imported from here. Each loads when it is first used.
"""

import importlib
from typing import Any

_HOMES = {
    "Builder": "training.builder",
    "Checkpoint": "inference.checkpoint",
    "Corpus": "training.corpus",
    "DialogTrainer": "training.trainer",
    "Family": "inference.family",
    "Processor": "inference.processor",
    "Recipe": "training.recipe",
    "Responder": "inference.responder",
    "TrainingData": "training.builder",
    "load_checkpoint": "inference.checkpoint",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
