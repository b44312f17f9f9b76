"""What the processors of all three NLU models have."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.utterances.tokens import Tokens, tokenize
from manyturn.nlu.slots import Slot


class UtteranceProcessor(Processor, ABC):
    """Tokenises utterances, and knows what of them its model cannot express."""

    def __call__(self, rows: list[Row]) -> Batch:
        from manyturn.modeling.inference.batching import as_tensors  # only training needs torch

        return as_tensors(self.labelled(rows))

    @abstractmethod
    def labelled(self, rows: list[Row]) -> Arrays:
        """The model's inputs for `rows`, with labels."""

    def tokenize(self, texts: list[str]) -> list[Tokens]:
        """The tokens of each of `texts`. One that the model cannot read raises `UnreadableTextError`."""
        return tokenize(self.tokenizer, texts, self.config.max_tokens)

    def unlearnable(self, tokens: Tokens, slots: list[Slot]) -> Iterator[tuple[Slot, str]]:
        """`(slot, reason)` pairs for those of an utterance's `slots` that the model could never give as they stand."""
        earlier: list[Slot] = []
        for slot in slots:
            if reason := self.fault_of(slot, tokens, earlier):
                yield slot, reason
            else:
                earlier.append(slot)

    def fault_of(self, slot: Slot, tokens: Tokens, earlier: list[Slot]) -> str | None:
        """Why a slot can never be learnt, or None.

        Args:
            slot: The slot.
            tokens: Its utterance.
            earlier: The slots before it that can be learnt.
        """
        covering = tokens.covering(slot["start"], slot["end"])
        if covering is None:
            return "has no characters that the encoder reads"
        start, end = tokens.characters(*covering)
        if (start, end) != (slot["start"], slot["end"]):
            return f"does not end where a token does; the nearest span is {tokens.text[start:end]!r}"
        first, last = covering
        if last - first >= self.config.max_span_tokens:
            return f"has {last - first + 1} tokens, and the limit is {self.config.max_span_tokens}"
        return None
