"""The question-answering baseline's settings."""

from pydantic import Field

from manyturn.modeling.utterances.recipe import UtteranceRecipe


class QaRecipe(UtteranceRecipe):
    """The question-answering baseline's settings."""

    positive_share: float = Field(0.25, gt=0, lt=1)
    """The share of the examples that are drawn from the questions answered by yes or by a span."""
