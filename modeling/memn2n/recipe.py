"""The memory networks' settings."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from manyturn.modeling.training.recipe import Recipe


class MemN2NRecipe(Recipe):
    dataset: str | None = "permuted_babi"
    hidden_size: PositiveInt = 64
    hops: PositiveInt = 3
    tied_candidates: bool = True
    match_types: bool = True
    all_answers: bool = False
    mask: bool = False
    mask_fit_weight: NonNegativeFloat = 0.1
    informed_share: float = Field(0.5, ge=0, le=1)
    entropy_weight: NonNegativeFloat = 0.01
    passes: PositiveFloat = 20
    reinforced_share: float = Field(0.15, ge=0, lt=1)

    @model_validator(mode="after")
    def _one_variant(self) -> "MemN2NRecipe":
        if self.mask and self.all_answers:
            raise ValueError("the mask is trained on one answer per turn, and does not go with all_answers")
        if self.train_file:
            raise ValueError(
                "a memory network chooses among a benchmark's replies; train babi-pointer on your own file"
            )
        return self
