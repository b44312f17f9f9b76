"""Recipes: one flat mapping that holds a family's settings and any `TrainingArguments`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from manyturn import registry
from manyturn.errors import ManyturnError, located, unknown, wrong_type
from manyturn.files import read_text
from manyturn.modeling.inference.settings import Settings, validated

# The run folder and the commands decide these. A token would be saved with the recipe.
_RESERVED = {
    "output_dir": "pass --output-dir",
    "resume_from_checkpoint": "repeat a command to resume its run, or start from a finished one with init_from",
    "push_to_hub": "upload the finished run with manyturn publish",
    "hub_token": "log in with hf auth login, or set HF_TOKEN",
    "remove_unused_columns": "the models need every column",
}
_NEED_EVALUATION = {"eval_steps", "metric_for_best_model", "load_best_model_at_end", "early_stopping_patience"}
# The `Trainer` would take a zero or a negative number here, and fail later or never learn.
_NARROWER_TYPES = {
    "per_device_train_batch_size": PositiveInt,
    "per_device_eval_batch_size": PositiveInt,
    "gradient_accumulation_steps": PositiveInt,
    "dataloader_num_workers": NonNegativeInt,
    "max_steps": Annotated[int, Field(ge=-1)],
    "num_train_epochs": Annotated[float, Field(gt=0, allow_inf_nan=False)],
    "learning_rate": Annotated[float, Field(ge=0, allow_inf_nan=False)],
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
    eval_strategy: Literal["no", "steps", "epoch"] = "no"
    """When to score validation rows during training. Test rows are never used for that."""
    eval_steps: PositiveFloat = 0.1
    """Steps between those evaluations; below 1, a share of all steps. Giving it turns them on."""
    metric_for_best_model: str | None = None
    """The figure that says which evaluation is best; by default the benchmark's main one."""
    load_best_model_at_end: bool | None = None
    """Keep the weights of the best evaluation instead of the last. Early stopping does so unless this is false."""
    early_stopping_patience: PositiveInt | None = None
    """Stop when this many evaluations in a row bring no gain."""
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

    @field_validator("eval_strategy", mode="before")
    @classmethod
    def _no_is_a_word(cls, value: object) -> object:
        """YAML reads a bare `no` as false."""
        return "no" if value is False else value

    @model_validator(mode="after")
    def _evaluate_when_needed(self) -> "Recipe":
        if self.early_stopping_patience and self.load_best_model_at_end is None:
            self.load_best_model_at_end = True
        is_needed = self.load_best_model_at_end or self.early_stopping_patience or self.metric_for_best_model
        if "eval_strategy" not in self.model_fields_set:
            if is_needed or "eval_steps" in self.model_fields_set:
                self.eval_strategy = "steps"
        elif is_needed and self.eval_strategy == "no":
            raise ValueError("choosing the best checkpoint needs eval_strategy=steps or epoch")
        return self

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
        return self.eval_strategy != "no"

    def parts(self) -> dict[str, "Recipe"]:
        """The runs, by folder name, of a recipe that stands for several. Empty for a single run."""
        return {f"seed-{seed}": self.model_copy(update={"seed": seed, "seeds": []}) for seed in self.seeds}

    def dataset_config(self) -> str | None:
        """The configuration that `load_dataset` is given."""
        return self.config

    def example_options(self) -> dict[str, object]:
        """Any options of the pipeline without which the example on the card would not run."""
        return {}

    def dataset_options(self) -> dict[str, Any]:
        """The keyword arguments that `load_dataset` is given."""
        return {"data_dir": self.data_dir}

    def training_arguments(self) -> dict[str, Any]:
        """The settings that are no field, and go to `TrainingArguments` as they are."""
        return dict(self.model_extra or {})

    def to_yaml(self) -> str:
        """Every setting, defaults included, as a file that `manyturn train` repeats the run from."""
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The unchecked settings in a recipe's file."""
    text = read_text(path)
    with located(path):
        settings = _parse_yaml(text)
        if not isinstance(settings, dict):
            raise wrong_type("lines of 'key: value'", settings)
    return settings


def saved_settings(name: str | Path) -> dict[str, Any]:
    """The recipe that made a checkpoint; only the family for one that was trained some other way."""
    from manyturn.modeling.inference.checkpoint import checkpoint_file, family_of, refuse_bundle

    refuse_bundle(name)
    family = family_of(name)
    recipe = checkpoint_file(name, "recipe.yaml")
    return read_settings(recipe) if recipe else {"family": family}


def named_family(settings: dict[str, Any]) -> Any:
    """The `Family` that a recipe's `settings` name."""
    if settings.get("family") is None:
        raise ManyturnError(
            f"the recipe needs a line such as 'family: nlu' (one of {', '.join(registry.FAMILIES)}); a file takes "
            "nothing from the built-in recipes, so begin with a copy of one, or of a run's recipe.yaml"
        )
    return registry.family(settings["family"])


def make_recipe(settings: dict[str, Any], overrides: dict[str, str] | None = None) -> Recipe:
    """Check every key and value.

    Args:
        settings: Typed values, as from `read_settings`. They must name the `family`.
        overrides: Text as it was typed after `key=`, which replaces those.
    """
    overrides = overrides or {}
    recipe_class = named_family(settings | overrides).recipe_class
    fields = recipe_class.model_fields
    typed = typed_overrides(settings, overrides)
    settings = _without_replaced(settings, typed) | typed
    trainer_types = _trainer_types()
    for key in [key for key in settings if key not in fields]:
        if key in _RESERVED:
            raise ManyturnError(f"{key} is not a setting of a recipe; {_RESERVED[key]}")
        if key not in trainer_types:
            raise unknown("recipe key", key, [*fields, *trainer_types])
        settings[key] = validated(TypeAdapter(trainer_types[key]).validate_python, settings[key], key)
    if "num_train_epochs" in settings and "passes" in fields and settings.get("max_steps", 0) <= 0:
        if "passes" in typed:
            raise ManyturnError("num_train_epochs and passes both set the length of the training; give only one")
        settings["passes"] = settings.pop("num_train_epochs")
        if "min_steps" in fields and "min_steps" not in typed:
            settings["min_steps"] = 1
    return validated(recipe_class.model_validate, settings, "recipe")


def typed_overrides(settings: dict[str, Any], overrides: dict[str, str]) -> dict[str, Any]:
    """The values that `overrides`, as typed after `key=`, stand for in the family that `settings` or they name."""
    fields = named_family(settings | overrides).recipe_class.model_fields
    return {key: _read_override(key, text, fields.get(key)) for key, text in overrides.items()}


def _read_override(key: str, text: str, field: FieldInfo | None) -> Any:
    kind = field.annotation if field else None
    if kind in (str, str | None) and text != "null":
        return text
    with located(key):
        return _parse_yaml(f"[{text.strip('[]')}]" if kind in (list[str], list[int]) else text)


def _without_replaced(settings: dict[str, Any], typed: dict[str, Any]) -> dict[str, Any]:
    """Drop the file's settings that would silently overrule, or contradict, what the user typed."""
    replaced = set()
    if "num_train_epochs" in typed:
        replaced.add("max_steps")
    if typed.keys() & {"max_steps", "passes"}:
        replaced.add("num_train_epochs")
    if typed.keys() & _NEED_EVALUATION and settings.get("eval_strategy") in ("no", False):
        replaced.add("eval_strategy")
    return {key: value for key, value in settings.items() if key not in replaced}


def _trainer_types() -> dict[str, Any]:
    from transformers import TrainingArguments

    simple = (bool, int, float, float | None, int | None)
    types = {
        field.name: field.type if field.type in simple else Any
        for field in dataclasses.fields(TrainingArguments)
        if field.init and field.name not in _RESERVED
    }
    return types | _NARROWER_TYPES


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ManyturnError(f"not valid YAML ({' '.join(str(error).split())})") from None
