"""Making SimpleTOD and its training examples."""

import dataclasses
import functools
import random
from pathlib import Path

from manyturn.modeling.dialogs.builder import DialogBuilder
from manyturn.modeling.dialogs.kept_schema import schema_text
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.hardware import best_device
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.stream_decoding import attention_window
from manyturn.modeling.simpletod import language_model
from manyturn.modeling.simpletod.packing import Packed, collate
from manyturn.modeling.simpletod.processing_simpletod import Format, SimpleTodProcessor
from manyturn.modeling.simpletod.recipe import SimpleTodRecipe
from manyturn.modeling.simpletod.tree_attention import TREE_ATTENTION
from manyturn.modeling.training.builder import TrainingData
from manyturn.states import State


class SimpleTodBuilder(DialogBuilder[SimpleTodRecipe]):
    """Builds a plain causal language model, whose config also says how it reads and writes a turn."""

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.backbone:
            checkpoint = language_model.pretrained_model(recipe.backbone, recipe.lora_rank)
        else:
            tokenizer = self.new_tokenizer(rows, recipe.vocab_size, with_counts=True)
            checkpoint = language_model.new_model(
                tokenizer, recipe.layers, recipe.hidden_size, recipe.max_tokens, recipe.attention_dropout
            )
        return self.adapt(checkpoint, rows)

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """A language model can learn any schema and format, so it takes on the recipe's."""
        recipe, config = self.recipe, checkpoint.model.config
        format = Format(
            mode=recipe.mode,
            delex=recipe.delex,
            database=recipe.database != "absent",
            actions=recipe.writes_responses and any(row["acts"] for row in rows),
            max_tokens=attention_window(config, recipe.max_tokens),
            **self.decoding_defaults,
        )
        schema = schema_text(self.corpus.database)
        config.update({"family": "simpletod", "simpletod": dataclasses.asdict(format), "schema": schema})
        checkpoint.model.set_attn_implementation(TREE_ATTENTION)
        language_model.suit_plain_generation(checkpoint)
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        encode = functools.partial(_pack, self.processor(checkpoint), self.recipe.response_share)
        examples = self.examples(rows, encode, group_by_length=True)
        on_accelerator = best_device().type != "cpu"
        return TrainingData(examples, functools.partial(collate, compact_mask=on_accelerator), ordered=True)

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        language_model.save_model(checkpoint.model, folder, self.recipe.merge, self.recipe.save_half)
        self.processor(checkpoint).save_pretrained(folder)


def _pack(
    processor: SimpleTodProcessor, response_share: float, row: DialogRow, searched: list[State], rng: random.Random
) -> list[Packed]:
    unworded = {turn for turn in range(len(searched)) if rng.random() >= response_share}
    return processor.pack(row, searched, unworded)
