"""Making the question-answering baseline and its training examples."""

import functools
import random

from manyturn.modeling.inference.batching import as_tensors, in_length_groups
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.nlu_qa.modeling_nlu_qa import QaModel
from manyturn.modeling.nlu_qa.processing_nlu_qa import NO, QaProcessor, Question, answer_span, questions_of
from manyturn.modeling.nlu_qa.recipe import QaRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import UtteranceBuilder
from manyturn.nlu.utterances import Utterance


class QaBuilder(UtteranceBuilder[QaRecipe]):
    """Trains on pairs of a question and an utterance."""

    model_class = QaModel

    def build(self, rows: list[Row]) -> Checkpoint:
        checkpoint = super().build(rows)
        if getattr(checkpoint.model.backbone.config, "type_vocab_size", 0) > 1:
            checkpoint.model.config.separator_id = checkpoint.tokenizer.sep_token_id
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        """Few questions have an answer, so those are drawn more often than their share."""
        questions = questions_of(checkpoint.model.config)
        pairs = [(question, row) for row in self.learnable(rows) for question in questions]
        answered = [(question, row) for question, row in pairs if answer_span(question, row) not in (None, NO)]
        rng, (steps, size) = random.Random(self.recipe.seed), self.batch_plan(len(rows))
        drawn = [
            rng.choice(answered if rng.random() < self.recipe.positive_share else pairs) for _ in range(steps * size)
        ]
        grouped = in_length_groups(drawn, lambda pair: len(pair[0].text) + len(pair[1]["text"]), size, self.recipe.seed)
        processor = QaProcessor(checkpoint.model.config, checkpoint.tokenizer)
        return TrainingData(grouped, functools.partial(_collate, processor), ordered=True)


def _collate(processor: QaProcessor, pairs: list[tuple[Question, Utterance]]) -> Batch:
    return as_tensors(processor.collate(pairs))
