"""Configuration of DAMD."""

from transformers import AutoConfig

from manyturn.modeling.inference.configuration import FamilyConfig

# What each decoder attends to and copies from.
SOURCES = {
    "belief": ("user", "previous_response", "previous_belief"),
    "action": ("user", "previous_response", "belief"),
    "response": ("user", "belief", "action"),
}
ABLATIONS = {"none": (), "no_action": ("action",), "no_spans": ("belief", "action")}


class DamdConfig(FamilyConfig):
    """DAMD's sizes, its schema and its pipeline's defaults.

    Args:
        vocab_size: The number of tokens.
        embedding_size: The width of a token's embedding.
        hidden_size: The width of each GRU.
        situation_size: The width of the vector for a turn's domain, its matches and its booking status.
        dropout: The share of the embeddings' and the decoders' features dropped in training.
        ablation: A key of `ABLATIONS`.
        delex: The style of the placeholders.
        schema: `multiwoz`, or a user's schema as JSON.
        offer_bonus: The pipeline's default.
        consensus: The pipeline's default.
        grounded: The pipeline's default.
    """

    model_type = "manyturn-damd"
    keys_to_ignore_at_inference = ["losses"]

    family: str = "damd"
    vocab_size: int = 2048
    embedding_size: int = 64
    hidden_size: int = 128
    situation_size: int = 15
    dropout: float = 0.0
    ablation: str = "none"
    delex: str = "adaptive"
    schema: str = "multiwoz"
    offer_bonus: float = 0.0
    consensus: int = 0
    grounded: bool = False

    @property
    def decoders(self) -> dict[str, list[str]]:
        """Each decoder that the ablation leaves, in the order in which they run, with its sources."""
        dropped = ABLATIONS[self.ablation]
        kept = {name: [one for one in SOURCES[name] if one not in dropped] for name in SOURCES if name not in dropped}
        if dropped:  # without an action, the response has no other view of what the system last said
            kept["response"].append("previous_response")
        return kept


AutoConfig.register(DamdConfig.model_type, DamdConfig)
