"""Running the question-answering baseline."""

from typing import Any

from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.nlu_qa.processing_nlu_qa import QaProcessor, Question, questions_of, read_answer
from manyturn.modeling.utterances.labels import Found
from manyturn.modeling.utterances.responder import TOKENS_PER_BATCH, UtteranceResponder
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize

_TEXTS_AT_ONCE = 128


class QaResponder(UtteranceResponder):
    def find(self, texts: list[str]) -> list[Found]:
        model, questions = self.model, questions_of(self.model.config)
        processor = QaProcessor(model.config, self.tokenizer)
        tokenize(self.tokenizer, texts, model.config.max_tokens)

        def run(batch: list[tuple[Question, Tokens]]) -> list[Any]:
            inputs = encoder_inputs([tokens for _, tokens in batch], self.tokenizer.pad_token_id)
            output = model(**to_device(inputs, model.device))
            logits = zip(output.start_logits.float().cpu().numpy(), output.end_logits.float().cpu().numpy())
            return [read_answer(*asked, *scores, model.config.max_span_tokens) for asked, scores in zip(batch, logits)]

        found = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            pairs = [(question, text) for text in texts[first : first + _TEXTS_AT_ONCE] for question in questions]
            asked = [(question, tokens) for (question, _), tokens in zip(pairs, processor.tokenize(pairs))]
            answers = map_batches(run, asked, lambda one: len(one[1]), TOKENS_PER_BATCH)
            for start in range(0, len(answers), len(questions)):
                own, intents = answers[start : start + len(questions)], len(model.config.intents)
                found.append((own[:intents], sorted(filter(None, own[intents:]), key=lambda span: span[1])))
        return found
