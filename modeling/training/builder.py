"""Building a model and what it is trained on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from transformers import TrainingArguments

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import Checkpoint, family_of, load_checkpoint
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.training.corpus import make_corpus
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

    def __init__(self, recipe: R) -> None:
        self.recipe = recipe
        self.family = registry.family(recipe.family)
        self.corpus: Any = make_corpus(recipe)

    def start(self, rows: list[Row]) -> Checkpoint:
        """The model that training on `rows` starts from: a new one, or the recipe's `init_from`."""
        source = self.recipe.init_from
        if source is None:
            return self.build(rows)
        if (found := family_of(source)) != self.recipe.family:
            raise ManyturnError(f"init_from: {source} is a {found} model, and this recipe trains {self.recipe.family}")
        return self.adapt(load_checkpoint(source, dtype=torch.float32), rows)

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
