"""How the frozen-encoder baseline is trained and run."""

import math
import random
from typing import Literal

import torch
from torch.utils.data import default_collate

from manyturn.modeling.nlu.processing_nlu import Found, multi_hot
from manyturn.modeling.nlu_mlp.modeling_nlu_mlp import MlpModel
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData
from manyturn.modeling.utterances.data import UtteranceRecipe
from manyturn.modeling.utterances.task import UtteranceTask, sentence_vectors


class MlpRecipe(UtteranceRecipe):
    lora_rank: Literal[0] = 0


class MlpTask(UtteranceTask[MlpRecipe]):
    """A baseline for multi-label intents: an MLP on a frozen sentence encoder (Casanueva et al., 2022)."""

    recipe_class = MlpRecipe
    model_class = MlpModel
    finds_slots = False
    limits = "It finds intents only, and none that it had no examples of."

    def build(self, rows: list[Row]) -> Checkpoint:
        return self.new_checkpoint(rows, self.ontology(rows))

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        vectors = sentence_vectors(checkpoint, [row["text"] for row in rows]).cpu()
        labels = multi_hot(rows, checkpoint.model.config.intent_names)
        examples = [{"sentence_vectors": vector, "labels": label} for vector, label in zip(vectors, labels)]
        drawn = random.Random(self.recipe.seed).choices(examples, k=math.prod(self.batch_plan(len(rows))))
        return TrainingData(drawn, default_collate, ordered=True)

    @classmethod
    def find(cls, checkpoint: Checkpoint, texts: list[str]) -> list[Found]:
        with torch.inference_mode():
            logits = checkpoint.model(sentence_vectors=sentence_vectors(checkpoint, texts)).logits
        return [(probabilities, []) for probabilities in logits.float().sigmoid().tolist()]
