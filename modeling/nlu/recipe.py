"""The one-pass NLU model's settings."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from manyturn.modeling.utterances.recipe import UtteranceRecipe

Share = Annotated[float, Field(ge=0, le=1)]


class NluRecipe(UtteranceRecipe):
    rarity_boost: NonNegativeFloat = 0.8
    embedding_noise: NonNegativeFloat = 0.8
    label_examples: Share = 0.15
    label_swaps: Share = 0.8
    value_swaps: Share = 0.7
    slot_phrases: Share = 0.25
    synthetic_values: Share = 0.5
