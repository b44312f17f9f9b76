"""Making the frozen-encoder baseline and its training examples."""

import math
import random

from torch.utils.data import default_collate

from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu_mlp.modeling_nlu_mlp import MlpModel
from manyturn.modeling.nlu_mlp.recipe import MlpRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import UtteranceBuilder
from manyturn.modeling.utterances.labels import multi_hot
from manyturn.modeling.utterances.responder import sentence_vectors


class MlpBuilder(UtteranceBuilder[MlpRecipe]):
    model_class = MlpModel

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        vectors = sentence_vectors(checkpoint, [row["text"] for row in rows]).cpu()
        labels = multi_hot(rows, checkpoint.model.config.intent_names)
        examples = [{"sentence_vectors": vector, "labels": label} for vector, label in zip(vectors, labels)]
        drawn = random.Random(self.recipe.seed).choices(examples, k=math.prod(self.batch_plan(len(rows))))
        return TrainingData(drawn, default_collate, ordered=True)
