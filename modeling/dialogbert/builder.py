"""Making DialogBERT and its training examples."""

import sys
from pathlib import Path

import torch
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments

from manyturn.modeling.chats.rows import plain_spacing
from manyturn.modeling.dialogbert import backbone
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.modeling_dialogbert import DialogBertModel
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor
from manyturn.modeling.dialogbert.recipe import DialogBertRecipe
from manyturn.modeling.dialogbert.tokenization_dialogbert import train_tokenizer
from manyturn.modeling.inference.backbone_files import in_half_precision
from manyturn.modeling.inference.batching import shuffled_passes
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder, TrainingData
from manyturn.modeling.training.muon import MuonWithAdamW

# The recipe's settings that go into the config. A checkpoint that training starts from keeps its own sizes.
_SIZES = {
    "hidden_size",
    "num_attention_heads",
    "utterance_layers",
    "context_layers",
    "max_utterances",
    "max_utterance_tokens",
}
_TRAINING_SETTINGS = {"dropout", "regression_weight", "ranking_weight"}

_DIALOGS_CHECKED = 2000
_SHARE_WORTH_SAYING = 0.01


class DialogBertBuilder(Builder[DialogBertRecipe]):
    """Makes DialogBERT from nothing, from a Hub BERT or from a checkpoint."""

    def build(self, rows: list[Row]) -> Checkpoint:
        """A new model, whose vocabulary is the backbone's or is learnt from `rows`."""
        recipe = self.recipe
        settings = recipe.model_dump(include=_SIZES | _TRAINING_SETTINGS)
        if recipe.backbone:
            deepest_stack = max(recipe.utterance_layers, recipe.context_layers, recipe.decoder_layers)
            settings.update(backbone.backbone_sizes(recipe.backbone, deepest_stack))
            tokenizer = AutoTokenizer.from_pretrained(recipe.backbone)
        else:
            dialogs = (list(map(plain_spacing, row["utterances"])) for row in rows)
            tokenizer = train_tokenizer(dialogs, recipe.vocab_size, by_morpheme=recipe.tokenizer == "morpheme")
            settings["vocab_size"] = len(tokenizer)
        config = DialogBertConfig(
            **settings,
            num_hidden_layers=recipe.decoder_layers,
            pad_token_id=tokenizer.pad_token_id,
            decoder_start_token_id=tokenizer.cls_token_id,
            eos_token_id=tokenizer.sep_token_id,
            mask_token_id=tokenizer.mask_token_id,
        )
        model = DialogBertModel(config)
        if recipe.backbone:
            backbone.load_backbone(model, recipe.backbone)
        return _paired(model, tokenizer)

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """The checkpoint's weights under this recipe's dropout and objectives. A head that it lacks starts anew."""
        config = checkpoint.model.config
        config.update(self.recipe.model_dump(include=_TRAINING_SETTINGS))  # also those that it leaves at their defaults
        model = DialogBertModel(config)
        model.load_state_dict(checkpoint.model.state_dict(), strict=False)
        return _paired(model, checkpoint.tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        """The dialogues, shuffled once for each pass. Says what of them the model cannot learn."""
        processor = DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)
        order = shuffled_passes(rows, self.recipe.passes, self.recipe.seed)
        for problem in _beyond_the_model(processor, order[:_DIALOGS_CHECKED]):
            print(problem, file=sys.stderr)
        return TrainingData(order, processor, ordered=True)

    def optimizer(self, model: PreTrainedModel, arguments: TrainingArguments) -> torch.optim.Optimizer | None:
        """Muon, if the recipe asks for it."""
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Write the model and its tokenizer into `folder`."""
        weights = checkpoint.model.state_dict()
        if self.recipe.save_half:
            weights = in_half_precision(weights)
        checkpoint.model.save_pretrained(folder, state_dict=weights)
        checkpoint.tokenizer.save_pretrained(folder)


def _paired(model: DialogBertModel, tokenizer: PreTrainedTokenizerBase) -> Checkpoint:
    # `Trainer` may copy the tokenizer's end token into the config, even when it has none.
    tokenizer.eos_token = tokenizer.sep_token
    return Checkpoint(model, tokenizer)


def _beyond_the_model(processor: DialogBertProcessor, rows: list[Row]) -> list[str]:
    """A sentence for each way in which the tokens of these dialogues fall short of their text."""
    replies = processor.tokenize([text for row in rows for text in row["utterances"][1:]])
    limit, problems = processor.config.max_reply_tokens, []
    unknown = sum(reply.count(processor.tokenizer.unk_token_id) for reply in replies)
    if (share := unknown / max(sum(map(len, replies)), 1)) >= _SHARE_WORTH_SAYING:
        problems.append(f"{share:.0%} of the replies' tokens are unknown to the vocabulary, and cannot be learnt")
    too_long = sum(len(reply) >= limit for reply in replies)
    if (share := too_long / max(len(replies), 1)) >= _SHARE_WORTH_SAYING:
        problems.append(f"{share:.0%} of the replies are too long, and only their first {limit} tokens are learnt")
    return problems
