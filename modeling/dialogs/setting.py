"""The ways of decoding that SimpleTOD and DAMD share."""

from pydantic import Field

from manyturn.modeling.inference.settings import Settings

SAVED_DEFAULTS = ("grounded", "consensus", "offer_bonus")  # a checkpoint keeps these as its pipeline's defaults


class DialogSetting(Settings):
    """How to decode. By default nothing that is annotated for a turn helps to predict it."""

    oracle_belief: bool = False
    """Supply each turn's gold state in place of the model's."""
    grounded: bool = False
    """Keep the state to listed values and the dialogue's own words: mend or drop a value that nobody said."""
    consensus: int = Field(0, ge=0, le=200)
    """Draw this many actions, and take the one whose acts agree best with the others'. 0 takes the greedy one."""
    offer_bonus: float = Field(0, ge=0, le=20)
    """Add this to the logits of the acts that name a row. It exploits what inform and success reward."""
    seed: int = 0
    """Seeds the weights, the order of the examples, the hold-out and any sampling."""

    @property
    def needs_gold(self) -> bool:
        """Whether some annotation of the turn being predicted is read."""
        return self.oracle_belief
