"""Running the one-pass NLU model."""

from manyturn.modeling.inference.arrays import in_batches
from manyturn.modeling.nlu.processing_nlu import NluProcessor
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH, UtteranceResponder
from manyturn.modeling.utterances.tokens import Tokens


class NluResponder(UtteranceResponder):
    """Answers with one pass of the encoder over each utterance."""

    def find(self, texts: list[str]) -> list[Found]:
        processor = NluProcessor(self.model.config, self.tokenizer)

        def run(batch: list[Tokens]) -> list[Found]:
            return processor.decode(batch, self.network.run("scores", **processor.inputs(batch)))

        return in_batches(run, processor.tokenize(texts), len, TOKENS_PER_BATCH, self.network.tokens_per_call)
