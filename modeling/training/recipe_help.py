"""The text of `manyturn train RECIPE --help`."""

import json
import textwrap
import typing
from typing import Any, Literal

from pydantic.fields import FieldInfo

from manyturn.modeling.training.recipe import Recipe

_WIDTH, _INDENT = 94, " " * 6

# Any of `TrainingArguments` is a setting. These are the ones that recipes use, or that are most often wanted.
TRAINER_SETTINGS = {
    "learning_rate": "The peak learning rate.",
    "per_device_train_batch_size": "Examples in a batch, in each process.",
    "gradient_accumulation_steps": "Batches whose gradients are added up for one step.",
    "num_train_epochs": "Passes over the training rows. It replaces the recipe's own length.",
    "max_steps": "Train for this many steps, however many passes that makes.",
    "warmup_steps": "Steps over which the learning rate rises; below 1, a share of all steps.",
    "weight_decay": "How strongly the weights are pulled towards zero.",
    "optim": "The optimiser, where the family has none of its own.",
    "save_steps": "Steps between the checkpoints that a run resumes from; below 1, a share of all steps.",
    "save_strategy": "When those checkpoints are saved: steps, epoch, or no, with which a run cannot resume.",
    "dataloader_num_workers": "Further processes that prepare batches.",
    "dataloader_prefetch_factor": "How many batches each of those processes keeps ready.",
    "report_to": "An experiment tracker to log to, such as `wandb`.",
}


def describe_settings(recipe_class: type[Recipe], given: dict[str, Any]) -> str:
    """Every setting with its value and its help text.

    Args:
        recipe_class: The family's recipe.
        given: The values in the recipe's file, which replace the defaults.
    """
    own, shared = ["settings of this family:"], ["settings of every family:"]
    for name, field in recipe_class.model_fields.items():
        section = shared if name in Recipe.model_fields else own
        section.append(_entry(name, given.get(name, field.default), help_text(recipe_class, name) + _choices(field)))
    trainer = ["settings of the Trainer (any other of transformers' TrainingArguments works too):"]
    for name in dict.fromkeys([*TRAINER_SETTINGS, *given]):
        if name not in recipe_class.model_fields:
            trainer.append(_entry(name, given.get(name, ...), TRAINER_SETTINGS.get(name, "See TrainingArguments.")))
    with_entries = [section for section in (own, shared, trainer) if len(section) > 1]  # the first line is a heading
    return "\n\n".join("\n".join(section) for section in with_entries)


def help_text(recipe_class: type[Recipe], name: str) -> str:
    """A field's docstring. One that a subclass only gives another default keeps that of its base.

    Args:
        recipe_class: The family's recipe.
        name: The field.
    """
    fields = (getattr(base, "model_fields", {}).get(name) for base in recipe_class.__mro__)
    return next((field.description for field in fields if field and field.description), "")


def _choices(field: FieldInfo) -> str:
    choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is Literal else ()
    return f" One of {', '.join(map(str, choices))}." if len(choices) > 1 else ""


def _entry(name: str, value: object, text: str) -> str:
    """An ellipsis as the value stands for the library's own default, which is not shown."""
    shown = "" if value is ... else "=" + (value if isinstance(value, str) else json.dumps(value, default=str))
    return f"  {name}{shown}\n" + textwrap.indent(textwrap.fill(" ".join(text.split()), _WIDTH), _INDENT)
