"""Running the frozen-encoder baseline."""

import torch

from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import UtteranceResponder, sentence_vectors


class MlpResponder(UtteranceResponder):
    """Answers with intents alone."""

    finds_slots = False

    def find(self, texts: list[str]) -> list[Found]:
        with torch.inference_mode():
            logits = self.model(sentence_vectors=sentence_vectors(self, texts)).logits
        return [Found(probabilities, []) for probabilities in logits.float().sigmoid().tolist()]
