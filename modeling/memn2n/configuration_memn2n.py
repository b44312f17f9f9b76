"""Configuration of the memory network."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class MemN2NConfig(FamilyConfig):
    """A memory network's sizes and variant. The fields that are not listed here are those of `MemN2NRecipe`.

    Args:
        vocab_size: The number of words, with padding and the unknown word.
        memory_size: How many of the latest lines a turn can read.
        initializer_range: The standard deviation of the initial weights.
        match_types: The knowledge-base types that mark candidates.
        benchmark: The dataset and config that the candidates and the knowledge base are read from.
    """

    model_type = "manyturn-memn2n"

    family: str = "memn2n"
    vocab_size: int = 2
    hidden_size: int = 64
    hops: int = 3
    memory_size: int = 250
    initializer_range: float = 0.1
    tied_candidates: bool = True
    time_features: str = "age"
    match_types: list[str] | None = None
    all_answers: bool = False
    mask: bool = False
    mask_fit_weight: float = 0.1
    informed_share: float = 0.5
    entropy_weight: float = 0.01
    benchmark: list[str | None] | None = None


AutoConfig.register(MemN2NConfig.model_type, MemN2NConfig)
