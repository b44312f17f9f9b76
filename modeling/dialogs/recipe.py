"""The settings of the models that track a state and reply."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat

from manyturn.modeling.training.recipe import Recipe


class DialogRecipe(Recipe):
    dataset: str | None = "multiwoz"
    db_dir: str | None = None
    delex: Literal["adaptive", "classical"] = "adaptive"
    held_out: NonNegativeInt | None = 200
    label_missing_acts: bool = True
    passes: PositiveFloat = 1
    value_swaps: float = Field(0.5, ge=0, le=1)
    other_actions: NonNegativeInt = 0
    offer_bonus: float = 0
    muon: bool = False

    def dataset_options(self) -> dict[str, Any]:
        return {**super().dataset_options(), "db_dir": self.db_dir, "delex": self.delex}

    @property
    def writes_responses(self) -> bool:
        """Whether the model acts and replies, and does not only track the state."""
        return True

    def describe_decoding(self) -> list[str]:
        """What the results must say about how the predictions were made."""
        return []
