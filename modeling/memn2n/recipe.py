"""The memory networks' settings."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from manyturn.modeling.training.recipe import Recipe


class MemN2NRecipe(Recipe):
    """The memory networks' own settings."""

    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    """The width of the word embeddings and of the state."""
    hops: PositiveInt = 3
    """How many times the network reads its memory."""
    tied_candidates: bool = True
    """Candidates use the dialogue's word embeddings, where the original has a second table."""
    match_types: bool = True
    """Mark a candidate with a knowledge-base type when it shares a word of that type with the dialogue."""
    match_names: bool = True
    """Restaurant names are one of those types, where the original has only the knowledge base's seven relations."""
    time_features: Literal["age", "position"] = "age"
    """A memory knows how many lines ago it was said, or its line number in the dialogue."""
    all_answers: bool = False
    """Train on every valid reply, not only the first."""
    mask: bool = False
    """Train Mask-memN2N: a mask on the state, supervised at first and then reinforced."""
    mask_fit_weight: NonNegativeFloat = 0.1
    """The weight of the fit between the mask that sees the answer and the one that does not."""
    informed_share: float = Field(0.5, ge=0, le=1)
    """The share of supervised turns whose mask sees the answer."""
    entropy_weight: NonNegativeFloat = 0.01
    """The weight of the entropy bonus during reinforcement."""
    passes: PositiveFloat = 20
    """Passes over the training dialogues."""
    reinforced_share: float = Field(0.15, ge=0, lt=1)
    """The share of the training, at its end, that is reinforcement. It applies only with `mask`."""

    @model_validator(mode="after")
    def _one_variant(self) -> "MemN2NRecipe":
        if self.mask and self.all_answers:
            raise ValueError("the mask is trained on one answer per turn, and does not go with all_answers")
        if self.train_file:
            raise ValueError(
                "a memory network chooses among a benchmark's replies; train babi-pointer on your own file"
            )
        return self
