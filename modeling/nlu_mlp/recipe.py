"""The frozen-encoder baseline's settings."""

from typing import Literal

from manyturn.modeling.utterances.recipe import UtteranceRecipe


class MlpRecipe(UtteranceRecipe):
    finds_slots = False

    lora_rank: Literal[0] = 0
