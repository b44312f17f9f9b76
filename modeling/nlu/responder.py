"""Running the one-pass NLU model."""

from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.nlu.processing_nlu import NluProcessor
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH, UtteranceResponder
from manyturn.modeling.utterances.tokens import Tokens


class NluResponder(UtteranceResponder):
    """Answers with one pass of the encoder over each utterance."""

    def find(self, texts: list[str]) -> list[Found]:
        model, processor = self.model, NluProcessor(self.model.config, self.tokenizer)

        def run(batch: list[Tokens]) -> list[Found]:
            return processor.decode(batch, model(**to_device(processor.inputs(batch), model.device)))

        return map_batches(run, processor.tokenize(texts), len, TOKENS_PER_BATCH)
