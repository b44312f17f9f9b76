"""The settings that all three NLU models have."""

from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from manyturn.errors import ManyturnError
from manyturn.modeling.training.recipe import Recipe
from manyturn.nlu.dataset_records import HUB_PREFIX, is_dataset
from manyturn.nlu.label_rules import OUT_OF_SCOPE


class UtteranceRecipe(Recipe):
    """What the recipes of all three NLU models have."""

    finds_slots: ClassVar[bool] = True

    domain: str = "banking"
    """The part of NLU++: `banking`, `hotels`, `all`, or `banking-hotels` and `hotels-banking` across domains."""
    regime: str = "low"
    """How much of NLU++ is trained on: a twentieth (`low`), a tenth (`mid`) or nine tenths (`large`)."""
    fold: Literal["all"] | NonNegativeInt | list[NonNegativeInt] = 0
    """Which fold of NLU++. A list, or `all`, trains each and reports the mean and the spread."""
    text_column: str | None = None
    """The heading of the utterances in your files, if it is not `text`, `utterance` or `sentence`."""
    intent_column: str | None = None
    """The heading of their intents, if it is not `intent`, `label` or `category`; `-` for none."""
    slot_column: str | None = None
    """The heading of their listed slots, if it is not `slots`, `entities` or `spans`; `-` for none."""
    id_column: str | None = None
    """The heading of their ids, if it is not `id`; `-` for none."""
    ontology: str | None = None
    """A JSON file with descriptions of your intents and the types of your slots."""
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder to start from: a Hub id or a folder."""
    tuned_layers: PositiveInt | None = None
    """How many of the encoder's top layers learn; `null` for all. The embeddings never do."""
    lora_rank: NonNegativeInt = 0
    """0 tunes those layers in full. Otherwise they learn through LoRA, and the checkpoint is a small adapter."""
    lora_learning_rate: PositiveFloat = 2e-3
    """The learning rate of the LoRA matrices. Fully tuned layers take `learning_rate`."""
    head_learning_rate: PositiveFloat = 2e-3
    """The learning rate of what is put on top of the encoder."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """Replaces each of the encoder's dropout rates."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The score from which an intent is predicted. A single-intent `nlu` model sets its own, and others take 0.5."""
    single_intent: bool | None = None
    """Whether the model gives at most one intent. By default it does if no row of `train_file` has two."""
    out_of_scope: list[str] = list(OUT_OF_SCOPE)
    """The labels that a single-intent model learns and scores as no intent. With `[]` they are ordinary intents."""
    cross_validate: int | None = Field(None, ge=2)
    """Also train this many models, to score every row of `train_file` and list those that look mislabelled."""
    min_steps: PositiveInt = 300
    """The fewest steps to train for, however few the rows."""
    passes: float = Field(10, gt=0)
    """How many examples are drawn for each training row."""

    @model_validator(mode="before")
    @classmethod
    def _name_own_data(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """A recipe's file may list several files, and a Hub dataset is the user's own data like any other."""
        listed = [key for key in ("train_file", "eval_file") if isinstance(settings.get(key), list)]
        settings = settings | {key: ",".join(map(str, settings[key])) for key in listed}
        dataset, config = str(settings.get("dataset")), settings.get("config")
        if "/" in dataset and not settings.get("train_file"):
            name = dataset if is_dataset(dataset) else HUB_PREFIX + dataset
            return settings | {"train_file": f"{name}:{config}" if config else name}
        return settings

    @model_validator(mode="after")
    def _one_source(self) -> "UtteranceRecipe":
        if not self.train_file and self.dataset is None:
            raise ValueError("name your labelled utterances with train_file=FILE")
        if self.train_file and self.data_dir:
            raise ValueError("data_dir chooses a benchmark's files, and does not go with train_file")
        if self.ontology and not self.train_file:
            raise ValueError("ontology goes with train_file")
        if self.cross_validate and not self.train_file:
            raise ValueError("cross_validate goes with train_file; for NLU++, give fold=all")
        self.domain, self.config = self.config or self.domain, None
        return self

    def parts(self) -> dict[str, Recipe]:
        """A recipe for each fold or seed, by the name of its folder, if the run covers several."""
        if self.dataset is None or isinstance(self.fold, int):
            return super().parts()
        if self.seeds:
            raise ManyturnError("a run may cover several folds or several seeds, but not both")
        from manyturn.loaders.nlupp.nlupp import fold_count

        folds = self.fold if isinstance(self.fold, list) else range(fold_count(self.domain, self.regime))
        return {f"fold-{fold}": self.model_copy(update={"fold": fold}) for fold in folds}

    def dataset_config(self) -> str:
        return self.domain

    def dataset_options(self) -> dict[str, object]:
        return {**super().dataset_options(), "regime": self.regime, "fold": self.fold}
