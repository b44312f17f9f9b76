"""Opening the model that a subcommand names."""

import argparse
import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.scripts.arguments import flag, positive

if TYPE_CHECKING:
    from manyturn.modeling.inference.answering import Answerer

_OPTIONS = {
    "reference_time": "what counts as 'now' for an NLU model or an assistant, like 2022-03-15T09:00",
    "threshold": "the score from which an NLU model gives an intent, in place of its own",
    "top_k": "how many of its likeliest intents an NLU model gives",
    "expected_slot": "the slot that was just asked for, so that an NLU model reads a bare '7' as that",
    "schema": "the file with the services that a tracker is to follow",
    "actions": "a Python file with an assistant's functions, each named after its intent",
    "db_dir": "the folder with a MultiWOZ model's database",
    "data_dir": "the folder with a memory network's benchmark",
}
_TYPES: dict[str, Any] = {"threshold": float, "top_k": positive}


def add_model_options(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    """Declare the options that `open_pipeline` reads, less those in `skip`, which the command does without."""
    for name, summary in _OPTIONS.items():
        if name not in skip:
            parser.add_argument(flag(name), type=_TYPES.get(name, str), help=summary)
    parser.add_argument("--bf16", action="store_true", help="faster on hardware that has it; moves scores slightly")


def add_conversation_options(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    """As `add_model_options`, for a command that may either reply or only track the state."""
    add_model_options(parser, skip)
    parser.add_argument("--state-only", action="store_true", help="show what a tracker understands, and make no reply")


def open_pipeline(model: str, args: argparse.Namespace, strict: bool = True, replying: bool = False) -> Any:
    """A pipeline of a checkpoint's family, by default its first.

    Args:
        model: A run folder, a bundle or a Hub id.
        args: The command's arguments, with those of `add_model_options`.
        strict: Whether an option that the model has no use for is an error.
        replying: Whether to prefer the pipeline that replies, where the family has several.
    """
    from manyturn.modeling.inference.answering import RESPONSE_TASK, STATE_TASK
    from manyturn.modeling.inference.checkpoint import family_of
    from manyturn.modeling.inference.opening import open_model, tasks_of

    tasks = tasks_of(model)
    state_only = getattr(args, "state_only", False)
    if strict and state_only and STATE_TASK not in tasks:
        raise ManyturnError("--state-only does not apply to this model")
    preferred = STATE_TASK if state_only else RESPONSE_TASK if replying else None
    task = preferred if preferred in tasks else tasks[0]
    options = {name: value for name in _OPTIONS if (value := getattr(args, name, None)) not in (None, "")}
    answer = registry.family(family_of(model)).responder_class(task).answer
    for name in sorted(options.keys() - inspect.signature(answer).parameters.keys()):
        if strict:
            raise ManyturnError(f"{flag(name)} does not apply to this model")
        del options[name]
    return open_model(model, task, args.bf16, **options)


def option_names(model: "Answerer") -> set[str]:
    """The options that a call of `model` takes: its responder's keywords, and the fields of its way of decoding."""
    setting = getattr(model.responder, "setting_class", None)
    return {*inspect.signature(model.responder.answer).parameters, *(setting.model_fields if setting else ())}


def model_name(model: str) -> str:
    """What answers call the `model` that a command was given. A folder's path may be private."""
    return Path(model).resolve().name if Path(model).is_dir() else model
