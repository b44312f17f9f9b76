"""What making any of the three NLU models takes."""

import math
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from transformers import AutoConfig, AutoTokenizer

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.utterances.corpus import UtteranceCorpus
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.tokens import tokenize
from manyturn.nlu.ontology import Ontology

R = TypeVar("R", bound=UtteranceRecipe)
_MAX_TOKENS = 512


class UtteranceBuilder(Builder[R]):
    """Puts new heads on a Hub encoder."""

    corpus: UtteranceCorpus
    model_class: ClassVar[type[BackboneModel]]

    def build(self, rows: list[Row]) -> Checkpoint:
        return self.new_checkpoint(rows, self.corpus.ontology(rows))

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        config = checkpoint.model.config
        found = Ontology.from_rows(rows)
        new = sorted(found.intents.keys() - config.intents.keys())
        new += sorted(found.slots.keys() - config.slots.keys()) if self.recipe.finds_slots else []
        if new:
            raise ManyturnError(f"init_from: {self.recipe.init_from} has no label {new[0]!r}, and cannot gain one")
        return checkpoint

    def new_checkpoint(self, rows: list[Row], ontology: Ontology, **settings: Any) -> Checkpoint:
        recipe = self.recipe
        tokenizer = AutoTokenizer.from_pretrained(recipe.backbone)
        encoder = AutoConfig.from_pretrained(recipe.backbone).to_diff_dict()
        encoder |= {key: recipe.dropout for key, value in encoder.items() if "dropout" in key and type(value) is float}
        if tokenizer.pad_token_id is None:
            raise ManyturnError(f"{recipe.backbone} has no padding token; the backbone must be an encoder such as BERT")
        config = self.model_class.config_class(
            backbone=str(Path(recipe.backbone).resolve()) if Path(recipe.backbone).is_dir() else recipe.backbone,
            backbone_config=encoder,
            tuned_layers=recipe.tuned_layers,
            lora_rank=recipe.lora_rank,
            max_tokens=min(
                _MAX_TOKENS, tokenizer.model_max_length, encoder.get("max_position_embeddings", _MAX_TOKENS)
            ),
            threshold=recipe.threshold,
            intents=ontology.intents,
            slots=ontology.slots if recipe.finds_slots else {},
            **settings,
        )
        tokenize(tokenizer, [row["text"] for row in rows], config.max_tokens)
        return Checkpoint(self.model_class.from_backbone(config).eval(), tokenizer)

    def batch_plan(self, row_count: int) -> tuple[int, int]:
        """How many batches of what size to draw: `passes` over the rows, but at least `min_steps`."""
        given = self.recipe.training_arguments()
        size = given.get("per_device_train_batch_size", 8)
        steps = max(self.recipe.min_steps, math.ceil(self.recipe.passes * row_count / size))
        return given["max_steps"] if given.get("max_steps", 0) > 0 else steps, size

    def optimizer(self, model: Any, arguments: Any) -> Any:
        """New heads learn faster than the pretrained encoder."""
        recipe = self.recipe
        if arguments.bf16:
            model.keep_frozen_in_bf16()
        encoder_rate = recipe.lora_learning_rate if model.config.lora_rank else arguments.learning_rate
        groups = [{"params": [], "lr": recipe.head_learning_rate}, {"params": [], "lr": encoder_rate}]
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                groups[name.startswith("backbone.")]["params"].append(parameter)
        return torch.optim.AdamW(groups, weight_decay=arguments.weight_decay, fused=True)
