"""Building a model and what it is trained on."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from transformers import TrainingArguments

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import Checkpoint, family_of, load_checkpoint
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.training.corpus import Scored, Scores, make_corpus
from manyturn.modeling.training.recipe import Recipe

R = TypeVar("R", bound=Recipe)


@dataclass
class TrainingData:
    """What the `Trainer` draws batches from. Both parts must be picklable, so neither may be a closure.

    Args:
        examples: A list, or anything else with a length and items.
        collate: Makes a batch of some examples.
        ordered: Whether the examples are already shuffled and repeated, and must be read once, in order.
    """

    examples: Any
    collate: Callable[[list[Any]], Batch]
    ordered: bool = False


class Builder(ABC, Generic[R]):
    """Makes a family's model, its training examples and its optimiser, and saves the result.

    Args:
        recipe: The settings. The builder's `corpus` and `family` follow from them.
    """

    retunable: ClassVar[tuple[str, ...]] = ()
    """The settings in the config that a recipe may change under `init_from`, because they do not shape the model."""

    model_family: ClassVar[str | None] = None
    """The family of the checkpoints that it makes and starts from, where that is not the recipe's."""

    def __init__(self, recipe: R) -> None:
        self.recipe = recipe
        self.family = registry.family(recipe.family)
        self.corpus: Any = make_corpus(recipe)

    def start(self, rows: list[Row]) -> Checkpoint:
        """The model that training on `rows` starts from: a new one, or the recipe's `init_from`."""
        source = self.recipe.init_from
        if source is None:
            return self.build(rows)
        if (found := family_of(source)) != (self.model_family or self.recipe.family):
            raise ManyturnError(f"init_from: {source} is a {found} model, and this recipe trains {self.recipe.family}")
        checkpoint = load_checkpoint(source, dtype=torch.float32)
        config = checkpoint.model.config
        config.update(self.recipe.model_dump(include=self.recipe.model_fields_set & set(self.retunable)))
        checkpoint = self.adapt(checkpoint, rows)
        if kept := self._overruled(checkpoint.model.config.to_dict()):
            print(f"init_from: keeping the checkpoint's {', '.join(kept)}, whatever the recipe says", file=sys.stderr)
        return checkpoint

    def _overruled(self, config: dict[str, Any]) -> list[str]:
        """The config's `name=value` wherever the recipe asks for another."""
        # A recipe's `schema` is a file's name, and a config's is its content.
        asked = self.recipe.model_dump(include=self.recipe.model_fields_set - {*Recipe.model_fields, "schema"})
        if isinstance(backbone := asked.get("backbone"), str) and Path(backbone).is_dir():
            asked["backbone"] = str(Path(backbone).resolve())  # as a config holds it
        return [
            f"{name}={config[name]}"
            for name, value in asked.items()
            if name in config and config[name] != value and not isinstance(config[name], list | dict)
        ]

    @abstractmethod
    def build(self, rows: list[Row]) -> Checkpoint:
        """An untrained model for these training rows."""

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """Make a trained model ready to learn from `rows`, or refuse rows that it cannot learn."""
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        """The training examples. By default they are the rows, which the family's processor collates."""
        return TrainingData(rows, self.family.processor_class(checkpoint.model.config, checkpoint.tokenizer))

    def optimizer(self, model: Any, arguments: TrainingArguments) -> torch.optim.Optimizer | None:
        """The optimiser for `model`. None leaves the choice to the `Trainer`."""
        return None

    def finish(self, checkpoint: Checkpoint, rows: list[Row]) -> None:
        """Settle whatever depends on the weights that training on `rows` has reached, before they are saved."""
        return

    def check_trained(self, checkpoint: Checkpoint, rows: list[Row], steps: int) -> None:
        """Raise `DivergedError` if `steps` on `rows` ruined the model in a way that its loss does not show."""
        return

    def try_out(self, checkpoint: Checkpoint) -> dict[str, Scores]:
        """Scores of the saved model that come from no split, by a name for each, such as those of simulated users."""
        return {}

    def review(self, rows: list[Row], scored: dict[str, Scored], folder: Path) -> dict[str, Scores]:
        """Look into a finished model's errors.

        Args:
            rows: What it was trained on.
            scored: What it made of each split, by name.
            folder: Where the run's files are gathered.

        Returns:
            Any further scores, by name.
        """
        return {}

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Write into `folder` all that `load_checkpoint` needs."""
        checkpoint.model.save_pretrained(folder)
        checkpoint.tokenizer.save_pretrained(folder)

    def notes(self, rows: list[Row]) -> list[str]:
        """What a reader of the card must know about training on these rows."""
        return self.corpus.notes(rows)


def make_builder(recipe: Recipe) -> Builder[Any]:
    """The builder of the recipe's family."""
    return registry.family(recipe.family).builder_class(recipe)
