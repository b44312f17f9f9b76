"""The pointer model's settings."""

from pydantic import Field, PositiveInt

from manyturn.modeling.training.recipe import Recipe


class PointerRecipe(Recipe):
    """The pointer model's own settings."""

    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    """The width of the word embeddings. The turn states are twice as wide."""
    min_word_share: float = Field(0.05, ge=0, le=1)
    """A word in fewer than this share of the dialogues is anonymous, like a name."""
