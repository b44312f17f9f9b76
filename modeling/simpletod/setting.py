"""The options of decoding, which the recipe and the pipeline share."""

from typing import Literal

from pydantic import Field, PositiveFloat

from manyturn.modeling.inference.settings import Settings


class Setting(Settings):
    """How to decode. By default nothing that is annotated for a turn helps to predict it."""

    database: Literal["dynamic", "oracle", "absent"] = "dynamic"
    oracle_belief: bool = False
    oracle_action: bool = False
    offer_bonus: float = Field(0, ge=0, le=20)
    decoding: Literal["greedy", "nucleus"] = "greedy"
    top_p: float = Field(0.9, gt=0, le=1)
    temperature: PositiveFloat = 1.0
    seed: int = 0

    @property
    def needs_gold(self) -> bool:
        return self.database == "oracle" or self.oracle_belief or self.oracle_action
