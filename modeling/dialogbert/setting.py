"""The options of decoding, which the recipe and the pipeline share."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from manyturn.modeling.inference.settings import Settings


class Setting(Settings):
    """How replies are written."""

    decoding: Literal["sample", "greedy", "beam"] = "sample"
    """Sampling is the default because the likeliest reply is much the same for every context."""
    temperature: PositiveFloat = 0.7
    """In sampling, lower values favour the likelier tokens further."""
    top_k: PositiveInt = 40
    """Sample from only this many of the likeliest tokens."""
    top_p: float = Field(0.9, gt=0, le=1)
    """Of those, sample from the fewest whose chances add up to this."""
    num_beams: int = Field(4, ge=2, le=64)
    """The number of beams, when `decoding` is `beam`."""
    no_repeat_ngram_size: NonNegativeInt = 3
    """No run of this many tokens occurs twice in a reply; 0 allows any."""
    max_new_tokens: PositiveInt = 40
    """The longest reply that is written, up to 128 tokens."""
    seed: int = 0
    """Seeds sampling and, in a recipe, training. A sampled reply depends on this and its context alone."""

    def describe(self) -> str:
        """The options that bear on the replies, in the short form that is recorded beside scores."""
        if self.decoding == "sample":
            decoding = f"sample(t={self.temperature},k={self.top_k},p={self.top_p},seed={self.seed})"
        elif self.decoding == "beam":
            decoding = f"beam({self.num_beams})"
        else:
            decoding = "greedy"
        return f"{decoding}|no_repeat:{self.no_repeat_ngram_size}|max_new_tokens:{self.max_new_tokens}"
