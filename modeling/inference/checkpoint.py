"""Opening a run folder or a Hub repository, whatever its family."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyturn import internals, registry
from manyturn.bundled import checkpoint_location
from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.inference.bundle_files import is_bundle
from manyturn.modeling.inference.network import Network
from manyturn.modeling.inference.responder import Responder

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "subfolder")
ADAPTER_CONFIG = "adapter_config.json"  # what PEFT saves in place of config.json


@dataclass
class Checkpoint:
    """A model and its tokenizer. The model of a bundle is a `Network`."""

    model: Any
    tokenizer: Any

    def network(self) -> Network:
        """The model's graphs, for a responder that also serves bundles."""
        if isinstance(self.model, Network):
            return self.model
        from manyturn.modeling.inference.torch_network import TorchNetwork

        return TorchNetwork(self.model)

    def responder(self, pipeline: str | None = None) -> Responder:
        """What runs this model for `pipeline`, by default its family's first."""
        config = self.model.config
        return registry.family(getattr(config, "family", None) or config.model_type).responder_class(pipeline)(self)


def hub_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of the options of `from_pretrained` that say where the files are."""
    return {key: options[key] for key in HUB_OPTIONS if options.get(key) is not None}


def checkpoint_file(name: str | Path, file: str, **options: Any) -> str | None:
    """The local path of one of a checkpoint's files, or None if it has no such file."""
    name = checkpoint_location(name)
    path = Path(name)
    if not path.is_dir() and (len(path.parts) != 2 or path.parent.exists()):
        raise ManyturnError(f"{name} is neither a folder nor a Hub id like owner/model")
    if path.is_dir():  # this needs no transformers, which a bundle does without
        local = Path(path, options.get("subfolder") or "", file)
        return str(local) if local.is_file() else None
    return internals.optional_file(str(name), file, **hub_options(options))


def family_of(name: str | Path, **options: Any) -> str:
    """The name of a checkpoint's family. `options` are the Hub's."""
    config = checkpoint_file(name, "config.json", **options)
    if family := config and read_json(config).get("family"):
        return family
    inner = sorted(Path(name).glob("*/config.json"))
    hint = f"; did you mean {inner[0].parent}?" if inner else ""
    raise ManyturnError(f"{name} is not a finished manyturn checkpoint{hint}")


def saved_config(name: str | Path) -> dict[str, Any]:
    """What a checkpoint's or a bundle's `config.json` holds, or nothing if there is no such model."""
    try:
        config = checkpoint_file(name, "config.json")
    except ManyturnError:  # whatever opens the model says so
        return {}
    return read_json(config) if config else {}


def is_foreign(name: str | Path) -> bool:
    """Whether it is a model, but of none of our families."""
    config = checkpoint_file(name, "config.json")
    if config is None:
        return checkpoint_file(name, ADAPTER_CONFIG) is not None
    return "family" not in read_json(config)


def refuse_bundle(name: str | Path) -> None:
    """Raise an error if `name` is a bundle, where only a checkpoint will do."""
    if is_bundle(name):
        raise ManyturnError(f"{name} is a bundle, which manyturn.load opens; this needs the run that it was made from")


def load_checkpoint(name: str | Path, **options: Any) -> Checkpoint:
    """Open a checkpoint of any family, ready to answer.

    Args:
        name: A run folder, a Hub id, or `tracker-base`.
        **options: Those of `from_pretrained`, such as `dtype` or `revision`.
    """
    from transformers import AutoTokenizer

    refuse_bundle(name)
    name, hub = checkpoint_location(name), hub_options(options)
    model = registry.family(family_of(name, **hub)).load_model(str(name), **options)
    model.hub_options = hub  # for a responder that reads further files of the checkpoint
    return Checkpoint(model.eval(), AutoTokenizer.from_pretrained(name, **hub))
