"""Making a tracker, and what it is trained on."""

import random
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, TrainingArguments

from manyturn.modeling.dialogs.kept_schema import has_own_schema, save_tables, schema_text
from manyturn.modeling.inference.batching import in_length_groups, shuffled_passes
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.hardware import best_device
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.tracker.annotation import Dialog, annotated_dialog
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.corpus import TrackerCorpus
from manyturn.modeling.tracker.modeling_tracker import TrackerModel
from manyturn.modeling.tracker.recipe import TrackerRecipe
from manyturn.modeling.tracker.variation import Rates, Source, VariedBatchMaker
from manyturn.modeling.tracker.words import ExchangeReader
from manyturn.modeling.training.builder import Builder, TrainingData
from manyturn.modeling.training.muon import MuonWithAdamW

_BATCHES_IN_A_POOL = 64


class TrackerBuilder(Builder[TrackerRecipe]):
    """Puts the tracker's layers on a Hub encoder."""

    corpus: TrackerCorpus

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        sizes = recipe.model_dump(include={"lora_rank", "tuned_layers", "width"})
        config = TrackerConfig.for_backbone(recipe.backbone, recipe.dropout, head_dropout=recipe.dropout, **sizes)
        return self.adapt(
            Checkpoint(TrackerModel.from_backbone(config), AutoTokenizer.from_pretrained(recipe.backbone)), rows
        )

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        checkpoint.model.config.head_dropout = self.recipe.dropout
        for module in checkpoint.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = self.recipe.dropout
        checkpoint.model.config.schema = schema_text(self.corpus.database) if self.recipe.keeps_schema else None
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        recipe, config = self.recipe, checkpoint.model.config
        mixed_in = zip(self.corpus.mixed_in.values(), self.corpus.also_trained_on)
        sources = [_source(self.corpus, rows), *(_source(corpus, split.rows) for corpus, split in mixed_in)]
        rates = Rates(**recipe.model_dump(include={field.name for field in fields(Rates)}))
        reader = ExchangeReader(checkpoint.tokenizer.backend_tokenizer, config.max_tokens)
        maker = VariedBatchMaker(config, reader, sources, rates)
        passes = [recipe.passes * share for share in (1, *recipe.mix_with.values())]
        order = self._in_batches(_interleaved(sources, passes, recipe.seed), maker.dialogs)
        seeds = random.Random(recipe.seed)
        return TrainingData([(seeds.getrandbits(48), number) for number in order], maker, ordered=True)

    def optimizer(self, model: Any, arguments: TrainingArguments) -> torch.optim.Optimizer | None:
        if arguments.bf16:
            model.keep_frozen_in_bf16()
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        checkpoint.model.save_pretrained(folder, half=True, eight_bits=self.recipe.eight_bits)
        checkpoint.tokenizer.save_pretrained(folder)
        if self.recipe.keeps_schema and has_own_schema(checkpoint.model.config):
            save_tables(self.corpus.schema, folder)

    def _in_batches(self, order: list[int], dialogs: list[Dialog]) -> list[int]:
        """On a CPU, descriptions are much of the work, so a batch is given dialogues with the same services."""
        if best_device().type != "cpu":
            return order
        kinds: list[Any] = [(dialog.services, len(dialog.turns)) for dialog in dialogs]
        batch_size = self.recipe.training_arguments().get("per_device_train_batch_size", 8)
        return in_length_groups(order, lambda number: kinds[number], batch_size, self.recipe.seed, _BATCHES_IN_A_POOL)


def _source(corpus: TrackerCorpus, rows: list[Row]) -> Source:
    schema, *reworded = corpus.schemas_of(rows[0])
    wordings = zip(*(one.services.values() for one in (schema, *reworded)))
    rewordings = {original.name: others for original, *others in wordings}
    return Source([annotated_dialog(row, schema) for row in rows], schema.services, rewordings)


def _interleaved(sources: list[Source], passes: list[float], seed: int) -> list[int]:
    """The numbers of dialogues in training order, with each source spread evenly through it."""
    placed, first = [], 0
    for source, own_passes in zip(sources, passes):
        order = shuffled_passes(list(range(first, first + len(source.dialogs))), own_passes, seed)
        placed += [(place / len(order), number) for place, number in enumerate(order)]
        first += len(source.dialogs)
    return [number for _, number in sorted(placed)]
