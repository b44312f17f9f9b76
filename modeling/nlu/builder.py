"""Making the one-pass NLU model and its training examples."""

import dataclasses
import math
import random
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
import yaml
from torch.nn import functional as F
from transformers import TrainingArguments

from manyturn.modeling.inference.batching import in_length_groups
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.modeling_nlu import SPAN_PARTS, NluModel
from manyturn.modeling.nlu.prototypes import Prototypes
from manyturn.modeling.nlu.recipe import NluRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import Origins, UtteranceBuilder, carried_over
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.modeling.utterances.sentence_vectors import sentence_vectors
from manyturn.nlu.ontology import Entry, Ontology
from manyturn.nlu.slots import is_at_digits, is_inside_word
from manyturn.nlu.utterances import Utterance

_NLUPP_KEYWORDS = Path(__file__).with_name("nlupp_keywords.yaml")
_ENOUGH_EXAMPLES = 60
_RARITY_WITH_KEYWORDS = 0.5  # they stand in for some of the missing examples
_FEW_ROWS = 250
_MOST_SPAN_TOKENS = 40
_ROWS_TO_CALIBRATE = 64
# From unrelated to identical, an untrained logit rises by _LOGIT_RANGE, and passes zero at _NEUTRAL_SHARE of the way.
_LOGIT_RANGE, _NEUTRAL_SHARE = 13.5, 0.38
# New wordings reach at least this share of the cosine that a single-intent model's own rows usually have.
_MOST_SCOPE_SHARE = 0.5
_PRIOR_SHARE = 0.5  # halfway between favouring the common intents and treating all alike
# Adam would otherwise blow up the faint gradients of all the intents that are not in a batch.
_HEAD_EPSILON = 1e-3


class NluBuilder(UtteranceBuilder[NluRecipe]):
    """Starts each intent from the words of its name and description, and varies the few rows that there are."""

    model_class = NluModel
    _keeps_encoder = False
    _single_intent_phrases: list[tuple[str, str]]

    def labels_to_learn(self) -> Ontology:
        ontology = super().labels_to_learn()
        if self._adds_keywords:
            for name, keywords in yaml.safe_load(_NLUPP_KEYWORDS.read_text("utf-8")).items():
                if name in ontology.intents:
                    ontology.intents[name] = {"keywords": keywords, **ontology.intents[name]}
        return ontology

    @property
    def _adds_keywords(self) -> bool:
        return self.recipe.nlupp_keywords and not self.recipe.train_file

    def build(self, rows: list[Row]) -> Checkpoint:
        ontology, utterances = self.labels_to_learn(), self.learnable(rows)
        if self.single_intent:
            checkpoint = self.new_checkpoint(ontology)
            self._make_room_for_spans(checkpoint, utterances)
            self._start_single_intent(checkpoint, utterances)
            return checkpoint
        names, phrases = sorted(ontology.intents), _phrases(ontology.intents)
        owners = [names.index(intent) for intent, _ in phrases]
        checkpoint = self.new_checkpoint(ontology, query_intents=owners, has_centres=_has_keywords(ontology.intents))
        model = checkpoint.model
        self._make_room_for_spans(checkpoint, utterances)
        if phrases:
            queries = sentence_vectors(checkpoint, [phrase for _, phrase in phrases])
            unrelated = _unrelated_similarity(checkpoint, queries, utterances)
            model.config.similarity_scale = round(_LOGIT_RANGE / max(1 - unrelated, 0.1), 2)
            model.start_from(queries, unrelated + (1 - unrelated) * _NEUTRAL_SHARE)
        model.config.intent_offsets = self._rarity_offsets(ontology.intents, utterances)
        return checkpoint

    def extend_heads(self, checkpoint: Checkpoint, rows: list[Utterance], intents: Origins, slots: Origins) -> None:
        model, config = checkpoint.model, checkpoint.model.config
        self._make_room_for_spans(checkpoint, rows)
        if config.single_intent:
            self._extend_single_intent(checkpoint, rows, intents)
        elif model.single_intent_head is not None:
            self._allow_several_intents(checkpoint, rows, intents)
        else:
            self._extend_intents(checkpoint, rows, intents)
        # The span head's rows are [part, 1 + slot]: the score that all slots share comes before their own.
        origins = [0, *(None if origin is None else 1 + origin for origin in slots)]
        earlier_size = model.span_head.out_features // SPAN_PARTS
        by_row = [None if one is None else part * earlier_size + one for part in range(SPAN_PARTS) for one in origins]
        for name, earlier in list(model.span_head.named_parameters()):
            zeros = earlier.new_zeros(len(by_row), *earlier.shape[1:])
            setattr(model.span_head, name, carried_over(earlier, by_row, zeros))
        model.span_head.out_features = SPAN_PARTS * (1 + len(config.slot_names))
        self._protect_labels_without_rows(model, rows, intents, slots)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        config, recipe = checkpoint.model.config, self.recipe
        # Made-up examples and noise fade as real rows become plentiful.
        scarcity = min(1.0, math.sqrt(_FEW_ROWS / len(rows)))
        checkpoint.model.embedding_noise = recipe.embedding_noise * scarcity
        rates = Rates(**{rate.name: getattr(recipe, rate.name) * scarcity for rate in dataclasses.fields(Rates)})
        ontology = Ontology(config.intents, config.slots)
        if config.single_intent:
            rates.label_swaps = 0  # a whole utterance has one intent, which no single word of it decides
        phrases = self._single_intent_phrases if config.single_intent else _phrases(ontology.intents)
        augmenter = Augmenter(self.learnable(rows), ontology, phrases, rates, recipe.seed, config.single_intent)
        augmenter.further_values = self.further_values
        steps, size = self.batch_plan(len(rows))
        drawn = [augmenter.draw() for _ in range(steps * size)]
        # A change can push a row that was near the encoder's limit past it.
        lengths = map(len, checkpoint.tokenizer([row["text"] for row in drawn], verbose=False)["input_ids"])
        fitting = [(row, length) for row, length in zip(drawn, lengths) if length <= config.max_tokens]
        grouped = in_length_groups(fitting, lambda example: example[1], size, recipe.seed)
        examples: list[Row] = [dict(row) for row, _ in grouped]
        if config.single_intent and recipe.anchor_weight:
            checkpoint.model.anchor_weight = recipe.anchor_weight
            texts = list(dict.fromkeys(row["text"] for row in examples))
            anchor_of = dict(zip(texts, sentence_vectors(checkpoint, texts).cpu().numpy()))
            examples = [{**row, "anchor": anchor_of[row["text"]]} for row in examples]
        return TrainingData(examples, self.processor(checkpoint), ordered=True)

    def optimizer(self, model: NluModel, arguments: TrainingArguments) -> torch.optim.Optimizer:
        optimizer = super().optimizer(model, arguments)
        heads, encoder = optimizer.param_groups
        if self._keeps_encoder:
            encoder["lr"] = 0.0
        if model.config.single_intent:
            heads["eps"] = _HEAD_EPSILON
        return optimizer

    def finish(self, checkpoint: Checkpoint, rows: list[Row]) -> None:
        """Training moves the directions away from what the intents share, which lowers every cosine with them."""
        model, config = checkpoint.model.eval(), checkpoint.model.config
        in_scope = [row["text"] for row in self.learnable(rows) if row["intents"]] if config.single_intent else []
        if in_scope:
            texts = random.Random(self.recipe.seed).sample(in_scope, min(len(in_scope), _ROWS_TO_CALIBRATE))
            with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, _has_bf16_weights(model)):
                vectors = sentence_vectors(checkpoint, texts)
            with torch.no_grad():
                usual = float(model.single_intent_head.similarities(vectors).amax(dim=1).median())
            config.scope_similarity = min(config.scope_similarity, round(_MOST_SCOPE_SHARE * usual, 4))

    def notes(self, rows: list[Row]) -> list[str]:
        recipe, notes = self.recipe, super().notes(rows)
        types = {entry["type"] for entry in self.corpus.ontology().slots.values()}
        adds_phrases = recipe.slot_phrases and types - {"text"}
        if adds_phrases or (recipe.value_swaps and recipe.synthetic_values and types):
            notes = [*notes, "Training examples were varied with made-up slot values from a built-in grammar."]
        if self._adds_keywords:
            notes = [*notes, "The intents had keywords, which a language model wrote from the ontology."]
        return notes

    def _make_room_for_spans(self, checkpoint: Checkpoint, rows: list[Utterance]) -> None:
        """Let spans be as long as those of `rows`, and begin or end at digits inside a word if the user's do."""
        config = checkpoint.model.config
        for row, tokens in zip(rows, self.processor(checkpoint).tokenize([row["text"] for row in rows])):
            for slot in row["slots"]:
                first, last = tokens.covering(slot["start"], slot["end"]) or (0, 0)
                config.max_span_tokens = max(config.max_span_tokens, min(last - first + 1, _MOST_SPAN_TOKENS))
                for edge in (slot["start"], slot["end"]):
                    if self.recipe.train_file and is_inside_word(row["text"], edge) and is_at_digits(row["text"], edge):
                        config.splits_at_digits = True

    def _protect_labels_without_rows(
        self, model: NluModel, rows: list[Utterance], intents: Origins, slots: Origins
    ) -> None:
        """Such a label would only ever be told that it is wrong, and so be forgotten."""
        config = model.config
        idle_intents = _idle(config.intent_names, intents, {name for row in rows for name in row["intents"]})
        idle_slots = _idle(config.slot_names, slots, {slot["slot"] for row in rows for slot in row["slots"]})
        if idle_slots.any():
            by_row = torch.cat([torch.tensor([True]), idle_slots]).repeat(SPAN_PARTS)
            _hold_still(model.span_head.weight, by_row)
            _hold_still(model.span_head.bias, by_row)
        at_risk = [(idle_slots, slots)]
        if not config.single_intent and idle_intents.any():  # the other head, and its anchors, see to this themselves
            _hold_still(model.queries, idle_intents[config.query_intents])
            _hold_still(model.intent_bias, idle_intents)
            if model.centres is not None:
                _hold_still(model.centres, idle_intents)
            at_risk.append((idle_intents, intents))
        is_mostly_idle = any(2 * idle.sum() > sum(one is not None for one in origins) for idle, origins in at_risk)
        self._keeps_encoder = is_mostly_idle and None not in slots  # a new slot cannot be learnt by its head alone

    def _start_single_intent(self, checkpoint: Checkpoint, rows: list[Utterance]) -> None:
        model, config, prototypes = checkpoint.model, checkpoint.model.config, Prototypes(checkpoint, rows)
        config.learns_out_of_scope = config.learns_out_of_scope or bool(prototypes.counts[-1])
        config.scope_similarity = prototypes.scope_similarity()
        model.make_intent_head()
        head = model.single_intent_head
        head.directions = torch.nn.Parameter(prototypes.directions()[: len(head.directions)].clone())
        log_counts = prototypes.counts[:-1].clamp(min=1).log()
        head.priors = _PRIOR_SHARE * (log_counts - log_counts.mean())
        head.kept = prototypes.counts[: len(head.directions)] == 0
        self._single_intent_phrases = prototypes.phrases

    def _extend_single_intent(self, checkpoint: Checkpoint, rows: list[Utterance], origins: Origins) -> None:
        model, config = checkpoint.model, checkpoint.model.config
        earlier, scope, had_out_of_scope = model.single_intent_head, config.scope_similarity, config.learns_out_of_scope
        self._start_single_intent(checkpoint, rows)
        if earlier is None:
            del model.queries, model.intent_bias
            config.has_centres = False
            return
        head = model.single_intent_head
        origins = [*origins, earlier.intents] if had_out_of_scope else origins
        head.directions = carried_over(F.normalize(earlier.directions, dim=-1), origins, head.directions)
        config.scope_similarity = scope

    def _allow_several_intents(self, checkpoint: Checkpoint, rows: list[Utterance], origins: Origins) -> None:
        """Each direction of a single-intent model becomes one more query of its intent."""
        model, config = checkpoint.model, checkpoint.model.config
        earlier = model.single_intent_head
        config.query_intents, config.learns_out_of_scope = [], False
        model.make_intent_head()
        self._extend_intents(checkpoint, rows, [None] * len(origins))
        directions = F.normalize(earlier.directions.detach()[: earlier.intents], dim=-1)
        model.queries = torch.nn.Parameter(torch.cat([model.queries.detach(), directions]))
        config.query_intents += [origins.index(origin) for origin in range(earlier.intents)]

    def _extend_intents(self, checkpoint: Checkpoint, rows: list[Utterance], origins: Origins) -> None:
        model, config = checkpoint.model, checkpoint.model.config
        names = config.intent_names
        new = {name: config.intents[name] for name, origin in zip(names, origins) if origin is None}
        phrases, biases = _phrases(new), torch.zeros(len(names))
        if phrases:
            queries = sentence_vectors(checkpoint, [phrase for _, phrase in phrases])
            unrelated = _unrelated_similarity(checkpoint, queries, rows)
            biases += model.neutral_bias(unrelated + (1 - unrelated) * _NEUTRAL_SHARE)
            model.queries = torch.nn.Parameter(torch.cat([model.queries.detach(), queries]))
        model.intent_bias = carried_over(model.intent_bias, origins, biases)
        kept_owners = [origins.index(owner) for owner in config.query_intents]
        config.query_intents = kept_owners + [names.index(intent) for intent, _ in phrases]
        if model.centres is not None:
            model.centres = carried_over(model.centres, origins, model.mean_queries())
        config.intent_offsets = [
            offset if origin is None else min(offset, config.intent_offsets[origin])
            for offset, origin in zip(self._rarity_offsets(config.intents, rows), origins)
        ]

    def _rarity_offsets(self, intents: Mapping[str, Entry], rows: list[Utterance]) -> list[float]:
        """New wordings of an intent score lower than its training examples, the more so the fewer those were."""
        examples = Counter(intent for row in rows for intent in row["intents"])
        offsets = []
        for name, entry in sorted(intents.items()):
            rarity = max(0.0, math.log(_ENOUGH_EXAMPLES / (1 + examples[name])))
            boost = self.recipe.rarity_boost * (_RARITY_WITH_KEYWORDS if entry.get("keywords") else 1)
            offsets.append(round(boost * rarity, 3))
        return offsets


def _idle(names: list[str], origins: Origins, in_rows: set[str]) -> torch.Tensor:
    """Whether each label is an earlier one that no row has."""
    return torch.tensor(
        [one is not None and name not in in_rows for name, one in zip(names, origins)], dtype=torch.bool
    )


def _hold_still(parameter: torch.Tensor, rows: torch.Tensor) -> None:
    numbers = rows.nonzero()[:, 0]
    parameter.register_hook(lambda gradient: gradient.index_fill(0, numbers.to(gradient.device), 0))


def _has_bf16_weights(model: NluModel) -> bool:
    return any(parameter.dtype == torch.bfloat16 for parameter in model.parameters())


def _has_keywords(intents: Mapping[str, Entry]) -> bool:
    return any(entry.get("keywords") for entry in intents.values())


def _phrases(intents: Mapping[str, Entry]) -> list[tuple[str, str]]:
    """`(intent, phrase)` pairs."""
    return [
        (name, phrase)
        for name in sorted(intents)
        for phrase in label_phrases(name, intents[name].get("description", ""), intents[name].get("keywords", ()))
    ]


def _unrelated_similarity(checkpoint: Checkpoint, queries: torch.Tensor, rows: list[Utterance]) -> float:
    """Encoders differ in how alike unrelated texts look, so similarities are measured from that level."""
    texts = sentence_vectors(checkpoint, [row["text"] for row in rows[:_ROWS_TO_CALIBRATE]])
    return float((queries @ texts.T).median())
