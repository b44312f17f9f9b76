"""How the one-pass NLU model is built, trained and run."""

import math
from collections import Counter
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from manyturn.modeling.inference.batching import in_length_groups, map_batches, to_device
from manyturn.modeling.nlu.augmentation import Augmenter, Rates
from manyturn.modeling.nlu.modeling_nlu import NluModel
from manyturn.modeling.nlu.processing_nlu import Found, NluProcessor
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData
from manyturn.modeling.utterances.data import UtteranceRecipe
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.modeling.utterances.task import TOKENS_PER_BATCH, UtteranceTask, sentence_vectors
from manyturn.modeling.utterances.tokens import Tokens, tokenize
from manyturn.nlu.ontology import Ontology

Share = Annotated[float, Field(ge=0, le=1)]
_ENOUGH_EXAMPLES = 60
_FEW_ROWS = 250
_SPAN_TOKENS = range(12, 41)
# From unrelated to identical, an untrained logit rises by _LOGIT_RANGE, and passes zero at _NEUTRAL_SHARE of the way.
_LOGIT_RANGE, _NEUTRAL_SHARE = 13.5, 0.38


class NluRecipe(UtteranceRecipe):
    rarity_boost: NonNegativeFloat = 0.8
    embedding_noise: NonNegativeFloat = 0.8
    label_examples: Share = 0.15
    label_swaps: Share = 0.8
    value_swaps: Share = 0.7
    slot_phrases: Share = 0.25
    synthetic_values: Share = 0.5


class NluTask(UtteranceTask[NluRecipe]):
    """Finds several intents and typed slot values in one pass of an encoder.

    Each intent has query vectors, made from its name and description, and scores an utterance by its best-matching
    token. A span CRF over the same tokens finds the slots.
    """

    recipe_class = NluRecipe
    model_class = NluModel
    limits = (
        "It knows only the intents and slots in its config. Slots never overlap. Canonical values are read by rules "
        "for English. Text longer than the encoder's limit is refused."
    )

    def build(self, rows: list[Row]) -> Checkpoint:
        ontology = self.ontology(rows)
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
        model.embedding_noise = self.recipe.embedding_noise * _scarcity(rows)
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        config, recipe = checkpoint.model.config, self.recipe
        ontology = Ontology(config.intents, config.slots)
        rates = Rates(**{name: getattr(recipe, name) * _scarcity(rows) for name in Rates.__annotations__})
        augmenter = Augmenter(rows, ontology, self._phrases(ontology), rates, recipe.seed)
        steps, size = self.batch_plan(len(rows))
        drawn = [augmenter.draw() for _ in range(steps * size)]
        # A change can push a row that was near the encoder's limit past it.
        lengths = map(len, checkpoint.tokenizer([row["text"] for row in drawn], verbose=False)["input_ids"])
        fitting = [(row, length) for row, length in zip(drawn, lengths) if length <= config.max_tokens]
        grouped = in_length_groups(fitting, lambda example: example[1], size, recipe.seed)
        return TrainingData(
            [row for row, _ in grouped], NluProcessor(config, checkpoint.tokenizer).collate, ordered=True
        )

    @classmethod
    def find(cls, checkpoint: Checkpoint, texts: list[str]) -> list[Found]:
        model, processor = checkpoint.model, NluProcessor(checkpoint.model.config, checkpoint.tokenizer)

        def run(batch: list[Tokens]) -> list[Found]:
            return processor.decode(batch, model(**to_device(processor.inputs(batch), model.device)))

        return map_batches(run, tokenize(checkpoint.tokenizer, texts, model.config.max_tokens), len, TOKENS_PER_BATCH)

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
