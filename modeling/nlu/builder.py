"""Making the one-pass NLU model and its training examples."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping

import torch

from manyturn.modeling.inference.batching import in_length_groups
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.modeling_nlu import SPAN_PARTS, NluModel
from manyturn.modeling.nlu.recipe import NluRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import Origins, UtteranceBuilder, carried_over
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.modeling.utterances.labels import as_utterances
from manyturn.modeling.utterances.sentence_vectors import sentence_vectors
from manyturn.nlu.ontology import Entry, Ontology
from manyturn.nlu.slots import is_at_digits, is_inside_word
from manyturn.nlu.utterances import Utterance

_ENOUGH_EXAMPLES = 60
_FEW_ROWS = 250
_MOST_SPAN_TOKENS = 40
_ROWS_TO_CALIBRATE = 64
# From unrelated to identical, an untrained logit rises by _LOGIT_RANGE, and passes zero at _NEUTRAL_SHARE of the way.
_LOGIT_RANGE, _NEUTRAL_SHARE = 13.5, 0.38


class NluBuilder(UtteranceBuilder[NluRecipe]):
    """Starts each intent from the words of its name and description, and varies the few rows that there are."""

    model_class = NluModel

    def build(self, rows: list[Row]) -> Checkpoint:
        ontology, utterances = self.corpus.ontology(), as_utterances(rows)
        names, phrases = sorted(ontology.intents), _phrases(ontology.intents)
        checkpoint = self.new_checkpoint(ontology, query_intents=[names.index(intent) for intent, _ in phrases])
        model = checkpoint.model
        self._make_room_for_spans(checkpoint, utterances)
        if phrases:
            queries = sentence_vectors(checkpoint, [phrase for _, phrase in phrases])
            unrelated = _unrelated_similarity(checkpoint, queries, utterances)
            model.config.similarity_scale = round(_LOGIT_RANGE / max(1 - unrelated, 0.1), 2)
            model.start_from(queries, unrelated + (1 - unrelated) * _NEUTRAL_SHARE)
        model.config.intent_offsets = self._rarity_offsets(names, utterances)
        return checkpoint

    def extend_heads(self, checkpoint: Checkpoint, rows: list[Utterance], intents: Origins, slots: Origins) -> None:
        model, config = checkpoint.model, checkpoint.model.config
        self._make_room_for_spans(checkpoint, rows)
        self._extend_intents(checkpoint, rows, intents)
        # The span head's rows are [part, 1 + slot]: the score that all slots share comes before their own.
        origins = [0, *(None if origin is None else 1 + origin for origin in slots)]
        earlier_size = model.span_head.out_features // SPAN_PARTS
        by_row = [None if one is None else part * earlier_size + one for part in range(SPAN_PARTS) for one in origins]
        for name, earlier in list(model.span_head.named_parameters()):
            zeros = earlier.new_zeros(len(by_row), *earlier.shape[1:])
            setattr(model.span_head, name, carried_over(earlier, by_row, zeros))
        model.span_head.out_features = SPAN_PARTS * (1 + len(config.slot_names))

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        config, recipe = checkpoint.model.config, self.recipe
        # Made-up examples and noise fade as real rows become plentiful.
        scarcity = min(1.0, math.sqrt(_FEW_ROWS / len(rows)))
        checkpoint.model.embedding_noise = recipe.embedding_noise * scarcity
        rates = Rates(**{rate.name: getattr(recipe, rate.name) * scarcity for rate in dataclasses.fields(Rates)})
        ontology = Ontology(config.intents, config.slots)
        augmenter = Augmenter(as_utterances(rows), ontology, _phrases(ontology.intents), rates, recipe.seed)
        augmenter.further_values = self.further_values
        steps, size = self.batch_plan(len(rows))
        drawn = [augmenter.draw() for _ in range(steps * size)]
        # A change can push a row that was near the encoder's limit past it.
        lengths = map(len, checkpoint.tokenizer([row["text"] for row in drawn], verbose=False)["input_ids"])
        fitting = [(row, length) for row, length in zip(drawn, lengths) if length <= config.max_tokens]
        grouped = in_length_groups(fitting, lambda example: example[1], size, recipe.seed)
        return TrainingData([row for row, _ in grouped], self.processor(checkpoint), ordered=True)

    def notes(self, rows: list[Row]) -> list[str]:
        recipe, notes = self.recipe, super().notes(rows)
        types = {entry["type"] for entry in self.corpus.ontology().slots.values()}
        adds_phrases = recipe.slot_phrases and types - {"text"}
        if adds_phrases or (recipe.value_swaps and recipe.synthetic_values and types):
            notes = [*notes, "Training examples were varied with made-up slot values from a built-in grammar."]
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
        config.intent_offsets = [
            offset if origin is None else min(offset, config.intent_offsets[origin])
            for offset, origin in zip(self._rarity_offsets(names, rows), origins)
        ]

    def _rarity_offsets(self, intents: list[str], rows: list[Utterance]) -> list[float]:
        """New wordings of an intent score lower than its training examples, the more so the fewer those were."""
        examples = Counter(intent for row in rows for intent in row["intents"])
        rarities = [max(0.0, math.log(_ENOUGH_EXAMPLES / (1 + examples[name]))) for name in intents]
        return [round(self.recipe.rarity_boost * rarity, 3) for rarity in rarities]


def _phrases(intents: Mapping[str, Entry]) -> list[tuple[str, str]]:
    """`(intent, phrase)` pairs."""
    return [
        (name, phrase)
        for name in sorted(intents)
        for phrase in label_phrases(name, intents[name].get("description", ""))
    ]


def _unrelated_similarity(checkpoint: Checkpoint, queries: torch.Tensor, rows: list[Utterance]) -> float:
    """Encoders differ in how alike unrelated texts look, so similarities are measured from that level."""
    texts = sentence_vectors(checkpoint, [row["text"] for row in rows[:_ROWS_TO_CALIBRATE]])
    return float((queries @ texts.T).median())
