"""Utterances as the frozen-encoder baseline's inputs."""

from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.utterances.labels import multi_hot
from manyturn.modeling.utterances.tokens import encoder_inputs, tokenize


class MlpProcessor(Processor):
    def __call__(self, rows: list[Row]) -> Batch:
        batch = tokenize(self.tokenizer, [row["text"] for row in rows], self.config.max_tokens)
        inputs = encoder_inputs(batch, self.tokenizer.pad_token_id)
        return {**inputs, "labels": multi_hot(rows, self.config.intent_names)}
