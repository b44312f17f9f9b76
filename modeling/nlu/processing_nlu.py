"""Turning utterances into the one-pass model's inputs, and its outputs into intents and spans."""

import torch

from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.nlu.configuration_nlu import NluConfig
from manyturn.modeling.nlu.modeling_nlu import NluOutput
from manyturn.modeling.nlu.span_crf import best_spans
from manyturn.modeling.utterances.labels import Found, Span, as_utterances, multi_hot
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.tokens import PAD_MULTIPLE, Tokens, encoder_inputs
from manyturn.nlu.slots import Slot


class NluProcessor(UtteranceProcessor):
    """Collates rows with the columns of `nlupp`, and reads the model's outputs."""

    config: NluConfig

    def __call__(self, rows: list[Row]) -> Batch:
        """One batch, with labels, from `rows`. A span that overlaps an earlier one, or is too long, is left out."""
        batch = self.tokenize([row["text"] for row in rows])
        inputs, slot_names, spans = self.inputs(batch), self.config.slot_names, []
        for index, (row, tokens) in enumerate(zip(rows, batch)):
            free_from = 0
            for slot in sorted(row["slots"], key=lambda slot: slot["start"]):
                covering = tokens.covering(slot["start"], slot["end"])
                if covering is None:
                    continue
                first, last = covering
                if first >= free_from and last - first < self.config.max_span_tokens:
                    inputs["word_starts"][index, first] = inputs["word_ends"][index, last] = True
                    spans.append((index, last, last - first, slot_names.index(slot["slot"])))
                    free_from = last + 1
        return {
            **inputs,
            "labels": multi_hot(as_utterances(rows), self.config.intent_names),
            "span_labels": torch.tensor(spans, dtype=torch.long).view(-1, 4),
        }

    def inputs(self, batch: list[Tokens]) -> dict[str, torch.Tensor]:
        """The model's inputs for `batch`, without labels."""
        at_digits = self.config.splits_at_digits
        return {
            **encoder_inputs(batch, self.tokenizer.pad_token_id),
            "word_starts": pad([tokens.word_starts(at_digits) for tokens in batch], False, PAD_MULTIPLE),
            "word_ends": pad([tokens.word_ends(at_digits) for tokens in batch], False, PAD_MULTIPLE),
        }

    def decode(self, batch: list[Tokens], output: NluOutput) -> list[Found]:
        """What the model's `output` says of each utterance of `batch`."""
        slot_names, found = self.config.slot_names, []
        probabilities, span_scores = output["intent_logits"].sigmoid().tolist(), output["span_scores"].cpu().numpy()
        for tokens, intents, scores in zip(batch, probabilities, span_scores):
            best = best_spans(scores) if slot_names else []
            spans = [Span(slot_names[slot], *tokens.characters(first, last)) for first, last, slot in best]
            found.append(Found(intents, spans))
        return found

    def fault_of(self, slot: Slot, tokens: Tokens, earlier: list[Slot]) -> str | None:
        if earlier and slot["start"] < earlier[-1]["end"]:
            return f"overlaps [{earlier[-1]['text']}]({earlier[-1]['slot']})"
        if covering := tokens.covering(slot["start"], slot["end"]):
            (first, last), at_digits = covering, self.config.splits_at_digits
            if not tokens.word_starts(at_digits)[first] or not tokens.word_ends(at_digits)[last]:
                return "is only part of a word"
        return super().fault_of(slot, tokens, earlier)
