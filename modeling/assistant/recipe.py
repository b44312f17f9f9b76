"""The settings of an assistant's training."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt, model_validator

from manyturn.modeling.tracker.recipe import Share, TrackerRecipe


class AssistantRecipe(TrackerRecipe):
    """How much is simulated, and how far the tracker may move from the one that it starts as."""

    dataset: str | None = None
    """Not used: the dialogues are simulated from `schema`."""
    schema: str | None = None  # type: ignore[assignment]
    """The YAML file that describes your services and names their tables. `cambridge` is MultiWOZ's five domains."""
    train_file: str | None = None
    """Your own annotated dialogues, which are trained on beside the simulated ones."""
    eval_splits: list[str] = ["test"]
    """The splits of your own dialogues that are scored. Without `train_file` there are none."""
    simulated_turns: PositiveInt = 3500
    """How many turns to simulate. Long ones, and those of a large service, count for more, so this bounds the time."""
    own_repeats: PositiveInt = 3
    """How many times each dialogue of `train_file` is trained on."""
    frozen_layers: NonNegativeInt = 4
    """How many of the encoder's lowest layers do not learn. That saves time, and keeps what they know."""
    base_share: Share = 0.0
    """The saved weights are this share of those that training started from, and the rest of those that it ended on."""
    goals: NonNegativeInt = 100
    """How many simulated users try the finished assistant."""
    sentences: Literal["own", "validation"] = "own"
    """What those users speak with: the package's own sentences, or real ones from a corpus that is downloaded."""

    @model_validator(mode="after")
    def _is_made_from_a_schema(self) -> "AssistantRecipe":
        if not self.schema:
            raise ValueError("an assistant is made from a schema; name yours with schema=FILE")
        if self.dataset or self.mix_with or self.train_sample or self.leave_out:
            raise ValueError("an assistant learns from its schema and train_file; for a benchmark, train a tracker")
        if not self.train_file:
            self.eval_splits = []
        return self
