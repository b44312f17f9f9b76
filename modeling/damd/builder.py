"""Making DAMD and its training examples."""

import functools
import random
from pathlib import Path

from manyturn.errors import ManyturnError
from manyturn.modeling.damd.configuration_damd import DamdConfig
from manyturn.modeling.damd.modeling_damd import DamdModel
from manyturn.modeling.damd.processing_damd import DamdProcessor, EncodedTurn, collate, situation_size
from manyturn.modeling.damd.recipe import DamdRecipe
from manyturn.modeling.dialogs.builder import DialogBuilder
from manyturn.modeling.dialogs.kept_schema import kept_schema, schema_text
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.inference.backbone_files import in_half_precision
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import TrainingData
from manyturn.states import State


class DamdBuilder(DialogBuilder[DamdRecipe]):
    """Builds DAMD with a vocabulary of its own."""

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe, database = self.recipe, self.corpus.database
        tokenizer = self.new_tokenizer(rows, recipe.vocab_size, with_counts=False)
        self._drop_unlearnable_action(rows)
        config = DamdConfig(
            vocab_size=len(tokenizer),
            situation_size=situation_size(database.domains),
            schema=schema_text(database),
            **recipe.model_dump(include={"ablation", "embedding_size", "hidden_size", "dropout", "delex"}),
            **self.decoding_defaults,
        )
        return Checkpoint(DamdModel(config), tokenizer)

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """The services are built into the weights, so they must stay; their slots may change."""
        recipe, config, database = self.recipe, checkpoint.model.config, self.corpus.database
        services = list(kept_schema(config).services)
        if services != list(database.schema.services):
            raise ManyturnError(f"init_from: {recipe.init_from} is bound to its services: {', '.join(services)}")
        if config.ablation != "none":
            self._drop_unlearnable_action(rows)
        if config.ablation != recipe.ablation:
            raise ManyturnError(f"init_from: {recipe.init_from} needs ablation={config.ablation}")
        config.update({"schema": schema_text(database), "delex": recipe.delex, **self.decoding_defaults})
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        encode = functools.partial(_encode, self.processor(checkpoint))
        return TrainingData(self.examples(rows, encode), collate, ordered=True)

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        # On a GPU a GRU's weights are views of one buffer, which safetensors does not store.
        weights = {name: tensor.cpu().clone() for name, tensor in checkpoint.model.state_dict().items()}
        checkpoint.model.save_pretrained(
            folder, state_dict=in_half_precision(weights) if self.recipe.save_half else weights
        )
        self.processor(checkpoint).save_pretrained(folder)

    def _drop_unlearnable_action(self, rows: list[Row]) -> None:
        """An action decoder with no acts to learn would feed the response decoder noise. The recipe records this."""
        if self.recipe.ablation == "none" and not any(row["acts"] for row in rows):
            self.recipe.ablation = "no_action"


def _encode(processor: DamdProcessor, row: DialogRow, searched: list[State], _: random.Random) -> list[EncodedTurn]:
    return processor.encode_dialog(row, searched)
