"""The frozen-encoder baseline's settings."""

from typing import Literal

from manyturn.modeling.utterances.recipe import UtteranceRecipe


class MlpRecipe(UtteranceRecipe):
    """The frozen-encoder baseline's settings."""

    finds_slots = False

    lora_rank: Literal[0] = 0
    """Always 0, as this model's encoder is frozen."""
