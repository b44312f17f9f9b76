"""Configuration of the pointer model."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class PointerConfig(FamilyConfig):
    """The pointer model's sizes, and what it can say.

    Args:
        vocab_size: The number of words that keep their identity, with padding and the anonymous word.
        hidden_size: The width of the word embeddings.
        templates: The replies learnt in training, each a list of words with None for a gap.
    """

    model_type = "manyturn-pointer"
    keys_to_ignore_at_inference = ["pointer_logits"]  # batches differ in their number of mentions

    family: str = "pointer"
    vocab_size: int = 3
    hidden_size: int = 64
    templates: list[list[str | None]] | None = None

    @property
    def gap_ranges(self) -> list[range]:
        """The gaps of all templates are numbered in one run; these are each template's numbers."""
        ranges, first = [], 0
        for template in self.templates or []:
            ranges.append(range(first, first + template.count(None)))
            first = ranges[-1].stop
        return ranges


AutoConfig.register(PointerConfig.model_type, PointerConfig)
