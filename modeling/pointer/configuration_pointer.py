"""Configuration of the pointer model."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class PointerConfig(FamilyConfig):
    """`templates` are the replies learnt in training, each a list of words with None for a gap."""

    model_type = "manyturn-pointer"

    family: str = "pointer"
    vocab_size: int = 3
    hidden_size: int = 64
    templates: list[list[str | None]] | None = None

    @property
    def gap_ranges(self) -> list[range]:
        """The gaps of all templates are numbered in one run; these are each template's numbers."""
        ranges = [range(0)]
        for template in self.templates or []:
            ranges.append(range(ranges[-1].stop, ranges[-1].stop + template.count(None)))
        return ranges[1:]


AutoConfig.register(PointerConfig.model_type, PointerConfig)
