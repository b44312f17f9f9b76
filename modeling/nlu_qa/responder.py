"""Running the question-answering baseline."""

import numpy as np

from manyturn.modeling.inference.arrays import in_batches
from manyturn.modeling.nlu_qa.processing_nlu_qa import QaProcessor, questions_of, read_intent, read_slot
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH, UtteranceResponder
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs

_TEXTS_AT_ONCE = 128  # each has as many inputs as there are labels


class QaResponder(UtteranceResponder):
    """Answers with one pass of the encoder for each label of each utterance."""

    def find(self, texts: list[str]) -> list[Found]:
        chunks = (texts[first : first + _TEXTS_AT_ONCE] for first in range(0, len(texts), _TEXTS_AT_ONCE))
        return [found for chunk in chunks for found in self._find_at_once(chunk)]

    def _find_at_once(self, texts: list[str]) -> list[Found]:
        config = self.model.config
        questions, found = questions_of(config), [Found([], []) for _ in texts]
        pairs = [(question, text) for text in texts for question in questions]
        asked = QaProcessor(config, self.tokenizer).with_questions(pairs)
        logits = in_batches(self._logits, asked, len, TOKENS_PER_BATCH)
        for index, (tokens, (starts, ends)) in enumerate(zip(asked, logits)):
            text, question = divmod(index, len(questions))
            if not questions[question].is_slot:
                found[text].probabilities.append(read_intent(tokens, starts, ends))
            elif span := read_slot(questions[question].label, tokens, starts, ends, config.max_span_tokens):
                found[text].spans.append(span)
        for one in found:
            one.spans.sort(key=lambda span: span.start)
        return found

    def _logits(self, batch: list[Tokens]) -> list[tuple[np.ndarray, np.ndarray]]:
        output = self.network.run("scores", **encoder_inputs(batch, self.tokenizer.pad_token_id))
        return list(zip(output["start_logits"], output["end_logits"]))
