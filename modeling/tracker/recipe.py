"""The settings of the tracker."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from manyturn.modeling.dialogs.recipe import StateRecipe

Share = Annotated[float, Field(ge=0, le=1)]


class TrackerRecipe(StateRecipe):
    """The tracker's size, and how its training data is varied. The batch size counts dialogues."""

    mix_with: dict[Literal["sgd", "multiwoz"], PositiveFloat] = {}
    """Other benchmarks to train on too, each with its passes for one over the main data, such as `{sgd: 0.5}`."""
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder: a Hub id or a folder."""
    lora_rank: NonNegativeInt = 64
    """The rank of the encoder's LoRA adapter. At 0 its layers are tuned in full, and the whole encoder is saved."""
    tuned_layers: PositiveInt | None = None
    """How many of the encoder's top layers learn; by default all."""
    width: int = Field(256, gt=0, multiple_of=8)
    """The size of the layers on top of the encoder."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The dropout in the encoder and in those layers."""
    passes: PositiveFloat = 1
    """How many times each dialogue is trained on."""
    muon: bool = False
    """Optimise the matrices with Muon."""
    eight_bits: bool = False
    """Store an adapter's matrices in eight bits, not sixteen, which halves the checkpoint."""
    value_swaps: Share = 0.3
    """The chance that a name or count is replaced throughout a dialogue, or a clock time put as people say it."""
    bare_answers: Share = 0.15
    """The chance that an answer to the system's question is cut down to its values."""
    changes_of_mind: Share = 0.15
    """The chance that a dialogue ends early, with the user taking back a value."""
    state_mistakes: Share = 0.04
    """The chance that a value of the previous state is missing or misplaced, for the tracker to put right."""
    word_scrambles: Share = 0.1
    """The chance that a word which names a slot is replaced by a random one, in the schema and the dialogue alike."""

    @property
    def keeps_schema(self) -> bool:
        """Whether the checkpoint has a schema of its own. Each split of Schema-Guided Dialogue brings new services."""
        return self.dataset != "sgd"

    def example_options(self) -> dict[str, object]:
        slots = {"area": "part of town", "price": {"description": "price range", "values": ["cheap", "expensive"]}}
        schema = {"restaurants": {"description": "Find a restaurant", "slots": slots}}
        return {} if self.keeps_schema else {"schema": schema}
