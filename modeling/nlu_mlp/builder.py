"""Making the frozen-encoder baseline and its training examples."""

import math
import random

import torch
from torch import nn
from torch.utils.data import default_collate

from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu_mlp.modeling_nlu_mlp import MlpModel
from manyturn.modeling.nlu_mlp.recipe import MlpRecipe
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.utterances.builder import Origins, UtteranceBuilder, carried_over
from manyturn.modeling.utterances.labels import multi_hot
from manyturn.modeling.utterances.sentence_vectors import sentence_vectors
from manyturn.nlu.utterances import Utterance


class MlpBuilder(UtteranceBuilder[MlpRecipe]):
    """Runs the encoder once over the rows, and trains the head on their vectors."""

    model_class = MlpModel

    def extend_heads(self, checkpoint: Checkpoint, rows: list[Utterance], intents: Origins, slots: Origins) -> None:
        head = checkpoint.model.head
        earlier, head[-1] = head[-1], nn.Linear(head[-1].in_features, len(intents))
        head[-1].weight = carried_over(earlier.weight, intents, head[-1].weight)
        head[-1].bias = carried_over(earlier.bias, intents, head[-1].bias)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        vectors = sentence_vectors(checkpoint, [row["text"] for row in rows]).cpu()
        labels = torch.from_numpy(multi_hot(self.learnable(rows), checkpoint.model.config.intent_names))
        examples = [{"sentence_vectors": vector, "labels": label} for vector, label in zip(vectors, labels)]
        drawn = random.Random(self.recipe.seed).choices(examples, k=math.prod(self.batch_plan(len(rows))))
        return TrainingData(drawn, default_collate, ordered=True)
