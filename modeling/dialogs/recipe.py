"""The settings of the models that track a dialogue's state, and of those that also act and reply."""

import warnings
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, model_validator

from manyturn.loaders.samples import Sampling
from manyturn.modeling.dialogs.setting import DialogSetting
from manyturn.modeling.training.recipe import Recipe

# The setting `schema` takes the name of a deprecated method of pydantic's.
warnings.filterwarnings("ignore", 'Field name "schema" in ".*Recipe" shadows an attribute')


class StateRecipe(Recipe):
    """Says which annotated dialogues a model learns from: a benchmark's, or a user's own under their schema."""

    dataset: str | None = "multiwoz"
    """The benchmark to train and score on."""
    schema: str | None = None  # type: ignore[assignment]
    """The YAML or JSON file with the services and slots of your own dialogues. Without it they are MultiWOZ's."""
    db_dir: str | None = None
    """A folder that holds MultiWOZ's database, in place of a download."""
    held_out: NonNegativeInt | None = 200
    """Train on MultiWOZ's validation split too, less this many dialogues, which stay `validation`. null: on none."""
    train_sample: int | float | None = None
    """Train on only this many of the benchmark's training dialogues, or this share of them, drawn with `seed`."""
    leave_out: str | None = None
    """Train on none of the benchmark's dialogues that have this domain, and test on those that do."""

    @property
    def sampling(self) -> Sampling:
        """Which of the benchmark's dialogues are kept."""
        return Sampling(self.train_sample, self.seed, self.leave_out)

    @model_validator(mode="after")
    def _samples_a_benchmark(self) -> "StateRecipe":
        self.sampling.check_sampling()
        if self.train_file and (self.train_sample or self.leave_out):
            raise ValueError("train_sample and leave_out apply to a benchmark, not to train_file")
        return self

    @model_validator(mode="after")
    def _schema_has_dialogs(self) -> "StateRecipe":
        if self.schema and self.dataset == "multiwoz" and not self.data_dir:
            raise ValueError("schema describes your own dialogues; name them with train_file=FILE")
        return self

    def dataset_options(self) -> dict[str, Any]:
        own = {"db_dir": self.db_dir} if self.dataset == "multiwoz" else {}
        return super().dataset_options() | own


class DialogRecipe(DialogSetting, StateRecipe):
    """What SimpleTOD's and DAMD's recipes share."""

    model_config = ConfigDict(extra="allow")

    delex: Literal["adaptive", "classical"] = "adaptive"
    """Placeholders in responses: `adaptive` shares them across services, and `classical` names the service."""
    label_missing_acts: bool = True
    """If most of a benchmark's training dialogues lack acts, label them with a tagger trained on validation ones."""
    passes: PositiveFloat = 5
    """How many times each dialogue is trained on. Left unset, it rises for a small `train_file`, up to 100."""
    value_swaps: float = Field(0.5, ge=0, le=1)
    """The chance that a value is swapped for another throughout a training dialogue, which teaches copying."""
    other_actions: NonNegativeInt = 0
    """Multi-action augmentation: how many other valid actions each turn also trains on in each pass."""
    muon: bool = False
    """Optimise the matrices with Muon, and the rest with AdamW."""
    adamw_factor: PositiveFloat = 1
    """With `muon`, the embeddings and the other parts that AdamW trains learn this many times as fast."""
    save_half: bool = False
    """Save the weights in half precision. They are scored, and run, as saved but in full precision."""

    def dataset_options(self) -> dict[str, Any]:
        return {**super().dataset_options(), "delex": self.delex}

    @property
    def writes_responses(self) -> bool:
        """Whether the model acts and replies, and does not only track the state."""
        return True

    def describe_decoding(self) -> list[str]:
        """What the results must say about how the predictions were made."""
        methods = ["grounded"] if self.grounded else []
        methods += [f"consensus:{self.consensus}"] if self.consensus else []
        methods += [f"seed:{self.seed}"] if self.consensus or self.draws_samples else []
        return [*methods, f"offer_bonus:{self.offer_bonus:g}"]

    @property
    def draws_samples(self) -> bool:
        """Whether the family's `decoding` is random."""
        return False
