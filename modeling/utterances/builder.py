"""What making any of the three NLU models takes."""

import math
import sys
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import torch
from transformers import AutoTokenizer, TrainingArguments

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.divergence import check_fit
from manyturn.modeling.training.processes import once
from manyturn.modeling.utterances.corpus import UtteranceCorpus
from manyturn.modeling.utterances.labels import as_utterances
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.survey import Survey
from manyturn.nlu.labels import label_key
from manyturn.nlu.ontology import Entry, Ontology
from manyturn.nlu.utterances import Utterance

R = TypeVar("R", bound=UtteranceRecipe)
Origins = list[int | None]
"""For each label of a model that has gained some, its place among the earlier labels, or None if it is new."""

_TRAINER_BATCH_SIZE = 8
# The recipes carry this rate for whoever sets `lora_rank=0`, so it is no request to change an adapter's.
_RECIPES_LEARNING_RATE = 1e-4
_USUAL_RATES = {"learning_rate": _RECIPES_LEARNING_RATE, "lora_learning_rate": 3e-3, "head_learning_rate": 1e-2}
# AdamW moves a weight by about the rate in each step. Until they add up to this, a poor model is only undertrained.
_RUINOUS_DISTANCE = 0.5


class UtteranceBuilder(Builder[R]):
    """Puts new heads on a Hub encoder."""

    corpus: UtteranceCorpus
    model_class: ClassVar[type[BackboneModel]]
    further_values: Mapping[str, list[str]] = {}
    """Wordings for each slot from the user's lookup tables and synonyms."""
    retunable = ("threshold",)

    def start(self, rows: list[Row]) -> Checkpoint:
        """The model to train on `rows`, once all that it will have to read is checked and summed up."""
        recipe = self.recipe
        scored = [
            row for name in recipe.eval_splits for row in self.corpus.load_split(name).first(recipe.eval_limit).rows
        ]
        # With `eval_strategy`, the training split has more than `rows`.
        to_read = self.corpus.load_split("train").first(recipe.train_limit).rows + scored
        with self.corpus.naming_places():
            checkpoint = super().start(rows)
            processor = self.processor(checkpoint)
            processor.tokenize([row["text"] for row in to_read])
        if recipe.train_file:
            self._take_lexicon(checkpoint.model.config.slots or {}, as_utterances(rows))
            survey = Survey(self.corpus, processor, as_utterances(rows), as_utterances(scored))
            survey.refuse_if_pointless()
            once(lambda: print(survey.report(), file=sys.stderr))
        return checkpoint

    def _take_lexicon(self, entries: dict[str, Entry], rows: list[Utterance]) -> None:
        """Put the synonyms in the slots' `entries`, and keep the lookup tables' values for training alone."""
        lexicon, marked = self.corpus.lexicon, [slot for row in rows for slot in row["slots"]]
        types = {name: entry["type"] for name, entry in entries.items()}
        for name, synonyms in lexicon.slot_synonyms(types, marked).items():
            given = self.corpus.given_ontology.slots.get(name, {}).get("synonyms", {})
            entries[name] = {**entries[name], "synonyms": entries[name].get("synonyms", {}) | synonyms | given}
        self.further_values, unused = lexicon.further_values(entries, marked)
        self.corpus.remarks += [f"The lookup table {name!r} fits no slot, and is not used" for name in unused]

    def build(self, rows: list[Row]) -> Checkpoint:
        return self.new_checkpoint(self.corpus.ontology())

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """Keep the checkpoint's labels with what it has learnt of them, and add those that it lacks."""
        config, found, given = checkpoint.model.config, self.corpus.ontology(), self.corpus.given_ontology
        earlier_intents, earlier_slots = config.intent_names, config.slot_names
        config.intents = _merged(config.intents, found.intents, given.intents)
        config.slots = _merged(config.slots, found.slots, given.slots) if self.recipe.finds_slots else {}
        intents, slots = _origins(config.intent_names, earlier_intents), _origins(config.slot_names, earlier_slots)
        self.extend_heads(checkpoint, as_utterances(rows), intents, slots)
        return checkpoint

    def extend_heads(self, checkpoint: Checkpoint, rows: list[Utterance], intents: Origins, slots: Origins) -> None:
        """Fit a trained model's heads to the labels that its configuration now has.

        Args:
            checkpoint: The model, which is changed in place.
            rows: What it will be trained on.
            intents: Where each of its intents was before.
            slots: Where each of its slots was before.
        """

    def processor(self, checkpoint: Checkpoint) -> UtteranceProcessor:
        """The family's processor for `checkpoint`."""
        return self.family.processor_class(checkpoint.model.config, checkpoint.tokenizer)

    def new_checkpoint(self, ontology: Ontology, **settings: Any) -> Checkpoint:
        """The recipe's encoder with untrained heads.

        Args:
            ontology: The labels to learn.
            **settings: Further fields of the family's configuration.
        """
        recipe = self.recipe
        config = self.model_class.config_class.for_backbone(
            recipe.backbone,
            dropout=recipe.dropout,
            tuned_layers=recipe.tuned_layers,
            lora_rank=recipe.lora_rank,
            threshold=recipe.threshold,
            intents=ontology.intents,
            slots=ontology.slots if recipe.finds_slots else {},
            **settings,
        )
        model = self.model_class.from_backbone(config).eval()
        tokenizer = AutoTokenizer.from_pretrained(recipe.backbone)
        if tokenizer.pad_token_id is None:
            raise ManyturnError(f"{recipe.backbone} has no padding token; the backbone must be an encoder such as BERT")
        if not tokenizer.is_fast:
            raise ManyturnError(f"the tokenizer of {recipe.backbone} gives no offsets; choose another backbone")
        config.max_tokens = min(config.max_tokens, tokenizer.model_max_length)
        return Checkpoint(model, tokenizer)

    def batch_plan(self, row_count: int) -> tuple[int, int]:
        """How many batches of what size to draw: `passes` over `row_count` rows, but at least `min_steps`."""
        given = self.recipe.training_arguments()
        size = given.get("per_device_train_batch_size", _TRAINER_BATCH_SIZE)
        if given.get("max_steps", 0) > 0:
            return given["max_steps"], size
        return max(self.recipe.min_steps, math.ceil(self.recipe.passes * row_count / size)), size

    def optimizer(self, model: BackboneModel, arguments: TrainingArguments) -> torch.optim.Optimizer:
        """New heads learn faster than the pretrained encoder."""
        asked = self.recipe.training_arguments().get("learning_rate", _RECIPES_LEARNING_RATE)
        if model.config.is_adapter and asked != _RECIPES_LEARNING_RATE:
            rates = "lora_learning_rate or head_learning_rate" if model.config.lora_rank else "head_learning_rate"
            raise ManyturnError(f"learning_rate is for fully tuned layers, and this model has none; set {rates}")
        if arguments.bf16:
            model.keep_frozen_in_bf16()
        learning = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        heads = {
            "params": [parameter for name, parameter in learning.items() if not name.startswith("backbone.")],
            "lr": self.recipe.head_learning_rate,
        }
        encoder = {
            "params": [parameter for name, parameter in learning.items() if name.startswith("backbone.")],
            "lr": self.recipe.lora_learning_rate if model.config.lora_rank else arguments.learning_rate,
        }
        return torch.optim.AdamW([heads, encoder], weight_decay=arguments.weight_decay, fused=True)

    def check_trained(self, checkpoint: Checkpoint, rows: list[Row], steps: int) -> None:
        """Too high a rate wipes out the encoder. The heads then learn how common each label is, at a modest loss."""
        given = self.recipe.model_dump()
        raised = [given[name] for name, usual in _USUAL_RATES.items() if given.get(name, 0) > usual]
        if max(raised, default=0) * steps >= _RUINOUS_DISTANCE:
            check_fit(self.corpus, checkpoint, rows)


def _merged(earlier: dict[str, Entry], found: dict[str, Entry], given: dict[str, Entry]) -> dict[str, Entry]:
    """A label that both have is spelt as in the new rows, and keeps its entry unless an ontology gives another."""
    spellings = {label_key(name): name for name in found}
    return found | {spellings.get(label_key(name), name): entry for name, entry in earlier.items()} | given


def _origins(names: list[str], earlier: list[str]) -> Origins:
    places = {label_key(name): index for index, name in enumerate(earlier)}
    return [places.get(label_key(name)) for name in names]


def carried_over(earlier: torch.Tensor, origins: Origins, new: torch.Tensor) -> torch.nn.Parameter:
    """A head's weights, with one row for each label.

    Args:
        earlier: The rows of the earlier labels.
        origins: Where each label was among those.
        new: Rows for all the labels, of which those of the new ones are used.
    """
    weights = new.detach().clone()
    for index, origin in enumerate(origins):
        if origin is not None:
            weights[index] = earlier[origin].detach()
    return torch.nn.Parameter(weights)
