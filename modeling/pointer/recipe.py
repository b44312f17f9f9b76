"""The pointer model's settings."""

from pydantic import Field, PositiveInt

from manyturn.modeling.training.recipe import Recipe


class PointerRecipe(Recipe):
    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    min_word_share: float = Field(0.05, ge=0, le=1)
