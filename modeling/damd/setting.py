"""The options of decoding, which the recipe and the pipeline share."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from manyturn.modeling.inference.settings import Settings


class Setting(Settings):
    """How to decode. The belief and each action's response are always greedy."""

    oracle_belief: bool = False
    offer_bonus: float = Field(0, ge=0, le=20)
    num_actions: int = Field(1, ge=1, le=50)
    decoding: Literal["beam", "top_k", "nucleus"] = "beam"
    diversity_penalty: NonNegativeFloat = 0.2
    top_k: PositiveInt = 5
    top_p: float = Field(0.9, gt=0, le=1)
    seed: int = 0
