"""The record that joins a model family's parts."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from manyturn.errors import ManyturnError

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from manyturn.modeling.inference.processor import Processor
    from manyturn.modeling.inference.responder import Responder
    from manyturn.modeling.training.builder import Builder
    from manyturn.modeling.training.corpus import Corpus
    from manyturn.modeling.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Family:
    """A part is a class, or its name as `"module:Class"`, so that nothing is imported until it is needed.

    Args:
        recipe: The `Recipe` subclass with the family's own settings, if it has any.
        corpus: The `Corpus` that reads and scores its kind of data.
        builder: The `Builder` that makes a model and its training examples.
        processor: The `Processor` that turns rows into the model's inputs.
        responders: The `Responder` of each pipeline that it serves. The first also predicts rows for scoring.
        description: Opens the model card.
        limits: Closes the model card.
        example: An input of the first pipeline, for the card.
        loader: A function like `AutoModel.from_pretrained`, for a model which that cannot open.
    """

    recipe: type | str = "manyturn.modeling.training.recipe:Recipe"
    corpus: type | str
    builder: type | str
    processor: type | str
    responders: Mapping[str, type | str]
    description: str
    limits: str
    example: object
    loader: Any = "transformers:AutoModel.from_pretrained"

    @property
    def pipeline(self) -> str:
        """The pipeline that the commands and the card use."""
        return next(iter(self.responders))

    @property
    def recipe_class(self) -> "type[Recipe]":
        """The class behind `recipe`."""
        return _resolve(self.recipe)

    @property
    def corpus_class(self) -> "type[Corpus[Any]]":
        """The class behind `corpus`."""
        return _resolve(self.corpus)

    @property
    def builder_class(self) -> "type[Builder[Any]]":
        """The class behind `builder`."""
        return _resolve(self.builder)

    @property
    def processor_class(self) -> "type[Processor]":
        """The class behind `processor`."""
        return _resolve(self.processor)

    def responder_class(self, pipeline: str | None = None) -> "type[Responder]":
        """The class that answers for `pipeline`, by default the first."""
        if pipeline is not None and pipeline not in self.responders:
            served = " or ".join(map(repr, self.responders))
            raise ManyturnError(f"this model serves the pipeline {served}, not {pipeline!r}")
        return _resolve(self.responders[pipeline or self.pipeline])

    def load_model(self, name: str, **options: Any) -> "PreTrainedModel":
        """The model in a run folder or Hub repository. `options` are those of `from_pretrained`."""
        return _resolve(self.loader)(name, **options)


def _resolve(part: Any) -> Any:
    return pkgutil.resolve_name(part) if isinstance(part, str) else part
