"""The one-pass NLU model's settings."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from manyturn.modeling.utterances.recipe import UtteranceRecipe

Share = Annotated[float, Field(ge=0, le=1)]


class NluRecipe(UtteranceRecipe):
    """The one-pass model's settings. The noise and the shares fade as the rows grow past 250."""

    nlupp_keywords: bool = False
    """Whether NLU++'s intents get built-in keywords, which a language model wrote. Yours go in the `ontology`."""
    rarity_boost: NonNegativeFloat = 0.8
    """How much the logits of intents with fewer than 60 examples are raised when predicting; half with keywords."""
    embedding_noise: NonNegativeFloat = 0.8
    """The noise added to the word embeddings in training, relative to their spread."""
    anchor_weight: NonNegativeFloat = 0.5
    """How firmly a single-intent model holds each row's vector where it was, which keeps other text out of scope."""
    label_examples: Share = 0.15
    """How often an intent's name, description or keyword is an example on its own."""
    label_swaps: Share = 0.8
    """How often an intent's name in an example's text is replaced by another's."""
    value_swaps: Share = 0.7
    """How often an example's slot values are replaced."""
    slot_phrases: Share = 0.25
    """How often an example without slots gains a phrase with one, such as `until Friday`."""
    synthetic_values: Share = 0.5
    """How often a replacement value is made up by an English grammar, and not taken from another row."""
