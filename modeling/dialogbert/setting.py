"""The options of decoding, which the recipe and the pipeline share."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from manyturn.modeling.inference.settings import Settings


class Setting(Settings):
    """Sampling is the default because the likeliest reply is much the same for every context."""

    decoding: Literal["sample", "greedy", "beam"] = "sample"
    temperature: PositiveFloat = 0.7
    top_k: PositiveInt = 40
    top_p: float = Field(0.9, gt=0, le=1)
    num_beams: int = Field(4, ge=2, le=64)
    no_repeat_ngram_size: NonNegativeInt = 3
    max_new_tokens: PositiveInt = 40
    seed: int = 0

    def describe(self) -> str:
        sampling = f"sample(t={self.temperature},k={self.top_k},p={self.top_p},seed={self.seed})"
        decoding = {"sample": sampling, "greedy": "greedy", "beam": f"beam({self.num_beams})"}[self.decoding]
        return f"{decoding}|no_repeat:{self.no_repeat_ngram_size}|max_new_tokens:{self.max_new_tokens}"
