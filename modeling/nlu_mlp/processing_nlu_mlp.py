"""Utterances as the frozen-encoder baseline's inputs."""

from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.utterances.labels import as_utterances, multi_hot
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.tokens import encoder_inputs


class MlpProcessor(UtteranceProcessor):
    """Collates rows with the columns of `nlupp`, without their slots."""

    def labelled(self, rows: list[Row]) -> Arrays:
        batch = self.tokenize([row["text"] for row in rows])
        inputs = encoder_inputs(batch, self.tokenizer.pad_token_id)
        return {**inputs, "labels": multi_hot(as_utterances(rows), self.config.intent_names)}
