"""Running the frozen-encoder baseline."""

from manyturn.modeling.inference.arrays import in_batches, sigmoid
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH, UtteranceResponder
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize


class MlpResponder(UtteranceResponder):
    """Answers with intents alone."""

    finds_slots = False

    def find(self, texts: list[str]) -> list[Found]:
        tokenized = tokenize(self.tokenizer, texts, self.model.config.max_tokens)
        return in_batches(self._find_in_batch, tokenized, len, TOKENS_PER_BATCH)

    def _find_in_batch(self, batch: list[Tokens]) -> list[Found]:
        logits = self.network.run("scores", **encoder_inputs(batch, self.tokenizer.pad_token_id))["logits"]
        return [Found(probabilities, []) for probabilities in sigmoid(logits).tolist()]
