"""Configuration of the memory network."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig


class MemN2NConfig(FamilyConfig):
    """`match_types` are the knowledge-base types that mark candidates; `benchmark` is where those are read from."""

    model_type = "manyturn-memn2n"

    family: str = "memn2n"
    vocab_size: int = 2
    hidden_size: int = 64
    hops: int = 3
    memory_size: int = 250
    initializer_range: float = 0.1
    tied_candidates: bool = True
    match_types: list[str] | None = None
    all_answers: bool = False
    mask: bool = False
    mask_fit_weight: float = 0.1
    informed_share: float = 0.5
    entropy_weight: float = 0.01
    benchmark: list[str | None] | None = None


AutoConfig.register(MemN2NConfig.model_type, MemN2NConfig)
