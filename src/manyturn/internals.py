"""Every use of a library's private interface. When an upgrade breaks something, look here first.

The methods that a library documents for its subclasses to write, such as `_init_weights`, do not count as private.
`tests/test_layout.py` lists those, and fails on any other use outside this file.
"""

import functools
import sys
from collections.abc import Callable, Container
from types import ModuleType
from typing import Any

FindModule = Callable[[str], tuple[str, str]]
"""From a name to the module that implements it, and a hash of that module's code."""


def serve_datasets(module: ModuleType, names: Container[str], find: FindModule) -> None:
    """Make `datasets` resolve `names`, for which it has no public way.

    Args:
        module: One of its modules that holds `dataset_module_factory`.
        names: The names to answer for. Others pass through.
        find: Gives the module with a name's builder.
    """

    def answer(name: str) -> Any:
        return _seam(sys.modules["datasets.load"], "DatasetModule")(*find(name), {"dataset_name": name})

    _wrap_factory(module, "dataset_module_factory", names, answer)


def serve_metrics(module: ModuleType, names: Container[str], find: FindModule) -> None:
    """Make `evaluate` resolve `names`. The arguments are as for `serve_datasets`."""

    def answer(name: str) -> Any:
        return _seam(module, "ImportableModule")(*find(name))

    _wrap_factory(module, "evaluation_module_factory", names, answer)


def optional_file(repository: str, file: str, **hub_options: Any) -> str | None:
    """The local path of a file of a folder or Hub repository, or None if it has no such file."""
    from transformers.utils import cached_file

    return cached_file(repository, file, _raise_exceptions_for_missing_entries=False, **hub_options)


def came_from_checkpoint(parameter: object) -> bool:
    """Whether `from_pretrained` has filled this parameter, so that it must not be initialised again."""
    return getattr(parameter, "_is_hf_initialized", False)


def use_one_gpu(arguments: Any) -> None:
    """Keep a `Trainer` with these `TrainingArguments` from wrapping its model in `DataParallel`."""
    if arguments.n_gpu > 1:
        arguments._n_gpu = 1


def onednn_linear(inputs: Any, weight: Any, bias: Any) -> Any:
    """`F.linear` on oneDNN, without gradients. The public way there converts its input and its output."""
    import torch

    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def has_onednn_linear() -> bool:
    """Whether `onednn_linear` works with the installed torch. It only saves time, so torch needs no upper bound."""
    import torch

    ones = torch.ones(2, 2, dtype=torch.float32, device="cpu")
    try:
        return onednn_linear(ones, ones, None).equal(2 * ones)
    except (AttributeError, RuntimeError):
        return False


class LoadsOnlyTheModel:
    """A base for pipelines. Left to itself, `pipeline` would take an adapter's tokenizer from its base model."""

    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False


class RewritesText:
    """A base for a fast tokenizer that changes each text before it is encoded, for which there is no public hook."""

    rewrite: Callable[[Any], Any]
    """Gets a text, a list of texts, or None, and returns the like."""

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> Any:
        return super()._encode_plus(self.rewrite(text), self.rewrite(text_pair), **options)  # type: ignore[misc]


def _wrap_factory(module: ModuleType, factory_name: str, names: Container[str], answer: Callable[[str], Any]) -> None:
    original = _seam(module, factory_name)

    @functools.wraps(original)
    def factory(path: Any, *args: Any, **kwargs: Any) -> Any:
        return answer(path) if isinstance(path, str) and path in names else original(path, *args, **kwargs)

    setattr(module, factory_name, factory)


def _seam(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        raise ImportError(
            f"manyturn needs {module.__name__}.{name}, which the installed version lacks; "
            "reinstall manyturn to get a version that it supports"
        )
    return getattr(module, name)
