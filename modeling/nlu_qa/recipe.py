"""The question-answering baseline's settings."""

from pydantic import Field

from manyturn.modeling.utterances.recipe import UtteranceRecipe


class QaRecipe(UtteranceRecipe):
    positive_share: float = Field(0.25, gt=0, lt=1)
