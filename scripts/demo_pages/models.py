"""Opening what the demo was asked to serve."""

import argparse
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from manyturn import registry
from manyturn.modeling.dialogs.kept_schema import kept_schema
from manyturn.modeling.inference.answering import STATE_TASK, Answerer
from manyturn.modeling.inference.checkpoint import checkpoint_file, family_of, saved_config
from manyturn.modeling.inference.family import Family
from manyturn.modeling.inference.opening import tasks_of
from manyturn.schema import Schema
from manyturn.scripts.model import model_name, open_pipeline

SAMPLE_SCHEMA = Path(__file__).with_name("sample.yaml")
_BASE_TRACKER = "tracker-base"
_SCHEMA_SUFFIXES = (".yaml", ".yml", ".json")
_DEFINING_FILES = ("config.json", "bundle.json", "*.safetensors")


@dataclass(frozen=True)
class Served:
    """A model that gets a tab.

    Attributes:
        title: The tab's name.
        pipeline: The model, opened without any actions.
        family: Its family.
        actions: The file with the user's functions, if one was given.
        identity: Is the same after a restart, unless the weights, the task, the schema or the actions' file differ.
    """

    title: str
    pipeline: Answerer
    family: Family
    actions: Path | None
    identity: str

    @property
    def has_sample_schema(self) -> bool:
        """Whether it follows the package's own schema, for want of another."""
        return self.pipeline.default_options.get("schema") == str(SAMPLE_SCHEMA)


def open_models(args: argparse.Namespace) -> list[Served]:
    """The models that the command's `args` name. Where there would be nothing to show, that is the base tracker."""
    names = args.models or ([] if args.predictions and not args.schema else [_BASE_TRACKER])
    by_identity = {served.identity: served for served in (_open(name, args) for name in dict.fromkeys(names))}
    return list(by_identity.values())


def _open(name: str, args: argparse.Namespace) -> Served:
    title, schema_file = model_name(name), args.schema
    if Path(name).suffix.lower() in _SCHEMA_SUFFIXES and not Path(name).is_dir():
        name, title, schema_file = _BASE_TRACKER, Path(name).stem, name
    elif name == _BASE_TRACKER and schema_file:
        title = Path(schema_file).stem
    own: dict[str, Any] = vars(args) | {"actions": None}
    schema = None
    if STATE_TASK in tasks_of(name):
        config = saved_config(name)
        if not schema_file and config.get("schema") is None:
            title, schema_file = f"Bicycle hire ({title})", str(SAMPLE_SCHEMA)
        if schema_file:
            schema = Schema.load(schema_file, tables=False)
            own |= {"schema": schema_file, "db_dir": None}  # the schema has the tables
        else:
            schema = kept_schema(SimpleNamespace(**config))
        own["state_only"] |= not any(service.intents for service in schema.services.values())
    pipeline = open_pipeline(name, argparse.Namespace(**own), strict=False, replying=True)
    actions = Path(args.actions).expanduser().resolve() if args.actions else None
    identity = _identity(name, pipeline.task, schema and schema.to_dict(), actions)
    return Served(title, pipeline, registry.family(family_of(name)), actions, identity)


def _identity(name: str, *settings: object) -> str:
    folder = Path(str(checkpoint_file(name, "config.json"))).parent.resolve()
    files = sorted(file for pattern in _DEFINING_FILES for file in folder.glob(pattern))
    versions = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps([versions, settings], default=str).encode()).hexdigest()[:24]
