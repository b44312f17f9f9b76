"""Opening the model that a subcommand names."""

import argparse
import inspect
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError

_OPTIONS = {
    "reference_time": "an NLU model's 'now', like 2022-03-15T09:00",
    "schema": "the file with the services that a tracker is to follow",
    "db_dir": "the folder with a MultiWOZ model's database",
    "data_dir": "the folder with a memory network's benchmark",
}


def add_model_options(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    """Declare the options that `open_pipeline` reads, less those in `skip`, which the command declares itself."""
    for name, summary in _OPTIONS.items():
        if name not in skip:
            parser.add_argument(f"--{name.replace('_', '-')}", help=summary)
    parser.add_argument("--bf16", action="store_true", help="faster on hardware that has it; moves scores slightly")


def open_pipeline(model: str, args: argparse.Namespace, strict: bool = True) -> Any:
    """The first pipeline of a checkpoint's family.

    Args:
        model: A run folder or a Hub id.
        args: The command's arguments, with those of `add_model_options`.
        strict: Whether an option that the model has no use for is an error.
    """
    from transformers import pipeline

    from manyturn.modeling.inference.checkpoint import family_of, load_checkpoint

    family = registry.family(family_of(model))
    options = {name: value for name in _OPTIONS if (value := getattr(args, name))}
    for name in options.keys() - inspect.signature(family.responder_class().answer).parameters.keys():
        if strict:
            raise ManyturnError(f"--{name.replace('_', '-')} does not apply to this model")
        del options[name]
    checkpoint = load_checkpoint(model, **({"dtype": "bfloat16"} if args.bf16 else {}))
    return pipeline(family.pipeline, checkpoint.model, tokenizer=checkpoint.tokenizer, **options)
