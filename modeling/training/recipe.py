"""Recipes: one flat mapping that holds a family's settings and any `TrainingArguments`."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ConfigDict, Field, PositiveInt, TypeAdapter, model_validator

from manyturn import registry
from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.files import read_text
from manyturn.modeling.inference.settings import Settings, validated

# The run folder and the commands decide these. A token would be saved with the recipe.
_RESERVED = {
    "output_dir",
    "resume_from_checkpoint",
    "remove_unused_columns",
    "eval_strategy",
    "push_to_hub",
    "hub_token",
}


class Recipe(Settings):
    """What every family's recipe has. Keys that are no field are arguments for the `Trainer`."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    family: str
    """The kind of model."""
    init_from: str | None = None
    """A run folder or Hub id of the same family to go on training from. It keeps its sizes and its vocabulary."""
    dataset: str | None = None
    """The benchmark to train and score on."""
    config: str | None = None
    """The benchmark's configuration, such as its version or task."""
    data_dir: str | None = None
    """A folder that holds the benchmark's files, in place of a download."""
    train_file: str | None = None
    """Your own rows to train on, in place of a benchmark."""
    eval_file: str | None = None
    """Your own rows to score on, in place of a hold-out. Those that are also in `train_file` are left out."""
    holdout: float = Field(0.2, ge=0, lt=1)
    """The share of `train_file` that is scored and not trained on, when there is no `eval_file`."""
    eval_splits: list[str] = ["test"]
    """The splits that the finished model is scored on."""
    train_limit: PositiveInt | None = None
    """Train on only this many rows."""
    eval_limit: PositiveInt | None = None
    """Score only this many rows of each split."""
    validation_share: float = Field(0.1, gt=0, lt=1)
    """The share of the training rows held out for `eval_strategy`, where the data has no validation split."""
    seed: int = 0
    """Seeds the weights, the order of the examples, the hold-out and any sampling."""
    seeds: list[int] = []
    """Train once with each of these seeds, and report the mean and the spread."""
    bf16: Literal["auto"] | bool = False
    """Train in bfloat16. `auto` does so where the hardware has it."""
    bf16_eval: Literal["auto"] | bool = False
    """Score in bfloat16, which moves scores slightly. `auto` does so where the hardware has it."""

    @model_validator(mode="after")
    def _benchmark_or_own_files(self) -> "Recipe":
        if not self.train_file:
            if self.eval_file:
                raise ValueError("eval_file goes with train_file")
            self.train_file = None
            return self
        # A recipe's own benchmark gives way to the user's file.
        self.dataset = self.config = None
        self.eval_splits = [split for split in self.eval_splits if split in ("train", "test")]
        if self.holdout == 0 and not self.eval_file:
            self.eval_splits = []
        return self

    @property
    def evaluates_in_training(self) -> bool:
        """Whether the model is scored on validation rows as it trains."""
        return self.training_arguments().get("eval_strategy", "no") != "no"

    def parts(self) -> dict[str, "Recipe"]:
        """The runs, by folder name, of a recipe that stands for several. Empty for a single run."""
        return {f"seed-{seed}": self.model_copy(update={"seed": seed, "seeds": []}) for seed in self.seeds}

    def dataset_config(self) -> str | None:
        return self.config

    def dataset_options(self) -> dict[str, Any]:
        return {"data_dir": self.data_dir}

    def training_arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    text = read_text(path)
    with located(path):
        settings = _parse_yaml(text)
        if not isinstance(settings, dict):
            raise wrong_type("lines of 'key: value'", settings)
    return settings


def saved_settings(name: str | Path) -> dict[str, Any]:
    """The recipe that made a checkpoint; only the family for one that was trained some other way."""
    from manyturn.modeling.inference.checkpoint import checkpoint_file, family_of

    family = family_of(name)
    recipe = checkpoint_file(name, "recipe.yaml")
    return read_settings(recipe) if recipe else {"family": family}


def make_recipe(settings: dict[str, Any], overrides: dict[str, str] | None = None) -> Recipe:
    """Check every key and value. `overrides` hold text as it was typed."""
    settings = dict(settings)
    recipe_class = registry.family((overrides or {}).get("family", settings.get("family"))).recipe_class
    fields = recipe_class.model_fields
    for key, text in (overrides or {}).items():
        kind = fields[key].annotation if key in fields else None
        if kind in (str, str | None) and text != "null":
            settings[key] = text
        else:
            with located(key):
                settings[key] = _parse_yaml(f"[{text.strip('[]')}]" if kind in (list[str], list[int]) else text)
    trainer_types = _trainer_types()
    for key in [key for key in settings if key not in fields]:
        if key not in trainer_types:
            raise unknown("recipe key", key, [*fields, *trainer_types])
        settings[key] = validated(TypeAdapter(trainer_types[key]).validate_python, settings[key], key)
    return validated(recipe_class.model_validate, settings, "recipe")


def _trainer_types() -> dict[str, Any]:
    from transformers import TrainingArguments

    simple = (bool, int, float, float | None, int | None)
    return {
        field.name: field.type if field.type in simple else Any
        for field in dataclasses.fields(TrainingArguments)
        if field.init and field.name not in _RESERVED
    }


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ManyturnError(f"not valid YAML ({' '.join(str(error).split())})") from None
