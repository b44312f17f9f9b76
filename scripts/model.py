"""Opening the model that a subcommand names."""

import argparse
import inspect
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a run folder or a Hub id")
    parser.add_argument("--reference-time", metavar="TIME", help="an NLU model's 'now', like 2022-03-15T09:00")
    parser.add_argument("--db-dir", metavar="DIR", help="a MultiWOZ model's database")
    parser.add_argument("--bf16", action="store_true", help="faster on hardware that has it; moves scores slightly")


def open_pipeline(args: argparse.Namespace) -> Any:
    from transformers import pipeline

    from manyturn.modeling.checkpoint import family_of, load_checkpoint

    task = registry.task_class(family_of(args.model))
    options = {name: value for name in ("reference_time", "db_dir") if (value := getattr(args, name))}
    for name in options.keys() - inspect.signature(task.answer).parameters.keys():
        raise ManyturnError(f"--{name.replace('_', '-')} does not apply to this model")
    checkpoint = load_checkpoint(args.model, **({"dtype": "bfloat16"} if args.bf16 else {}))
    return pipeline(task.pipeline, checkpoint.model, tokenizer=checkpoint.tokenizer, **options)
