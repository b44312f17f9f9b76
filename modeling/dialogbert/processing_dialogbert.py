"""Dialogues as DialogBERT's contexts and replies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from manyturn.errors import ManyturnError
from manyturn.modeling.chats.rows import plain_spacing
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.hierarchy import TOKEN_GRAIN, round_up
from manyturn.modeling.dialogbert.modeling_dialogbert import IGNORED
from manyturn.modeling.inference.batching import pad
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row

Tokens = list[int]

Context = list[Tokens]
"""The utterances before a reply, the newest first."""


class Example(NamedTuple):
    """A reply to learn or to score.

    Attributes:
        context: What was said before it.
        reply: Its tokens, and the end token unless it was too long and is cut.
    """

    context: Context
    reply: Tokens


class DialogBertProcessor(Processor):
    """Makes an example of every utterance after a dialogue's first."""

    config: DialogBertConfig

    def __call__(self, rows: list[Row]) -> Batch:
        """One batch. A dialogue's examples stay together, which lets the model encode each utterance once.

        Args:
            rows: Dialogues, each with its `utterances`.

        Returns:
            `labels` with a row for each dialogue, and `input_ids` and `reply_lengths` with one for each reply.
        """
        dialogs = [self.encode(row["utterances"]) for row in rows]
        examples = [example for dialog in dialogs for example in dialog]
        if not examples:
            raise ManyturnError("no dialogue in this batch has both an utterance and a reply")
        joined = [np.array([token for _, reply in dialog for token in reply], dtype=np.int64) for dialog in dialogs]
        return {
            "labels": pad(joined, IGNORED),  # first, because `Trainer` takes the batch size from the first tensor
            "input_ids": self.pad_contexts([example.context for example in examples]),
            "reply_lengths": torch.tensor([len(example.reply) for example in examples]),
        }

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        """The tokens of each text, uncut. A special token that a user types stays text."""
        if not texts:
            return []
        texts = list(map(plain_spacing, texts))
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]

    def context(self, said: list[Tokens]) -> Context:
        """What the model sees of a conversation.

        Args:
            said: Its utterances so far, the oldest first.
        """
        config = self.config
        return [
            [config.decoder_start_token_id, *tokens[: config.max_utterance_tokens], config.eos_token_id]
            for tokens in reversed(said[-config.max_utterances :])
        ]

    def encode(self, utterances: list[str]) -> list[Example]:
        """An example for each of a dialogue's utterances after the first."""
        said, config = self.tokenize(utterances), self.config
        examples = []
        for turn in range(1, len(said)):
            recent = said[max(turn - config.max_utterances, 0) : turn]
            reply = [*said[turn], config.eos_token_id]
            examples.append(Example(self.context(recent), reply[: config.max_reply_tokens]))
        return examples

    def pad_contexts(self, contexts: Sequence[Context]) -> torch.Tensor:
        """The model's `input_ids`: [contexts, utterances, tokens]."""
        longest = max(len(tokens) for context in contexts for tokens in context)
        shape = (len(contexts), max(map(len, contexts)), round_up(longest, TOKEN_GRAIN))
        input_ids = np.full(shape, self.config.pad_token_id, dtype=np.int64)
        for row, context in enumerate(contexts):
            for age, tokens in enumerate(context):
                input_ids[row, age, : len(tokens)] = tokens
        return torch.from_numpy(input_ids)

    def pad_replies(self, replies: Sequence[Tokens]) -> torch.Tensor:
        """Labels with a row for each reply: [replies, tokens]."""
        return pad(replies, IGNORED, multiple=TOKEN_GRAIN)
