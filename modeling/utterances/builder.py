"""What making any of the three NLU models takes."""

import functools
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from transformers import AutoTokenizer, TrainingArguments

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder
from manyturn.modeling.training.corpus import Scored, Scores
from manyturn.modeling.training.divergence import DivergedError, poor_fit
from manyturn.modeling.training.processes import once
from manyturn.modeling.training.run_folder import REPORT, SCORED_ROWS
from manyturn.modeling.utterances.configuration_utterances import UtteranceConfig
from manyturn.modeling.utterances.corpus import UtteranceCorpus
from manyturn.modeling.utterances.cross_validation import cross_validate, folds_of, list_rows
from manyturn.modeling.utterances.labels import as_utterances, without_intents
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.report import CROSS_VALIDATION, ScoredSplit, render_report
from manyturn.modeling.utterances.survey import Survey
from manyturn.nlu.labels import label_key
from manyturn.nlu.ontology import Entry, Ontology
from manyturn.nlu.utterances import Utterance, unify_spelling
from manyturn.writing import write_text

R = TypeVar("R", bound=UtteranceRecipe)
Origins = list[int | None]
"""For each label of a model that has gained some, its place among the earlier labels, or None if it is new."""

_TRAINER_BATCH_SIZE = 8
_USUAL_THRESHOLD = 0.5
# The recipes carry this rate for whoever sets `lora_rank=0`, so it is no request to change an adapter's.
_RECIPES_LEARNING_RATE = 1e-4
_USUAL_RATES = {"learning_rate": _RECIPES_LEARNING_RATE, "lora_learning_rate": 3e-3, "head_learning_rate": 1e-2}
# AdamW moves a weight by about the rate in each step. Short of this many steps, and until they add up to this
# distance, a poor model may only be undertrained, so it is kept with a warning.
_STEPS_TO_LEARN, _RUINOUS_DISTANCE = 100, 0.5


class UtteranceBuilder(Builder[R]):
    """Puts new heads on a Hub encoder."""

    corpus: UtteranceCorpus
    model_class: ClassVar[type[BackboneModel]]
    warnings: Sequence[str] = ()
    """What is wrong with the trained model."""
    further_values: Mapping[str, list[str]] = {}
    """Wordings for each slot from the user's lookup tables and synonyms."""

    def start(self, rows: list[Row]) -> Checkpoint:
        """The model to train on `rows`, once all that it will have to read is checked and summed up."""
        recipe = self.recipe
        scored = [
            row for name in recipe.eval_splits for row in self.corpus.load_split(name).first(recipe.eval_limit).rows
        ]
        # Validation and cross-validation read more of the user's file than `rows`.
        to_read = (self.corpus.own_rows() if recipe.train_file and not recipe.train_limit else rows) + scored
        if recipe.cross_validate:
            folds_of(self.corpus, self._rows_to_cross_validate(), recipe.cross_validate)  # refuses too few
        with self.corpus.naming_places():
            checkpoint = self.start_quietly(rows)
            processor = self.processor(checkpoint)
            processor.tokenize([row["text"] for row in to_read])
        if recipe.train_file:
            survey = Survey(self.corpus, processor, self.learnable(rows), as_utterances(scored))
            survey.refuse_if_pointless()
            once(lambda: print(survey.report(), file=sys.stderr))
        return checkpoint

    def start_quietly(self, rows: list[Row]) -> Checkpoint:
        """The model to train on `rows`, with no checks and no summary."""
        checkpoint = super().start(rows)
        if self.recipe.train_file:
            self._take_lexicon(checkpoint.model.config.slots or {}, self.learnable(rows))
        return checkpoint

    @functools.cached_property
    def single_intent(self) -> bool:
        """Whether the model gives at most one intent. One that has learnt to give several goes on doing so."""
        recipe = self.recipe
        if recipe.single_intent is False or not (recipe.train_file or recipe.single_intent):
            return False
        rows = self.corpus.own_rows() if recipe.train_file else self.corpus.load_split("train").rows
        several = [row for row in without_intents(as_utterances(rows), recipe.out_of_scope) if len(row["intents"]) > 1]
        if several and recipe.single_intent:
            place = self.corpus.place(several[0]["text"])
            intents = " and ".join(map(repr, several[0]["intents"]))
            raise ManyturnError(f"{place}: this row has several intents, {intents}, and single_intent is true")
        if (parent := self._parent_config) and parent.intents:
            return not several and bool(parent.single_intent or recipe.single_intent)
        return not several and bool(_without(self.corpus.ontology().intents, recipe.out_of_scope))

    @functools.cached_property
    def out_of_scope(self) -> list[str]:
        """The labels that are learnt as no intent. An intent of the `init_from` checkpoint stays one."""
        if not self.single_intent:
            return []
        parent = self._parent_config
        intents = set(map(label_key, parent.intent_names if parent else ()))
        names = dict.fromkeys([*self.recipe.out_of_scope, *((parent and parent.out_of_scope) or ())])
        return [name for name in names if label_key(name) not in intents]

    @functools.cached_property
    def _parent_config(self) -> UtteranceConfig | None:
        return self.model_class.config_class.from_pretrained(self.recipe.init_from) if self.recipe.init_from else None

    def labels_to_learn(self) -> Ontology:
        """The corpus's labels, less those that stand for no intent."""
        ontology = self.corpus.ontology()
        return Ontology(_without(ontology.intents, self.out_of_scope), ontology.slots)

    def learnable(self, rows: list[Row]) -> list[Utterance]:
        """`rows`, less the labels that stand for no intent, and spelt as any `init_from` checkpoint spells them."""
        utterances = without_intents(as_utterances(rows), self.out_of_scope)
        if (parent := self._parent_config) is None:
            return utterances
        # An intent and a slot may share a name, and be spelt differently.
        intents = unify_spelling([{**row, "slots": []} for row in utterances], parent.intent_names)
        slots = unify_spelling([{**row, "intents": []} for row in utterances], parent.slot_names)
        return [{**row, "slots": other["slots"]} for row, other in zip(intents, slots)]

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
        return self.new_checkpoint(self.labels_to_learn())

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        """Keep the checkpoint's labels with what it has learnt of them, and add those that it lacks."""
        config, found, given = checkpoint.model.config, self.labels_to_learn(), self.corpus.given_ontology
        earlier_intents, earlier_slots = config.intent_names, config.slot_names
        config.update({"single_intent": self.single_intent, "out_of_scope": self.out_of_scope})
        config.threshold = self.recipe.threshold or config.threshold
        config.intents = _merged(config.intents, found.intents, _without(given.intents, self.out_of_scope))
        config.slots = _merged(config.slots, found.slots, given.slots) if self.recipe.finds_slots else {}
        intents, slots = _origins(config.intent_names, earlier_intents), _origins(config.slot_names, earlier_slots)
        self.extend_heads(checkpoint, self.learnable(rows), intents, slots)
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
            threshold=recipe.threshold or _USUAL_THRESHOLD,
            single_intent=self.single_intent,
            out_of_scope=self.out_of_scope,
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
        learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
        in_encoder = set(model.backbone.base_model.parameters())  # a backbone may bring a head of its own
        heads = {
            "params": [parameter for parameter in learning if parameter not in in_encoder],
            "lr": self.recipe.head_learning_rate,
        }
        encoder = {
            "params": [parameter for parameter in learning if parameter in in_encoder],
            "lr": self.recipe.lora_learning_rate if model.config.lora_rank else arguments.learning_rate,
        }
        return torch.optim.AdamW([heads, encoder], weight_decay=arguments.weight_decay, fused=True)

    def check_trained(self, checkpoint: Checkpoint, rows: list[Row], steps: int) -> None:
        """Too high a rate wipes out the encoder. The heads then learn how common each label is, at a modest loss."""
        given = self.recipe.model_dump()
        raised = [given[name] for name, usual in _USUAL_RATES.items() if given.get(name, 0) > usual]
        evidence = poor_fit(self.corpus, checkpoint, rows) if raised or self.recipe.train_file else None
        if evidence is None:
            return
        if raised and (steps >= _STEPS_TO_LEARN or max(raised) * steps >= _RUINOUS_DISTANCE):
            raise DivergedError(evidence)
        advice = "lower the learning rate, or train for more steps" if raised else "train longer, or check the labels"
        self.warnings = [f"This model has not learnt its task: {evidence}; {advice}."]
        once(lambda: print(f"Warning: {self.warnings[0]}", file=sys.stderr))

    def notes(self, rows: list[Row]) -> list[str]:
        return [*self.warnings, *super().notes(rows)]

    def review(self, rows: list[Row], scored: dict[str, Scored], folder: Path) -> dict[str, Scores]:
        """Cross-validate if the recipe asks for it, and write the error report."""
        recipe, corpus, further = self.recipe, self.corpus, {}
        if recipe.cross_validate:
            further[CROSS_VALIDATION] = cross_validate(self, self._rows_to_cross_validate(), recipe.cross_validate)
        splits = {name: ScoredSplit(corpus.outcomes(one), one.scores) for name, one in (scored | further).items()}
        if recipe.cross_validate:
            once(lambda: list_rows(splits[CROSS_VALIDATION].outcomes, folder / SCORED_ROWS))
        source = Path(recipe.train_file).name if recipe.train_file else str(recipe.dataset)
        page = render_report(source, self.learnable(rows), splits, self.warnings, recipe.finds_slots)
        once(lambda: write_text(folder / REPORT, page))
        return {name: one.scores for name, one in further.items()}

    def _rows_to_cross_validate(self) -> list[Row]:
        return self.corpus.own_rows()[: self.recipe.train_limit]


def _without(intents: dict[str, Entry], names: list[str]) -> dict[str, Entry]:
    keys = set(map(label_key, names))
    return {name: entry for name, entry in intents.items() if label_key(name) not in keys}


def _merged(earlier: dict[str, Entry], found: dict[str, Entry], given: dict[str, Entry]) -> dict[str, Entry]:
    """A label that both have keeps its spelling, and its entry unless an ontology gives another."""
    spellings = {label_key(name): name for name in earlier}

    def respelt(entries: dict[str, Entry]) -> dict[str, Entry]:
        return {spellings.get(label_key(name), name): entry for name, entry in entries.items()}

    return respelt(found) | earlier | respelt(given)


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
