"""The one interface through which a model family plugs into training, evaluation and the pipelines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from manyturn.errors import ManyturnError
from manyturn.loaders.splits import load_split
from manyturn.modeling.training.recipe import Recipe

R = TypeVar("R", bound=Recipe)
Row = dict[str, Any]


@dataclass
class Checkpoint:
    model: Any
    tokenizer: Any


@dataclass
class Split:
    rows: list[Row]
    source: str
    license: str | None = None

    def first(self, limit: int | None) -> "Split":
        return Split(self.rows[:limit], self.source, self.license)


@dataclass
class TrainingData:
    examples: Any  # a list, or anything else with a length and items
    collate: Callable[[list[Any]], dict[str, Any]]
    ordered: bool = False  # already shuffled and grouped into batches, for a single pass


class Task(ABC, Generic[R]):
    """A subclass's docstring describes the model on its card."""

    recipe_class: ClassVar[type[Recipe]]
    pipeline: ClassVar[str]
    datasets: ClassVar[tuple[str, ...]]
    example_input: ClassVar[Any]
    limits: ClassVar[str]

    def __init__(self, recipe: R) -> None:
        self.recipe = recipe

    def load_split(self, split: str) -> Split:
        recipe = self.recipe
        if recipe.dataset is None or recipe.dataset not in self.datasets:
            raise ManyturnError(f"the {recipe.family} model reads {' or '.join(self.datasets)}, not {recipe.dataset}")
        rows = load_split(recipe.dataset, recipe.dataset_config(), split, **recipe.dataset_options())
        return Split(rows.to_list(), f"{recipe.dataset}/{rows.config_name}", rows.info.license)

    @abstractmethod
    def read_references(self, path: str | Path) -> list[Row]:
        """Checked rows from a user's own file."""

    @abstractmethod
    def build(self, rows: list[Row]) -> Checkpoint:
        """An untrained model for these training rows."""

    @abstractmethod
    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData: ...

    def optimizer(self, model: Any, arguments: Any) -> Any:
        """None leaves the choice to the `Trainer`."""
        return None

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        checkpoint.model.save_pretrained(folder)
        checkpoint.tokenizer.save_pretrained(folder)

    @classmethod
    def load_model(cls, name: str, **options: Any) -> Any:
        from transformers import AutoModel

        return AutoModel.from_pretrained(name, **options)

    @abstractmethod
    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        """One prediction per row, in the form that the family's metrics take."""

    @abstractmethod
    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def answer(cls, checkpoint: Checkpoint, inputs: list[Any], **options: Any) -> list[dict[str, Any]]:
        """The pipeline's output for each of its checked inputs."""

    def notes(self, rows: list[Row]) -> list[str]:
        """What a reader of the card must know about training on these rows."""
        if self.recipe.config == "generated":
            return ["Trained and scored on simulated dialogues. These scores are not benchmark results."]
        return []
