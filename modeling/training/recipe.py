"""Recipes: one flat mapping that holds a family's settings and any `TrainingArguments`."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, PositiveInt, TypeAdapter, ValidationError

from manyturn import registry
from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.files import read_text

# The run folder and the commands decide these. A token would be saved with the recipe.
_RESERVED = {
    "output_dir",
    "resume_from_checkpoint",
    "remove_unused_columns",
    "eval_strategy",
    "push_to_hub",
    "hub_token",
}


class Recipe(BaseModel):
    """What every family's recipe has. Keys that are no field are arguments for the `Trainer`."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, protected_namespaces=())

    family: str
    dataset: str | None = None
    config: str | None = None
    data_dir: str | None = None
    eval_splits: list[str] = ["test"]
    train_limit: PositiveInt | None = None
    eval_limit: PositiveInt | None = None
    seed: int = 0
    seeds: list[int] = []
    bf16: Literal["auto"] | bool = False
    bf16_eval: Literal["auto"] | bool = False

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


def make_recipe(settings: dict[str, Any], overrides: dict[str, str] | None = None) -> Recipe:
    """Check every key and value. `overrides` hold text as it was typed."""
    settings = dict(settings)
    recipe_class = registry.task_class((overrides or {}).get("family", settings.get("family"))).recipe_class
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


def validated(validate: Any, value: Any, key: str) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "value_error":
            raise ManyturnError(str(problem["ctx"]["error"])) from None
        name = problem["loc"][0] if problem["loc"] else key
        raise ManyturnError(f"{name}={problem['input']!r}: {problem['msg']}") from None


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ManyturnError(f"not valid YAML ({' '.join(str(error).split())})") from None
