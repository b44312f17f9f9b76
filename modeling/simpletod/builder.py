"""Making SimpleTOD and its training examples."""

import dataclasses
from pathlib import Path

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.builder import DialogBuilder
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.hardware import best_device
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.stream_decoding import attention_window, can_stream
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.simpletod import language_model
from manyturn.modeling.simpletod.processing_simpletod import Format, SimpleTodProcessor
from manyturn.modeling.simpletod.recipe import SimpleTodRecipe
from manyturn.modeling.simpletod.tree_attention import TREE_ATTENTION
from manyturn.modeling.training.builder import TrainingData


class SimpleTodBuilder(DialogBuilder[SimpleTodRecipe]):
    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.backbone:
            checkpoint = language_model.pretrained_model(recipe.backbone, recipe.lora_rank)
        elif recipe.lora_rank:
            raise ManyturnError("lora_rank needs a pretrained backbone")
        else:
            sizes = (recipe.vocab_size, recipe.layers, recipe.hidden_size, recipe.max_tokens)
            texts = text.tokenizer_texts(rows, not recipe.writes_responses, self.corpus.database)
            checkpoint = language_model.new_model(texts, *sizes)
        return self._set_format(checkpoint, rows)

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        if self.recipe.lora_rank:
            raise ManyturnError("init_from trains the whole model; for an adapter, name the checkpoint as backbone=")
        return self._set_format(checkpoint, rows)

    def _set_format(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        model, config = checkpoint.model, checkpoint.model.config
        if not can_stream(model):
            raise ManyturnError(
                f"{config.model_type} is not a plain transformer with the library's attention interface"
            )
        if best_device().type == "cpu":
            model.set_attn_implementation(TREE_ATTENTION)
        actions = recipe.writes_responses and any(row["acts"] for row in rows)
        format = Format(
            recipe.mode,
            recipe.delex,
            recipe.database != "absent",
            actions,
            attention_window(config, recipe.max_tokens),
            recipe.offer_bonus,
        )
        config.update({"family": "simpletod", "simpletod": dataclasses.asdict(format)})
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = SimpleTodProcessor(checkpoint.model.config, checkpoint.tokenizer, self.corpus.database)
        return TrainingData(self.examples(rows, processor.pack), processor.collate, ordered=True)

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        language_model.save_model(checkpoint, folder, self.recipe.merge)
