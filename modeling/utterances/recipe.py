"""The settings that all three NLU models have."""

from typing import ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from manyturn.errors import ManyturnError
from manyturn.modeling.training.recipe import Recipe


class UtteranceRecipe(Recipe):
    """What the recipes of all three NLU models have."""

    finds_slots: ClassVar[bool] = True

    domain: str = "banking"
    regime: str = "low"
    fold: Literal["all"] | NonNegativeInt | list[NonNegativeInt] = 0
    ontology: str | None = None
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    tuned_layers: PositiveInt | None = None
    lora_rank: NonNegativeInt = 0
    lora_learning_rate: PositiveFloat = 2e-3
    head_learning_rate: PositiveFloat = 2e-3
    dropout: float = Field(0.0, ge=0, lt=1)
    threshold: float = Field(0.5, gt=0, lt=1)
    min_steps: PositiveInt = 300
    passes: float = Field(10, gt=0)

    @model_validator(mode="after")
    def _one_source(self) -> "UtteranceRecipe":
        if not self.train_file and self.dataset is None:
            raise ValueError("name your labelled utterances with train_file=FILE")
        if self.train_file and self.data_dir:
            raise ValueError("data_dir chooses a benchmark's files, and does not go with train_file")
        if self.ontology and not self.train_file:
            raise ValueError("ontology goes with train_file")
        self.domain, self.config = self.config or self.domain, None
        return self

    def parts(self) -> dict[str, Recipe]:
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
