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
    model_type = "manyturn-damd"

    family: str = "damd"
    vocab_size: int = 2048
    embedding_size: int = 64
    hidden_size: int = 128
    situation_size: int = 15
    ablation: str = "none"
    offer_bonus: float = 0.0
    delex: str = "adaptive"

    @property
    def decoders(self) -> dict[str, list[str]]:
        """Each decoder that the ablation leaves, in the order in which they run, with its sources."""
        dropped = ABLATIONS[self.ablation]
        kept = {name: [one for one in SOURCES[name] if one not in dropped] for name in SOURCES if name not in dropped}
        return kept | ({"response": [*kept["response"], "previous_response"]} if dropped else {})


AutoConfig.register(DamdConfig.model_type, DamdConfig)
