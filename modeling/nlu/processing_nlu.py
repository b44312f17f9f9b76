"""Turning utterances into the one-pass model's inputs, and its outputs into intents and spans."""

from typing import TYPE_CHECKING

import numpy as np

from manyturn.modeling.inference.arrays import Arrays, padded, sigmoid
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.nlu.best_spans import best_spans
from manyturn.modeling.utterances.labels import Found, Span, as_utterances, multi_hot
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.tokens import PAD_MULTIPLE, Tokens, encoder_inputs
from manyturn.nlu.slots import Slot

if TYPE_CHECKING:
    from manyturn.modeling.nlu.configuration_nlu import NluConfig


class NluProcessor(UtteranceProcessor):
    """Collates rows with the columns of `nlupp`, and reads the model's outputs."""

    config: "NluConfig"

    def labelled(self, rows: list[Row]) -> Arrays:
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
        if "anchor" in rows[0]:
            inputs["anchors"] = np.stack([row["anchor"] for row in rows])
        return {
            **inputs,
            "labels": multi_hot(as_utterances(rows), self.config.intent_names),
            "span_labels": np.array(spans, dtype=np.int64).reshape(-1, 4),
        }

    def inputs(self, batch: list[Tokens]) -> Arrays:
        """The model's inputs for `batch`, without labels."""
        at_digits = self.config.splits_at_digits
        return {
            **encoder_inputs(batch, self.tokenizer.pad_token_id),
            "word_starts": padded([tokens.word_starts(at_digits) for tokens in batch], False, PAD_MULTIPLE),
            "word_ends": padded([tokens.word_ends(at_digits) for tokens in batch], False, PAD_MULTIPLE),
        }

    def decode(self, batch: list[Tokens], output: Arrays) -> list[Found]:
        """What the model's `output` says of each utterance of `batch`."""
        slot_names, found = self.config.slot_names, []
        probabilities, span_scores = sigmoid(output["intent_logits"]).tolist(), output["span_scores"]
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
