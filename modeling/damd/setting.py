"""How DAMD decodes."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from manyturn.modeling.dialogs.setting import DialogSetting


class Setting(DialogSetting):
    """The options of the pipeline, and of scoring. The belief and each action's response are always greedy."""

    num_actions: int = Field(1, ge=1, le=50)
    """Above 1, each turn also has `alternatives`: distinct actions, each with its response. The first is scored."""
    decoding: Literal["beam", "top_k", "nucleus"] = "beam"
    """How actions are found. A beam of one action is greedy."""
    diversity_penalty: NonNegativeFloat = 0.2
    """In a beam, the nth best continuation of an action loses n times this."""
    top_k: PositiveInt = 5
    """How many tokens `decoding=top_k` draws from."""
    top_p: float = Field(0.9, gt=0, le=1)
    """The share of the probability that `decoding=nucleus` draws from."""
