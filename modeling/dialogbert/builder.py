"""Making DialogBERT and its training examples."""

from typing import Any

from transformers import AutoTokenizer

from manyturn.modeling.dialogbert import backbone
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.modeling_dialogbert import DialogBertModel
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor
from manyturn.modeling.dialogbert.recipe import DialogBertRecipe
from manyturn.modeling.dialogbert.tokenization_dialogbert import train_tokenizer
from manyturn.modeling.inference.batching import shuffled_passes
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder, TrainingData
from manyturn.modeling.training.muon import MuonWithAdamW

_MODEL_SETTINGS = {
    *("hidden_size", "num_attention_heads", "utterance_layers", "context_layers", "dropout"),
    *("max_utterances", "max_utterance_tokens", "regression_weight", "ranking_weight"),
}


class DialogBertBuilder(Builder[DialogBertRecipe]):
    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.backbone:
            depth = max(recipe.utterance_layers, recipe.context_layers, recipe.decoder_layers)
            sizes, tokenizer = (
                backbone.backbone_sizes(recipe.backbone, depth),
                AutoTokenizer.from_pretrained(recipe.backbone),
            )
        else:
            texts = (text for row in rows for text in row["utterances"])
            tokenizer = train_tokenizer(texts, recipe.vocab_size, recipe.tokenizer == "morpheme")
            sizes = {"vocab_size": len(tokenizer)}
        config = DialogBertConfig(
            **recipe.model_dump(include=_MODEL_SETTINGS) | sizes,
            num_hidden_layers=recipe.decoder_layers,
            pad_token_id=tokenizer.pad_token_id,
            decoder_start_token_id=tokenizer.cls_token_id,
            eos_token_id=tokenizer.sep_token_id,
            mask_token_id=tokenizer.mask_token_id,
        )
        model = DialogBertModel(config)
        if recipe.backbone:
            backbone.load_backbone(model, recipe.backbone)
        return Checkpoint(model, tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)
        order = shuffled_passes(rows, self.recipe.passes, self.recipe.seed)
        return TrainingData(order, processor, ordered=True)

    def optimizer(self, model: Any, arguments: Any) -> Any:
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None
