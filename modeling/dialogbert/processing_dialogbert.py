"""Dialogues as DialogBERT's contexts and replies."""

import torch

from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.modeling_dialogbert import IGNORED
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row

Context = list[list[int]]  # the newest utterance first
Example = tuple[Context, list[int]]


class DialogBertProcessor(Processor):
    config: DialogBertConfig

    def __call__(self, rows: list[Row]) -> Batch:
        return self.collate([self.encode(row["utterances"]) for row in rows])

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        # A special token that a user types stays text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.tokenizer(texts, **options)["input_ids"] if texts else []

    def context(self, said: list[list[int]]) -> Context:
        config = self.config
        return [
            [config.decoder_start_token_id, *ids[: config.max_utterance_tokens], config.eos_token_id]
            for ids in reversed(said[-config.max_utterances :])
        ]

    def encode(self, utterances: list[str]) -> list[Example]:
        """An example for each utterance after the first."""
        said, config = self.tokenize(utterances), self.config
        return [
            (
                self.context(said[max(turn - config.max_utterances, 0) : turn]),
                [*said[turn], config.eos_token_id][: config.max_reply_tokens],
            )
            for turn in range(1, len(said))
        ]

    def pad_contexts(self, contexts: list[Context]) -> torch.Tensor:
        filler = self.config.pad_token_id
        return pad([pad(context, filler, multiple=8).numpy() for context in contexts], filler)

    def collate(self, dialogs: list[list[Example]]) -> dict[str, torch.Tensor]:
        """Keeping a dialogue's examples in one batch is what lets the model encode each utterance once."""
        contexts, replies = zip(*(example for dialog in dialogs for example in dialog))
        return {"input_ids": self.pad_contexts(list(contexts)), "labels": pad(replies, IGNORED, multiple=8)}
