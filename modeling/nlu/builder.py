"""Making the one-pass NLU model and its training examples."""

import math
from collections import Counter

from manyturn.modeling.inference.batching import in_length_groups
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.modeling_nlu import NluModel
from manyturn.modeling.nlu.processing_nlu import NluProcessor
from manyturn.modeling.nlu.recipe import NluRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import UtteranceBuilder
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.modeling.utterances.responder import sentence_vectors
from manyturn.modeling.utterances.tokens import tokenize
from manyturn.nlu.ontology import Ontology

_ENOUGH_EXAMPLES = 60
_FEW_ROWS = 250
_SPAN_TOKENS = range(12, 41)
# From unrelated to identical, an untrained logit rises by _LOGIT_RANGE, and passes zero at _NEUTRAL_SHARE of the way.
_LOGIT_RANGE, _NEUTRAL_SHARE = 13.5, 0.38


class NluBuilder(UtteranceBuilder[NluRecipe]):
    model_class = NluModel

    def build(self, rows: list[Row]) -> Checkpoint:
        ontology = self.corpus.ontology(rows)
        names, phrases = sorted(ontology.intents), self._phrases(ontology)
        checkpoint = self.new_checkpoint(rows, ontology, query_intents=[names.index(intent) for intent, _ in phrases])
        model, tokenizer = checkpoint.model, checkpoint.tokenizer
        tokenized = tokenize(tokenizer, [row["text"] for row in rows], model.config.max_tokens)
        spans = (
            tokens.covering(slot["start"], slot["end"]) for row, tokens in zip(rows, tokenized) for slot in row["slots"]
        )
        longest = max((last - first + 1 for first, last in filter(None, spans)), default=0)
        model.config.max_span_tokens = min(max(longest, _SPAN_TOKENS[0]), _SPAN_TOKENS[-1])
        if phrases:
            queries = sentence_vectors(checkpoint, [phrase for _, phrase in phrases])
            # Encoders differ in how alike unrelated texts look, so similarities are measured from that level.
            unrelated = float((queries @ sentence_vectors(checkpoint, [row["text"] for row in rows[:64]]).T).median())
            model.config.similarity_scale = round(_LOGIT_RANGE / max(1 - unrelated, 0.1), 2)
            model.start_from(queries, unrelated + (1 - unrelated) * _NEUTRAL_SHARE)
        # New wordings of an intent score lower than its training examples, the more so the fewer those were.
        examples = Counter(intent for row in rows for intent in row["intents"])
        rarities = [max(0.0, math.log(_ENOUGH_EXAMPLES / (1 + examples[name]))) for name in names]
        model.config.intent_offsets = [round(self.recipe.rarity_boost * rarity, 3) for rarity in rarities]
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        config, recipe = checkpoint.model.config, self.recipe
        checkpoint.model.embedding_noise = recipe.embedding_noise * _scarcity(rows)
        ontology = Ontology(config.intents, config.slots)
        rates = Rates(**{name: getattr(recipe, name) * _scarcity(rows) for name in Rates.__annotations__})
        augmenter = Augmenter(rows, ontology, self._phrases(ontology), rates, recipe.seed)
        steps, size = self.batch_plan(len(rows))
        drawn = [augmenter.draw() for _ in range(steps * size)]
        # A change can push a row that was near the encoder's limit past it.
        lengths = map(len, checkpoint.tokenizer([row["text"] for row in drawn], verbose=False)["input_ids"])
        fitting = [(row, length) for row, length in zip(drawn, lengths) if length <= config.max_tokens]
        grouped = in_length_groups(fitting, lambda example: example[1], size, recipe.seed)
        return TrainingData([row for row, _ in grouped], NluProcessor(config, checkpoint.tokenizer), ordered=True)

    def _phrases(self, ontology: Ontology) -> list[tuple[str, str]]:
        return [
            (name, phrase)
            for name, intent in sorted(ontology.intents.items())
            for phrase in label_phrases(name, intent.get("description", ""))
        ]

    def notes(self, rows: list[Row]) -> list[str]:
        made_up = self.recipe.slot_phrases or (self.recipe.value_swaps and self.recipe.synthetic_values)
        return ["Training examples were varied with made-up slot values from a built-in grammar."] if made_up else []


def _scarcity(rows: list[Row]) -> float:
    """Made-up examples and noise fade as real rows become plentiful."""
    return min(1.0, math.sqrt(_FEW_ROWS / len(rows)))
