"""How SimpleTOD decodes."""

from typing import Literal

from pydantic import Field, PositiveFloat

from manyturn.modeling.dialogs.setting import DialogSetting


class Setting(DialogSetting):
    """The options of the pipeline, and of scoring."""

    database: Literal["dynamic", "oracle", "absent"] = "dynamic"
    """Query with the generated state or the gold one. `absent` leaves the segment out, in training too."""
    oracle_action: bool = False
    """Supply each turn's gold action in place of the model's."""
    decoding: Literal["greedy", "nucleus"] = "greedy"
    """For the action and the response. The belief is always greedy."""
    top_p: float = Field(0.9, gt=0, le=1)
    """The share of the probability that nucleus sampling draws from."""
    temperature: PositiveFloat = 1.0
    """Divides the logits in nucleus sampling."""

    @property
    def needs_gold(self) -> bool:
        return self.database == "oracle" or self.oracle_belief or self.oracle_action
