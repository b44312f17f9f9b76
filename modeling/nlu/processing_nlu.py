"""Turning utterances into the one-pass model's inputs, and its outputs into intents and spans."""

from typing import Any

import torch

from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.nlu.configuration_nlu import NluConfig
from manyturn.modeling.nlu.span_crf import best_spans
from manyturn.modeling.utterances.labels import Found, multi_hot
from manyturn.modeling.utterances.tokens import PAD_MULTIPLE, Tokens, encoder_inputs, tokenize


class NluProcessor(Processor):
    def __init__(self, config: NluConfig, tokenizer: Any) -> None:
        super().__init__(config, tokenizer)
        self.intents, self.slots = config.intent_names, config.slot_names

    def inputs(self, batch: list[Tokens]) -> dict[str, torch.Tensor]:
        return {
            **encoder_inputs(batch, self.tokenizer.pad_token_id),
            "word_starts": pad([tokens.word_edges(0) for tokens in batch], False, PAD_MULTIPLE),
            "word_ends": pad([tokens.word_edges(1) for tokens in batch], False, PAD_MULTIPLE),
        }

    def __call__(self, rows: list[Row]) -> Batch:
        """The `Trainer`'s data collator, for rows with the columns of `nlupp`."""
        batch = tokenize(self.tokenizer, [row["text"] for row in rows], self.config.max_tokens)
        inputs, spans = self.inputs(batch), []
        for index, (row, tokens) in enumerate(zip(rows, batch)):
            free_from = 0
            for slot in sorted(row["slots"], key=lambda slot: slot["start"]):
                first, last = tokens.covering(slot["start"], slot["end"]) or (-1, -1)
                if first >= free_from and last - first < self.config.max_span_tokens:
                    inputs["word_starts"][index, first] = inputs["word_ends"][index, last] = True
                    spans.append((index, last, last - first, self.slots.index(slot["slot"])))
                    free_from = last + 1
        return {
            **inputs,
            "labels": multi_hot(rows, self.intents),
            "span_labels": torch.tensor(spans).long().view(-1, 4),
        }

    def decode(self, batch: list[Tokens], output: Any) -> list[Found]:
        found = []
        for tokens, intents, scores in zip(
            batch, output.intent_logits.sigmoid().tolist(), output.span_scores.cpu().numpy()
        ):
            spans = best_spans(scores) if self.slots else []
            found.append(
                (intents, [(self.slots[slot], *tokens.characters(first, last)) for first, last, slot in spans])
            )
        return found
