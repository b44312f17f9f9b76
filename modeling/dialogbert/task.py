"""How DialogBERT is trained, scored and talked to."""

import functools
import itertools
import math
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from transformers import AutoTokenizer

from manyturn.errors import ManyturnError, unknown
from manyturn.metrics.response_quality.scoring import ResponseQualityScorer
from manyturn.modeling.chats import rows as open_domain
from manyturn.modeling.dialogbert import backbone
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.decoding import Setting, write_replies
from manyturn.modeling.dialogbert.modeling_dialogbert import DialogBertModel
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor, Example
from manyturn.modeling.dialogbert.tokenization_dialogbert import train_tokenizer
from manyturn.modeling.inference.batching import LazyExamples, map_batches, shuffled_passes, to_device
from manyturn.modeling.inference.messages import spoken_turns
from manyturn.modeling.training.muon import MuonWithAdamW
from manyturn.modeling.training.recipe import Recipe, validated
from manyturn.modeling.training.task import Checkpoint, Row, Split, Task, TrainingData

_EXAMPLES_AT_ONCE = 256
_MODEL_SETTINGS = {
    *("hidden_size", "num_attention_heads", "utterance_layers", "context_layers", "dropout"),
    *("max_utterances", "max_utterance_tokens", "regression_weight", "ranking_weight"),
}


class DialogBertRecipe(Setting, Recipe):
    model_config = ConfigDict(extra="allow")

    dataset: str | None = "dailydialog"
    train_file: str | None = None
    eval_file: str | None = None
    backbone: str | None = None
    tokenizer: Literal["subword", "morpheme"] = "subword"
    vocab_size: int = Field(4096, ge=600)
    hidden_size: PositiveInt = 256
    num_attention_heads: PositiveInt = 2
    utterance_layers: PositiveInt = 6
    context_layers: PositiveInt = 3
    decoder_layers: PositiveInt = 3
    dropout: float = Field(0.0, ge=0, lt=1)
    max_utterances: PositiveInt = 7
    max_utterance_tokens: int = Field(30, ge=1, le=500)
    regression_weight: NonNegativeFloat = 1.0
    ranking_weight: NonNegativeFloat = 1.0
    passes: PositiveFloat = 1
    muon: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> "DialogBertRecipe":
        if self.eval_file and not self.train_file:
            raise ValueError("eval_file goes with train_file")
        if self.backbone and self.tokenizer != "subword":
            raise ValueError("a backbone brings its own tokenizer")
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size must be a multiple of num_attention_heads")
        self.dataset = None if self.train_file else self.dataset
        return self

    def dataset_config(self) -> str | None:
        return self.config or ("no_leak" if self.dataset == "dailydialog" else None)


class DialogBertTask(Task[DialogBertRecipe]):
    """DialogBERT (Gu, Yoo and Ha, 2021): a hierarchical encoder-decoder for open-domain replies.

    One BERT turns each utterance into a vector, a second reads those vectors, and a decoder writes the reply.
    """

    recipe_class = DialogBertRecipe
    pipeline = "dialog-response"
    datasets = ("dailydialog", "korean_chatbot", "aihub_emotion", "aihub_sns", "multiwoz")
    example_input = [{"role": "user", "content": "How was your weekend?"}]
    limits = (
        "It is a research baseline that makes small talk in the style of its training data. It knows no facts, its "
        "replies are often incoherent, and nothing filters them. It reads only the start of a long utterance."
    )

    @functools.cached_property
    def _own_splits(self) -> dict[str, list[Row]]:
        return open_domain.own_splits(str(self.recipe.train_file), self.recipe.eval_file, self.recipe.seed)

    def load_split(self, split: str) -> Split:
        recipe = self.recipe
        if recipe.train_file and split not in self._own_splits:
            raise unknown("split", split, self._own_splits)
        if recipe.train_file:
            file = recipe.eval_file if split == "test" and recipe.eval_file else recipe.train_file
            loaded = Split(self._own_splits[split], Path(file).name)
        else:
            loaded = super().load_split(split)
        rows = [row for row in map(open_domain.text_only, loaded.rows) if len(row["utterances"]) > 1]
        return Split(rows if split == "train" else open_domain.with_strangers(rows), loaded.source, loaded.license)

    def read_references(self, path: str | Path) -> list[Row]:
        return open_domain.with_strangers(open_domain.read_dialogs(path))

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
        examples = LazyExamples(order, lambda row, _: processor.encode(row["utterances"]))
        return TrainingData(examples, processor.collate, ordered=True)

    def optimizer(self, model: Any, arguments: Any) -> Any:
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        """For each utterance after the first: the model's own `response`, and how it scores the recorded one."""
        model, processor = checkpoint.model, DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)
        dialogs = [processor.encode(row["utterances"]) for row in rows]
        examples = list(itertools.chain(*dialogs))
        replies = write_replies(model, processor, [context for context, _ in examples], self.recipe)
        texts = [text for row in rows for text in row["utterances"][1:]]
        turns = [
            {
                "response": reply,
                "loss": loss,
                "right_tokens": int(right),
                "tokens": len(ids),
                "bytes": len(
                    (text if ids[-1] == model.config.eos_token_id else checkpoint.tokenizer.decode(ids)).encode()
                ),
            }
            for reply, text, (_, ids), (loss, right) in zip(
                replies, texts, examples, _losses(model, processor, examples)
            )
        ]
        if all(row.get("stranger") for row in rows):
            misled = [
                (other[min(turn, len(other) - 1)][0], reply)
                for row, dialog in zip(rows, dialogs)
                for other in [processor.encode(row["stranger"])]
                for turn, (_, reply) in enumerate(dialog)
            ]
            for turn, (loss, _) in zip(turns, _losses(model, processor, misled)):
                turn["loss_out_of_context"] = loss
        remaining = iter(turns)
        return [list(itertools.islice(remaining, len(dialog))) for dialog in dialogs]

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        turns = list(itertools.chain(*predictions))
        total = {name: sum(turn[name] for turn in turns) for name in turns[0] if name != "response"}
        scores = {
            "perplexity": math.exp(total["loss"] / total["tokens"]),
            "token_accuracy": total["right_tokens"] / total["tokens"],
            "bits_per_byte": total["loss"] / math.log(2) / max(total["bytes"], 1),
            "top_reply_share": max(Counter(turn["response"] for turn in turns).values()) / len(turns),
        }
        if "loss_out_of_context" in total:
            scores["context_gain"] = 1 - math.exp((total["loss"] - total["loss_out_of_context"]) / total["tokens"])
        return {**scores, **ResponseQualityScorer().score(predictions, rows), "setting": self.recipe.describe()}

    @classmethod
    def answer(cls, checkpoint: Checkpoint, inputs: list[Any], **options: Any) -> list[dict[str, Any]]:
        setting = validated(Setting.model_validate, options, "options")
        processor = DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)
        if any(messages[-1]["role"] == "tool" for messages in inputs):
            raise ManyturnError("this model takes no tool messages")
        recent = (spoken_turns(messages)[-processor.config.max_utterances :] for messages in inputs)
        contexts = [processor.context(processor.tokenize(said)) for said in recent]
        return [{"response": reply} for reply in write_replies(checkpoint.model, processor, contexts, setting)]


def _losses(model: Any, processor: DialogBertProcessor, examples: list[Example]) -> list[list[float]]:
    def run(batch: list[Example]) -> list[list[float]]:
        ids, labels = to_device(processor.collate([batch]), model.device).values()
        return model.score_replies(model.encoder(ids)[0], model.encoder.present(ids), labels).tolist()

    return map_batches(run, examples, lambda _: 1, _EXAMPLES_AT_ONCE)
