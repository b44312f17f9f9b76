"""Opening the model that a subcommand names."""

import argparse
import inspect
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError

_OPTIONS = {
    "reference_time": "what counts as 'now' for an NLU model or an assistant, like 2022-03-15T09:00",
    "schema": "the file with the services that a tracker is to follow",
    "actions": "a Python file with an assistant's functions, each named after its intent",
    "db_dir": "the folder with a MultiWOZ model's database",
    "data_dir": "the folder with a memory network's benchmark",
}


def add_model_options(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    """Declare the options that `open_pipeline` reads, less those in `skip`, which the command does without."""
    for name, summary in _OPTIONS.items():
        if name not in skip:
            parser.add_argument(f"--{name.replace('_', '-')}", help=summary)
    parser.add_argument("--bf16", action="store_true", help="faster on hardware that has it; moves scores slightly")


def add_conversation_options(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    """As `add_model_options`, for a command in which a person talks to the model."""
    add_model_options(parser, skip)
    parser.add_argument("--state-only", action="store_true", help="show what a tracker understands, and make no reply")


def open_pipeline(model: str, args: argparse.Namespace, strict: bool = True, replying: bool = False) -> Any:
    """A pipeline of a checkpoint's family, by default its first.

    Args:
        model: A run folder or a Hub id.
        args: The command's arguments, with those of `add_model_options`.
        strict: Whether an option that the model has no use for is an error.
        replying: Whether to prefer the pipeline that replies, where the family has several.
    """
    from transformers import pipeline

    from manyturn.modeling.inference.checkpoint import family_of, load_checkpoint

    family = registry.family(family_of(model))
    task = "dialog-response" if replying and "dialog-response" in family.responders else family.pipeline
    if strict and getattr(args, "state_only", False) and task != "dialog-state":
        raise ManyturnError("--state-only does not apply to this model")
    options = {name: value for name in _OPTIONS if (value := getattr(args, name, None))}
    for name in options.keys() - inspect.signature(family.responder_class(task).answer).parameters.keys():
        if strict:
            raise ManyturnError(f"--{name.replace('_', '-')} does not apply to this model")
        del options[name]
    checkpoint = load_checkpoint(model, **({"dtype": "bfloat16"} if args.bf16 else {}))
    return pipeline(task, checkpoint.model, tokenizer=checkpoint.tokenizer, **options)
